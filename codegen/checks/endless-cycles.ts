import { quoteNames } from "../../src/core/errors.js";
import { type Flow, findClosure, listStarted } from "../flow/flow.js";
import { mayWait } from "../flow/waits.js";
import { createProblem, type Problem } from "../problem.js";
import { readOptions } from "../read/entries.js";
import { readGraph, type SourceGraph } from "../read/graphs.js";
import { findErrorHandler, readNodeResults } from "../read/nodes.js";
import { listArguments } from "../read/origins.js";
import type { OutlineNode } from "../read/outline.js";
import { flatten } from "../read/result.js";
import { readNames } from "../read/returns.js";

/**
 * Finds the cycles that a run, once in them, can leave only by failing. It starts with all nodes as trapped, and frees
 * each one whose every choice has an outcome without a trapped node. A join traps nothing: its other sources may never run.
 */
export function findEndlessCycles(flow: Flow, graph: SourceGraph): Problem[] {
  const trapped = new Set(graph.nodes.map(({ name }) => name));
  const listTraps = (name: string): string[] =>
    flow.getChoices(name).flatMap(({ outcomes }) => {
      const traps = outcomes.map((outcome) => listStarted(outcome).filter((to) => trapped.has(to)));
      return traps.every((some) => some.length > 0) ? traps.flat() : [];
    });
  const freeNodes = (): void => {
    for (let size = -1; size !== trapped.size; ) {
      size = trapped.size;
      for (const name of [...trapped].reverse()) if (listTraps(name).length === 0) trapped.delete(name);
    }
  };
  // Looking for a pause is slow, and most graphs have nothing trapped.
  freeNodes();
  for (const node of graph.nodes) if (trapped.has(node.name) && mayStop(graph, node)) trapped.delete(node.name);
  freeNodes();

  const reach = new Map([...trapped].map((name) => [name, findClosure(listTraps(name), listTraps)]));
  return graph.nodes.flatMap(({ name, at }) => {
    const cycle = [...trapped].filter((other) => reach.get(name)?.has(other) && reach.get(other)?.has(name));
    const message = `The cycle through ${quoteNames(cycle)} has no way out, so a run that enters it hits its recursion limit. A plain edge is always taken: let a router or a Command choose between the cycle and END.`;
    return cycle[0] === name ? [createProblem(at, "endless-cycle", message)] : [];
  });
}

/** A cycle that waits is a conversation, and one with a Command for the parent or an `onError` can end. */
function mayStop(graph: SourceGraph, node: OutlineNode): boolean {
  if (!node.body || findErrorHandler(graph, node) || hasBreakpoint(graph, node.name) || mayWait(node)) return true;
  const subgraph = readGraph(node.body);
  if (subgraph) return subgraph.gaps.length > 0 || subgraph.nodes.some((one) => mayStop(subgraph, one));
  return flatten(readNodeResults(node)).some((one) => one.kind === "command" && one.isForParent);
}

function hasBreakpoint({ call }: SourceGraph, name: string): boolean {
  const options = readOptions(call && listArguments(call)[0]);
  const lists = ["interruptBefore", "interruptAfter"].flatMap((key) => options.get(key) ?? []);
  return lists.some((list) => readNames(list)?.includes(name) ?? true);
}
