import { type Checkpointer, type CheckpointerOptions, MemoryCheckpointer } from "stepgraph";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { afterAll, afterEach, beforeAll, describe } from "vitest";
import { cold, scratchFiles } from "../durable/support.js";
import { lacksPostgres, startPostgres, type TestPostgres } from "../support/postgres.js";

/** Opens the test's own storage, which starts empty. Each call has an empty cache, as another process would. */
export type Open = (options?: CheckpointerOptions) => Checkpointer;

/**
 * Runs a suite on memory and on SQLite, and on PostgreSQL too if SLOW or CI is set. That starts a server, so call it
 * once in a file.
 */
export function onEachBackend(suite: (open: Open) => void) {
  const describeOn = (name: string, createStorage: () => Open, setUp?: () => void) =>
    describe(`on ${name}`, () => {
      const opened: Checkpointer[] = [];
      let storage: Open | undefined;
      setUp?.();
      afterEach(async () => {
        storage = undefined;
        for (const checkpointer of opened.splice(0)) await checkpointer.close();
      });
      suite((options) => {
        storage ??= createStorage();
        const checkpointer = storage(options);
        opened.push(checkpointer);
        return checkpointer;
      });
    });

  describeOn("memory", () => {
    const memory = new MemoryCheckpointer();
    return (options) => cold(memory, options);
  });

  const createPath = scratchFiles();
  describeOn("SQLite", () => {
    const path = createPath();
    return (options) => new SqliteCheckpointer(path, options);
  });

  if (!(process.env.SLOW || process.env.CI) || lacksPostgres()) return;
  let server: TestPostgres;
  let count = 0;
  describeOn(
    "PostgreSQL",
    () => {
      const schema = `test${++count}`;
      return (options) => new PostgresCheckpointer(server.url, { ...options, schema });
    },
    () => {
      beforeAll(async () => {
        server = await startPostgres(["fsync=off"]);
      });
      afterAll(() => server.stop());
    },
  );
}
