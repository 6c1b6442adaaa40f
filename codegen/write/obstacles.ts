// Routes come from a builder's type, and the run refuses a target that they miss. So before any are written, the type
// is held against the source: each target that a `return` or a handoff shows must be among them.

import type { ts } from "ts-morph";
import { END } from "../../src/core/constants.js";
import { createProblem, formatPlace, locateNode, type Problem } from "../problem.js";
import { listRouteTargets, type RouteWithoutTarget, readGraphTypes, readTypedRoutes } from "../read/facts.js";
import { type NamedGraph, readGraph } from "../read/graphs.js";
import { findErrorHandler, formatName, readAllResults, readInvokedHandoffs, readRouterResults } from "../read/nodes.js";
import { findNearest } from "../read/origins.js";
import type { OutlineBranch, OutlineNode, OutlinePart } from "../read/outline.js";
import { listTargets, type Result } from "../read/result.js";
import { hasBody } from "../read/syntax.js";
import { findItemType, isVague, listResultTypes } from "../read/types.js";
import type { Value } from "../read/value.js";

/** What keeps a graph's routes from being known for certain. */
export function findObstacles(graph: NamedGraph): Problem[] {
  if (graph.isGeneric) {
    const message = `The routes of '${graph.name}' depend on a type parameter. Give its nodes and routers concrete types, or use StateGraph.dynamic.`;
    return [createProblem(graph.call.node.expression.name, "unreadable-graph", message)];
  }
  if (graph.unknownRoutes.length > 0) return graph.unknownRoutes.map((route) => reportUnknownRoute(graph, route));
  return [
    ...graph.branches.flatMap((branch) => findHiddenBranches(graph, branch)),
    ...graph.nodes.flatMap((node) => findHiddenGotos(graph, node)),
  ];
}

/** Whether a path map or `ends` stands in for a function that returns `any`, which may be a type that was not found. */
export function dependsOnAny({ checker, nodes, branches }: NamedGraph): boolean {
  const functions = [
    ...nodes.flatMap(({ body, options }) => (body && options.has("ends") && !readGraph(body) ? body : [])),
    ...branches.flatMap(({ router, pathMap }) => (pathMap ? router : [])),
  ];
  return functions
    .flatMap(({ type }) => listResultTypes(checker, type))
    .some((type) => isVague(findItemType(checker, type) ?? type));
}

/** A router with a path map is held to that, and not to its routes. */
function findHiddenBranches(graph: NamedGraph, branch: OutlineBranch): Problem[] {
  if (branch.pathMap && !branch.addedBy?.isDropped) return [];
  const listed = listRouteTargets(graph.routes, branch.from, ["branch", "send"]);
  return reportUnlisted(graph, branch, readRouterResults(branch), listed, (to) => {
    return `The router of ${formatName(branch.from)} goes to ${to}, but its type does not say so. Give it a return type that does, or pass a path map.`;
  });
}

function findHiddenGotos(graph: NamedGraph, node: OutlineNode): Problem[] {
  const listed = listRouteTargets(graph.routes, node.name, ["goto", "send"]);
  if (node.options.has("ends")) {
    if (!node.addedBy?.isDropped) return [];
    listed.push(END);
  }
  return [
    ...reportUnlisted(graph, node, readAllResults(graph, node), listed, (to) => {
      return `Node '${node.name}' goes to ${to}, but its type does not say so, as happens with {} or void beside a Command. Return undefined in place of {}, give the function a return type that has the Command, or list the target under the node's ends.`;
    }),
    ...reportUnlisted(graph, node, readInvokedHandoffs(node), listed, (to) => {
      return `Node '${node.name}' invokes a graph that hands over to ${to} with Command.PARENT, which types cannot see. List it under the node's ends, or make that graph the node.`;
    }),
  ];
}

function reportUnlisted(
  graph: NamedGraph,
  { addedBy }: OutlinePart,
  results: readonly Result[],
  listed: readonly string[],
  explain: (target: string) => string,
): Problem[] {
  // Where a type stands in for what the source leaves unknown, its routes have that already.
  const missed = listTargets(results).find((one) =>
    one.kind === "unknown" ? addedBy?.isDropped : !listed.includes(one.name),
  );
  if (missed && addedBy?.isDropped) {
    const message = `The result of this call is dropped, so the type of '${graph.name}' lacks its routes. Chain it to the other calls, or use addIf or StateGraph.dynamic.`;
    return [createProblem(addedBy.call.node.expression.name, "unseen-call", message)];
  }
  return missed && missed.kind !== "unknown"
    ? [createProblem(missed.at, "hidden-target", explain(formatName(missed.name)))]
    : [];
}

function reportUnknownRoute(graph: NamedGraph, { kind, from }: RouteWithoutTarget): Problem {
  const report = (fn: Value | undefined, message: string): Problem => {
    const code = findNearest(fn, hasBody)?.node;
    if (!fn || !code || code === fn.node || code.getSourceFile().fileName.includes("/node_modules/"))
      return createProblem(fn?.node ?? graph.call.node.expression.name, "unknown-targets", message);
    return createProblem(code, "unknown-targets", `${message} It is added at ${formatPlace(locateNode(fn.node))}.`);
  };

  const hasRoute = (call: Value, builder: ts.Node): boolean => {
    const { unknownRoutes } = readTypedRoutes(graph.checker, readGraphTypes(call.at(builder)) ?? graph.types);
    return unknownRoutes.some((route) => route.kind === kind && route.from === from);
  };
  const branch = graph.branches.find(({ from: source, addedBy }) => {
    const call = source === from ? addedBy?.call : undefined;
    return call && hasRoute(call, call.node) && !hasRoute(call, call.node.expression.expression);
  });
  if (branch || kind === "branch") {
    const fix = kind === "send" ? `Send<"a" | "b">[]` : `"a" | "b"`;
    return report(
      branch?.router,
      `The targets of the router of ${formatName(from)} are only known as string or any. Wrap it in router() from define, give it a return type such as ${fix}, or pass a path map.`,
    );
  }
  const node = graph.nodes.find(({ name }) => name === from);
  if (readGraph(node?.body)) {
    return report(
      node?.body,
      `Types cannot tell where subgraph ${formatName(from)} goes with Command.PARENT. List its targets under the node's ends, or give ends: [END] if it has none.`,
    );
  }
  const handler = node ? findErrorHandler(graph, node) : graph.onError;
  return report(
    node?.body,
    `The targets of node ${formatName(from)}${handler ? " or of its onError" : ""} are only known as string or any. Let tsc infer what it returns, give it a return type such as Command<"a" | "b">, or list them under its ends.`,
  );
}
