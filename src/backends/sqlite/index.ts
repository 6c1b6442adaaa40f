import { Checkpointer, type CheckpointerOptions } from "../../durable/checkpointer.js";
import { BaseStore, type StoreOptions } from "../../store/base.js";
import type { SqliteSource } from "./driver.js";
import { SqliteLog } from "./log.js";
import { SqliteShelf } from "./shelf.js";

export type { DurableObjectStorage, SqliteDatabase, SqliteSource, SqliteStatement } from "./driver.js";

/**
 * Keeps threads in a SQLite file, which the processes of one machine can share. It makes its own tables.
 *
 * @example
 * const graph = builder.compile({ checkpointer: new SqliteCheckpointer("data/threads.db") });
 */
export class SqliteCheckpointer extends Checkpointer {
  readonly #log: SqliteLog;

  /** Takes a path, a Durable Object's `ctx.storage`, or an open database, which `close()` leaves open. */
  constructor(database: SqliteSource, options?: CheckpointerOptions) {
    const log = new SqliteLog(database);
    super(log, options);
    this.#log = log;
  }

  /** For stepgraph's workers only: whether the database has no file, so that no other process can see it. */
  get "~private"(): boolean {
    return !this.#log.hasFile();
  }
}

/** Keeps a store's items in a SQLite file, which may be a checkpointer's too. It makes its own table. */
export class SqliteStore extends BaseStore {
  /** Takes a path, a Durable Object's `ctx.storage`, or an open database, which `close()` leaves open. */
  constructor(database: SqliteSource, options?: StoreOptions) {
    super(new SqliteShelf(database), options);
  }
}
