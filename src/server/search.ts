import { quoteNames } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import { NotSupportedError } from "./errors.js";
import { integer, oneOrMany, type PartialOutput, text } from "./schemas.js";

/** The fields that every search takes. */
export const searchFields = { limit: integer(1, 1_000), offset: integer(0), select: oneOrMany(text) };

/** One page of a list. */
export function paginate<T>(items: readonly T[], { limit = 10, offset = 0 }: PartialOutput<typeof searchFields>): T[] {
  return items.slice(offset, offset + limit);
}

/** The fields of a record that `select` names, or all. */
export function selectFields(record: Fields, select: readonly string[] | undefined): Fields {
  if (!select?.length) return record;
  const unknown = select.filter((name) => !Object.hasOwn(record, name));
  if (unknown.length > 0) {
    const known = quoteNames(Object.keys(record));
    throw new NotSupportedError(`select ${quoteNames(unknown)} is not supported. Choose from ${known}.`);
  }
  return Object.fromEntries(select.map((name) => [name, record[name]]));
}
