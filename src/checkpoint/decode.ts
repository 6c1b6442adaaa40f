import { MAX_DEPTH } from "../core/constants.js";
import { GraphError, messageOf } from "../core/errors.js";
import { type Fields, isConstant, sealFresh, sealNote, shallowCopy } from "../core/seal.js";
import { BUILTINS, pairsOf } from "./builtins.js";
import type { ClassCodec } from "./class-codec.js";
import { type Branch, isList, type Tree } from "./tree.js";

/** The constant value that a tree stands for. States that share a part of their trees then share that of their values. */
export const decodedFrom = new WeakMap<object, unknown>();

const NUMBERS = ["NaN", "Infinity", "-Infinity", "-0"];

/** Makes the value that {@link encode} was given. Plain parts come back sealed; all other objects are new each time. */
export function decode(tree: Tree, codecs: readonly ClassCodec[], threadId?: string): unknown {
  try {
    return decodePart(tree, codecs, 0);
  } catch (cause) {
    throw new GraphError(
      "STORAGE_DAMAGED",
      `A value stored${threadId === undefined ? "" : ` in thread '${threadId}'`} cannot be read: ${messageOf(cause)}.`,
      { cause },
    );
  }
}

function decodePart(tree: Tree, codecs: readonly ClassCodec[], depth: number): unknown {
  if (typeof tree !== "object" || tree === null || sealNote(tree)) return tree;
  const known = decodedFrom.get(tree);
  if (known) return known;
  if (depth > MAX_DEPTH) throw new Error("it nests too deep");
  const inner = (part: Tree | undefined): unknown => decodePart(part as Tree, codecs, depth + 1);
  const value = isList(tree) ? sealed(Array.from(tree, inner)) : decodeBranch(tree, codecs, inner);
  if (typeof value === "object" && isConstant(value)) decodedFrom.set(tree, value);
  return value;
}

function decodeBranch(
  tree: Branch,
  codecs: readonly ClassCodec[],
  inner: (part: Tree | undefined) => unknown,
): unknown {
  const keys = Object.keys(tree);
  const tag = keys.length === 1 && keys[0]![0] === "$" ? keys[0]! : undefined;
  if (tag === undefined) {
    const fields: Fields = { ...tree };
    for (const key of keys) fields[key] = inner(tree[key]);
    return sealed(fields);
  }
  const body = tree[tag];
  if (tag === "$undefined") return undefined;
  if (typeof body === "string") {
    if (tag === "$bigint") return BigInt(body);
    if (tag === "$number" && NUMBERS.includes(body)) return Number(body);
  }
  if (!isList(body)) throw new Error(`'${tag}' is malformed`);
  if (tag === "$class") {
    const codec = codecs.find(({ name }) => name === body[0]);
    if (!codec) throw new Error(`it needs the codec ${JSON.stringify(body[0])}, which the checkpointer was not given`);
    return codec.decode(thawed(inner(body[1])));
  }
  const parts = body.map(inner);
  if (tag === "$object") return withFields({}, parts);
  if (tag === "$bare") return withFields(Object.create(null), parts);
  if (tag === "$array") return withFields(new Array(Number(parts[0])), parts.slice(1));
  const builtin = BUILTINS.find((one) => `$${one.tag}` === tag);
  if (!builtin) throw new Error(`'${tag}' is no known type`);
  return builtin.join(parts.map(thawed));
}

/** Defines the fields, since assigning `__proto__` would set a prototype. */
function withFields(object: object, flat: unknown[]): object {
  for (const [key, value] of pairsOf(flat)) {
    Object.defineProperty(object, String(key), { value, enumerable: true, writable: true, configurable: true });
  }
  return sealed(object);
}

function sealed<T extends object>(object: T): T {
  return sealFresh(object, Object.values(object).every(isConstant));
}

/** What a Map or an instance holds was never frozen, so it does not come back frozen. */
function thawed(value: unknown): unknown {
  if (typeof value !== "object" || value === null || sealNote(value) === undefined) return value;
  const copy = shallowCopy(value) as Fields;
  for (const key of Object.keys(copy)) copy[key] = thawed(copy[key]);
  return copy;
}
