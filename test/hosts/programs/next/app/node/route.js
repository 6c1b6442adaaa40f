import * as library from "../../../library.mjs";
import runSuite from "../../../suite.cjs";

export async function POST() {
  const open = () => new library.SqliteCheckpointer(`data/${crypto.randomUUID()}.db`);
  return Response.json(await runSuite(library, open, process.env.CUT_URL));
}
