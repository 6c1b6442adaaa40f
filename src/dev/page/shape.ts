import { describeType } from "../../core/errors.js";
import { isJsonArray, isJsonObject, isSameJson, type Json, type JsonPath } from "../../core/json.js";
import { getTypeTag } from "../glimpse.js";
import type { FieldProblem, FormSchema } from "../protocol.js";

const TYPE_NAMES = new Map([
  ["array", "a list"],
  ["object", "an object"],
  ["string", "a string"],
  ["number", "a number"],
  ["integer", "a number"],
  ["boolean", "a boolean"],
]);

/**
 * The first part of a value that is not of its type. A key with no schema has no other check. It passes what it cannot
 * judge: missing keys, values that JSON lacks, and null, which the types of a project without `strict` leave out.
 */
export function findMismatch(
  tree: Json | undefined,
  schema: FormSchema,
  path: JsonPath = [],
): FieldProblem | undefined {
  if (tree === undefined || tree === null || getTypeTag(tree) !== undefined) return undefined;
  const { anyOf, items, properties = {} } = schema;
  const choices = schema.const === undefined ? schema.enum : [schema.const];
  if (choices && !choices.some((one) => isSameJson(one, tree)))
    return { path, message: `It takes ${choices.map((one) => JSON.stringify(one)).join(" or ")}.` };
  if (anyOf?.every((one) => findMismatch(tree, one)))
    return { path, message: "It is none of the values that its type allows." };
  const wanted = [schema.type ?? []].flat().map((type) => TYPE_NAMES.get(type) ?? type);
  if (wanted.length > 0 && !wanted.includes(describeType(tree)))
    return { path, message: `It takes ${wanted.join(" or ")}, not ${describeType(tree)}.` };
  if (isJsonArray(tree))
    return items && tree.map((item, index) => findMismatch(item, items, [...path, index])).find(Boolean);
  if (!isJsonObject(tree)) return undefined;
  return Object.entries(properties)
    .map(([key, part]) => (Object.hasOwn(tree, key) ? findMismatch(tree[key], part, [...path, key]) : undefined))
    .find(Boolean);
}
