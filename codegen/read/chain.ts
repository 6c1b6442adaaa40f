import { ts } from "ts-morph";
import { isBuilder } from "./facts.js";
import { enterCall, findCallees, stepBack } from "./origins.js";
import {
  findAll,
  findContainer,
  findReturnStatements,
  hasBody,
  isMethodCall,
  listParameters,
  listReturns,
  type MethodCall,
  unwrap,
} from "./syntax.js";
import type { Value } from "./value.js";

const METHODS = [
  "addNode",
  "addNodes",
  "addSequence",
  "addEdge",
  "addConditionalEdges",
  "setNodeDefaults",
  "addFragment",
  "addIf",
];

/** The calls that made a builder, in the order in which they run. */
export interface Chain {
  /** `new StateGraph(...)` or `StateGraph.dynamic(...)`, or a value behind which no source can be seen. A flag may choose among several. */
  readonly bases: readonly Value[];
  readonly calls: readonly BuilderCall[];
}

/** One call on a builder. */
export interface BuilderCall {
  readonly call: Value<MethodCall>;
  /** A condition decides whether it runs. */
  readonly isOptional: boolean;
  /** Its result is dropped, so the builder's type knows nothing of it. */
  readonly isDropped: boolean;
}

/** Whether a node starts a builder. */
export function startsBuilder(node: ts.Node): node is ts.NewExpression | MethodCall {
  return ts.isNewExpression(node) || isMethodCall(node, ["dynamic"]);
}

/** Finds a builder's calls across variables, functions, conditions and files. `user` is where the builder is used. */
export function readChain(builder: Value, user: ts.Node = builder.node): Chain {
  const calls: BuilderCall[] = [];
  for (let value = builder; ; ) {
    if (value.is(isBuilderMethodCall) && isBuilder(value.at(value.node.expression.expression).type)) {
      calls.unshift({ call: value, isOptional: false, isDropped: false });
      value = value.at(value.node.expression.expression);
      continue;
    }
    if (isBuilderVariable(value.node) && !value.isCircular) calls.unshift(...findDroppedCalls(value, user));
    const sources = startsBuilder(value.node) ? undefined : stepBack(value);
    const [only, ...others] = sources ?? [];
    if (only && others.length === 0) value = only;
    else {
      const start = sources ? mergeChains(sources.map((one) => readChain(one, user))) : { bases: [value], calls: [] };
      // A function that is given the builder shows its dropped calls twice: on its parameter, and on the caller's variable.
      const dropped = new Set(start.calls.filter(({ isDropped }) => isDropped).map(({ call }) => call.node));
      return { bases: start.bases, calls: [...start.calls, ...calls.filter(({ call }) => !dropped.has(call.node))] };
    }
  }
}

/** The calls with which a function continues the builder that it is given, for each of its results. `undefined` if they cannot be seen. */
export function readContinuations(value: Value): (readonly BuilderCall[] | undefined)[] {
  return findCallees(value).flatMap(({ fn, bound }) => {
    const entered = value.enter(fn, bound);
    if (!entered) return [undefined];
    const parameter = listParameters(entered.node)[bound.length];
    return listReturns(entered.node).map((result) => {
      const chain = result && readChain(entered.at(result));
      return chain?.bases.every(({ node }) => node === parameter) ? chain.calls : undefined;
    });
  });
}

/** Of several builders, one is taken. What they all share is certain, and the other calls are optional. */
function mergeChains(chains: readonly Chain[]): Chain {
  // A chain without a base is `builder = builder.addNode(...)`: it goes on from the others.
  const whole = chains.filter(({ bases }) => bases.length > 0);
  const [first] = whole;
  const isShared = ({ call }: BuilderCall, index: number): boolean =>
    whole.every(({ calls }) => calls[index]?.call.node === call.node);
  const split = first?.calls.findIndex((one, index) => !isShared(one, index)) ?? 0;
  const shared = first?.calls.slice(0, split < 0 ? undefined : split) ?? [];
  const own = chains.flatMap((chain) =>
    chain.bases.length > 0
      ? chain.calls.slice(shared.length).map((one) => ({ ...one, isOptional: true }))
      : chain.calls.map((one) => ({ ...one, isOptional: one.isOptional || isConditional(one.call.node) })),
  );
  const bases = new Map(chains.flatMap((chain) => chain.bases).map((base) => [base.node, base]));
  return { bases: [...bases.values()], calls: [...shared, ...own] };
}

function isBuilderMethodCall(node: ts.Node): node is MethodCall {
  return isMethodCall(node, METHODS);
}

function isBuilderVariable(node: ts.Node): boolean {
  return ts.isVariableDeclaration(node) || ts.isParameter(node) || ts.isPropertyDeclaration(node);
}

/** The calls that change a variable's builder in statements of their own, here or in a function that is given it. */
function findDroppedCalls(variable: Value, user: ts.Node): BuilderCall[] {
  return [...new Set([variable.node.getSourceFile(), user.getSourceFile()])]
    .flatMap((file) => findAll(file, ts.isCallExpression).filter(isDropped))
    .filter((call) => call.pos < user.end || findContainer(call) !== findContainer(user))
    .flatMap((call) => findCallsOn(variable.node, variable.at(call)));
}

/** What one call, with those that it is chained to, does to a variable's builder. */
function findCallsOn(variable: ts.Node, call: Value<ts.CallExpression>): BuilderCall[] {
  const isVariable = (node: ts.Node): boolean => call.at(node).findDeclaration() === variable;
  const isOptional = isConditional(call.node);
  const chain: BuilderCall[] = [];
  let root: ts.Node = call.node;
  for (; isBuilderMethodCall(root); root = root.expression.expression)
    chain.unshift({ call: call.at(root), isOptional, isDropped: true });
  if (chain.length > 0) return isVariable(root) ? chain : [];

  const index = call.node.arguments.findIndex((one) => ts.isIdentifier(one) && isVariable(one));
  return ((index >= 0 && enterCall(call)) || []).flatMap((fn) => {
    const parameter = listParameters(fn.node)[index];
    const inner = findAll(fn.node, ts.isCallExpression).filter(({ parent }) => !isBuilderMethodCall(parent.parent));
    return (parameter ? inner.flatMap((one) => findCallsOn(parameter, fn.at(one))) : []).map((one) => ({
      ...one,
      isOptional: isOptional || one.isOptional,
    }));
  });
}

/** As a statement, within one such as `flag && ...`, or as the result of a callback such as that of `forEach`. */
function isDropped({ parent }: ts.Node): boolean {
  if (ts.isArrowFunction(parent)) return isMethodCall(parent.parent, ["forEach", "map"]);
  const passesOn =
    unwrap(parent) !== undefined ||
    ts.isVoidExpression(parent) ||
    ts.isConditionalExpression(parent) ||
    (ts.isBinaryExpression(parent) && !assignsToVariable(parent));
  return ts.isExpressionStatement(parent) || (passesOn && isDropped(parent));
}

/** What is assigned to a variable is one of its sources, and is found that way. */
function assignsToVariable({ left, operatorToken }: ts.BinaryExpression): boolean {
  return ts.isIdentifier(left) && operatorToken.kind === ts.SyntaxKind.EqualsToken;
}

/** Under a condition, or after a `return` that is. */
function isConditional(call: ts.Node): boolean {
  const decides = (node: ts.Node): boolean | "quit" => {
    if (ts.isFunctionLike(node)) return "quit";
    const isLogical = ts.isBinaryExpression(node) && node.operatorToken.kind !== ts.SyntaxKind.EqualsToken;
    return isLogical || ts.isIfStatement(node) || ts.isConditionalExpression(node) || ts.isSwitchStatement(node);
  };
  const container = findContainer(call);
  const returns = hasBody(container) && ts.isBlock(container.body) ? findReturnStatements(container.body) : [];
  return ts.findAncestor(call, decides) !== undefined || returns.some(({ end }) => end <= call.pos);
}
