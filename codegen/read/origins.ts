// Follows a value back to where it is made: through variables, imports, properties, conditions and calls.
//
//     const nodes = { review: strict ? check : skim };
//     builder.addNode("review", nodes.review);
//
// One step back from `nodes.review` is `strict ? check : skim`. Its origins are the two functions.

import { ts } from "ts-morph";
import { isStepgraphFile } from "../project/library.js";
import { isAssignment, isMutable, isSetIndirectly, mayBeReplaced } from "./assignments.js";
import {
  type FunctionWithBody,
  getPropertyValue,
  isMethodCall,
  listAlternatives,
  listReturns,
  toPropertyName,
  unwrap,
} from "./syntax.js";
import { toLiterals } from "./types.js";
import type { Value } from "./value.js";

/** A function, with the arguments that `.bind` has given it. Its code may be out of sight. */
export interface Callee {
  readonly fn: Value;
  readonly bound: readonly Value[];
}

/** What a value may come from, one step back. `undefined` where it is made, or where the source cannot tell. */
export function stepBack(value: Value): Value[] | undefined {
  const { node } = value;
  if (value.isOpaque) return undefined;
  if (ts.isIdentifier(node)) return toValues(value, value.findDeclaration());
  if (value.is(ts.isPropertyAccessExpression)) return findMember(value);
  if (value.is(ts.isElementAccessExpression)) return findElement(value);
  if (value.is(ts.isCallExpression)) return isDefinition(value) ? listArguments(value).slice(0, 1) : findReturns(value);
  if (value.is(isVariable)) return findAssigned(value);
  if (value.is(ts.isBindingElement)) return findDestructured(value);
  if (ts.isExportAssignment(node)) return [value.at(node.expression)];
  if (ts.isShorthandPropertyAssignment(node)) return value.isCircular ? [] : [value.follow(node.name)];
  if (ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node))
    return value.isCircular ? [] : node.initializer && [value.follow(node.initializer)];
  return listAlternatives(node)?.map((one) => value.at(one)) ?? toValues(value, unwrap(node));
}

/** Each place that a value comes through, from this one back, for as long as there is no choice. */
export function* walkBack(start: Value): Generator<Value> {
  for (let value: Value | undefined = start; value; ) {
    yield value;
    const sources = stepBack(value);
    value = sources?.length === 1 ? sources[0] : undefined;
  }
}

/** The nearest place on that way whose source is of a kind. */
export function findNearest<T extends ts.Node>(
  start: Value | undefined,
  test: (node: ts.Node) => node is T,
): Value<T> | undefined {
  if (start) for (const value of walkBack(start)) if (value.is(test)) return value;
  return undefined;
}

/** All the places at which a value may be made. */
function findOrigins(value: Value): Value[] {
  const sources = stepBack(value);
  return sources?.length ? sources.flatMap(findOrigins) : [value];
}

/** The functions that a value may be. */
export function findCallees(value: Value): Callee[] {
  return findOrigins(value).flatMap((fn) => {
    if (!isMethodCall(fn.node, ["bind"])) return [{ fn, bound: [] }];
    const args = fn.node.arguments.slice(1).map((argument) => fn.at(argument));
    const targets = findCallees(fn.at(fn.node.expression.expression));
    return targets.map((target) => ({ fn: target.fn, bound: [...target.bound, ...args] }));
  });
}

/** The functions that a call may run, under its arguments. `undefined` if the code of one is out of sight. */
export function enterCall(call: Value<ts.CallExpression>): Value<FunctionWithBody>[] | undefined {
  const { node } = call;
  const isIndirect = isMethodCall(node, ["call", "apply"]) && isFunction(call.at(node.expression.expression));
  const args = listArguments(call).slice(isIndirect ? 1 : 0);
  // The arguments of `apply` stand in a list, and are left unbound.
  const given = isIndirect && node.expression.name.text === "apply" ? [] : args;
  const entered = findCallees(call.at(isIndirect ? node.expression.expression : node.expression)).map(({ fn, bound }) =>
    call.enter(fn, [...bound, ...given]),
  );
  return entered.every((fn) => fn !== undefined) ? entered : undefined;
}

/** The arguments of a call. */
export function listArguments(call: Value<ts.CallExpression | ts.NewExpression>): Value[] {
  return call.node.arguments?.map((argument) => call.at(argument)) ?? [];
}

/** Whether a call is of the `node` or the `router` that `define` gives. What it returns runs its first argument. */
export function isDefinition({ checker, node }: Value<ts.CallExpression>): boolean {
  const alias = checker.getResolvedSignature(node)?.declaration?.parent;
  const hasName = alias && ts.isTypeAliasDeclaration(alias) && /^Define(Node|Router)\b/.test(alias.name.text);
  return hasName === true && isStepgraphFile(alias.getSourceFile().fileName);
}

/** Whether a value can be called. */
export function isFunction({ type }: Value): boolean {
  return type.getNonNullableType().getCallSignatures().length > 0;
}

/** Whether a node declares a variable or a parameter. */
export function isVariable(node: ts.Node): node is ts.VariableDeclaration | ts.ParameterDeclaration {
  return ts.isVariableDeclaration(node) || ts.isParameter(node);
}

/** The assignments to a variable or a parameter, after its first value. */
export function findAssignments(variable: Value<ts.VariableDeclaration | ts.ParameterDeclaration>): ts.Expression[] {
  const uses = isMutable(variable.node) ? variable.findUses() : [];
  return uses.flatMap((use) => (isAssignment(use.parent) && use.parent.left === use ? use.parent.right : []));
}

function findAssigned(variable: Value<ts.VariableDeclaration | ts.ParameterDeclaration>): Value[] | undefined {
  if (variable.isCircular) return [];
  const { node, argument } = variable;
  if (isMutable(node) && variable.findUses().some(isSetIndirectly)) return undefined;
  const first = ts.isParameter(node) ? argument : node.initializer && variable.follow(node.initializer);
  if (!first && ts.isParameter(node)) return undefined;
  const all = [...(first ? [first] : []), ...findAssignments(variable).map((one) => variable.follow(one))];
  return all.length > 0 ? all : undefined;
}

/** A member that may be replaced is what it was declared as, or else anything of its type. */
function findMember(access: Value<ts.PropertyAccessExpression>): Value[] | undefined {
  const { expression, name } = access.node;
  const declaration = access.findDeclaration();
  const found = findProperties(access.at(expression), [name.text]) ?? toValues(access, declaration);
  return found?.some(({ node }) => mayBeReplaced(node, name.text)) ? [...found, access.toOpaque()] : found;
}

/** A table with any string as its key may have gained entries. */
function findElement(access: Value<ts.ElementAccessExpression>): Value[] | undefined {
  const table = access.at(access.node.expression);
  const found = findProperties(table, toLiterals(access.checker, access.at(access.node.argumentExpression).type));
  return found && table.type.getStringIndexType() ? [...found, access.toOpaque()] : found;
}

function findReturns(call: Value<ts.CallExpression>): Value[] | undefined {
  return enterCall(call)?.flatMap((fn) => listReturns(fn.node).flatMap((result) => (result ? [fn.at(result)] : [])));
}

function findDestructured(element: Value<ts.BindingElement>): Value[] | undefined {
  const { parent: pattern, propertyName, name, initializer, dotDotDotToken } = element.node;
  const key = toPropertyName(propertyName ?? name);
  if (key === undefined || dotDotDotToken || !ts.isObjectBindingPattern(pattern)) return undefined;
  if (element.isCircular) return [];
  const found =
    findProperties(element.follow(pattern.parent), [key]) ??
    toValues(element, element.at(pattern).type.getProperty(key)?.valueDeclaration);
  return found && initializer ? [...found, element.follow(initializer)] : found;
}

/** What an object literal holds under these keys, or under any key if they are unknown. */
function findProperties(object: Value, keys: readonly string[] | undefined): Value[] | undefined {
  const literal = findNearest(object, ts.isObjectLiteralExpression);
  if (!literal || literal.node.properties.some(({ name }) => toPropertyName(name) === undefined)) return undefined;
  const found = literal.node.properties.filter(({ name }) => keys?.some((key) => key === toPropertyName(name)) ?? true);
  return found.length >= (keys?.length ?? 1) ? found.map((one) => literal.at(getPropertyValue(one))) : undefined;
}

function toValues(from: Value, node: ts.Node | undefined): Value[] | undefined {
  return node && [from.at(node)];
}
