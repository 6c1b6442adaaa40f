const library = require("./library.cjs");
const runOnPostgres = require("./postgres.cjs");
const runSuite = require("./suite.cjs");

test("the suite", async () => {
  const results = await runSuite(library, () => new library.SqliteCheckpointer(":memory:"), process.env.CUT_URL);
  expect(results).toEqual(JSON.parse(process.env.EXPECTED));
}, 60_000);

test("the suite on PostgreSQL", async () => {
  expect(await runOnPostgres(library, require("stepgraph/postgres"), process.env)).toEqual(
    JSON.parse(process.env.EXPECTED),
  );
}, 60_000);

test("every entry point that needs no other package can be required", () => {
  for (const name of ["codegen", "testing"]) expect(require(`stepgraph/${name}`)).not.toEqual({});
});
