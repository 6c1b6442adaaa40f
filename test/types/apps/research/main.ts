import { type Checkpointer, START, StateGraph, typed } from "stepgraph";
import { textOf } from "stepgraph/ai";
import { assemble, outline, reply, writeSections } from "./nodes/report.js";
import section from "./nodes/section.js";
import { review } from "./review.js";
import { reportSchemas, reportState, type Section } from "./state.js";

export function createWriter({ strict = false, checkpointer }: { strict?: boolean; checkpointer?: Checkpointer }) {
  return new StateGraph(reportState, reportSchemas)
    .addNodes({ outline, assemble, reply })
    .addNode("section", section, { input: typed<{ section: Section }>() })
    .addEdge(START, "outline")
    .addConditionalEdges("outline", writeSections)
    .addEdge("section", "assemble")
    .addIf(
      strict,
      (builder) => builder.addFragment(review).addEdge("assemble", "review"),
      (builder) => builder.addEdge("assemble", "reply"),
    )
    .compile({ checkpointer });
}

export async function main(): Promise<string> {
  const { values } = await createWriter({ strict: true }).invoke(
    { messages: [{ role: "user", content: "tides" }] },
    { context: {} },
  );
  return textOf(values.messages.at(-1));
}
