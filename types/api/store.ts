import type { Schema } from "./schema.js";

/** Where items lie, like a folder's path: `["users", userId, "notes"]`. */
export type Namespace = readonly string[];

/** A value in a {@link Store}, with its place and times. */
export interface StoreItem<Value = unknown> {
  readonly namespace: Namespace;
  readonly key: string;
  /** The reader's own copy. */
  readonly value: Value;
  readonly createdAt: Date;
  readonly updatedAt: Date;
  readonly expiresAt?: Date;
  /** In a search with a `query`, the cosine similarity to it, from -1 to 1. An item that was not embedded has none. */
  readonly score?: number;
}

/** Tests of one value. All that are given must hold. Only values of one type are ordered: numbers, texts or dates. */
export interface Comparison<Value> {
  readonly $eq?: Value;
  readonly $ne?: Value;
  readonly $gt?: Value;
  readonly $gte?: Value;
  readonly $lt?: Value;
  readonly $lte?: Value;
  readonly $in?: readonly Value[];
  readonly $nin?: readonly Value[];
}

/**
 * What a value must be like: equal to a value, passing a {@link Comparison}, or with fields that match in their turn.
 *
 * @example
 * type Note = { author: { name: string }; stars: number };
 * const filter: StoreFilter<Note> = { author: { name: "Ada" }, stars: { $gte: 4 } };
 */
export type StoreFilter<Value = unknown> = Comparison<Value> | FieldFilters<Value> | Value;

type FieldFilters<Value> = Value extends readonly unknown[] | Date
  ? never
  : Value extends object
    ? { readonly [Key in keyof Value]?: StoreFilter<Value[Key]> }
    : never;

/** How one item is stored. */
export interface PutOptions {
  /** It is gone this long after this write. `Infinity` overrides the store's own `ttlMs`. */
  readonly ttlMs?: number | undefined;
  /** The fields whose text is embedded, in place of the store's own `fields`; or `false` for none. */
  readonly index?: readonly string[] | false | undefined;
}

/**
 * Gives an item's new value from its present one, which is `undefined` if there is no item. It runs again if another
 * writer comes between, so it must have no side effect. If it gives `undefined`, the item stays as it is.
 */
export type Updater<Current, Next = Current> = (current: Current | undefined) => Next | Promise<Next>;

/** Which items a search gives. */
export interface SearchOptions<Value = unknown> {
  readonly filter?: StoreFilter<Value> | undefined;
  /** Ranks the items by their likeness to this text, best first. The store needs an `embed` function. */
  readonly query?: string | undefined;
  /** Without a `query`: by namespace and key (the default), or newest first. */
  readonly orderBy?: "key" | "updatedAt" | undefined;
  /** In the order of keys, start after this item: the last one of the page before. */
  readonly after?: Pick<StoreItem, "namespace" | "key"> | undefined;
  /** Skip this many. */
  readonly offset?: number | undefined;
  /** At most this many. By default 10 with a `query`, and otherwise all. */
  readonly limit?: number | undefined;
}

/** Which namespaces are listed. */
export interface NamespaceQuery {
  /** Only this one, and those below it. */
  readonly prefix?: Namespace | undefined;
  /** Cuts each to this many labels. */
  readonly maxDepth?: number | undefined;
  readonly offset?: number | undefined;
  readonly limit?: number | undefined;
}

/** The items of one namespace, whose values have one type. */
export interface Collection<In, Out = In> {
  /** Stores what the schema makes of the value, or throws if it refuses it. */
  put(key: string, value: In, options?: PutOptions): Promise<void>;
  /** Changes an item atomically, and gives its new value. What the function returns is validated as in `put`. */
  update(key: string, updater: Updater<Out, In>, options?: PutOptions): Promise<Out>;
  get(key: string): Promise<StoreItem<Out> | undefined>;
  delete(key: string): Promise<void>;
  /** Searches this namespace alone, and none below it. */
  search(options?: SearchOptions<Out>): Promise<StoreItem<Out>[]>;
}

/** Memory across threads: values under a namespace and a key. It takes every value that a checkpointer does. */
export interface Store {
  /** Adds an item, or replaces it. */
  put(namespace: Namespace, key: string, value: unknown, options?: PutOptions): Promise<void>;
  /**
   * Changes an item atomically, so that no update is lost to another, and gives its new value.
   *
   * @example
   * const visits = await new MemoryStore().update<number>(["visits"], "ada", (count = 0) => count + 1);
   */
  update<Value = unknown>(
    namespace: Namespace,
    key: string,
    updater: Updater<Value>,
    options?: PutOptions,
  ): Promise<Value>;
  /** One item, or `undefined`. */
  get<Value = unknown>(namespace: Namespace, key: string): Promise<StoreItem<Value> | undefined>;
  /** Removes an item. One that is not there is no error. */
  delete(namespace: Namespace, key: string): Promise<void>;
  /** The items in a namespace and all below it. Labels match whole: `["user1"]` never finds `["user10"]`. */
  search<Value = unknown>(prefix: Namespace, options?: SearchOptions<NoInfer<Value>>): Promise<StoreItem<Value>[]>;
  /** The namespaces that hold an item, in order. */
  listNamespaces(query?: NamespaceQuery): Promise<Namespace[]>;
  /**
   * One namespace, typed by a schema or by `typed<T>()`.
   *
   * @example
   * const notes = new MemoryStore().collection(["notes", "ada"], z.object({ text: z.string() }));
   */
  collection<In, Out>(namespace: Namespace, schema: Schema<In, Out>): Collection<In, Out>;
}
