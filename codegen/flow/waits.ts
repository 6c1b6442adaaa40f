import type { ts } from "ts-morph";
import { findCalls, findInvokedGraphs } from "../read/calls.js";
import { readGraph } from "../read/graphs.js";
import type { OutlineNode } from "../read/outline.js";
import { readPause } from "../read/pauses.js";
import { toLiteral } from "../read/types.js";
import type { Value } from "../read/value.js";

/** Whether a node may pause the run: for an answer, for a time or for a message, by itself or in a graph that it runs. */
export function mayWait({ body, options }: OutlineNode, seen = new Set<ts.Node>()): boolean {
  if (options.has("ask") || options.has("answer")) return true;
  if (!body || seen.has(body.node)) return false;
  seen.add(body.node);
  const subgraph = readGraph(body);
  if (!subgraph && findCalls(body).some(isWait)) return true;
  const graphs = subgraph ? [subgraph] : findInvokedGraphs(body).map(({ graph }) => readGraph(graph));
  return graphs.some((graph) => graph?.nodes.some((node) => mayWait(node, seen)));
}

/** With a deadline of 0, `receive` only looks. */
function isWait(call: Value<ts.CallExpression>): boolean {
  const pause = readPause(call);
  return pause !== undefined && toLiteral(call.checker, pause.deadline) !== "0";
}
