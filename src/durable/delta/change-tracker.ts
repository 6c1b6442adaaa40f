import { isJsonObject, isSameJson, type Json, type JsonObject, type JsonPath } from "../../core/json.js";
import { diff, type Patch } from "./diff.js";
import { Draft } from "./draft.js";
import { addReferences, findOriginals, isLarge, type Original } from "./references.js";

/** A document under edit, with the shortest edits that we can find to say what has changed. */
export class ChangeTracker {
  readonly draft: Draft;
  patches: Patch[] = [];
  /** The originals of each state, which many tasks of one step look for. */
  private originals: WeakMap<JsonObject, { readonly place: string; readonly originals: Original[] }> | undefined;

  constructor(document: JsonObject) {
    this.draft = new Draft(document);
  }

  /** The edits that turn one document into another. */
  static diffDocuments(before: JsonObject, after: JsonObject): Patch[] {
    const tracker = new ChangeTracker(before);
    tracker.put([], after);
    return tracker.patches;
  }

  /** The edits that make a document out of nothing. */
  static createFullPatches(document: JsonObject): Patch[] {
    return addReferences(["set", [], document], document, []);
  }

  /** Changes a part of the document, and records how it differs. */
  put(path: JsonPath, tree: Json | undefined, before = this.draft.get(path)): void {
    if (before === tree) return;
    if (path.length === 0 && isJsonObject(before) && isJsonObject(tree)) {
      // The state comes first, so that the rest can refer to it.
      this.put(["values"], tree.values);
      for (const key in before) if (key !== "values" && tree[key] !== before[key]) this.put([key], tree[key]);
      for (const key in tree) if (key !== "values" && !(key in before)) this.put([key], tree[key]);
      return;
    }
    this.draft.set(path, tree);
    if (path[0] === "values") return diff(before, tree, path, this.patches);
    if (tree !== undefined && !isLarge(tree)) {
      // Its differences, each with a path, would be no shorter than it is.
      if (!isSameJson(before, tree)) this.patches.push(["set", path, tree]);
      return;
    }
    const edits: Patch[] = [];
    diff(before, tree, path, edits);
    for (const edit of edits) this.record(edit, path);
  }

  /** Sets a field of the object at a path, without comparing. Small fields that are set in a row share a patch. */
  setField(path: JsonPath, key: string, tree: Json, isSmall = !isLarge(tree)): void {
    // A step's tasks are gone once it ends, so what they noted since the last record need not be stored.
    if (key === "tasks" && path.length === 0 && this.patches.length > 0)
      this.patches = this.patches.filter((earlier) => earlier[1][0] !== "tasks");
    if (!isSmall || (path[0] ?? key) === "values") return this.edit(["set", [...path, key], tree]);
    this.draft.setField(path, key, tree);
    const last = this.patches.at(-1);
    const fields = last?.[0] === "merge" && last[1] === path ? last[2] : {};
    fields[key] = tree;
    if (fields !== last?.[2]) this.patches.push(["merge", path, fields]);
  }

  /** Makes one edit, without comparing. */
  edit(edit: Patch): void {
    this.draft.apply(edit);
    this.record(edit, edit[1]);
  }

  /** Records an edit that has been made. `changed` is the part that it lies in, and that nothing may refer to. */
  private record(edit: Patch, changed: JsonPath): void {
    if (edit[1][0] === "values" || !isLarge(edit[2])) this.patches.push(edit);
    else
      for (const one of addReferences(edit, this.draft.get(edit[1]), this.findOriginalsAround(changed)))
        this.patches.push(one);
  }

  /** What the states of the frames around a path hold, innermost first. */
  private findOriginalsAround(path: JsonPath): Original[] {
    return path.toReversed().flatMap((key, index) => {
      const place = [...path.slice(0, path.length - 1 - index), "values"];
      const values = key === "values" ? undefined : this.draft.share(place);
      if (!isJsonObject(values)) return [];
      this.originals ??= new WeakMap();
      let found = this.originals.get(values);
      if (found?.place !== JSON.stringify(place)) {
        found = { place: JSON.stringify(place), originals: findOriginals(values, place) };
        this.originals.set(values, found);
      }
      return found.originals;
    });
  }
}
