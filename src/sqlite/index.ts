import { Checkpointer, type CheckpointerOptions } from "../checkpoint/checkpointer.js";
import type { SqliteDatabase } from "./driver.js";
import { SqliteLog } from "./log.js";

export type { SqliteDatabase, SqliteStatement } from "./driver.js";

/**
 * Keeps threads in a SQLite file, which the processes of one machine can share. It makes its own tables.
 *
 * @example
 * const graph = builder.compile({ checkpointer: new SqliteCheckpointer("data/threads.db") });
 */
export class SqliteCheckpointer extends Checkpointer {
  /** Takes a path, or an open database, which `close()` leaves open. */
  constructor(database: string | SqliteDatabase, options?: CheckpointerOptions) {
    super(new SqliteLog(database), options);
  }
}
