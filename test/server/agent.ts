import { tool, wrapLanguageModel } from "ai";
import { type Checkpointer, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createAgent, messages } from "stepgraph/ai";
import { scriptedModel } from "stepgraph/testing";
import { z } from "zod";
import { aborted, gate } from "../helpers.js";

/**
 * An agent that refunds with approval, and has a tool that throws a secret. Its story stops before its last word, until
 * `finish` is called. `prompts` has what its model was sent.
 */
export function supportAgent(checkpointer: Checkpointer | null = new MemoryCheckpointer()) {
  const refunds: number[] = [];
  const prompts: string[] = [];
  const failure = new Error("connect failed: hunter2");
  const { open: finish, opened } = gate();
  let greetings = 0;
  const scripted = scriptedModel((prompt) => {
    prompts.push(JSON.stringify(prompt));
    const last = JSON.stringify(prompt.at(-1));
    if (prompt.at(-1)?.role === "tool") return "It is done";
    if (last.includes("Refund both")) return [7, 8].map((order) => ({ tool: "refund", input: { order } }));
    if (last.includes("Refund")) return [{ tool: "refund", input: { order: 7 } }];
    if (last.includes("Look")) return [{ tool: "look" }];
    if (last.includes('"file"')) return "A fine file";
    return last.includes("story") ? "Once upon a time" : `Greeting ${++greetings}`;
  });
  const slowEnd = (signal: AbortSignal) =>
    new TransformStream({
      async transform(part, controller) {
        if (part.delta === "time") await Promise.race([opened, aborted(signal)]);
        controller.enqueue(part);
      },
    });
  const wrapStream = async ({ doStream, params }: any) => ({
    stream: (await doStream()).stream.pipeThrough(slowEnd(params.abortSignal)),
  });
  const model = wrapLanguageModel({ model: scripted, middleware: { specificationVersion: "v3", wrapStream } });
  const refund = tool({
    inputSchema: z.object({ order: z.number() }),
    needsApproval: true,
    execute: ({ order }) => `refund ${refunds.push(order)} sent`,
  });
  const look = tool({ inputSchema: z.object({}), execute: (): Promise<string> => Promise.reject(failure) });
  const agent = createAgent({ model, tools: { refund, look }, checkpointer: checkpointer ?? undefined });
  return { agent, refunds, prompts, failure, finish };
}

/** That agent as the subgraph node `support`, beside a node that keeps the run going until `hold` resolves. */
export function nestedAgent(hold = async () => {}) {
  const { agent, ...controls } = supportAgent(null);
  const graph = new StateGraph({ messages: messages() })
    .addNode("support", agent)
    .addNode("hold", hold)
    .addEdge(START, "support")
    .addEdge(START, "hold");
  return { agent: graph.compile({ checkpointer: new MemoryCheckpointer() }), ...controls };
}
