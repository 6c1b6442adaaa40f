import { addDocsLink, GraphError, getMessage } from "../../core/errors.js";
import { isReadOnly } from "../read-only.js";

// Node's modules are fetched by a call, which a bundler leaves alone. So this file loads on hosts that lack them, and a
// driver's native part is looked for where it is installed, and not in the bundle.

/** A prepared statement of any SQLite driver. */
export interface SqliteStatement {
  run(...values: unknown[]): { changes: number | bigint };
  get(...values: unknown[]): unknown;
  all(...values: unknown[]): unknown[];
}

/** An open database of `node:sqlite`, `bun:sqlite`, `better-sqlite3`, or another driver with their methods. */
export interface SqliteDatabase {
  exec(sql: string): unknown;
  prepare(sql: string): SqliteStatement;
  close(): unknown;
}

/** The `ctx.storage` of a Cloudflare Durable Object that is backed by SQLite. */
export interface DurableObjectStorage {
  readonly sql: { exec(sql: string, ...values: never[]): { toArray(): Record<string, unknown>[] } };
  transactionSync<T>(work: () => T): T;
}

/** A file's path, an open database, or a Durable Object's storage. */
export type SqliteSource = string | SqliteDatabase | DurableObjectStorage;

type Driver = new (path: string, options?: object) => SqliteDatabase;

const PACKAGES = ["better-sqlite3", "@photostructure/sqlite"];

/** Opens a file, which is made with its folder if need be. */
export function openFile(path: string): SqliteDatabase {
  const Database = findDriver();
  try {
    if (isReadOnly()) return openUnchanged(Database, path);
    process
      .getBuiltinModule("node:fs")
      .mkdirSync(process.getBuiltinModule("node:path").dirname(path), { recursive: true });
    return new Database(path);
  } catch (cause) {
    const problem = `Cannot open the SQLite database '${path}': ${getMessage(cause)}`;
    throw new GraphError("STORAGE_FAILED", addDocsLink(problem, "STORAGE_FAILED"), { cause });
  }
}

/** Whether this host or the project has a driver that can open a file. */
export function hasDriver(): boolean {
  try {
    return Boolean(findDriver());
  } catch {
    return false;
  }
}

/**
 * Leaves the files as they are. On closing, a connection that may write would fold a log that was there into the database,
 * and one that may not would leave behind a log that was not.
 */
function openUnchanged(Database: Driver, path: string): SqliteDatabase {
  const { existsSync } = process.getBuiltinModule("node:fs");
  if (!existsSync(path)) return new Database(":memory:");
  // better-sqlite3 spells the option its own way, and refuses the other.
  const option = "pragma" in Database.prototype ? "readonly" : "readOnly";
  return new Database(path, { [option]: existsSync(`${path}-wal`) });
}

function findDriver(): Driver {
  if ("EdgeRuntime" in globalThis || globalThis.navigator?.userAgent === "Cloudflare-Workers" || !globalThis.process)
    throw new GraphError(
      "MISSING_DRIVER",
      "This host has no files for SQLite. In a Durable Object, pass ctx.storage in place of a path.",
    );
  const builtIn = process.getBuiltinModule("node:sqlite") as { DatabaseSync: Driver } | undefined;
  if (builtIn) return builtIn.DatabaseSync;
  const { createRequire } = process.getBuiltinModule("node:module");
  const failures: unknown[] = [];
  // A bundle may have been moved away from its packages, or know only the place where it was built.
  const places = [import.meta.url, `${process.cwd()}/`];
  for (const [name, place] of PACKAGES.flatMap((name) => places.map((place) => [name, place] as const))) {
    try {
      const driver = createRequire(place)(name);
      const Database: Driver = driver.DatabaseSync ?? driver;
      // A package whose native part was not built fails only when it opens a database.
      new Database(":memory:").close();
      return Database;
    } catch (error) {
      // That a package is not installed is what the message says anyway.
      if (Object(error).code !== "MODULE_NOT_FOUND") failures.push(error);
    }
  }
  throw new GraphError(
    "MISSING_DRIVER",
    `Node ${process.version} has no node:sqlite. Run "npm install @photostructure/sqlite" (or better-sqlite3@12), or use Node 22.13 or later.`,
    failures.length > 0 ? { cause: new AggregateError(failures) } : undefined,
  );
}
