import { Command, START, StateGraph } from "stepgraph";
import { z } from "zod";
import { noop, one } from "./shared.js";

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
