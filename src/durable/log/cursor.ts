import type { MaybePromise } from "../../core/promise.js";
import { decode } from "../codec/decode.js";
import { encode } from "../codec/encode.js";
import type { Json, JsonObject, JsonPath } from "../codec/json.js";
import type { ThreadWriter } from "./writer.js";

/** A place in a thread's document, where one graph or one task keeps its record. */
export class DocumentCursor<Shape extends JsonObject = JsonObject> {
  private closed = false;

  constructor(
    readonly writer: ThreadWriter,
    readonly path: JsonPath = [],
    private readonly above?: DocumentCursor,
  ) {}

  /** Whether it can still be written. Code that outlives its task must not write to the place of the next one. */
  get open(): boolean {
    return !this.closed && (this.above?.open ?? true);
  }

  /** A place below this one. */
  at<Inner extends JsonObject = JsonObject>(...keys: JsonPath): DocumentCursor<Inner> {
    return new DocumentCursor(this.writer, [...this.path, ...keys], this);
  }

  /** Ignores all later writes, here and below. */
  close(): void {
    this.closed = true;
  }

  /** One field. */
  get<Key extends keyof Shape & string>(key: Key): Shape[Key] | undefined {
    return this.open ? (this.writer.draft.share([...this.path, key]) as Shape[Key]) : undefined;
  }

  /** Whether a field is there. */
  has(key: keyof Shape & string): boolean {
    return this.writer.draft.get([...this.path, key]) !== undefined;
  }

  /** The whole record. */
  read(): Shape {
    return this.writer.draft.share(this.path) as Shape;
  }

  /** Changes one field, and stores how it differs. */
  put<Key extends keyof Shape & string>(key: Key, tree: Shape[Key] | undefined): void {
    if (this.open) this.writer.put([...this.path, key], tree);
  }

  /** Changes several fields, and looks no further at those that are as they were. */
  assign(fields: { readonly [Key in keyof Shape]?: Shape[Key] | undefined }): void {
    if (!this.open) return;
    const before = this.writer.draft.get(this.path) as JsonObject;
    for (const key in fields) if (before[key] !== fields[key]) this.writer.put([...this.path, key], fields[key]);
  }

  /** Changes the whole record, and stores how it differs. */
  write(tree: Shape): void {
    if (this.open) this.writer.put(this.path, tree);
  }

  /** Replaces one field with something that has nothing in common with it. */
  set<Key extends keyof Shape & string>(key: Key, tree: NonNullable<Shape[Key]>): void {
    if (this.open) this.writer.edit(["set", [...this.path, key], tree]);
  }

  /** Adds to a list. */
  append(key: keyof Shape & string, items: readonly Json[]): void {
    if (!this.open) return;
    const path = [...this.path, key];
    this.writer.edit(this.has(key) ? ["append", path, items] : ["set", path, items]);
  }

  /** Commits the edits so far. */
  flush(): MaybePromise<void> {
    if (this.open) return this.writer.flush();
  }

  /** Commits the edits so far, together with those that others make before the next microtask. */
  async flushSoon(): Promise<void> {
    await undefined;
    await this.flush();
  }

  /** A value as it is stored. `name` starts the path in an error. */
  encode(value: unknown, name: string): Json {
    const before = Array.isArray(value) ? this.writer.draft.get([...this.path, "values", name]) : undefined;
    return encode(value, name, this.writer.codecs, before);
  }

  /** The value that was stored. */
  decode(tree: Json): unknown {
    return decode(tree, this.writer.codecs, this.writer.lease.lease.threadId);
  }
}
