import { ts } from "ts-morph";
import { isStepgraphFile } from "../project/library.js";
import { findCalleeName, findCalls, listInvoked } from "./calls.js";
import { readGraph, type SourceGraph } from "./graphs.js";
import { findErrorHandler, formatName } from "./nodes.js";
import { listArguments } from "./origins.js";
import { findAll } from "./syntax.js";
import { Value } from "./value.js";

/** A graph or an entrypoint: the options that it is made with, and the code that it runs. */
export interface Workflow {
  /** Its call of `compile` or `entrypoint`, by the function's name. */
  readonly at: ts.Node;
  readonly options: Value | undefined;
  readonly parts: readonly WorkflowPart[];
}

/** A node, a router, an error handler or an entrypoint's function. */
interface WorkflowPart {
  /** How a message names it. */
  readonly label: string;
  readonly body: Value;
}

/** A graph as a workflow. `undefined` if its call of `compile` is out of sight. */
export function toWorkflow(graph: SourceGraph | undefined): Workflow | undefined {
  if (!graph?.call) return undefined;
  const nodes = graph.nodes.flatMap((node) =>
    [node.body, findErrorHandler(graph, node)].flatMap((body) => (body ? { label: `Node '${node.name}'`, body } : [])),
  );
  const routers = graph.branches.map(({ from, router }) => ({
    label: `The router of ${formatName(from)}`,
    body: router,
  }));
  return { at: graph.call.node.expression.name, options: listArguments(graph.call)[0], parts: [...nodes, ...routers] };
}

/** The entrypoints that a file makes. */
export function findEntrypoints(program: ts.Program, file: ts.SourceFile): Workflow[] {
  return findAll(file, ts.isCallExpression).flatMap((node) => readEntrypoint(new Value(program, node)) ?? []);
}

/** The workflow that a node is, or those that a function runs. */
export function findChildren(body: Value): Workflow[] {
  const values = [body, ...findCalls(body).flatMap(listInvoked)];
  return values.flatMap((value) => readEntrypoint(value) ?? toWorkflow(readGraph(value)) ?? []);
}

function readEntrypoint(call: Value): Workflow | undefined {
  if (!call.is(ts.isCallExpression) || findCalleeName(call) !== "entrypoint") return undefined;
  const declaration = call.checker.getResolvedSignature(call.node)?.declaration;
  const [options, body] = listArguments(call);
  if (!body || !declaration || !isStepgraphFile(declaration.getSourceFile().fileName)) return undefined;
  return { at: call.node.expression, options, parts: [{ label: "The entrypoint", body }] };
}
