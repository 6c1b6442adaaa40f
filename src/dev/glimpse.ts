import { getChild, isJsonArray, isJsonObject, type Json } from "../core/json.js";
import { type ChatPart, toChatMessage } from "./chat.js";

const MAX_LENGTH = 120;
const MAX_ENTRIES = 6;

/** The start of a stored value, on one line. What it costs does not depend on the value's size. */
export function toGlimpse(tree: Json | undefined, depth = 0): string {
  const text = describe(tree, depth);
  return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}…` : text;
}

/** The type that an object stands for, if its only key starts with `$`. */
export function getTypeTag(tree: Json | undefined): string | undefined {
  const [key, ...others] = isJsonObject(tree) ? Object.keys(tree) : [];
  return key?.startsWith("$") && others.length === 0 ? key.slice(1) : undefined;
}

/** The text of a stored value that JSON lacks and that has no parts, such as a date. */
export function formatLiteral(tree: Json | undefined): string | undefined {
  const tag = getTypeTag(tree);
  const body = getChild(tree, `$${tag}`);
  const first = getChild(body, 0);
  switch (tag) {
    case "undefined":
      return tag;
    case "number":
      return String(body);
    case "bigint":
      return `${body}n`;
    case "Date":
      return new Date(typeof first === "number" ? first : NaN).toJSON() ?? "Invalid Date";
    case "URL":
      return String(first);
    default:
      return undefined;
  }
}

function describe(tree: Json | undefined, depth: number): string {
  if (typeof tree === "string") return tree.slice(0, 2 * MAX_LENGTH).replace(/\s+/g, " ") || '""';
  if (typeof tree !== "object" || tree === null) return String(tree);
  const message = toChatMessage(tree);
  if (message) return describe(message.parts.map(describePart).join(" "), depth);
  const tag = getTypeTag(tree);
  if (tag) return formatLiteral(tree) ?? (tag === "class" ? String(getChild(getChild(tree, "$class"), 0)) : tag);
  if (depth > 2) return "…";
  if (isJsonArray(tree)) {
    const items = tree.slice(0, MAX_ENTRIES).map((item) => toGlimpse(item, depth + 1));
    return toChatMessage(tree[0]) ? items.join(" · ") : `[${joinEntries(items, tree.length)}]`;
  }
  const keys = Object.keys(tree);
  const entries = keys.slice(0, MAX_ENTRIES).map((key) => `${key}: ${toGlimpse(tree[key], depth + 1)}`);
  return depth === 0 && keys.length > 0 ? joinEntries(entries, keys.length) : `{${joinEntries(entries, keys.length)}}`;
}

function describePart(part: ChatPart): string {
  if ("text" in part) return part.type === "text" ? part.text.slice(0, 2 * MAX_LENGTH) : "";
  return part.type === "result" ? toGlimpse(part.value, 1) : part.type === "call" ? `${part.name}(…)` : part.name;
}

function joinEntries(entries: readonly string[], count: number): string {
  return (count > entries.length ? [...entries, "…"] : entries).join(", ");
}
