import type { Namespace, NamespaceQuery, SearchOptions } from "../../types/api/store.js";
import { checkChoice, checkCount, checkOption } from "../core/errors.js";
import { compareCodePoints } from "../core/order.js";
import { checkKeys } from "../core/suggest.js";
import { checkOffset } from "../durable/log/checks.js";
import { compileFilter } from "./filter.js";
import { describeItem, type IdRange, parseItemId, toIdRange, toItemId } from "./ids.js";
import type { ShelfRange, ShelfRow } from "./shelf.js";
import { type Embed, embedText, measureSimilarity } from "./vectors.js";

/** What a search needs of its store. */
export interface SearchSource {
  scan(range: ShelfRange): Promise<readonly ShelfRow[]>;
  read(row: ShelfRow): unknown;
  readonly embed: Embed | undefined;
}

/** A row that a search has found. */
export interface Match {
  readonly row: ShelfRow;
  readonly score: number | undefined;
}

const ITEMS_PER_PAGE = 500;
/** A few substrings rule out nearly all rows. */
const MAX_SUBSTRINGS = 4;

/** The rows in a range of ids that match, in the order that is asked for. It holds little more than it gives. */
export async function findRows(source: SearchSource, ids: IdRange, options: SearchOptions): Promise<Match[]> {
  checkKeys("search", options, ["filter", "query", "orderBy", "after", "offset", "limit"]);
  const { filter, query, orderBy = "key", after, offset = 0, limit = query ? 10 : Infinity } = options;
  const [ranked, wanted] = [!!query || orderBy !== "key", checkPaging(offset, limit)];
  checkChoice("orderBy", orderBy, ["key", "updatedAt"]);
  checkOption(
    "query",
    query || undefined,
    typeof query === "string" && !!source.embed,
    "text, for a store that was given an embed function",
  );
  checkOption("after", after, !ranked, "left out, unless the order is by key. Use offset");
  const substrings: string[] = [];
  const test = filter === undefined ? undefined : compileFilter(filter, substrings);
  const vector = query && source.embed ? await embedText(query, source.embed) : undefined;
  const start = after && toItemId(after.namespace, after.key);
  const range: ShelfRange = {
    after: start && compareCodePoints(start, ids.after) > 0 ? start : ids.after,
    before: ids.before,
    containing: substrings.slice(0, MAX_SUBSTRINGS),
    needs: vector ? "vector" : "text",
    limit: ranked || test ? ITEMS_PER_PAGE : Math.min(wanted, ITEMS_PER_PAGE),
  };

  const found: Match[] = [];
  const getRank = ({ row, score }: Match): number => (vector ? (score ?? -2) : row.updatedAt);
  const keepBest = (): unknown => ranked && found.sort((a, b) => getRank(b) - getRank(a)).splice(wanted);
  for await (const rows of scanPages(source, range)) {
    for (const row of rows) {
      if (test && !test(source.read(row))) continue;
      found.push({
        row,
        score: vector && row.vector && measureSimilarity(vector, row.vector, () => describeItem(row.id)),
      });
    }
    if (!ranked && found.length >= wanted) break;
    if (found.length > 2 * wanted) keepBest();
  }
  keepBest();
  return found.slice(offset, wanted);
}

/** The namespaces that hold an item. It jumps past each one's other items, however many there are. */
export async function findNamespaces(source: SearchSource, query: NamespaceQuery): Promise<Namespace[]> {
  checkKeys("listNamespaces", query, ["prefix", "maxDepth", "offset", "limit"]);
  const { prefix = [], maxDepth = Infinity, offset = 0, limit = Infinity } = query;
  checkCount("maxDepth", maxDepth);
  const wanted = checkPaging(offset, limit);
  const found: Namespace[] = [];
  let { after, before } = toIdRange(prefix, true);
  for (let size = 16; size > 0 && found.length < wanted; ) {
    const rows = await source.scan({ after, before, containing: [], needs: "nothing", limit: size });
    const known = found.length;
    for (const { id } of rows) {
      if (compareCodePoints(id, after) <= 0) continue;
      const namespace = parseItemId(id).namespace.slice(0, maxDepth);
      found.push(namespace);
      after = toIdRange(namespace, namespace.length === maxDepth).before;
    }
    // Where namespaces are large, most of a long page would be passed over.
    size = rows.length < size ? 0 : Math.min(8 * (found.length - known), ITEMS_PER_PAGE);
  }
  return found.slice(offset, wanted);
}

async function* scanPages(source: SearchSource, range: ShelfRange): AsyncGenerator<readonly ShelfRow[]> {
  for (let { after } = range; ; ) {
    const rows = await source.scan({ ...range, after });
    yield rows;
    const last = rows.at(-1);
    if (!last || rows.length < range.limit) return;
    after = last.id;
  }
}

/** Refuses a bad offset or limit, and gives the number of results up to the end of the page. */
function checkPaging(offset: number, limit: number): number {
  checkOffset(offset);
  checkCount("limit", limit);
  return offset + limit;
}
