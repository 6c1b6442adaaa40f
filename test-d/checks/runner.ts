import { type AnyGraph, Command, entrypoint, type Graph, START, StateGraph } from "stepgraph";
import { createRunner, type Runner } from "stepgraph/runner";
import { z } from "zod";
import { checkpointer, noop, plain, saved, state, thread } from "./shared.js";

const personal = new StateGraph(state, { context: z.object({ user: z.string() }) })
  .addNode("plan", noop)
  .addEdge(START, "plan")
  .compile({ name: "personal", checkpointer });
const double = entrypoint(
  {
    name: "double",
    checkpointer,
    answer: z.boolean(),
    context: z.object({ rate: z.number() }),
    inbox: { stop: z.null() },
  },
  (n: number) => n * 2,
);
declare const named: Graph<{ url: string }, { size: number }, { token: string }>;
const graphs = { saved, personal, double, named };
export const runner = createRunner({ graphs });
const cron = "0 3 * * *";

// Mistake: serving a graph with no checkpointer
export const serve = <Graphs extends Record<string, AnyGraph>>(graphs: Graphs): Runner<Graphs> =>
  createRunner({ graphs });
// @ts-expect-error ... The graph has no checkpointer, so it has no threads
createRunner({ graphs: { plain } });

// Mistake: starting a graph that the runner lacks
runner.start("saved", { topic: "" }, { at: "10m", requestId: "r" });
// @ts-expect-error Argument of type '"svaed"' is not assignable
runner.start("svaed", { topic: "" });

// Mistake: starting a run with the wrong input
runner.start("saved", new Command({ resume: true }), thread);
runner.start("saved", null, thread);
runner.start("double", 2);
runner.start("double", new Command({ resume: true }), thread);
runner.start("named", { url: "" });
// @ts-expect-error The input has 'tag', which is not an input key (did you mean 'tags'?)
runner.start("saved", { topic: "", tag: [] });
// @ts-expect-error resume has the wrong type for this graph's answers
runner.start("saved", new Command({ resume: "yes" }), thread);
// @ts-expect-error resume has the wrong type for this graph's answers
runner.start("double", new Command({ resume: "yes" }), thread);
// @ts-expect-error Argument of type '"2"' is not assignable
runner.start("double", "2");
// @ts-expect-error Type 'number' is not assignable to type 'string'
runner.start("named", { url: 1 });
// @ts-expect-error Type '"10 minutes"' is not assignable
runner.start("saved", { topic: "" }, { at: "10 minutes" });

// Mistake: a new thread without its required input
runner.start("saved", { count: 1 }, thread);
// @ts-expect-error The input lacks 'topic', which is required
runner.start("saved", { count: 1 }, { requestId: "r" });

// Mistake: a schedule with the wrong input
createRunner({
  graphs,
  schedules: {
    fresh: { graph: "saved", cron, timeZone: "Europe/Oslo", input: { topic: "", stage: "open", tags: [] } },
    again: { graph: "saved", cron, input: { count: 1 }, ...thread },
    twice: { graph: "double", cron, input: 2, contextSeed: { rate: 1 } },
    fetch: { graph: "named", cron, input: { url: "" } },
  },
});
// @ts-expect-error ... Property 'topic' is missing
createRunner({ graphs, schedules: { s: { graph: "saved", cron, input: { count: 1 } } } });
// @ts-expect-error ... 'tag' does not exist
createRunner({ graphs, schedules: { s: { graph: "saved", cron, input: { topic: "", tag: [] } } } });
// @ts-expect-error ... is not assignable to type 'number'
createRunner({ graphs, schedules: { s: { graph: "double", cron, input: { topic: "" } } } });
// @ts-expect-error Type '"svaed"' is not assignable
createRunner({ graphs, schedules: { s: { graph: "svaed", cron, input: { topic: "" } } } });

// Mistake: a runner that makes the wrong context
createRunner({
  graphs,
  context: {
    personal: (seed, { threadId }) => ({ user: seed.userId + threadId }),
    double: async (seed: number) => ({ rate: seed }),
    named: () => ({ token: "" }),
  },
});
// @ts-expect-error ... Type 'number' is not assignable to type 'string'
createRunner({ graphs, context: { personal: () => ({ user: 1 }) } });
// @ts-expect-error ... is not assignable to type 'ContextFactory<{ rate: number; }>'
createRunner({ graphs, context: { double: () => ({}) } });
// @ts-expect-error ... is not assignable to type 'ContextFactory<{ token: string; }>'
createRunner({ graphs, context: { named: () => ({}) } });
// @ts-expect-error 'persnal' does not exist
createRunner({ graphs, context: { persnal: () => ({ user: "" }) } });

// All of it together, with no annotation.
const orders = new StateGraph(
  { order: z.string() },
  { inbox: { paid: z.object({ cents: z.number() }), declined: z.object({}) }, context: z.object({ api: z.string() }) },
)
  .addNode("approve", (s, { interrupt }) => {
    if (interrupt(s.order, { deadline: "2d", otherwise: "late" }) === "late") return { order: "" };
  })
  .addNode("collect", (_, { receive }) => {
    const mail = receive(["paid", "declined"], { deadline: "1h" });
    if (mail?.name === "paid") mail.data.cents.toFixed();
  })
  .addNode("coolOff", (_, { sleep }) => sleep("3d"))
  .addEdge(START, "approve")
  .addEdge("approve", "collect")
  .addEdge("collect", "coolOff")
  .compile({ name: "orders", checkpointer });
await orders.deliver({ name: "paid", data: { cents: 500 } }, { ...thread, requestId: "r" });
const input = { order: "" };
const shop = createRunner({
  graphs: { orders },
  context: { orders: (seed) => ({ api: String(seed.userId) }) },
  schedules: { nightly: { graph: "orders", cron, timeZone: "Europe/Oslo", input } },
  slots: 100,
  onError: console.error,
});
await shop.start("orders", input, { ...thread, requestId: "r", contextSeed: { userId: 1 }, at: new Date() });
