import { existsSync } from "node:fs";
import { END, entrypoint, lastValue, list, START, StateGraph, task } from "stepgraph";
import { messages } from "stepgraph/ai";
import { z } from "zod";
import { waitFor } from "./gates.js";

const inner = new StateGraph({ log: list<string>() })
  .addNode("wait", async (_, { signal, threadId }) => {
    await waitFor(`go-${threadId}`, signal);
    return { log: ["waited"] };
  })
  .addEdge(START, "wait")
  .addEdge("wait", END)
  .compile();

export const lights = new StateGraph({ log: list<string>() })
  .addNode("outer", inner)
  .addNode("flaky", (_, { threadId }) => {
    if (!existsSync(`mended-${threadId}`)) throw new Error("the disk is on fire");
    return { log: ["mended"] };
  })
  .addNode("last", () => ({ log: ["last"] }))
  .addEdge(START, "outer")
  .addEdge("outer", "flaky")
  .addEdge("flaky", "last")
  .addEdge("last", END)
  .compile({ interruptBefore: ["last"] });

export const form = new StateGraph(
  {
    name: z.string().min(2),
    count: z.number().default(7),
    size: z.enum(["small", "large"]),
    gift: z.boolean().optional(),
    tags: z.array(z.string()),
    anything: lastValue<unknown>().optional(),
    messages: messages(),
    by: lastValue<string>().optional(),
  },
  { context: z.object({ user: z.string() }) },
)
  .addNode("sign", (_, { context }) => ({ by: context.user }))
  .addEdge(START, "sign")
  .addEdge("sign", END)
  .compile();

export const MARKUP = '<img src="x" onerror="alert(1)"></text><script>alert(1)</script>';

export const markup = StateGraph.dynamic({ text: lastValue<unknown>().optional() })
  .addNode(MARKUP, () => ({ text: { [MARKUP]: MARKUP } }))
  .addNode("ask", (_, { interrupt }) => {
    throw new Error(String(interrupt(MARKUP)));
  })
  .addEdge(START, MARKUP)
  .addEdge(MARKUP, "ask")
  .addEdge("ask", END)
  .compile();

export const types = new StateGraph({
  orders: list<{ note: string; at: Date; total: bigint; tags: Map<string, number> }>(),
  seen: lastValue<string>().optional(),
})
  .addNode("order", () => ({ orders: [{ note: "draft", at: new Date(0), total: 5n, tags: new Map([["a", 1]]) }] }))
  .addNode("look", ({ orders }) => ({
    seen: orders.map(({ note, at, total, tags }) => [note, at.getUTCFullYear(), total + 1n, tags.get("a")]).join(";"),
  }))
  .addEdge(START, "order")
  .addEdge("order", "look")
  .addEdge("look", END)
  .compile();

const draft = task("draft", async (topic: string) => `On ${topic}`);

export const essay = entrypoint(
  { name: "essay", answer: z.object({ stars: z.number().max(5) }) },
  async (topic: string, { interrupt }) => {
    const text = await draft(topic);
    return `${text}: ${interrupt(text).stars} stars`;
  },
);
