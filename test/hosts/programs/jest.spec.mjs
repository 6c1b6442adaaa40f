import * as library from "./library.mjs";
import runOnPostgres from "./postgres.cjs";
import runSuite from "./suite.cjs";

test("the suite", async () => {
  const results = await runSuite(library, () => new library.SqliteCheckpointer(":memory:"), process.env.CUT_URL);
  expect(results).toEqual(JSON.parse(process.env.EXPECTED));
}, 60_000);

test("the suite on PostgreSQL", async () => {
  expect(await runOnPostgres(library, await import("stepgraph/postgres"), process.env)).toEqual(
    JSON.parse(process.env.EXPECTED),
  );
}, 60_000);
