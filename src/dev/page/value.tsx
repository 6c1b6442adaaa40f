import { useState } from "preact/hooks";
import { isJsonArray, isJsonObject, type Json } from "../../core/json.js";
import { toChatMessage } from "../chat.js";
import { formatLiteral, getTypeTag, toGlimpse } from "../glimpse.js";
import { formatCount } from "./format.js";
import { TruncatedList } from "./parts.js";

type TreeEntry = readonly [key: string, value: Json | undefined];

/** How a value shows: as a text of some kind, or as entries under a summary. */
type TreeShape = { kind: string; text: string; entries?: undefined } | { text: string; entries: readonly TreeEntry[] };

const LONG_TEXT = 600;
const PREVIEW = 90;

/** A stored value as a tree that opens on demand, with `open` levels shown at first. All of it is text. */
export function JsonTree({ tree, name, open = 1 }: { tree: Json | undefined; name?: string; open?: number }) {
  const shape = toShape(tree);
  const [chosen, setChosen] = useState<boolean>();
  const key = name !== undefined && <span class="key">{name}</span>;
  if (!shape.entries?.length)
    return (
      <div class="value leaf">
        {key}
        <Text kind={"kind" in shape ? shape.kind : "note"} text={shape.text} />
      </div>
    );
  const shown = chosen ?? open > 0;
  return (
    <div class="value">
      <button type="button" class="twist" aria-expanded={shown} onClick={() => setChosen(!shown)}>
        {key}
        <span class="note">{shown ? shape.text : formatClosed(tree, shape.text, shape.entries)}</span>
      </button>
      {shown && (
        <div class="inner">
          <Entries entries={shape.entries} open={shape.entries.length > 3 ? 0 : open - 1} />
        </div>
      )}
    </div>
  );
}

/** An object's keys with no line above them, or any other value. */
export function JsonContents({ tree, open }: { tree: Json; open: number }) {
  const { entries } = toShape(tree);
  return entries?.length && getTypeTag(tree) === undefined && !isJsonArray(tree) ? (
    <Entries entries={entries} open={open} />
  ) : (
    <JsonTree tree={tree} open={open + 1} />
  );
}

function Entries({ entries, open }: { entries: readonly TreeEntry[]; open: number }) {
  return (
    <TruncatedList of={entries} first={20}>
      {([name, tree], index) => <JsonTree key={index} name={name} tree={tree} open={open} />}
    </TruncatedList>
  );
}

/** A text, of which a long one shows its `first` characters. */
export function Text({ kind, text, first = LONG_TEXT }: { kind: string; text: string; first?: number }) {
  const [limit, setLimit] = useState(first);
  return (
    <span class={`${kind} ${text.length > 60 || text.includes("\n") ? "long" : ""}`}>
      {text.slice(0, limit)}
      {text.length > limit && (
        <button type="button" class="link" onClick={() => setLimit(limit * 10)}>
          Show more ({formatCount(text.length - limit, "character")} left)
        </button>
      )}
    </span>
  );
}

function formatClosed(tree: Json | undefined, summary: string, entries: readonly TreeEntry[]): string {
  const message = toChatMessage(tree);
  if (message) return `${message.role}: ${toGlimpse(tree)}`;
  if (isJsonArray(tree) || getTypeTag(tree)) return summary;
  const parts = entries.slice(0, 6).map(([key, tree]) => `${key}: ${toShape(tree).text.slice(0, PREVIEW)}`);
  return `{ ${parts.join(", ")}${entries.length > parts.length ? ", …" : ""} }`;
}

function toShape(tree: Json | undefined): TreeShape {
  if (isJsonArray(tree)) return { text: formatCount(tree.length, "item"), entries: numberItems(tree) };
  if (!isJsonObject(tree)) return { kind: typeof tree === "string" ? "string" : "literal", text: String(tree) };
  const [tag, literal] = [getTypeTag(tree), formatLiteral(tree)];
  if (literal !== undefined) return { kind: "literal", text: literal };
  return tag === undefined ? toRecordShape(Object.entries(tree)) : toTaggedShape(tag, tree[`$${tag}`]);
}

/** What JSON lacks is stored as `{ $Type: parts }`. */
function toTaggedShape(tag: string, body: Json | undefined): TreeShape {
  const parts = isJsonArray(body) ? body : [];
  switch (tag) {
    case "object":
    case "bare":
      return toRecordShape(pairItems(parts));
    case "class":
      return { text: String(parts[0]), entries: [["value", parts[1]]] };
    case "Map":
      if (parts.every((part, index) => index % 2 === 1 || typeof part !== "object"))
        return { text: `Map of ${parts.length / 2}`, entries: pairItems(parts) };
  }
  return { text: tag, entries: numberItems(parts) };
}

function toRecordShape(entries: readonly TreeEntry[]): TreeShape {
  return { text: formatCount(entries.length, "key"), entries };
}

function numberItems(items: readonly Json[]): TreeEntry[] {
  return items.map((item, index) => [String(index), item]);
}

function pairItems(flat: readonly Json[]): TreeEntry[] {
  return Array.from({ length: flat.length / 2 }, (_, index) => [String(flat[2 * index]), flat[2 * index + 1]]);
}
