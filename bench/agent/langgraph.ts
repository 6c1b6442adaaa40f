import { randomUUID } from "node:crypto";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { drain, increment, inputSchema, serveLoops } from "./workload.js";

/** Calls the tool so many times. Unlike a real model, it converts neither its prompt nor its tools. */
class InstantModel extends BaseChatModel {
  constructor(private readonly calls: number) {
    super({});
  }

  _llmType(): string {
    return "instant";
  }

  override bindTools(): this {
    return this;
  }

  async _generate(prompt: BaseMessage[]) {
    const n = prompt.length >> 1;
    const tool_calls = n < this.calls ? [{ id: `call-${n}`, name: "increment", args: { n } }] : [];
    const text = n < this.calls ? "" : "Done";
    return { generations: [{ text, message: new AIMessage({ content: text, tool_calls }) }] };
  }
}

const tools = [tool(increment, { name: "increment", description: "Adds one", schema: inputSchema })];
const input = { messages: [{ role: "user", content: "Count" }] };

serveLoops(({ calls, saved, streamed }) => {
  const checkpointer = saved ? new MemorySaver() : undefined;
  const agent = createReactAgent({ llm: new InstantModel(calls), tools, checkpointer });
  const options = () => ({ recursionLimit: 1_000, configurable: { thread_id: randomUUID() } });
  return streamed
    ? async () => drain(await agent.stream(input, { ...options(), streamMode: "messages" }))
    : () => agent.invoke(input, options());
});
