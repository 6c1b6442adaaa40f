import { childOf, isBranch, isList, type Path, sameTree, type Tree } from "../../checkpoint/tree.js";
import type { Change } from "../../inspector/protocol.js";

/** The keys at which two objects differ. */
export function changedKeys(before: Tree | undefined, after: Tree | undefined): string[] {
  const keys = new Set([...Object.keys(after ?? {}), ...Object.keys(before ?? {})]);
  return [...keys].filter((key) => !sameTree(childOf(before, key), childOf(after, key)));
}

/** How two values differ, each difference at the deepest place that holds all of it. */
export function changesOf(before: Tree | undefined, after: Tree | undefined, path: Path = []): Change[] {
  if (sameTree(before, after)) return [];
  if (isRecord(before, path) && isRecord(after, path))
    return changedKeys(before, after).flatMap((key) =>
      changesOf(childOf(before, key), childOf(after, key), [...path, key]),
    );
  if (isList(before) && isList(after) && after.length >= before.length) {
    const inPlace = before.flatMap((item, index) => changesOf(item, after[index], [...path, index]));
    const added = after.slice(before.length);
    if (added.length === 0) return inPlace;
    if (inPlace.length === 0) return [{ path, after: added, appended: true }];
  }
  return [{ path, before, after }];
}

/** Below the state's own keys, an object with one key that starts with `$` stands for a Date, a Map or the like. */
function isRecord(tree: Tree | undefined, path: Path): boolean {
  if (!isBranch(tree)) return false;
  const keys = Object.keys(tree);
  return path.length === 0 || keys.length !== 1 || !keys[0]!.startsWith("$");
}
