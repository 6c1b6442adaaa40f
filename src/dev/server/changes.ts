import {
  findChangedKeys,
  getChild,
  isJsonArray,
  isJsonObject,
  isSameJson,
  type Json,
  type JsonPath,
} from "../../core/json.js";
import { getTypeTag } from "../glimpse.js";
import type { StateChange } from "../protocol.js";

/** How two values differ, each difference at the deepest place that holds all of it. */
export function findChanges(before: Json | undefined, after: Json | undefined, path: JsonPath = []): StateChange[] {
  if (isSameJson(before, after)) return [];
  if (isRecord(before, path) && isRecord(after, path))
    return findChangedKeys(before, after).flatMap((key) =>
      findChanges(getChild(before, key), getChild(after, key), [...path, key]),
    );
  if (isJsonArray(before) && isJsonArray(after) && after.length >= before.length) {
    const inPlace = before.flatMap((item, index) => findChanges(item, after[index], [...path, index]));
    const added = after.slice(before.length);
    if (added.length === 0) return inPlace;
    if (inPlace.length === 0) return [{ path, after: added, appended: true }];
  }
  return [{ path, before, after }];
}

/** Below the state's own keys, an object with one key that starts with `$` stands for a Date, a Map or the like. */
function isRecord(tree: Json | undefined, path: JsonPath): boolean {
  return isJsonObject(tree) && (path.length === 0 || getTypeTag(tree) === undefined);
}
