// For Node, Bun and Deno.
import * as postgres from "stepgraph/postgres";
import { runConformance } from "./conformance.mjs";
import * as library from "./library.mjs";
import runOnPostgres from "./postgres.cjs";
import runSuite from "./suite.cjs";

const createPath = () => `data/${crypto.randomUUID()}.db`;
const suite = await runSuite(library, () => new library.SqliteCheckpointer(createPath()), process.env.CUT_URL);
const own = process.versions.bun && (await import("bun:sqlite"));
const sources = [createPath, ...(own ? [() => new own.Database(":memory:")] : [])];
console.log(
  JSON.stringify({
    suite,
    postgres: await runOnPostgres(library, postgres, process.env),
    conformance: await Promise.all(sources.map(runConformance)),
  }),
);
