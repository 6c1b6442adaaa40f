import { ts } from "ts-morph";
import { isBuilder } from "./facts.js";
import type { Tracker } from "./origin.js";
import { findAll, isCallOf, type MethodCall } from "./syntax.js";

const METHODS = ["addNode", "addNodes", "addSequence", "addEdge", "addConditionalEdges", "setNodeDefaults"];

/** The calls that made a builder. */
export interface Chain {
  /** `new StateGraph(...)`, `StateGraph.dynamic(...)`, or the value behind which no source can be seen. */
  readonly base: ts.Node;
  readonly calls: readonly MethodCall[];
  /** Those of the calls whose result is dropped, so that the builder's type knows nothing of them. */
  readonly unseen: readonly MethodCall[];
}

/** Whether a node starts a builder. */
export function isStart(node: ts.Node): node is ts.NewExpression | MethodCall {
  return ts.isNewExpression(node) || isCallOf(node, ["dynamic"]);
}

/** Finds a builder's calls in the order in which they run, across variables, functions and files. */
export function chainOf(tracker: Tracker, builder: ts.Node): Chain {
  const calls = new Set<MethodCall>();
  const unseen: MethodCall[] = [];
  for (let value = builder; ; ) {
    const link = tracker.find(value, (node): node is ts.Node => {
      const dropped = isVariable(node) ? callsOn(tracker, node, builder, new Set()) : [];
      unseen.unshift(...dropped);
      for (const call of dropped.toReversed()) calls.add(call);
      return isStart(node) || isBuilderCall(tracker.checker, node);
    });
    if (!link || !isCallOf(link, METHODS) || calls.has(link))
      return { base: link ?? value, calls: [...calls].reverse(), unseen };
    calls.add(link);
    value = link.expression.expression;
  }
}

function isBuilderCall(checker: ts.TypeChecker, node: ts.Node): boolean {
  return isCallOf(node, METHODS) && isBuilder(checker.getTypeAtLocation(node.expression.expression));
}

type Variable = ts.VariableDeclaration | ts.ParameterDeclaration | ts.PropertyDeclaration;

function isVariable(node: ts.Node): node is Variable {
  return ts.isVariableDeclaration(node) || ts.isParameter(node) || ts.isPropertyDeclaration(node);
}

/** The calls that change a variable's builder in statements of their own, here or in a function that is given it. */
function callsOn(tracker: Tracker, variable: Variable, user: ts.Node, seen: Set<ts.Node>): MethodCall[] {
  if (seen.has(variable)) return [];
  seen.add(variable);
  return [...new Set([variable.getSourceFile(), user.getSourceFile()])]
    .flatMap((file) => findAll(file, ts.isCallExpression).filter(isDropped))
    .filter((call) => seen.size > 1 || !comesAfter(call, user))
    .flatMap((call) => {
      const chain: MethodCall[] = [];
      let root: ts.Node = call;
      for (; isCallOf(root, METHODS); root = root.expression.expression) chain.unshift(root);
      if (chain.length > 0) return tracker.declarationOf(root) === variable ? chain : [];
      const index = call.arguments.findIndex((one) => ts.isIdentifier(one) && tracker.declarationOf(one) === variable);
      const parameter = index < 0 ? undefined : tracker.codeOf(call.expression)?.parameters[index];
      return parameter ? callsOn(tracker, parameter, user, seen) : [];
    });
}

/** As a statement, as the body of a `forEach`, or assigned to a variable that has its type already. */
function isDropped({ parent }: ts.CallExpression): boolean {
  return (
    ts.isExpressionStatement(parent) ||
    (ts.isArrowFunction(parent) && isCallOf(parent.parent, ["forEach"])) ||
    (ts.isBinaryExpression(parent) && ts.isExpressionStatement(parent.parent))
  );
}

function comesAfter(call: ts.Node, user: ts.Node): boolean {
  const scopeOf = (node: ts.Node) => ts.findAncestor(node, ts.isFunctionLike) ?? node.getSourceFile();
  return call.pos >= user.end && scopeOf(call) === scopeOf(user);
}
