import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BaseStore, Checkpointer, MemoryCheckpointer, MemoryStore, type StoreOptions } from "stepgraph";
import { PostgresCheckpointer, PostgresStore } from "stepgraph/postgres";
import { SqliteCheckpointer, SqliteStore } from "stepgraph/sqlite";
import { runSql, startPostgres } from "../../test/support/postgres.js";

/** A kind of storage. Each name stands for a database of its own. */
export interface Backend {
  readonly name: string;
  checkpointer(name: string): Checkpointer;
  store(name: string, options?: StoreOptions): BaseStore;
  /** Does after a bulk load what the database would soon do by itself. */
  settle?(): Promise<unknown>;
  /** All that a closed database takes, with its indexes and free space. */
  bytes(name: string): Promise<number | undefined>;
}

/** The same threads with an empty cache, as after a restart. */
export const cold = (checkpointer: Checkpointer): Checkpointer => new Checkpointer(checkpointer["~threads"].log);

/** Gives each back end in turn, and cleans up after it. */
export async function* backends(): AsyncGenerator<Backend> {
  yield {
    name: "memory",
    checkpointer: () => new MemoryCheckpointer(),
    store: (_, options) => new MemoryStore(options),
    bytes: async () => undefined,
  };

  const folder = mkdtempSync(join(tmpdir(), "stepgraph-bench-"));
  const server = await startPostgres();
  try {
    yield {
      name: "SQLite",
      checkpointer: (name) => new SqliteCheckpointer(join(folder, name)),
      store: (name, options) => new SqliteStore(join(folder, name), options),
      bytes: async (name) => statSync(join(folder, name)).size,
    };
    const size = `SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relnamespace = $1::regnamespace`;
    yield {
      name: "PostgreSQL",
      checkpointer: (schema) => new PostgresCheckpointer(server.url, { schema }),
      store: (schema, options) => new PostgresStore(server.url, { ...options, schema }),
      settle: () => runSql(server.url, "ANALYZE"),
      bytes: async (schema) => Number((await runSql(server.url, size, [schema]))[0].sum),
    };
  } finally {
    await server.stop();
    rmSync(folder, { recursive: true });
  }
}
