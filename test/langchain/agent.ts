import { tool } from "@langchain/core/tools";
import { START, StateGraph } from "stepgraph";
import { messages, toolNode, toolRequest, toolRouter } from "stepgraph/langchain";
import { z } from "zod";
import { gate, saved } from "../helpers.js";
import { mockModel, type PROVIDERS } from "./support.js";

/** An agent that refunds with approval, and has a tool that throws a secret. Its story waits for `finish`. */
export async function supportAgent(provider: (typeof PROVIDERS)[number]) {
  const [refunds, prompts]: [number[], string[]] = [[], []];
  const failure = new Error("connect failed: hunter2");
  const { open: finish, opened } = gate();
  let greetings = 0;
  const { model, dropped } = await mockModel(provider, (request, count) => {
    const prompt = request.messages ?? request.input;
    prompts.push(JSON.stringify(prompt));
    const { content, ...item } = prompt.at(-1);
    const last = JSON.stringify([item, Array.isArray(content) ? content.at(-1) : content]);
    const call = (name: string, args: object) => ({
      calls: [{ id: `call${count}`, name, args: JSON.stringify(args) }],
    });
    if (last.includes('"call')) return { text: "It is done" };
    if (last.includes("Refund")) return call("refund", { order: 7 });
    if (last.includes("Look")) return call("look", {});
    return last.includes("story") ? { text: "Once upon a time", hold: opened } : { text: `Greeting ${++greetings}` };
  });
  const tools = [
    tool(({ order }) => `refund ${refunds.push(order)} sent`, {
      name: "refund",
      schema: z.object({ order: z.number() }),
    }),
    tool(() => Promise.reject(failure), { name: "look", schema: z.object({}) }),
  ];
  const agent = new StateGraph({ messages: messages() })
    .addNode("model", async (s) => ({ messages: await model.bindTools(tools).invoke(s.messages) }))
    .addNode("tools", toolNode(tools, { needsApproval: { refund: true } }), { input: toolRequest })
    .addEdge(START, "model")
    .addConditionalEdges("model", toolRouter("tools"))
    .addEdge("tools", "model")
    .compile(saved());
  return { agent, refunds, prompts, failure, finish, dropped };
}
