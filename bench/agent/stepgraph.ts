import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { END, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createAgent, messages } from "stepgraph/ai";
import { tracing } from "stepgraph/otel";
import { instantModel, tools } from "./model.js";
import { profile } from "./profile.js";
import { drain, LOOPS, type Loop, measure, serveLoops } from "./workload.js";

const input = { messages: [{ role: "user", content: "Count" }] } as const;

function createRun({ calls, saved, streamed }: Loop): () => Promise<unknown> {
  const checkpointer = saved ? new MemoryCheckpointer() : undefined;
  const agent = createAgent({ model: instantModel(calls), tools, checkpointer });
  return streamed
    ? () => drain(agent.stream(input, { streamMode: "messages" }))
    : () => agent.invoke(input, { threadId: randomUUID() });
}

serveLoops(createRun, async () => {
  const times: Record<string, number> = {};
  const shares: Record<string, unknown> = {};
  for (const loop of LOOPS.slice(1)) shares[loop.name] = await profile(createRun(loop));

  const traced = createAgent({ model: instantModel(20), tools, hooks: [tracing()] });
  times["20 calls, tracing() with no provider"] = await measure(() => traced.invoke(input), 50);

  for (const count of [1_000, 10_000]) {
    const graph = new StateGraph({ messages: messages() })
      .addNode("say", () => ({ messages: [{ role: "assistant", content: "More" }] }))
      .addEdge(START, "say")
      .addConditionalEdges("say", (s) => (s.messages.length < count ? "say" : END))
      .compile();
    times[`${count.toLocaleString("en")} messages, appended one per step`] = await measure(
      async () => assert.equal((await graph.invoke({}, { recursionLimit: count })).values.messages.length, count),
      3,
    );
  }
  return { times, shares };
});
