import { Command, END, lastValue, START, StateGraph } from "stepgraph";

/** Every node has a plain edge in and out, so nothing hints at the Command. */
export const detour = new StateGraph({ skip: lastValue<boolean>() })
  .addNode("check", ({ skip }) => (skip ? new Command({ goto: "ship" }) : undefined))
  .addNode("pack", () => {})
  .addNode("ship", () => {})
  .addEdge(START, "check")
  .addEdge("check", "pack")
  .addEdge("pack", "ship")
  .addEdge("ship", END)
  .compile();

/** To tsc, `{}` swallows the Command. */
export const swallowed = new StateGraph({})
  .addNode("toss", () => (Math.random() < 0.5 ? new Command({ goto: "heads" }) : {}))
  .addNode("heads", () => {})
  .addEdge(START, "toss")
  .addEdge("toss", "heads")
  .compile();

const jump = new StateGraph({})
  .addNode("here", () => new Command({ goto: "there" }))
  .addNode("there", () => {})
  .addEdge(START, "here")
  .compile();

const builder = StateGraph.dynamic({});
for (const name of ["one", "two"]) builder.addNode(name, jump).addEdge(START, name);
export const looped = builder.compile();

export const more = { jump };
