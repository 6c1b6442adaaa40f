import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { START, StateGraph } from "stepgraph";
import { messages } from "stepgraph/langchain";

const usage_metadata = { input_tokens: 30, output_tokens: 4, total_tokens: 34 };

export const langchain = new StateGraph({ messages: messages() })
  .addNode("reply", () => ({
    messages: [
      new AIMessage({ content: "", tool_calls: [{ id: "c1", name: "weather", args: { city: "Oslo" } }] }),
      new ToolMessage({ tool_call_id: "c1", content: "No such city.", status: "error" }),
      new AIMessage({ content: [{ type: "text", text: "I could not tell." }], usage_metadata }),
    ],
  }))
  .addEdge(START, "reply")
  .compile();
