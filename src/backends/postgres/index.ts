import { checkKeys } from "../../core/suggest.js";
import { CHECKPOINTER_OPTIONS, Checkpointer, type CheckpointerOptions } from "../../durable/checkpointer.js";
import { BaseStore, STORE_OPTIONS, type StoreOptions } from "../../store/base.js";
import { POSTGRES_OPTIONS, type PostgresOptions } from "./connection.js";
import { PostgresLog } from "./log.js";
import type { PostgresPool } from "./pool.js";
import { PostgresShelf } from "./shelf.js";

export type { PostgresOptions } from "./connection.js";
export type { PostgresPool } from "./pool.js";

/**
 * Keeps threads in PostgreSQL, which many machines can share. It makes its own tables.
 *
 * @example
 * const graph = builder.compile({ checkpointer: new PostgresCheckpointer(url, { schema: "workflows" }) });
 */
export class PostgresCheckpointer extends Checkpointer {
  /** Takes a connection URL, or a pool, which `close()` leaves open. */
  constructor(database: string | PostgresPool, options: CheckpointerOptions & PostgresOptions = {}) {
    checkKeys("PostgresCheckpointer", options, [...CHECKPOINTER_OPTIONS, ...POSTGRES_OPTIONS]);
    const { schema, timeoutMs, ...rest } = options;
    super(new PostgresLog(database, { schema, timeoutMs }), rest);
  }
}

/** Keeps a store's items in PostgreSQL. It makes its own table, and needs no extension. */
export class PostgresStore extends BaseStore {
  /** Takes a connection URL, or a pool, which `close()` leaves open. */
  constructor(database: string | PostgresPool, options: StoreOptions & PostgresOptions = {}) {
    checkKeys("PostgresStore", options, [...STORE_OPTIONS, ...POSTGRES_OPTIONS]);
    const { schema, timeoutMs, ...rest } = options;
    super(new PostgresShelf(database, { schema, timeoutMs }), rest);
  }
}
