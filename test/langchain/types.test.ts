import { afterAll, expect, test } from "vitest";
import { Consumer } from "../support/consumer.js";

const project = new Consumer();
afterAll(() => project.remove());

const PROGRAM = `
import { AIMessage, type BaseMessage, RemoveMessage, trimMessages } from "@langchain/core/messages";
import { mergeConfigs } from "@langchain/core/runnables";
import { tool } from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import type { ChatOpenAI } from "@langchain/openai";
import { Command, list, MemoryCheckpointer, Overwrite, START, StateGraph } from "stepgraph";
import { CANCEL_TOOL_CALLS, importThreads, messageCodec, messages, toolNode, toolRequest, toolRouter, toRunnableConfig } from "stepgraph/langchain";
import { z } from "zod";

declare const model: ChatOpenAI;
const pay = tool(({ cents }) => cents, { name: "pay", schema: z.object({ cents: z.number() }) });
const note = tool(() => new Command({ update: { notes: ["Noted"] } }), { name: "note", schema: z.object({}) });
const leave = tool(async () => new Command({ goto: "nowhere" }), { name: "leave", schema: z.object({}) });
const from = new langgraph.StateGraph(langgraph.MessagesAnnotation).addNode("a", () => ({})).addEdge(START, "a").compile({ checkpointer: new langgraph.MemorySaver() });
const builder = () => new StateGraph({ messages: messages(), notes: list<string>() });

const to = builder()
  .addNode("model", async (s, runtime) => {
    const recent = await trimMessages(s.messages, { maxTokens: 9, tokenCounter: model });
    const answer = await model.invoke(recent, mergeConfigs(toRunnableConfig(runtime), { tags: ["main"] }));
    const old = await from.invoke({ messages: s.messages });
    return { messages: [new RemoveMessage({ id: s.messages[0]!.id! }), new AIMessage({ ...answer }), ...old.messages, ["user", "Hi"], { role: "user", content: "Hi" }] };
  })
  .addNode("tools", toolNode([pay, note], { needsApproval: { pay: ({ cents }) => cents > 9, note: true } }), { input: toolRequest })
  .addNode("trim", (s) => ({ messages: new Overwrite([new AIMessage("Summary"), ...s.messages.slice(-2)]) }))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolRouter("tools", "trim"))
  .compile({ checkpointer: new MemoryCheckpointer({ codecs: [messageCodec] }) });
await importThreads({ from, to });
const run = await to.invoke({ messages: [CANCEL_TOOL_CALLS, "Hi"] }, { threadId: "t" });
export const said: BaseMessage[] | false = run.status === "done" && run.values.messages;

// @ts-expect-error
toolNode([pay, note], { needsApproval: { pya: true } });
// @ts-expect-error
toolNode([pay, note], { needsApproval: { pay: ({ euros }) => euros > 9 } });
// @ts-expect-error
builder().addNode("a", () => ({ messages: 7 }));
// @ts-expect-error
builder().addNode("a", (s) => void s.messages.push(s.messages[0]!));
const routed = builder().addNode("a", () => {}).addEdge(START, "a");
// @ts-expect-error
routed.addConditionalEdges("a", toolRouter("tools")).compile();
// @ts-expect-error
routed.addNode("tools", toolNode([leave]), { input: toolRequest }).addConditionalEdges("a", toolRouter("tools")).compile();
`;

test("tsc takes LangChain's models and tools as they are, and finds mistakes", { timeout: 240_000 }, async () => {
  expect((await project.tsc([project.write("program.ts", PROGRAM)], { types: ["node"] })).errors).toEqual([]);
});
