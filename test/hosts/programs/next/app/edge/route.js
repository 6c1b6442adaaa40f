import * as library from "../../../library.mjs";
import runSuite from "../../../suite.cjs";

export const runtime = "edge";

export async function POST() {
  return Response.json(await runSuite(library, () => new library.MemoryCheckpointer(), process.env.CUT_URL));
}
