import type { Schema } from "../../types/schema.js";
import type {
  Collection,
  Namespace,
  NamespaceQuery,
  PutOptions,
  SearchOptions,
  Store,
  StoreItem,
} from "../../types/store.js";
import { checkCodecs, checkOffset } from "../checkpoint/checks.js";
import type { ClassCodec } from "../checkpoint/class-codec.js";
import { decodeText } from "../checkpoint/decode.js";
import { encode } from "../checkpoint/encode.js";
import { storageError } from "../checkpoint/failures.js";
import { checkChoice, checkCount, checkOption } from "../core/errors.js";
import type { Maybe } from "../core/maybe.js";
import { byCodePoint } from "../core/order.js";
import { parse } from "../core/schema.js";
import { testOf } from "./filter.js";
import { idOf, placeOf, type Span, spanOf } from "./ids.js";
import type { Shelf, ShelfRange, ShelfRow } from "./shelf.js";
import { type Embed, similarity, textOf, vectorOf } from "./vectors.js";

/** What every store takes. */
export interface StoreOptions {
  /** Turns texts into vectors, so that `search` can take a `query`. */
  readonly embed?: Embed | undefined;
  /** The fields whose text is embedded, such as `"title"` or `"author.name"`. By default, all. */
  readonly fields?: readonly string[] | undefined;
  /** How long an item lasts after it was last put. By default, for ever. */
  readonly ttlMs?: number | undefined;
  /** How to store instances of your own classes. */
  readonly codecs?: readonly ClassCodec[] | undefined;
}

const PAGE = 500;
const SWEEP_MS = 60_000;
/** A few needles rule out nearly all rows. */
const NEEDLES = 4;

/** A {@link Store}, written once for every back end. A back end extends it with a {@link Shelf}. */
export class BaseStore implements Store {
  readonly #shelf: Shelf;
  readonly #options: StoreOptions;
  readonly #codecs: readonly ClassCodec[];
  #swept = 0;

  constructor(shelf: Shelf, options: StoreOptions = {}) {
    this.#shelf = shelf;
    this.#options = options;
    this.#codecs = options.codecs ?? [];
    checkCodecs(this.#codecs);
    checkWriting(options.ttlMs, options.fields);
    checkOption("embed", options.embed, typeof options.embed === "function", "a function from texts to vectors");
  }

  async put(namespace: Namespace, key: string, value: unknown, options: PutOptions = {}): Promise<void> {
    const { embed, fields } = this.#options;
    const { ttlMs = this.#options.ttlMs, index = fields } = options;
    checkWriting(ttlMs, index || undefined);
    const id = idOf(namespace, key);
    const text = JSON.stringify(encode(value, `the item '${key}'`, this.#codecs));
    const words = embed && index !== false && textOf(value, index);
    const vector = words ? new Uint8Array((await vectorOf(words, embed)).buffer) : undefined;
    // A lifetime of over a thousand years is as good as none, and would overflow a Date.
    const lifetime = ttlMs !== undefined && ttlMs < 2 ** 45 ? Math.ceil(ttlMs) : undefined;
    await this.#use("write", async (shelf) => {
      if (Math.abs(Date.now() - this.#swept) > SWEEP_MS) {
        this.#swept = Date.now();
        await Promise.all([shelf.sweep(), shelf.put({ id, text, vector }, lifetime)]);
      } else await shelf.put({ id, text, vector }, lifetime);
    });
  }

  async get<Value = unknown>(namespace: Namespace, key: string): Promise<StoreItem<Value> | undefined> {
    const id = idOf(namespace, key);
    const row = await this.#use("read", (shelf) => shelf.get(id));
    return row && this.#itemOf(row);
  }

  async delete(namespace: Namespace, key: string): Promise<void> {
    const id = idOf(namespace, key);
    await this.#use("delete", (shelf) => shelf.delete(id));
  }

  async search<Value = unknown>(
    prefix: Namespace,
    options?: SearchOptions<NoInfer<Value>>,
  ): Promise<StoreItem<Value>[]> {
    return this.#search(spanOf(prefix, true), options);
  }

  async listNamespaces({
    prefix = [],
    maxDepth = Infinity,
    offset = 0,
    limit = Infinity,
  }: NamespaceQuery = {}): Promise<Namespace[]> {
    checkCount("maxDepth", maxDepth);
    checkPaging(offset, limit);
    const found: Namespace[] = [];
    let { after, before } = spanOf(prefix, true);
    for (let size = 16; size > 0 && found.length < offset + limit; ) {
      const rows = await this.#scan({ after, before, containing: [], needs: "nothing", limit: size });
      const known = found.length;
      for (const { id } of rows) {
        if (byCodePoint(id, after) <= 0) continue;
        const namespace = placeOf(id).namespace.slice(0, maxDepth);
        found.push(namespace);
        // Jumps past the namespace's other items, however many there are.
        after = spanOf(namespace, namespace.length === maxDepth).before;
      }
      // Where namespaces are large, most of a long page would be passed over.
      size = rows.length < size ? 0 : Math.min(8 * (found.length - known), PAGE);
    }
    return found.slice(offset, offset + limit);
  }

  collection<In, Out>(namespace: Namespace, schema: Schema<In, Out>): Collection<In, Out> {
    const span = spanOf(namespace, false);
    return {
      put: async (key, value, options) => {
        const parsed = await parse(schema, value, "INVALID_INPUT", () => `The value for the item '${key}' is invalid`);
        await this.put(namespace, key, parsed, options);
      },
      get: (key) => this.get(namespace, key),
      delete: (key) => this.delete(namespace, key),
      search: (options) => this.#search(span, options),
    };
  }

  /** Closes what the store opened itself. A database or pool that you passed in stays open. */
  close(): Promise<void> {
    return this.#use("close", (shelf) => shelf.close());
  }

  async #search<Value>(span: Span, options: SearchOptions = {}): Promise<StoreItem<Value>[]> {
    const { filter, query, orderBy = "key", after, offset = 0, limit = query ? 10 : Infinity } = options;
    const { embed } = this.#options;
    const ranked = !!query || orderBy !== "key";
    checkPaging(offset, limit);
    checkChoice("orderBy", orderBy, ["key", "updatedAt"]);
    checkOption(
      "query",
      query || undefined,
      typeof query === "string" && !!embed,
      "text, for a store that was given an embed function",
    );
    checkOption("after", after, !ranked, "left out, unless the order is by key. Use offset");
    const needles: string[] = [];
    const test = filter === undefined ? undefined : testOf(filter, needles);
    const vector = query ? await vectorOf(query, embed!) : undefined;
    const start = after && idOf(after.namespace, after.key);
    const wanted = offset + limit;
    const range = {
      after: start && byCodePoint(start, span.after) > 0 ? start : span.after,
      before: span.before,
      containing: needles.slice(0, NEEDLES),
      needs: vector ? ("vector" as const) : ("text" as const),
      limit: ranked || test ? PAGE : Math.min(wanted, PAGE),
    };
    const found: { row: ShelfRow; score: number | undefined }[] = [];
    const rankOf = ({ row, score }: (typeof found)[0]): number => (vector ? (score ?? -2) : row.updatedAt);
    const keepBest = (): unknown => found.sort((a, b) => rankOf(b) - rankOf(a)).splice(wanted);
    for (let more = true; more && (ranked || found.length < wanted); ) {
      const rows = await this.#scan(range);
      for (const row of rows) {
        if (test && !test(this.#valueOf(row))) continue;
        found.push({ row, score: vector && row.vector && similarity(vector, row.vector, () => nameOf(row)) });
      }
      if (ranked && found.length > 2 * wanted) keepBest();
      more = rows.length === range.limit;
      range.after = rows.at(-1)?.id ?? "";
    }
    if (ranked) keepBest();
    return found
      .slice(offset, wanted)
      .map(({ row, score }) => ({ ...this.#itemOf<Value>(row), ...(score !== undefined && { score }) }));
  }

  #scan(range: ShelfRange): Promise<readonly ShelfRow[]> {
    return this.#use("read", (shelf) => shelf.scan(range));
  }

  #valueOf(row: ShelfRow): unknown {
    return decodeText(row.text, this.#codecs, () => nameOf(row));
  }

  #itemOf<Value>(row: ShelfRow): StoreItem<Value> {
    const { namespace, key } = placeOf(row.id);
    const item = {
      namespace,
      key,
      value: this.#valueOf(row) as Value,
      createdAt: new Date(row.createdAt),
      updatedAt: new Date(row.updatedAt),
    };
    return row.expiresAt === undefined ? item : { ...item, expiresAt: new Date(row.expiresAt) };
  }

  async #use<T>(verb: string, work: (shelf: Shelf) => Maybe<T>): Promise<T> {
    try {
      return await work(this.#shelf);
    } catch (cause) {
      throw storageError(`The store could not ${verb}`, cause);
    }
  }
}

function nameOf({ id }: ShelfRow): string {
  const { namespace, key } = placeOf(id);
  return `The item '${key}' in ${JSON.stringify(namespace)}`;
}

function checkWriting(ttlMs: number | undefined, fields: readonly string[] | undefined): void {
  checkOption("ttlMs", ttlMs, typeof ttlMs === "number" && ttlMs > 0, "a number above 0");
  checkOption(
    "The fields to embed",
    fields,
    Array.isArray(fields) && fields.every((field) => typeof field === "string"),
    "a list of names",
  );
}

function checkPaging(offset: number, limit: number): void {
  checkOffset(offset);
  checkCount("limit", limit);
}
