import { SqliteCheckpointer, SqliteStore } from "stepgraph/sqlite";
import { checkpointerConformance, queueConformance, storeConformance } from "stepgraph/testing";

/** Runs every conformance check, each on the empty database that `open` gives. */
export async function runConformance(open) {
  const checks = [
    ...[checkpointerConformance, queueConformance].flatMap((suite) =>
      suite(async () => new SqliteCheckpointer(await open())),
    ),
    ...storeConformance(async (options) => new SqliteStore(await open(), options)),
  ];
  const failed = [];
  for (const { name, run } of checks) await run().catch((error) => failed.push(`${name}: ${error.message}`));
  return { passed: checks.length - failed.length, failed };
}
