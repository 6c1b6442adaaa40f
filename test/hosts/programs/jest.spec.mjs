import * as library from "./library.mjs";
import runSuite from "./suite.cjs";

test("the suite", async () => {
  const results = await runSuite(library, () => new library.SqliteCheckpointer(":memory:"), process.env.CUT_URL);
  expect(results).toEqual(JSON.parse(process.env.EXPECTED));
}, 60_000);
