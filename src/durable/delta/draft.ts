import { copyFields } from "../../core/freeze.js";
import { getChild, isJsonArray, isJsonObject, type Json, type JsonPath } from "../../core/json.js";
import type { Patch, Piece } from "./diff.js";

type Editable = Record<string | number, Json | undefined>;

/** A tree under edit. A part is copied before its first change, so trees that were handed out stay as they were. */
export class Draft {
  /** The parts that nobody else can see, and that may therefore change in place. */
  private readonly owned = new Set<object>();
  /** Holds the root under a key, so that it is replaced like any other part. */
  private readonly holder: Editable;
  /** The object whose field was set last. It stays at its path for as long as it is owned. */
  private last: { readonly path: JsonPath; readonly object: Editable } | undefined;

  constructor(root: Json) {
    this.holder = { root };
  }

  /** The part at a path. A later edit below that path may change it. */
  get(path: JsonPath): Json | undefined {
    if (path === this.last?.path && this.owned.has(this.last.object)) return this.last.object;
    let part = this.holder.root;
    for (const key of path) part = getChild(part, key);
    return part;
  }

  /** The part at a path, which no later edit will change. */
  share(path: JsonPath = []): Json | undefined {
    const part = this.get(path);
    this.disown(part);
    return part;
  }

  /** The same for a field of the object at a path. */
  shareField(path: JsonPath, key: string): Json | undefined {
    const part = getChild(this.get(path), key);
    this.disown(part);
    return part;
  }

  /** Replaces the part at a path, or removes it. */
  set(path: JsonPath, value: Json | undefined): void {
    const key = path.at(-1);
    if (key === undefined) this.replace(this.holder, "root", value);
    else this.replace(this.open(path, path.length - 1), checkPathKey(key), value);
  }

  /** The same for a field of the object at a path. With one path, a series of calls looks for that object once. */
  setField(path: JsonPath, key: string, value: Json): void {
    if (path !== this.last?.path || !this.owned.has(this.last.object))
      this.last = { path, object: this.open(path, path.length) };
    this.replace(this.last.object, checkPathKey(key), value);
  }

  /** Carries out a stored edit. Throws if it does not fit the tree. */
  apply(edit: Patch): void {
    const path = edit[1];
    if (edit[0] === "set") return this.set(path, edit[2]);
    const old = this.get(path);
    switch (edit[0]) {
      case "merge":
        if (!isJsonObject(edit[2])) throw new Error("an edit is malformed");
        for (const [key, value] of Object.entries(edit[2])) this.setField(path, key, value);
        return;
      case "delete":
        return this.set(path, undefined);
      case "copy":
        return this.set(path, this.share(edit[2]));
      case "rebuild":
        return this.set(path, rebuild(this.share(path), edit[2]));
      case "order": {
        const keys = rebuild(isJsonObject(old) ? Object.keys(old) : undefined, edit[2]) as string[];
        this.disown(old);
        return this.set(path, Object.fromEntries(keys.map((key) => [key, getChild(old, key)])));
      }
      case "append":
        return this.append(path, old, edit[2]);
      default:
        throw new Error("an edit is of no known kind");
    }
  }

  private append(path: JsonPath, old: Json | undefined, added: string | readonly Json[]): void {
    if (typeof old === "string" && typeof added === "string") return this.set(path, old + added);
    if (!isJsonArray(old) || !isJsonArray(added)) throw new Error("an edit does not fit its target");
    const list = this.owned.has(old) ? (old as Json[]) : Array.from(old);
    if (list !== old) {
      this.set(path, list);
      this.owned.add(list);
    }
    for (const item of added) list.push(item);
  }

  private replace(parent: Editable, key: string | number, value: Json | undefined): void {
    if (isJsonArray(parent) && !(typeof key === "number" && key in parent && value !== undefined))
      throw new Error("an index is out of range");
    this.disown(parent[key]);
    if (value === undefined) delete parent[key];
    else parent[key] = value;
  }

  /** Owns all the parts on the first so many steps of a path, and gives the last. */
  private open(path: JsonPath, length: number): Editable {
    let part = this.own(this.holder, "root");
    for (let index = 0; index < length; index++) part = this.own(part, checkPathKey(path[index]));
    return part;
  }

  private own(parent: Editable, key: string | number): Editable {
    let part = getChild(parent, key);
    if (typeof part !== "object" || part === null) throw new Error("a path leads nowhere");
    if (!this.owned.has(part)) {
      part = isJsonArray(part) ? Array.from(part) : copyFields(part);
      this.owned.add(part);
      parent[key] = part;
    }
    return part as Editable;
  }

  /** An owned part lies only below other owned parts, so this visits nothing else. */
  private disown(part: Json | undefined): void {
    if (typeof part !== "object" || part === null || !this.owned.delete(part)) return;
    for (const child of isJsonArray(part) ? part : Object.values(part)) this.disown(child);
  }
}

function checkPathKey(key: unknown): string | number {
  if (typeof key === "number" || (typeof key === "string" && key !== "__proto__")) return key;
  throw new Error("a path is malformed");
}

function rebuild(old: Json | undefined, pieces: readonly Piece[]): Json {
  if (typeof old !== "string" && !isJsonArray(old)) throw new Error("an edit does not fit its target");
  const source = typeof old === "string" ? old : Array.from(old);
  let budget = source.length;
  const parts = pieces.map((piece) => {
    if (piece.length === 1) {
      if (typeof piece[0] !== typeof source) throw new Error("an edit does not fit its target");
      return piece[0];
    }
    const [from, count] = piece;
    budget -= count;
    // Old content is used at most once, so damaged edits cannot grow a value without bound.
    if (!(from >= 0 && count >= 0 && from + count <= source.length && budget >= 0))
      throw new Error("a run is out of range");
    return source.slice(from, from + count);
  });
  if (typeof source === "string") return parts.reduce<string>((text, part) => text + part, "");
  // `flat` takes any number of parts, and is many times slower.
  return parts.length < 1000 ? Array.of<Json>().concat(...parts) : parts.flat();
}
