import type { Schema } from "../../types/api/schema.js";
import type {
  Collection,
  Namespace,
  NamespaceQuery,
  PutOptions,
  SearchOptions,
  Store,
  StoreItem,
} from "../../types/api/store.js";
import { checkOption } from "../core/errors.js";
import { type MaybePromise, noop } from "../core/promise.js";
import { parse } from "../core/schema.js";
import type { ClassCodec } from "../durable/codec/class-codec.js";
import { decodeText } from "../durable/codec/decode.js";
import { encode } from "../durable/codec/encode.js";
import { checkCodecs } from "../durable/log/checks.js";
import { createStorageError } from "../durable/log/failures.js";
import { idOf, nameOf, placeOf, type Span, spanOf } from "./ids.js";
import { findNamespaces, findRows, type Source } from "./search.js";
import type { Shelf, ShelfRow } from "./shelf.js";
import { type Embed, textOf, vectorOf } from "./vectors.js";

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

const SWEEP_MS = 60_000;

/** A {@link Store}, written once for every back end. A back end extends it with a {@link Shelf}. */
export class BaseStore implements Store {
  readonly #shelf: Shelf;
  readonly #options: StoreOptions;
  readonly #codecs: readonly ClassCodec[];
  readonly #source: Source;
  #swept = 0;

  constructor(shelf: Shelf, options: StoreOptions = {}) {
    this.#shelf = shelf;
    this.#options = options;
    this.#codecs = options.codecs ?? [];
    this.#source = {
      scan: (range) => this.#use("read", () => shelf.scan(range)),
      read: ({ id, text }) => decodeText(text, this.#codecs, () => nameOf(id)),
      embed: options.embed,
    };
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
    await this.#use("write", (shelf) => shelf.put({ id, text, vector }, lifetime));
    // The write has succeeded. If the sweep fails, a later one makes up for it.
    await this.#sweep().catch(noop);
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

  listNamespaces(query: NamespaceQuery = {}): Promise<Namespace[]> {
    return findNamespaces(this.#source, query);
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
    const matches = await findRows(this.#source, span, options);
    return matches.map(({ row, score }) => ({ ...this.#itemOf<Value>(row), ...(score !== undefined && { score }) }));
  }

  /** Once a minute at most, a write also removes what has expired. */
  async #sweep(): Promise<void> {
    if (Math.abs(Date.now() - this.#swept) < SWEEP_MS) return;
    this.#swept = Date.now();
    await this.#shelf.sweep();
  }

  #itemOf<Value>(row: ShelfRow): StoreItem<Value> {
    const { namespace, key } = placeOf(row.id);
    const item = {
      namespace,
      key,
      value: this.#source.read(row) as Value,
      createdAt: new Date(row.createdAt),
      updatedAt: new Date(row.updatedAt),
    };
    return row.expiresAt === undefined ? item : { ...item, expiresAt: new Date(row.expiresAt) };
  }

  async #use<T>(verb: string, work: (shelf: Shelf) => MaybePromise<T>): Promise<T> {
    try {
      return await work(this.#shelf);
    } catch (cause) {
      throw createStorageError(`The store could not ${verb}`, cause);
    }
  }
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
