import { Checkpointer, type CheckpointerOptions } from "../checkpoint/checkpointer.js";
import type { PostgresOptions, PostgresPool } from "./connection.js";
import { PostgresLog } from "./log.js";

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
