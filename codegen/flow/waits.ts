import type { ts } from "ts-morph";
import { isStepgraphFile } from "../project/library.js";
import { findCalleeName, findCalls, findInvokedGraphs } from "../read/calls.js";
import { readGraph } from "../read/graphs.js";
import type { OutlineNode } from "../read/outline.js";
import { hasBody } from "../read/syntax.js";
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

/** Many projects have a `sleep` of their own, which is a timer and pauses nothing. */
function isWait(call: Value<ts.CallExpression>): boolean {
  const name = findCalleeName(call);
  if (name !== "interrupt" && name !== "sleep" && name !== "receive") return false;
  const declaration = call.checker.getResolvedSignature(call.node)?.declaration;
  if (!declaration) return name === "interrupt";
  return isStepgraphFile(declaration.getSourceFile().fileName) && (name === "interrupt" || !hasBody(declaration));
}
