// How long `stepgraph verify` takes, and how much memory, as the threads grow in number. Each has to be migrated.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Checkpointer } from "stepgraph";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { runSql, startPostgres } from "../../test/support/postgres.js";
import { printTable } from "../report.js";
import { createOldOrders } from "../verify/orders.js";

const SIZES = [10_000, 100_000];
/** The command gets no more heap than this, however many threads there are. */
const HEAP_MB = 128;
const rows: Record<string, string | number>[] = [];

async function measure(
  storage: string,
  database: string,
  checkpointer: Checkpointer,
  settle?: () => Promise<unknown>,
): Promise<void> {
  const orders = createOldOrders(checkpointer);
  let stored = 0;
  for (const threads of SIZES) {
    for (; stored < threads; stored += 500)
      await Promise.all(
        Array.from({ length: 500 }, (_, n) =>
          orders.invoke({ name: "Ada", dollars: n }, { threadId: `order-${stored + n}` }),
        ),
      );
    await settle?.();
    for (const stranded of ["none", "all"])
      rows.push({ storage, threads, stranded, ...runCommand(database, stranded, threads) });
  }
  await checkpointer.close();
}

function runCommand(database: string, stranded: string, threads: number): Record<string, number> {
  const command = [
    `--max-old-space-size=${HEAP_MB}`,
    join(import.meta.dirname, "../../dist/cli.js"),
    "verify",
    join(import.meta.dirname, "../verify/deploy.ts"),
    "--json",
  ];
  const start = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, command, {
    env: { ...process.env, DATABASE: database, STRANDED: stranded },
    encoding: "utf8",
  });
  const seconds = (performance.now() - start) / 1000;
  const report = JSON.parse(stdout || "{}");
  if (report.checked !== threads || report.stranded !== (stranded === "all" ? threads : 0))
    throw new Error(stdout + stderr);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split("\n").at(-1)!);
  return { seconds, "CPU seconds": (userCPUTime + systemCPUTime) / 1e6, "peak MB": maxRSS / 1024 };
}

const folder = mkdtempSync(join(tmpdir(), "stepgraph-bench-"));
const server = await startPostgres();
try {
  const path = join(folder, "threads.db");
  await measure("SQLite", path, new SqliteCheckpointer(path));
  await measure("PostgreSQL", server.url, new PostgresCheckpointer(server.url), () => runSql(server.url, "ANALYZE"));
} finally {
  await server.stop();
  rmSync(folder, { recursive: true });
}
printTable("stepgraph verify, from the start of its process to the end", rows);
