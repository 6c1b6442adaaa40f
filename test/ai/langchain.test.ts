import { readFileSync } from "node:fs";
import { AIMessage, type BaseMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import { Command, list, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { expect, test } from "vitest";
import { checkpointer } from "./langchain-codec.js";

function chat(checkpointer: MemoryCheckpointer) {
  const model = new FakeListChatModel({ responses: ["Hello"] });
  return new StateGraph({ messages: list<BaseMessage>() })
    .addNode("model", async (s, { signal }) => ({ messages: [await model.invoke([...s.messages], { signal })] }))
    .addNode("ask", (_, { interrupt }) => ({ messages: [new HumanMessage(String(interrupt("More?")))] }))
    .addEdge(START, "model")
    .addEdge("model", "ask")
    .compile({ checkpointer });
}

const earlier = () => [
  new SystemMessage("Be brief."),
  new HumanMessage({ id: "m1", name: "ada", content: [{ type: "text", text: "Weather?" }] }),
  new AIMessage({
    content: "",
    tool_calls: [{ id: "c1", name: "weather", args: { city: "Oslo" } }],
    usage_metadata: { input_tokens: 1, output_tokens: 2, total_tokens: 3 },
    response_metadata: { model_name: "small" },
  }),
  new ToolMessage({ content: "Rain", tool_call_id: "c1", status: "success", artifact: { at: new Date(0) } }),
];

test("a LangChain model works in a node, and its messages come back from a checkpoint as they were", async () => {
  await chat(checkpointer).invoke({ messages: earlier() }, { threadId: "t" });
  const { values } = await chat(checkpointer).invoke(new Command({ resume: "Bye" }), { threadId: "t" });
  const fields = ({ lc_kwargs, ...rest }: BaseMessage) => rest;
  expect(values.messages.slice(0, 4).map(fields)).toEqual(earlier().map(fields));
  expect(values.messages.map((message) => [message.constructor, message.text])).toEqual([
    [SystemMessage, "Be brief."],
    [HumanMessage, "Weather?"],
    [AIMessage, ""],
    [ToolMessage, "Rain"],
    [AIMessage, "Hello"],
    [HumanMessage, "Bye"],
  ]);
});

test("without the codec they are refused, with the fix", async () => {
  const run = chat(new MemoryCheckpointer()).invoke({ messages: earlier() }, { threadId: "t" });
  await expect(run).rejects.toThrow(/messages\[0\].*codec/);
});

test("the codec is the one that the guide shows", () => {
  const read = (path: string) => readFileSync(new URL(path, import.meta.url), "utf8").replaceAll("\r\n", "\n");
  expect(read("../../docs/from-langgraph.md")).toContain(read("langchain-codec.ts"));
});
