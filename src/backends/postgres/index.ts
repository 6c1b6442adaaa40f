import { Checkpointer, type CheckpointerOptions } from "../../durable/checkpointer.js";
import { BaseStore, type StoreOptions } from "../../store/base.js";
import type { PostgresOptions, PostgresPool } from "./connection.js";
import { PostgresLog } from "./log.js";
import { PostgresShelf } from "./shelf.js";

export type { PostgresOptions, PostgresPool } from "./connection.js";

/**
 * Keeps threads in PostgreSQL, which many machines can share. It makes its own tables.
 *
 * @example
 * const graph = builder.compile({ checkpointer: new PostgresCheckpointer(url, { schema: "workflows" }) });
 */
export class PostgresCheckpointer extends Checkpointer {
  /** Takes a connection URL, or a pool, which `close()` leaves open. */
  constructor(database: string | PostgresPool, options: CheckpointerOptions & PostgresOptions = {}) {
    super(new PostgresLog(database, options), options);
  }
}

/** Keeps a store's items in PostgreSQL. It makes its own table, and needs no extension. */
export class PostgresStore extends BaseStore {
  /** Takes a connection URL, or a pool, which `close()` leaves open. */
  constructor(database: string | PostgresPool, options: StoreOptions & PostgresOptions = {}) {
    super(new PostgresShelf(database, options), options);
  }
}
