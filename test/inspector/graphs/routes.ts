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

const jump = new StateGraph({})
  .addNode("here", () => new Command({ goto: "there" }))
  .addNode("there", () => {})
  .addEdge(START, "here")
  .compile();

const builder = StateGraph.dynamic({});
for (const name of ["one", "two"]) builder.addNode(name, jump).addEdge(START, name);
export const looped = builder.compile();

export const more = { jump };
