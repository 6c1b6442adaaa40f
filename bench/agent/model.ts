import { type LanguageModel, tool } from "ai";
import { scriptedModel } from "stepgraph/testing";
import { increment, inputSchema } from "./workload.js";

export const tools = { increment: tool({ description: "Adds one", inputSchema, execute: increment }) };

/** An AI SDK model that calls the tool so many times. It forgets its prompts, which a mock would keep. */
export function instantModel(calls: number): LanguageModel {
  const model = scriptedModel((prompt) => {
    model.calls.length = model.doGenerateCalls.length = model.doStreamCalls.length = 0;
    const n = prompt.length >> 1;
    return n < calls ? [{ tool: "increment", input: { n } }] : "Done";
  });
  return model;
}
