import { readFileSync } from "node:fs";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { tool } from "ai";
import { createAgent } from "stepgraph/ai";
import { z } from "zod";

/** Each test starts a provider of its own, and writes its address to this file. */
const connect = () =>
  createOpenAICompatible({ name: "local", baseURL: readFileSync("provider-url", "utf8"), includeUsage: true })("small");

export const agent = createAgent({
  model: createOpenAICompatible({ name: "unused", baseURL: "http://127.0.0.1" })("small"),
  prepare: () => ({ model: connect() }),
  tools: {
    findOrder: tool({
      inputSchema: z.object({ id: z.number() }),
      execute: ({ id }) => ({ id, item: "kettle", euros: 49 }),
    }),
    refund: tool({ inputSchema: z.object({ euros: z.number() }), needsApproval: true, execute: () => "Refunded." }),
  },
});
