import { diff, type Edit } from "./diff.js";
import { Draft } from "./draft.js";
import { isHeavy, type Original, originalsIn, referring } from "./references.js";
import { type Branch, isBranch, type Path, sameTree, type Tree } from "./tree.js";

/** A document under edit, with the shortest edits that we can find to say what has changed. */
export class Journal {
  readonly draft: Draft;
  edits: Edit[] = [];
  private found: WeakMap<Branch, { readonly place: string; readonly originals: Original[] }> | undefined;

  constructor(document: Branch) {
    this.draft = new Draft(document);
  }

  /** The edits that turn one document into another. */
  static between(before: Branch, after: Branch): Edit[] {
    const journal = new Journal(before);
    journal.put([], after);
    return journal.edits;
  }

  /** The edits that make a document out of nothing. */
  static whole(document: Branch): Edit[] {
    return referring(["set", [], document], document, []);
  }

  /** Changes a part of the document, and notes how it differs. */
  put(path: Path, tree: Tree | undefined, before = this.draft.get(path)): void {
    if (before === tree) return;
    if (path.length === 0) {
      // The state comes first, so that the rest can refer to it.
      const keys = new Set(["values", ...Object.keys(before as Branch), ...Object.keys(tree as Branch)]);
      for (const key of keys) this.put([key], (tree as Branch)[key]);
      return;
    }
    this.draft.set(path, tree);
    if (path[0] === "values") return diff(before, tree, path, this.edits);
    if (tree !== undefined && !isHeavy(tree)) {
      // Its differences, each with a path, would be no shorter than it is.
      if (!sameTree(before, tree)) this.edits.push(["set", path, tree]);
      return;
    }
    const edits: Edit[] = [];
    diff(before, tree, path, edits);
    for (const edit of edits) this.note(edit, path);
  }

  /** Makes one edit, without comparing. */
  edit(edit: Edit): void {
    this.draft.apply(edit);
    this.note(edit, edit[1]);
  }

  /** Notes an edit that has been made. `changed` is the part that it lies in, and that nothing may refer to. */
  private note(edit: Edit, changed: Path): void {
    if (edit[1][0] === "values" || !isHeavy(edit[2])) this.edits.push(edit);
    else
      for (const one of referring(edit, this.draft.get(edit[1]), this.originalsAround(changed))) this.edits.push(one);
  }

  /** What the states of the frames around a path hold, innermost first. */
  private originalsAround(path: Path): Original[] {
    return path.toReversed().flatMap((key, index) => {
      const place = [...path.slice(0, path.length - 1 - index), "values"];
      const values = key === "values" ? undefined : this.draft.share(place);
      if (!isBranch(values)) return [];
      this.found ??= new WeakMap();
      let found = this.found.get(values);
      if (found?.place !== JSON.stringify(place)) {
        found = { place: JSON.stringify(place), originals: originalsIn(values, place) };
        this.found.set(values, found);
      }
      return found.originals;
    });
  }
}
