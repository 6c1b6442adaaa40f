import { Command, entrypoint, type Graph, START, StateGraph } from "stepgraph";
import { z } from "zod";
import { asksApproval, noop, one, personal, plain, saved } from "./shared.js";

// Mistake: a shared key with another type
one.addNode("sub", new StateGraph({ topic: z.string() }).addNode("x", noop).addEdge(START, "x").compile());
// @ts-expect-error Subgraph 'sub' has another type for 'topic'
one.addNode("sub", new StateGraph({ topic: z.number() }).addNode("x", noop).addEdge(START, "x").compile());

// Mistake: a required input that the parent lacks
one.addNode("sub", new StateGraph({ topic: z.string() }).addNode("x", noop).addEdge(START, "x").compile());
// @ts-expect-error Subgraph 'sub' requires 'other', which the parent lacks
one.addNode("sub", new StateGraph({ other: z.string() }).addNode("x", noop).addEdge(START, "x").compile());

// Mistake: Command.PARENT to a node that the parent lacks
one
  .addNode(
    "sub",
    new StateGraph({})
      .addNode("x", () => new Command({ graph: Command.PARENT, goto: "plan" }))
      .addEdge(START, "x")
      .compile(),
  )
  .addEdge("plan", "sub")
  .compile();
one
  .addNode(
    "sub",
    new StateGraph({})
      .addNode("x", () => new Command({ graph: Command.PARENT, goto: "x" }))
      .addEdge(START, "x")
      .compile(),
  )
  .addEdge("plan", "sub")
  // @ts-expect-error Node 'sub' goes to 'x', which is not a node
  .compile();

// Mistake: Command.PARENT with a key that the parent lacks
one.addNode(
  "sub",
  new StateGraph({})
    .addNode("x", () => new Command({ graph: Command.PARENT, update: { count: 1 } }))
    .addEdge(START, "x")
    .compile(),
);
one.addNode(
  // @ts-expect-error Subgraph 'sub', through Command.PARENT, writes 'total', which is not a state key
  "sub",
  new StateGraph({})
    .addNode("x", () => new Command({ graph: Command.PARENT, update: { total: 1 } }))
    .addEdge(START, "x")
    .compile(),
);

// Mistake: wrong input for a graph that a node runs
one.addNode("n", async (s, { invoke }) => ({ count: (await invoke(plain, { topic: s.topic })).values.count }));
// @ts-expect-error The input lacks 'topic', which is required
one.addNode("n", async (s, { invoke }) => void (await invoke(plain, { count: s.count })));

// It inherits the context, may ask questions, and may be an entrypoint or a Graph.
const asking = one.addNode("n", noop, asksApproval).addEdge("plan", "n").compile();
const double = entrypoint({ name: "double" }, (n: number) => n * 2);
declare const named: Graph<{ topic: string }, { report: string }>;
one.addNode("n", async (s, runtime) => {
  (await runtime.invoke(asking, { topic: s.topic }, { key: "ask" })).status satisfies "done";
  await runtime.invoke(personal, { topic: "" });
  // @ts-expect-error Type 'number' is not assignable to type 'string'
  await runtime.invoke(personal, { topic: "" }, { context: { user: 1 } });
  (await runtime.invoke(double, 1)).values.toFixed();
  // @ts-expect-error The input has the wrong type
  await runtime.invoke(double, "1");
  (await runtime.invoke(named, { topic: "" })).values.report.length;
  // @ts-expect-error The input has the wrong type, at input.topic
  await runtime.invoke(named, { topic: 1 });
  for await (const chunk of runtime.stream(saved, { topic: "" })) {
    if (chunk.node === "plan") chunk.data.count.toFixed();
    // @ts-expect-error Property 'count' does not exist
    else chunk.data.count;
  }
  for await (const chunk of runtime.stream(double, 1, { streamMode: "values" })) chunk.data.toFixed();
});
