import { Command } from "stepgraph";
import { createGraph } from "../graph.mjs";

export async function POST() {
  const { values } = await createGraph().invoke(globalThis.answer, { threadId: "page" });
  return Response.json({ ...values, isCopy: globalThis.answer.constructor !== Command });
}
