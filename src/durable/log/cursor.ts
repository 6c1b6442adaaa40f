import { getChild, type Json, type JsonObject, type JsonPath } from "../../core/json.js";
import type { MaybePromise } from "../../core/promise.js";
import { encode } from "../codec/encode.js";
import { ROOT, type ThreadWriter } from "./writer.js";

/** A place in a thread's document, where one graph or one task keeps its record. Here stored JSON gets its types. */
export class DocumentCursor<Shape extends JsonObject = JsonObject> {
  constructor(
    readonly writer: ThreadWriter,
    readonly path: JsonPath = ROOT,
    /** Whether it can still be written. Code that outlives its task must not write to the place of the next one. */
    readonly isOpen: () => boolean = () => true,
  ) {}

  /** A place below this one. */
  at<Inner extends JsonObject = JsonObject>(...keys: JsonPath): DocumentCursor<Inner> {
    return new DocumentCursor(this.writer, [...this.path, ...keys], this.isOpen);
  }

  /** The same, once an empty record has been put there if it had none. */
  open<Inner extends JsonObject = JsonObject>(key: keyof Shape & string): DocumentCursor<Inner> {
    if (this.isOpen() && !this.has(key)) this.writer.setField(this.path, key, {}, true);
    return this.at(key);
  }

  /** The same place, which ignores all writes, here and below, once its owner has ended. */
  bindTo(owner: { readonly ended: boolean }): DocumentCursor<Shape> {
    return new DocumentCursor(this.writer, this.path, () => !owner.ended && this.isOpen());
  }

  /** One field. */
  get<Key extends keyof Shape & string>(key: Key): Shape[Key] | undefined {
    return this.isOpen() ? (this.writer.draft.shareField(this.path, key) as Shape[Key]) : undefined;
  }

  /** Whether a field is there. */
  has(key: keyof Shape & string): boolean {
    return getChild(this.writer.draft.get(this.path), key) !== undefined;
  }

  /** The whole record. A place that is closed has an empty one. */
  read(): Shape {
    return ((this.isOpen() && this.writer.draft.share(this.path)) || {}) as Shape;
  }

  /** Changes one field, and stores how it differs. */
  put<Key extends keyof Shape & string>(key: Key, json: Shape[Key] | undefined): void {
    if (this.isOpen()) this.writer.putField(this.path, key, json);
  }

  /** Changes several fields, and looks no further at those that are as they were. */
  assign(fields: { readonly [Key in keyof Shape]?: Shape[Key] | undefined }): void {
    if (!this.isOpen()) return;
    const before = this.writer.draft.get(this.path) as JsonObject;
    for (const key in fields) if (before[key] !== fields[key]) this.writer.putField(this.path, key, fields[key]);
  }

  /** Changes the whole record, and stores how it differs. */
  write(json: Shape): void {
    if (this.isOpen()) this.writer.put(this.path, json);
  }

  /** Replaces one field with something that has nothing in common with it. */
  set<Key extends keyof Shape & string>(key: Key, json: NonNullable<Shape[Key]>): void {
    if (this.isOpen()) this.writer.setField(this.path, key, json);
  }

  /** Adds to a list. */
  append(key: keyof Shape & string, items: readonly Json[]): void {
    if (!this.isOpen()) return;
    if (this.has(key)) this.writer.edit(["append", [...this.path, key], items]);
    else this.writer.setField(this.path, key, items);
  }

  /** Commits the edits so far. */
  flush(): MaybePromise<void> {
    if (this.isOpen()) return this.writer.flush();
  }

  /** The value of a key of this graph's state, as it is stored. It shares all that it can with the one there. */
  encodeValue(name: string, value: unknown): Json {
    const before = typeof value === "object" ? this.writer.draft.share([...this.path, "values", name]) : undefined;
    return encode(value, name, this.writer.codecs, { before });
  }
}
