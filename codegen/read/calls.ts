import { ts } from "ts-morph";
import { readGraphTypes } from "./facts.js";
import { enterCall, findCallees, isFunction, listArguments, walkBack } from "./origins.js";
import { type FunctionWithBody, findAll, hasBody, isMethodCall } from "./syntax.js";
import type { Value } from "./value.js";

/** The calls that a function may make: its own, and those of the functions that it calls or hands to a library. */
export function findCalls(start: Value): Value<ts.CallExpression>[] {
  const calls: Value<ts.CallExpression>[] = [];
  const functions = findFunctions(start);
  const seen = new Set<ts.Node>();
  for (const fn of functions) {
    if (seen.has(fn.node)) continue;
    seen.add(fn.node);
    for (const call of findAll(fn.node, ts.isCallExpression).map((node) => fn.at(node))) {
      calls.push(call);
      const callbacks = listArguments(call).filter(({ node }) => ts.isIdentifier(node));
      functions.push(...(enterCall(call) ?? [call.at(call.node.expression), ...callbacks].flatMap(findFunctions)));
    }
  }
  return calls;
}

/** The code that runs when a value is called. Behind a library's wrapper, such as `task("name", fn)`, that is `fn`. */
export function findFunctions(value: Value): Value<FunctionWithBody>[] {
  return findCallees(value).flatMap(({ fn }) => {
    if (fn.is(hasBody)) return [fn];
    return fn.is(ts.isCallExpression) ? listArguments(fn).filter(isFunction).flatMap(findFunctions) : [];
  });
}

/** The graphs that a function runs, each with its call. */
export function findInvokedGraphs(fn: Value): { call: ts.Node; graph: Value }[] {
  return findCalls(fn).flatMap((call) => {
    const graph = listInvoked(call).find((one) => readGraphTypes(one));
    return graph ? [{ call: call.node, graph }] : [];
  });
}

/** What a call may run, as `child.invoke(input)` or as `runtime.invoke(child, input)`, and each place that this comes through. */
export function listInvoked(call: Value<ts.CallExpression>): Value[] {
  const { node } = call;
  const receiver = isMethodCall(node, ["invoke", "stream"]) ? [call.at(node.expression.expression)] : [];
  const isRun = receiver.length > 0 || ["invoke", "stream"].includes(findCalleeName(call) ?? "");
  return isRun ? [...receiver, ...listArguments(call).slice(0, 1)].flatMap((one) => [...walkBack(one)]) : [];
}

/** The name of the function that a call runs, as it was before an import or a destructuring renamed it. */
export function findCalleeName(call: Value<ts.CallExpression>): string | undefined {
  const { expression } = call.node;
  if (ts.isPropertyAccessExpression(expression)) return expression.name.text;
  if (!ts.isIdentifier(expression)) return undefined;
  const declaration = call.checker.getSymbolAtLocation(expression)?.declarations?.[0];
  const isRenaming = declaration && (ts.isBindingElement(declaration) || ts.isImportSpecifier(declaration));
  return (isRenaming && declaration.propertyName?.getText()) || expression.text;
}
