import type { Schema } from "../../types/api/schema.js";
import type {
  Collection,
  Namespace,
  NamespaceQuery,
  PutOptions,
  SearchOptions,
  Store,
  StoreItem,
  Updater,
} from "../../types/api/store.js";
import { checkOption, GraphError } from "../core/errors.js";
import { isPromise, type MaybePromise, noop } from "../core/promise.js";
import { parse } from "../core/schema.js";
import { checkKeys } from "../core/suggest.js";
import type { ClassCodec } from "../durable/codec/class-codec.js";
import { decodeText } from "../durable/codec/decode.js";
import { encode } from "../durable/codec/encode.js";
import { checkCodecs } from "../durable/log/checks.js";
import { createStorageError } from "../durable/log/failures.js";
import { backOff, retry, retryConditional } from "../durable/log/retry.js";
import { describeItem, type IdRange, parseItemId, toIdRange, toItemId } from "./ids.js";
import { findNamespaces, findRows, type SearchSource } from "./search.js";
import type { Shelf, ShelfRow, ShelfWrite } from "./shelf.js";
import { type Embed, embedText, extractText } from "./vectors.js";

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

/** The keys of {@link StoreOptions}. */
export const STORE_OPTIONS = ["embed", "fields", "ttlMs", "codecs"];

const SWEEP_MS = 60_000;
/** An update gives up once other writers have come between its read and its write this often. */
const UPDATE_TRIES = 100;

/** A {@link Store}, written once for every back end. A back end extends it with a {@link Shelf}. */
export class BaseStore implements Store {
  /** For the conformance suite only. */
  readonly "~shelf": Shelf;
  readonly #options: StoreOptions;
  readonly #codecs: readonly ClassCodec[];
  readonly #source: SearchSource;
  /** For each item, the last update in this process. They take turns, so that only other processes can conflict. */
  readonly #updates = new Map<string, Promise<unknown>>();
  #sweptAt = 0;

  constructor(shelf: Shelf, options: StoreOptions = {}) {
    checkKeys("A store", options, STORE_OPTIONS);
    this["~shelf"] = shelf;
    this.#options = options;
    this.#codecs = options.codecs ?? [];
    this.#source = {
      scan: (range) => this.#callWithRetries("read", () => shelf.scan(range)),
      read: ({ id, text }) => decodeText(text, this.#codecs, () => describeItem(id)),
      embed: options.embed,
    };
    checkCodecs(this.#codecs);
    checkWriteOptions(options.ttlMs, options.fields);
    checkOption("embed", options.embed, typeof options.embed === "function", "a function from texts to vectors");
  }

  async put(namespace: Namespace, key: string, value: unknown, options: PutOptions = {}): Promise<void> {
    const settings = this.#resolveOptions("put", options);
    const making = this.#toRow(toItemId(namespace, key), value, settings);
    // Without an embedding, the write starts at once, and so keeps its order with calls that are not awaited.
    const row = isPromise(making) ? await making : making;
    await this.#callWithRetries("write", (shelf) => shelf.put(row, settings.ttlMs));
    await this.#sweep();
  }

  async update<Value>(
    namespace: Namespace,
    key: string,
    updater: Updater<Value>,
    options: PutOptions = {},
  ): Promise<Value> {
    const [id, settings] = [toItemId(namespace, key), this.#resolveOptions("update", options)];
    checkUpdater(updater);
    checkOption("For update, the store's Shelf", this["~shelf"], !!this["~shelf"].putIf, "one with a putIf method");
    const updating = Promise.resolve(this.#updates.get(id)).then(() => this.#compareAndSwap(id, updater, settings));
    const turn = updating.catch(noop);
    this.#updates.set(id, turn);
    await turn;
    if (this.#updates.get(id) === turn) this.#updates.delete(id);
    await this.#sweep();
    return updating;
  }

  async get<Value = unknown>(namespace: Namespace, key: string): Promise<StoreItem<Value> | undefined> {
    const id = toItemId(namespace, key);
    const row = await this.#callWithRetries("read", (shelf) => shelf.get(id));
    return row && this.#toItem(row);
  }

  async delete(namespace: Namespace, key: string): Promise<void> {
    const id = toItemId(namespace, key);
    await this.#callWithRetries("delete", (shelf) => shelf.delete(id));
  }

  async search<Value = unknown>(
    prefix: Namespace,
    options?: SearchOptions<NoInfer<Value>>,
  ): Promise<StoreItem<Value>[]> {
    return this.#search(toIdRange(prefix, true), options);
  }

  listNamespaces(query: NamespaceQuery = {}): Promise<Namespace[]> {
    return findNamespaces(this.#source, query);
  }

  collection<In, Out>(namespace: Namespace, schema: Schema<In, Out>): Collection<In, Out> {
    const ids = toIdRange(namespace, false);
    const validate = (key: string, value: In) =>
      parse(schema, value, "INVALID_INPUT", () => `The value for the item '${key}' is invalid`) as MaybePromise<Out>;
    return {
      put: async (key, value, options) => this.put(namespace, key, await validate(key, value), options),
      update: async (key, updater, options) => {
        checkUpdater(updater);
        const update = async (current: Out | undefined): Promise<Out> => {
          const value = await updater(current);
          return value === undefined ? (undefined as Out) : validate(key, value);
        };
        return this.update(namespace, key, update, options);
      },
      get: (key) => this.get(namespace, key),
      delete: (key) => this.delete(namespace, key),
      search: (options) => this.#search(ids, options),
    };
  }

  /** Closes what the store opened itself. A database or pool that you passed in stays open. */
  close(): Promise<void> {
    return this.#call("close", (shelf) => shelf.close());
  }

  async #search<Value>(ids: IdRange, options: SearchOptions = {}): Promise<StoreItem<Value>[]> {
    const matches = await findRows(this.#source, ids, options);
    return matches.map(({ row, score }) => ({ ...this.#toItem<Value>(row), ...(score !== undefined && { score }) }));
  }

  /** Reads, changes and writes, and starts again if another writer has come between. */
  async #compareAndSwap<Value>(id: string, updater: Updater<Value>, options: PutOptions): Promise<Value> {
    for (let count = 0; count < UPDATE_TRIES; count++) {
      const before = await this.#callWithRetries("read", (shelf) => shelf.get(id));
      const read = () => (before && this.#source.read(before)) as Value;
      const value = await updater(read());
      if (value === undefined) return read();
      const row = await this.#toRow(id, value, options);
      const write = () => this.#call("write", (shelf) => shelf.putIf?.(row, options.ttlMs, before?.text) ?? false);
      if (await retryConditional(`an update of the item '${parseItemId(id).key}'`, write)) return value;
      await backOff(count);
    }
    const message = `${describeItem(id)} was changed during each of ${UPDATE_TRIES} tries to update it. The function that is passed to update must not write to it.`;
    throw new GraphError("STORAGE_FAILED", message);
  }

  /** Checks the options of one write, and fills in the store's defaults. */
  #resolveOptions(method: string, options: PutOptions): PutOptions {
    checkKeys(method, options, ["ttlMs", "index"]);
    const { ttlMs = this.#options.ttlMs, index = this.#options.fields } = options;
    checkWriteOptions(ttlMs, index || undefined);
    // A lifetime of over a thousand years is as good as none, and would overflow a Date.
    return { index, ttlMs: ttlMs !== undefined && ttlMs < 2 ** 45 ? Math.ceil(ttlMs) : undefined };
  }

  #toRow(id: string, value: unknown, { index }: PutOptions): MaybePromise<ShelfWrite> {
    const { embed } = this.#options;
    const text = JSON.stringify(encode(value, `the item '${parseItemId(id).key}'`, this.#codecs));
    const words = embed && index !== false && extractText(value, index);
    if (!words) return { id, text, vector: undefined };
    return embedText(words, embed).then(({ buffer }) => ({ id, text, vector: new Uint8Array(buffer) }));
  }

  /** Once a minute at most, a write also removes what has expired. */
  async #sweep(): Promise<void> {
    if (Math.abs(Date.now() - this.#sweptAt) < SWEEP_MS) return;
    this.#sweptAt = Date.now();
    // The write has succeeded. If the sweep fails, a later one makes up for it.
    await this.#call("sweep", (shelf) => shelf.sweep()).catch(noop);
  }

  #toItem<Value>(row: ShelfRow): StoreItem<Value> {
    const { namespace, key } = parseItemId(row.id);
    const item = {
      namespace,
      key,
      value: this.#source.read(row) as Value,
      createdAt: new Date(row.createdAt),
      updatedAt: new Date(row.updatedAt),
    };
    return row.expiresAt === undefined ? item : { ...item, expiresAt: new Date(row.expiresAt) };
  }

  /** Makes a call that is safe to repeat, and repeats it if the connection fails. */
  async #callWithRetries<T>(verb: string, work: (shelf: Shelf) => MaybePromise<T>): Promise<T> {
    return retry(() => this.#call(verb, work));
  }

  async #call<T>(verb: string, work: (shelf: Shelf) => MaybePromise<T>): Promise<T> {
    try {
      return await work(this["~shelf"]);
    } catch (cause) {
      throw createStorageError(`The store could not ${verb}`, cause, this["~shelf"]);
    }
  }
}

function checkUpdater(updater: unknown): void {
  checkOption(
    "What update takes",
    updater ?? null,
    typeof updater === "function",
    "a function from the old value to the new",
  );
}

function checkWriteOptions(ttlMs: number | undefined, fields: readonly string[] | undefined): void {
  checkOption("ttlMs", ttlMs, typeof ttlMs === "number" && ttlMs > 0, "a number above 0");
  checkOption(
    "The fields to embed",
    fields,
    Array.isArray(fields) && fields.every((field) => typeof field === "string"),
    "a list of names",
  );
}
