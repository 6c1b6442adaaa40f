import { isDeepStrictEqual } from "node:util";
import type { ts } from "ts-morph";
import { START } from "../../src/core/constants.js";
import { routesOf } from "../../src/graph/definition.js";
import { formatPlace, type Problem, placeOf, problemAt } from "../problem.js";
import { factsOf, type Opaque, type Ways, waysOf } from "./facts.js";
import { type Compiled, graphBehind } from "./graphs.js";
import { type Outline, outlineOf } from "./outline.js";
import { isVague, itemsOf } from "./types.js";
import { optionIn } from "./values.js";

/** How a message names a node, or `START`. */
export function who(name: string): string {
  return name === START ? "START" : `'${name}'`;
}

/** What keeps a graph's routes from being known for certain. With routes that miss a way, its run would refuse that way. */
export function obstaclesOf(graph: Compiled): Problem[] {
  if (graph.generic) {
    const message = `The routes of '${graph.name}' depend on a type parameter. Give its nodes and routers concrete types, or use StateGraph.dynamic.`;
    return [problemAt(graph.call.expression.name, "unreadable-graph", message)];
  }
  const outline = graph.opaque.length > 0 ? outlineOf(graph.tracker, graph.chain) : undefined;
  return [...graph.opaque.map((opaque) => unknownTargets(graph, outline!, opaque)), ...unseenCalls(graph)];
}

/** Whether a path map or `ends` stands in for a function that returns `any`, which may be a type that was not found. */
export function restsOnAny({ tracker: { checker }, chain }: Compiled): boolean {
  return chain.calls
    .flatMap(({ arguments: [, fn, options] }) => (options ? checker.getTypeAtLocation(fn!).getCallSignatures() : []))
    .map((signature) => checker.getAwaitedType(signature.getReturnType()))
    .some((type) => type && isVague(itemsOf(checker, type) ?? type));
}

function unknownTargets(graph: Compiled, outline: Outline, opaque: Opaque): Problem {
  const { tracker } = graph;
  const { kind, from } = opaque;
  const report = (value: ts.Node | undefined, message: string): Problem => {
    const code = tracker.codeOf(value);
    const isElsewhere = code && code !== value && !code.getSourceFile().fileName.includes("/node_modules/");
    const note = isElsewhere ? ` It is added at ${formatPlace(placeOf(value!))}.` : "";
    return problemAt(isElsewhere ? code : (value ?? graph.call.expression.name), "unknown-targets", message + note);
  };

  const isCause = (value: ts.Node): boolean =>
    waysAt(graph, value).opaque.some((one) => isDeepStrictEqual(one, opaque));
  const branch = outline.branches.find(
    (one) => one.from === from && isCause(one.call) && !isCause(one.call.expression.expression),
  );
  if (branch || kind === "branch") {
    const fix = kind === "send" ? `Send<"a" | "b">[]` : `"a" | "b"`;
    return report(
      branch?.router,
      `The targets of the router of ${who(from)} are only known as string or any. Give it a return type such as ${fix}, or pass a path map.`,
    );
  }
  const node = outline.nodes.find(({ name }) => name === from);
  if (graphBehind(tracker.checker, node?.body)) {
    return report(
      node?.body,
      `Types cannot tell where subgraph ${who(from)} goes with Command.PARENT. List its targets under the node's ends, or give ends: [END] if it has none.`,
    );
  }
  const handler = optionIn(tracker, node?.options, "onError") ?? outline.onError;
  return report(
    node?.body,
    `The targets of node ${who(from)}${handler ? " or of its onError" : ""} are only known as string or any. Give it a return type such as Command<"a" | "b"> or UpdateOf<typeof state>, or list them under its ends.`,
  );
}

function unseenCalls(graph: Compiled): Problem[] {
  const addsRoutes = (call: ts.Node): boolean => {
    const { routes, opaque } = waysAt(graph, call);
    const isNew = (from: string, to: string): boolean =>
      !Object.values(routesOf(graph.routes, from)).flat().includes(to);
    return (
      opaque.length > graph.opaque.length ||
      Object.entries(routes).some(([from, kinds]) =>
        Object.values(kinds)
          .flat()
          .some((to) => isNew(from, to)),
      )
    );
  };
  const message = `The result of this call is dropped, so the type of '${graph.name}' lacks its routes. Chain it to the other calls, or use StateGraph.dynamic.`;
  const call = graph.chain.unseen.find(addsRoutes);
  return call ? [problemAt(call.expression.name, "unseen-call", message)] : [];
}

function waysAt({ tracker: { checker }, facts }: Compiled, builder: ts.Node): Ways {
  return waysOf(checker, factsOf(checker, checker.getTypeAtLocation(builder)) ?? facts);
}
