import * as postgres from "stepgraph/postgres";
import * as library from "../../../library.mjs";
import runOnPostgres from "../../../postgres.cjs";

export async function POST() {
  return Response.json(await runOnPostgres(library, postgres, process.env));
}
