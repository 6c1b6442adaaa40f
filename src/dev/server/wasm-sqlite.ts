import { rmSync } from "node:fs";
import { createRequire } from "node:module";
import type { BindValues } from "node-sqlite3-wasm";
import type { SqliteDatabase } from "../../backends/sqlite/index.js";

/** Opens a file with SQLite in WebAssembly. No other process may have it open, now or later. */
export function openWithWasm(path: string): SqliteDatabase {
  const { Database }: typeof import("node-sqlite3-wasm") = createRequire(import.meta.url)("node-sqlite3-wasm");
  // Its lock is a folder, which a worker that was ended leaves behind.
  rmSync(`${path}.lock`, { recursive: true, force: true });
  const database = new Database(path);
  // The write-ahead log needs shared memory, unless one connection keeps the file to itself.
  database.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL");
  return {
    exec: (sql) => database.exec(sql),
    // Its own prepared statements would each have to be reset and finalized.
    prepare: (sql) => ({
      run: (...values) => database.run(sql, values as BindValues),
      get: (...values) => database.all(sql, values as BindValues)[0],
      all: (...values) => database.all(sql, values as BindValues),
    }),
    close: () => database.close(),
  };
}
