import { checkOption, GraphError } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";

/** Gives one vector for each text. */
export type Embed = (texts: string[]) => Promise<readonly ArrayLike<number>[]> | readonly ArrayLike<number>[];

/** The texts in a value, or in some of its fields, one to a line. A field may be a path, such as `author.name`. */
export function extractText(value: unknown, fields: readonly string[] | undefined): string {
  const listTexts = (part: unknown, path: string[]): string[] => {
    if (Array.isArray(part)) return part.flatMap((item) => listTexts(item, path));
    if (!isPlainObject(part)) return typeof part === "string" && part && path.length === 0 ? [part] : [];
    const [field, ...rest] = path;
    return listTexts(field === undefined ? Object.values(part) : part[field], rest);
  };
  return (fields?.map((field) => field.split(".")) ?? [[]]).flatMap((path) => listTexts(value, path)).join("\n");
}

/** A text's vector, scaled to length 1. */
export async function embedText(text: string, embed: Embed): Promise<Float32Array> {
  const numbers = Array.from((await embed([text]))?.[0] ?? []);
  const length = Math.sqrt(numbers.reduce((sum, number) => sum + number * number, 0));
  checkOption(
    "embed",
    embed,
    numbers.length > 0 && Number.isFinite(length),
    "a function that gives a list of finite numbers for each text",
  );
  return Float32Array.from(numbers, (number) => number / (length || 1));
}

/** The cosine between a query's vector and a stored one. */
export function measureSimilarity(query: Float32Array, bytes: Uint8Array, item: () => string): number {
  if (bytes.length !== query.byteLength) {
    const message = `${item()} was embedded in ${bytes.length / 4} dimensions, and the query in ${query.length}. Put the items again with this model.`;
    throw new GraphError("INVALID_OPTION", message);
  }
  const stored = new DataView(bytes.buffer, bytes.byteOffset);
  let sum = 0;
  for (let index = 0; index < query.length; index++) sum += (query[index] ?? 0) * stored.getFloat32(4 * index, true);
  return Math.max(-1, Math.min(sum, 1));
}
