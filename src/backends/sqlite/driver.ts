import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { GraphError, getMessage } from "../../core/errors.js";

/** A prepared statement of any SQLite driver. */
export interface SqliteStatement {
  run(...values: unknown[]): { changes: number | bigint };
  get(...values: unknown[]): unknown;
  all(...values: unknown[]): unknown[];
}

/** An open database of `node:sqlite`, `better-sqlite3`, or another driver with their methods. */
export interface SqliteDatabase {
  exec(sql: string): unknown;
  prepare(sql: string): SqliteStatement;
  close(): unknown;
}

type Driver = new (path: string) => SqliteDatabase;

/** Opens a file, which is made with its folder if need be. */
export function openFile(path: string): SqliteDatabase {
  const Database = findDriver();
  try {
    mkdirSync(dirname(path), { recursive: true });
    return new Database(path);
  } catch (cause) {
    throw new GraphError("STORAGE_FAILED", `Cannot open the SQLite database '${path}': ${getMessage(cause)}`, {
      cause,
    });
  }
}

function findDriver(): Driver {
  const builtIn = process.getBuiltinModule("node:sqlite") as { DatabaseSync: Driver } | undefined;
  if (builtIn) return builtIn.DatabaseSync;
  const load = createRequire(import.meta.url);
  const failures: unknown[] = [];
  for (const name of ["better-sqlite3", "@photostructure/sqlite"]) {
    try {
      const driver = load(name);
      const Database: Driver = driver.DatabaseSync ?? driver;
      // A package whose native part was not built fails only when it opens a database.
      new Database(":memory:").close();
      return Database;
    } catch (error) {
      failures.push(error);
    }
  }
  throw new GraphError(
    "MISSING_DRIVER",
    `Node ${process.version} has no node:sqlite. Run "npm install @photostructure/sqlite" (or better-sqlite3@12), or use Node 22.13 or later.`,
    { cause: new AggregateError(failures) },
  );
}
