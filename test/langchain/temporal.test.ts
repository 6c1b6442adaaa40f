import { tool } from "@langchain/core/tools";
import { Command, START, StateGraph } from "stepgraph";
import { messages, toolNode, toolRequest, toolRouter } from "stepgraph/langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { lacksServers, newThread, useServers } from "../temporal/setup.js";
import { listen, mockModel, show } from "./support.js";

describe.skipIf(lacksServers())("on Temporal", { timeout: 60_000 }, () => {
  const servers = useServers();

  test("an agent whose nodes run on a task queue streams, and takes an approval", async () => {
    const calls = [{ id: "c", name: "pay", args: "{}" }];
    const { model } = await mockModel("openai", (_, count) => (count === 1 ? { calls } : { text: "All paid" }));
    const pay = tool(() => "Paid", { name: "pay", schema: z.object({}) });
    const { taskQueue } = servers.options;
    const graph = new StateGraph({ messages: messages() })
      .addNode("model", async (s) => ({ messages: await model.invoke(s.messages) }), { taskQueue })
      .addNode("tools", toolNode([pay], { needsApproval: { pay: true } }), { input: toolRequest, taskQueue })
      .addEdge(START, "model")
      .addConditionalEdges("model", toolRouter("tools"))
      .addEdge("tools", "model")
      .compile({ checkpointer: servers.checkpointer });
    const [remote, thread] = [await servers.serve(graph), newThread()];
    await remote.invoke({ messages: "Hi" }, thread);
    const { tokens, values } = await listen(remote, new Command({ resume: true }), thread);
    expect(tokens).toEqual(["All ", "paid"]);
    expect(show(values.messages)).toEqual(["human: Hi", "ai: ", "tool: Paid", "ai: All paid"]);
  });
});
