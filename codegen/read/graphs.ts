import { ts } from "ts-morph";
import { getChecker } from "../project/program.js";
import { type Chain, readChain } from "./chain.js";
import {
  type GraphTypeInfo,
  isAnnotatedGraph,
  isBuilder,
  readGraphTypes,
  readTypedRoutes,
  type TypedRoutes,
} from "./facts.js";
import { findNearest } from "./origins.js";
import { type Outline, readOutline } from "./outline.js";
import { findAll, isMethodCall, type MethodCall } from "./syntax.js";
import { Value } from "./value.js";

/** A graph, as its types and its source show it. */
export interface SourceGraph extends TypedRoutes, Outline {
  readonly checker: ts.TypeChecker;
  readonly types: GraphTypeInfo;
  readonly chain: Chain;
  /** Its call of `compile`, if that can be seen. */
  readonly call?: Value<MethodCall> | undefined;
}

/** A graph at its call of `compile`. */
export interface NamedGraph extends SourceGraph {
  readonly name: string;
  readonly call: Value<MethodCall>;
}

/** The graphs that a file compiles. Their names are distinct. */
export function findGraphs(program: ts.Program, file: ts.SourceFile): NamedGraph[] {
  const checker = getChecker(program);
  const names = new Set<string>();
  return findAll(file, (node) => isCompileCall(checker, node)).flatMap((node) => {
    const call = new Value(program, node);
    const graph = readBuilder(call.at(node.expression.expression));
    const name = createFreeName(findHolderName(node), (one) => names.has(one));
    names.add(name);
    return graph ? [{ ...graph, name, call }] : [];
  });
}

const graphsByValue = new WeakMap<Value, SourceGraph | undefined>();

/** The graph that a value is, wherever it was compiled, or `undefined` if it is none. */
export function readGraph(value: Value | undefined): SourceGraph | undefined {
  if (!value) return undefined;
  if (!graphsByValue.has(value) && (readGraphTypes(value) || isAnnotatedGraph(value))) {
    const call = findNearest(value, (node) => isCompileCall(value.checker, node));
    const graph = readBuilder(call ? call.at(call.node.expression.expression) : value);
    graphsByValue.set(value, graph && { ...graph, call });
  }
  return graphsByValue.get(value);
}

/** A name, with a number after it if it is taken. */
export function createFreeName(name: string, isTaken: (name: string) => boolean): string {
  let free = name;
  for (let count = 2; isTaken(free); count++) free = `${name}${count}`;
  return free;
}

function readBuilder(builder: Value): SourceGraph | undefined {
  const { checker } = builder;
  const types = readGraphTypes(builder);
  if (!types) return undefined;
  const chain = readChain(builder);
  return { checker, types, chain, ...readOutline(chain), ...readTypedRoutes(checker, types) };
}

function isCompileCall(checker: ts.TypeChecker, node: ts.Node): node is MethodCall {
  if (!isMethodCall(node, ["compile"])) return false;
  const builder = node.expression.expression;
  const links: ts.Expression[] = [builder];
  for (const link of links)
    if (ts.isCallExpression(link) && ts.isPropertyAccessExpression(link.expression))
      links.push(link.expression.expression);
  // From the start of the chain onwards, so that the checker needs no stack for its length.
  for (const link of links.reverse()) checker.getTypeAtLocation(link);
  return isBuilder(checker.getTypeAtLocation(builder).getNonNullableType());
}

/** The name of the variable, property or function that holds a call. */
function findHolderName(call: ts.Node): string {
  for (let node = call.parent; node; node = node.parent) {
    const { name }: ts.Node & { name?: ts.Node } = node;
    if (name && ts.isIdentifier(name) && !ts.isPropertyAccessExpression(node)) return name.text;
  }
  return "graph";
}
