import { useState } from "preact/hooks";
import { isJsonArray, isJsonObject, type Json } from "../../durable/codec/json.js";
import { Some } from "./parts.js";
import { counted } from "./words.js";

type Entry = readonly [key: string, value: Json | undefined];

/** How a value shows: as a text of some kind, or as entries under a summary. */
type Shape = { kind: string; text: string; entries?: undefined } | { text: string; entries: readonly Entry[] };

const LONG_TEXT = 600;
const PREVIEW = 90;

/** A stored value as a tree that opens on demand, with `open` levels shown at first. All of it is text. */
export function Value({ tree, name, open = 1 }: { tree: Json | undefined; name?: string; open?: number }) {
  const shape = shapeOf(tree);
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
        <span class="note">{shown || isJsonArray(tree) || tagOf(tree) ? shape.text : preview(shape.entries)}</span>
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
export function Contents({ tree, open }: { tree: Json; open: number }) {
  const { entries } = shapeOf(tree);
  return entries?.length && tagOf(tree) === undefined && !isJsonArray(tree) ? (
    <Entries entries={entries} open={open} />
  ) : (
    <Value tree={tree} open={open + 1} />
  );
}

function Entries({ entries, open }: { entries: readonly Entry[]; open: number }) {
  return (
    <Some of={entries} first={20}>
      {([name, tree], index) => <Value key={index} name={name} tree={tree} open={open} />}
    </Some>
  );
}

function Text({ kind, text }: { kind: string; text: string }) {
  const [limit, setLimit] = useState(LONG_TEXT);
  return (
    <span class={`${kind} ${text.length > 60 || text.includes("\n") ? "long" : ""}`}>
      {text.slice(0, limit)}
      {text.length > limit && (
        <button type="button" class="link" onClick={() => setLimit(limit * 10)}>
          Show more ({counted(text.length - limit, "character")} left)
        </button>
      )}
    </span>
  );
}

function preview(entries: readonly Entry[]): string {
  const parts = entries.slice(0, 6).map(([key, tree]) => `${key}: ${shapeOf(tree).text.slice(0, PREVIEW)}`);
  return `{ ${parts.join(", ")}${entries.length > parts.length ? ", …" : ""} }`;
}

function tagOf(tree: Json | undefined): string | undefined {
  const keys = isJsonObject(tree) ? Object.keys(tree) : [];
  return keys.length === 1 && keys[0]!.startsWith("$") ? keys[0]!.slice(1) : undefined;
}

function shapeOf(tree: Json | undefined): Shape {
  if (isJsonArray(tree)) return { text: counted(tree.length, "item"), entries: numbered(tree) };
  if (!isJsonObject(tree)) return { kind: typeof tree === "string" ? "string" : "literal", text: String(tree) };
  const tag = tagOf(tree);
  return tag === undefined ? record(Object.entries(tree)) : typed(tag, tree[`$${tag}`]!);
}

/** What JSON lacks is stored as `{ $Type: parts }`. */
function typed(tag: string, body: Json): Shape {
  const parts = isJsonArray(body) ? body : [];
  const literal = (text: unknown): Shape => ({ kind: "literal", text: String(text) });
  switch (tag) {
    case "undefined":
      return literal(undefined);
    case "number":
      return literal(body);
    case "bigint":
      return literal(`${body}n`);
    case "Date":
      return literal(new Date(parts[0] as number).toJSON() ?? "Invalid Date");
    case "URL":
      return literal(parts[0]);
    case "object":
    case "bare":
      return record(paired(parts));
    case "class":
      return { text: String(parts[0]), entries: [["value", parts[1]]] };
    case "Map":
      if (parts.every((part, index) => index % 2 === 1 || typeof part !== "object"))
        return { text: `Map of ${parts.length / 2}`, entries: paired(parts) };
  }
  return { text: tag, entries: numbered(parts) };
}

function record(entries: readonly Entry[]): Shape {
  return { text: counted(entries.length, "key"), entries };
}

function numbered(items: readonly Json[]): Entry[] {
  return items.map((item, index) => [String(index), item]);
}

function paired(flat: readonly Json[]): Entry[] {
  return Array.from({ length: flat.length / 2 }, (_, index) => [String(flat[2 * index]), flat[2 * index + 1]]);
}
