// Tells whether a list may be empty where it is returned.
//
//     const open = s.tasks.filter(isOpen);
//     return open.map((task) => new Send("work", task));
//
// The list is traced back through the calls that keep its items, and is known on the way as `open`, and behind the
// filter as `tasks`. It may be empty unless it starts as a literal with items, a schema gives it a least length, or code
// that runs before it tests the size of something by one of those names: the author has then thought of the case.

import { ts } from "ts-morph";
import { findPush } from "../read/assignments.js";
import { findNearest, listArguments, stepBack } from "../read/origins.js";
import { findAll, isLoop, isMethodCall, toPropertyName } from "../read/syntax.js";
import type { Value } from "../read/value.js";
import { CONVERTS, hasMinimumLength, KEEPS_ITEMS, listDataNames, testsSize } from "./size-tests.js";

/** Whether a list may be empty, given the functions that may run before it is returned, and the state's declaration. */
export function mayBeEmpty(list: Value, functions: readonly Value[], state: readonly ts.Node[]): boolean {
  const trace = new ListTrace();
  if (!trace.mayBeEmpty(list.limitCalls(), false)) return false;

  // Where it comes from the state, what the nodes write under that key is a part of its way.
  const keys = new Set(trace.names);
  const findProperties = (root: ts.Node) =>
    findAll(root, ts.isPropertyAssignment).filter(({ name }) => keys.has(toPropertyName(name) ?? ""));
  const files = new Set([...functions.map(({ node }) => node), ...state].map((node) => node.getSourceFile()));
  if ([...files].flatMap(findProperties).some(({ initializer }) => hasMinimumLength(initializer))) return false;
  const writes = functions.flatMap((fn) => findProperties(fn.node).map(({ initializer }) => fn.at(initializer)));
  if (writes.length > 0 && !writes.map((value) => trace.mayBeEmpty(value.limitCalls(), true)).includes(true))
    return false;

  const expressions = functions.flatMap(({ node }) => findAll(node, ts.isExpression));
  return !expressions.some((one) => testsSize(one, trace.names, trace.unfiltered));
}

/** Follows lists back, and notes the names on the way. */
class ListTrace {
  readonly names = new Set<string>();
  /** The names behind a filter. That these have items proves nothing. */
  readonly unfiltered = new Set<string>();

  /** `isCollection` is false until some call has shown that the list is made from one: a library's is not judged. */
  mayBeEmpty(list: Value, isCollection: boolean): boolean {
    const { node } = list;
    if (ts.isExpression(node)) {
      if (list.type.getProperty("0") || (list.type.getSymbol()?.flags ?? 0) & ts.SymbolFlags.Enum) return false;
      if (!ts.isArrayLiteralExpression(node)) for (const name of listDataNames(node)) this.names.add(name);
    }
    if (list.is(ts.isVariableDeclaration) && list.node.initializer?.getText().replace(/ as .*/s, "") === "[]")
      return this.mayStayEmpty(list);
    const sources = stepBack(list);
    if (!sources?.length) return this.isMadeEmpty(list, isCollection);
    return sources.map((one) => this.mayBeEmpty(one, isCollection)).includes(true);
  }

  private isMadeEmpty(list: Value, isCollection: boolean): boolean {
    const { node } = list;
    const follow = (inner: ts.Node): boolean => this.mayBeEmpty(list.at(inner), true);
    if (ts.isArrayLiteralExpression(node))
      return node.elements.every((item) => ts.isSpreadElement(item) && follow(item.expression));
    if (ts.isObjectLiteralExpression(node)) {
      const length = node.properties.find(({ name }) => toPropertyName(name) === "length");
      return length ? follow(ts.isPropertyAssignment(length) ? length.initializer : length) : !node.properties[0];
    }
    if (list.is(ts.isCallOrNewExpression) && CONVERTS.test(list.node.expression.getText()))
      return listArguments(list)
        .slice(0, 1)
        .every((first) => follow(first.node));
    if (isMethodCall(node, ["concat"]))
      return [node.expression.expression, ...node.arguments].every(
        (part) => list.checker.isArrayLikeType(list.at(part).type) && follow(part),
      );
    if (isMethodCall(node, KEEPS_ITEMS)) return follow(node.expression.expression);
    if (isMethodCall(node, ["filter"])) return this.skipFilter(list.at(node.expression.expression));
    return isCollection && !isMethodCall(node, ["split"]) && !findNearest(list, ts.isNumericLiteral);
  }

  /** Notes the names behind a filter, which may always leave nothing. */
  private skipFilter(input: Value): true {
    const behind = new ListTrace();
    behind.mayBeEmpty(input, true);
    for (const name of [...behind.names, ...behind.unfiltered]) this.unfiltered.add(name);
    return true;
  }

  /** A list that starts empty stays so if each `push` is in a loop over an empty collection, or in an `if` without `else`. */
  private mayStayEmpty(variable: Value<ts.VariableDeclaration>): boolean {
    const pushes = variable.findUses().filter(findPush);
    const maySkip = (push: ts.Node): boolean => {
      const around = ts.findAncestor(push, (node) => (node.pos <= variable.node.pos ? "quit" : isLoopOrTest(node)));
      if (!around || ts.isWhileStatement(around)) return false;
      if (ts.isIfStatement(around)) return around.elseStatement ? maySkip(around.parent) : true;
      const collection = findLoopedCollection(around);
      return collection !== undefined && this.mayBeEmpty(variable.at(collection), true);
    };
    return pushes.length > 0 && pushes.every(maySkip);
  }
}

function isLoopOrTest(node: ts.Node): boolean {
  return isLoop(node) || ts.isIfStatement(node);
}

/** What a loop goes over, or the bound that it counts up to. */
function findLoopedCollection(loop: ts.Node): ts.Node | undefined {
  if (isMethodCall(loop, ["forEach"])) return loop.expression.expression;
  if (ts.isForOfStatement(loop) || ts.isForInStatement(loop)) return loop.expression;
  const test = ts.isForStatement(loop) ? loop.condition : undefined;
  const bound = test && ts.isBinaryExpression(test) && test.operatorToken.getText() === "<" ? test.right : undefined;
  return bound && ts.isPropertyAccessExpression(bound) && bound.name.text === "length" ? bound.expression : bound;
}
