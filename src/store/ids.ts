import type { Namespace } from "../../types/api/store.js";
import { checkOption } from "../core/errors.js";
import { isStorableText } from "../durable/log/checks.js";

// An id is a namespace's labels, an empty label and the key, with a separator before each. The separator sorts below
// all that a label may hold, so a namespace is one range of ids, in which its own items come first.

const SEPARATOR = "\x01";
const ABOVE_SEPARATOR = "\x02";
/** In UTF-8 this fits an entry of a PostgreSQL index. */
const LONGEST = 800;

/** The ids between two others. */
export interface IdRange {
  readonly after: string;
  readonly before: string;
}

/** The id of an item. */
export function toItemId(namespace: Namespace, key: string): string {
  checkOption("key", key ?? null, isLabel(key), "text that is not empty, without U+0000 and U+0001");
  const id = toIdPrefix(namespace) + SEPARATOR + SEPARATOR + key;
  checkOption("A namespace with its key", id, id.length <= LONGEST, `at most ${LONGEST} characters`);
  return id;
}

/** Where the item with an id lies. */
export function parseItemId(id: string): { namespace: Namespace; key: string } {
  const labels = id.split(SEPARATOR);
  return { namespace: labels.slice(1, -2), key: labels.at(-1) ?? "" };
}

/** An item, for a message. */
export function describeItem(id: string): string {
  const { namespace, key } = parseItemId(id);
  return `The item '${key}' in ${JSON.stringify(namespace)}`;
}

/** The ids of a namespace's own items, and if `deep` of all below it. */
export function toIdRange(namespace: Namespace, deep: boolean): IdRange {
  const path = toIdPrefix(namespace) + (deep ? "" : SEPARATOR);
  return { after: path + SEPARATOR, before: path + ABOVE_SEPARATOR };
}

function toIdPrefix(namespace: Namespace): string {
  const valid = Array.isArray(namespace) && Array.from(namespace).every(isLabel);
  checkOption("namespace", namespace ?? null, valid, "a list of texts that are not empty, without U+0000 and U+0001");
  return namespace.map((label) => SEPARATOR + label).join("");
}

function isLabel(label: unknown): boolean {
  return isStorableText(label) && label !== "" && !label.includes(SEPARATOR);
}
