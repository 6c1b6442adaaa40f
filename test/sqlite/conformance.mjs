// Runs both conformance suites on the built package, under whichever Node runs this file.
import { join } from "node:path";
import { SqliteCheckpointer, SqliteStore } from "stepgraph/sqlite";
import { checkpointerConformance, storeConformance } from "stepgraph/testing";

const { DatabaseSync } = await import("node:sqlite");
let count = 0;
const path = () => join(process.argv[2], `${count++}.db`);
const checks = [path, () => new DatabaseSync(":memory:")].flatMap((source) => [
  ...checkpointerConformance(() => new SqliteCheckpointer(source())),
  ...storeConformance((options) => new SqliteStore(source(), options)),
]);
for (const { run } of checks) await run();
console.log(`${checks.length} passed`);
