// A support agent that looks up orders by itself, and asks before it refunds more than 20 euros.
// npx tsx examples/approval/main.ts ["your request"]
import { createInterface } from "node:readline";
import { tool } from "ai";
import { Command, MemoryCheckpointer } from "stepgraph";
import { createAgent } from "stepgraph/ai";
import { z } from "zod";
import { chooseModel, resultsIn } from "../common/model.js";
import { print } from "../common/print.js";

const orders = new Map([
  ["A17", { item: "kettle", euros: 49, refunded: 0 }],
  ["B02", { item: "mug", euros: 9, refunded: 0 }],
]);

function orderOf(id: string) {
  const order = orders.get(id);
  if (!order) throw new Error(`There is no order ${id}.`);
  return order;
}

const tools = {
  lookUp: tool({
    description: "Finds an order",
    inputSchema: z.object({ id: z.string() }),
    execute: ({ id }) => orderOf(id),
  }),
  refund: tool({
    description: "Pays money back for an order",
    inputSchema: z.object({ id: z.string(), euros: z.number().positive() }),
    needsApproval: ({ id, euros }) => (orders.get(id)?.refunded ?? 0) + euros > 20,
    execute: ({ id, euros }) => {
      orderOf(id).refunded += euros;
      return `Refunded ${euros} euros.`;
    },
  }),
};

const model = chooseModel((prompt) => {
  const results = resultsIn(prompt);
  if (!results.has("lookUp")) return [{ tool: "lookUp", input: { id: "A17" } }];
  if (!results.has("refund")) return [{ tool: "refund", input: { id: "A17", euros: 49 } }];
  return results.get("refund") ? "Your money is on its way." : "I am sorry, the refund was not approved.";
});

const agent = createAgent({
  model,
  tools,
  system: "You handle a shop's refunds. Look an order up before you refund it.",
  checkpointer: new MemoryCheckpointer(),
});

const terminal = createInterface({ input: process.stdin });
const lines = terminal[Symbol.asyncIterator]();
const options = { threadId: "customer-1", streamMode: "messages" } as const;
const content = process.argv[2] ?? "The kettle of order A17 leaks. I want my money back.";

let run = agent.stream({ messages: [{ role: "user", content }] }, options);
for (;;) {
  const answers: Record<string, boolean> = {};
  for await (const chunk of run) {
    if (chunk.type === "messages") print(chunk);
    for (const { id, value } of chunk.type === "paused" ? chunk.data.interrupts : []) {
      console.log(`Allow ${value.toolName} ${JSON.stringify(value.input)}? [y/N]`);
      answers[id] = /^\s*y/i.test((await lines.next()).value ?? "");
    }
  }
  if (Object.keys(answers).length === 0) break;
  run = agent.stream(new Command({ resume: answers }), options);
}
terminal.close();
