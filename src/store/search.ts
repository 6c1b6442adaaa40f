import type { Namespace, NamespaceQuery, SearchOptions } from "../../types/api/store.js";
import { checkChoice, checkCount, checkOption } from "../core/errors.js";
import { compareCodePoints } from "../core/order.js";
import { checkOffset } from "../durable/log/checks.js";
import { testOf } from "./filter.js";
import { idOf, nameOf, placeOf, type Span, spanOf } from "./ids.js";
import type { ShelfRange, ShelfRow } from "./shelf.js";
import { type Embed, similarity, vectorOf } from "./vectors.js";

/** What a search needs of its store. */
export interface Source {
  scan(range: ShelfRange): Promise<readonly ShelfRow[]>;
  read(row: ShelfRow): unknown;
  readonly embed: Embed | undefined;
}

/** A row that a search has found. */
export interface Match {
  readonly row: ShelfRow;
  readonly score: number | undefined;
}

const PAGE = 500;
/** A few needles rule out nearly all rows. */
const NEEDLES = 4;

/** The rows of a span that match, in the order that is asked for. It holds little more than it gives. */
export async function findRows(source: Source, span: Span, options: SearchOptions): Promise<Match[]> {
  const { filter, query, orderBy = "key", after, offset = 0, limit = query ? 10 : Infinity } = options;
  const [ranked, wanted] = [!!query || orderBy !== "key", endOf(offset, limit)];
  checkChoice("orderBy", orderBy, ["key", "updatedAt"]);
  checkOption(
    "query",
    query || undefined,
    typeof query === "string" && !!source.embed,
    "text, for a store that was given an embed function",
  );
  checkOption("after", after, !ranked, "left out, unless the order is by key. Use offset");
  const needles: string[] = [];
  const test = filter === undefined ? undefined : testOf(filter, needles);
  const vector = query ? await vectorOf(query, source.embed!) : undefined;
  const start = after && idOf(after.namespace, after.key);
  const range: ShelfRange = {
    after: start && compareCodePoints(start, span.after) > 0 ? start : span.after,
    before: span.before,
    containing: needles.slice(0, NEEDLES),
    needs: vector ? "vector" : "text",
    limit: ranked || test ? PAGE : Math.min(wanted, PAGE),
  };

  const found: Match[] = [];
  const rankOf = ({ row, score }: Match): number => (vector ? (score ?? -2) : row.updatedAt);
  const keepBest = (): unknown => ranked && found.sort((a, b) => rankOf(b) - rankOf(a)).splice(wanted);
  for await (const rows of pagesOf(source, range)) {
    for (const row of rows) {
      if (test && !test(source.read(row))) continue;
      found.push({ row, score: vector && row.vector && similarity(vector, row.vector, () => nameOf(row.id)) });
    }
    if (!ranked && found.length >= wanted) break;
    if (found.length > 2 * wanted) keepBest();
  }
  keepBest();
  return found.slice(offset, wanted);
}

/** The namespaces that hold an item. It jumps past each one's other items, however many there are. */
export async function findNamespaces(source: Source, query: NamespaceQuery): Promise<Namespace[]> {
  const { prefix = [], maxDepth = Infinity, offset = 0, limit = Infinity } = query;
  checkCount("maxDepth", maxDepth);
  const [found, wanted] = [[] as Namespace[], endOf(offset, limit)];
  let { after, before } = spanOf(prefix, true);
  for (let size = 16; size > 0 && found.length < wanted; ) {
    const rows = await source.scan({ after, before, containing: [], needs: "nothing", limit: size });
    const known = found.length;
    for (const { id } of rows) {
      if (compareCodePoints(id, after) <= 0) continue;
      const namespace = placeOf(id).namespace.slice(0, maxDepth);
      found.push(namespace);
      after = spanOf(namespace, namespace.length === maxDepth).before;
    }
    // Where namespaces are large, most of a long page would be passed over.
    size = rows.length < size ? 0 : Math.min(8 * (found.length - known), PAGE);
  }
  return found.slice(offset, wanted);
}

async function* pagesOf(source: Source, range: ShelfRange): AsyncGenerator<readonly ShelfRow[]> {
  for (let { after } = range; ; ) {
    const rows = await source.scan({ ...range, after });
    yield rows;
    if (rows.length < range.limit) return;
    after = rows.at(-1)!.id;
  }
}

function endOf(offset: number, limit: number): number {
  checkOffset(offset);
  checkCount("limit", limit);
  return offset + limit;
}
