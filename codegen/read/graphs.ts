import { ts } from "ts-morph";
import { type Chain, chainOf } from "./chain.js";
import { type Facts, factsOf, isBuilder, type Ways, waysOf } from "./facts.js";
import { Tracker } from "./origin.js";
import { findAll, isCallOf, type MethodCall } from "./syntax.js";

/** A graph, as its types and its source show it. */
export interface Graph extends Ways {
  readonly tracker: Tracker;
  readonly facts: Facts;
  readonly chain: Chain;
  /** Its call of `compile`, if that can be seen. */
  readonly call?: MethodCall;
}

/** A graph at its call of `compile`. */
export interface Compiled extends Graph {
  readonly name: string;
  readonly call: MethodCall;
}

/** The graphs that a file compiles. Their names are distinct. */
export function graphsIn(checker: ts.TypeChecker, file: ts.SourceFile): Compiled[] {
  const names = new Set<string>();
  return findAll(file, (node) => isCompile(checker, node)).map((call) => {
    const name = unused(nameOf(call), (one) => names.has(one));
    names.add(name);
    return { ...graphOf(new Tracker(checker), call.expression.expression)!, name, call };
  });
}

/** The graph that a value is, wherever it was compiled, or `undefined` if it is none. */
export function graphBehind(checker: ts.TypeChecker, value: ts.Node | undefined): Graph | undefined {
  if (!value || !factsOf(checker, checker.getTypeAtLocation(value))) return undefined;
  const tracker = new Tracker(checker);
  const call = tracker.find(value, (node) => isCompile(checker, node));
  return call ? { ...graphOf(tracker, call.expression.expression)!, call } : graphOf(tracker, value);
}

/** A name, with a number after it if it is taken. */
export function unused(name: string, isTaken: (name: string) => boolean): string {
  let free = name;
  for (let count = 2; isTaken(free); count++) free = `${name}${count}`;
  return free;
}

function graphOf(tracker: Tracker, value: ts.Node): Graph | undefined {
  const facts = factsOf(tracker.checker, tracker.checker.getTypeAtLocation(value).getNonNullableType());
  return facts && { tracker, facts, chain: chainOf(tracker, value), ...waysOf(tracker.checker, facts) };
}

function isCompile(checker: ts.TypeChecker, node: ts.Node): node is MethodCall {
  if (!isCallOf(node, ["compile"])) return false;
  // From the start of the chain onwards, so that the checker needs no stack for its length.
  const links: ts.Expression[] = [node.expression.expression];
  for (const link of links)
    if (ts.isCallExpression(link) && ts.isPropertyAccessExpression(link.expression))
      links.push(link.expression.expression);
  return isBuilder(
    links
      .reverse()
      .map((link) => checker.getTypeAtLocation(link))
      .at(-1)!
      .getNonNullableType(),
  );
}

/** The name of the variable, property or function that holds a call. */
function nameOf(call: ts.Node): string {
  for (let node = call.parent; node; node = node.parent) {
    const { name } = node as ts.NamedDeclaration;
    if (name && ts.isIdentifier(name) && !ts.isPropertyAccessExpression(node)) return name.text;
  }
  return "graph";
}
