import { Command } from "stepgraph";
import { createGraph } from "./graph.mjs";

export const dynamic = "force-dynamic";

export default async function Page() {
  const { interrupts } = await createGraph().invoke({}, { threadId: "page" });
  globalThis.answer = new Command({ resume: "Ada" });
  return <p>{interrupts[0].value}</p>;
}
