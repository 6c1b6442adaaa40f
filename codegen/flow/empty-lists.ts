// Tells whether a list may be empty where it is returned.
//
//     const open = s.tasks.filter(isOpen);
//     return open.map((task) => new Send("work", task));
//
// The list is traced back through the calls that keep its length, and is known on the way as `open` and `tasks`. It may
// be empty unless it starts as a literal with items, a schema gives it a least length, or some code that runs before
// it tests the size of something by one of those names. Any such test counts: its author has thought of the case.

import { ts } from "ts-morph";
import { findSource, listArguments, walkBack } from "../read/origins.js";
import { findAll, isMethodCall, toPropertyName } from "../read/syntax.js";
import type { Value } from "../read/value.js";

/** The methods that give a list with items for a list with items. */
const KEEPS_ITEMS = [
  "map",
  "slice",
  "sort",
  "toSorted",
  "reverse",
  "toReversed",
  "concat",
  "keys",
  "values",
  "entries",
];
/** The same for the argument of `Array.from`, `Object.keys` and the like. */
const CONVERTS = /^(Array\.from|Object\.(keys|values|entries)|Promise\.all|Set)$/;
const MAY_DROP_ITEMS = ["filter", "flatMap"];
const SIZES = ["length", "size"];
const TESTS_ITEMS = ["some", "every", "find", "findIndex", "at"];
/** The end of a default that holds nothing. */
const EMPTY = /(\[\s*\]|\{\s*\}\)?|\b0)$/;
const SETS_MINIMUM = ["min", "length", "minLength"];

/** Whether a list may be empty, given the functions that may run before it is returned, and the state's declaration. */
export function mayBeEmpty(list: Value, functions: readonly Value[], state: readonly ts.Node[]): boolean {
  const names = new Set<string>();
  const filtered = new Set<string>();
  if (!traceList(list, names, filtered, false)) return false;
  const isAbout = (node: ts.Node): boolean => listNames(node).some((name) => names.has(name) || filtered.has(name));
  if (functions.some(({ node }) => findAll(node, ts.isExpression).some((one) => testsSize(one, isAbout)))) return false;

  const findProperties = (root: ts.Node) =>
    findAll(root, ts.isPropertyAssignment).filter(({ name }) => names.has(toPropertyName(name) ?? ""));
  const files = new Set([...functions.map(({ node }) => node), ...state].map((node) => node.getSourceFile()));
  if ([...files].flatMap(findProperties).some(({ initializer }) => hasMinimumLength(initializer))) return false;
  const writes = functions.flatMap((fn) => findProperties(fn.node).map(({ initializer }) => fn.at(initializer)));
  return writes.length === 0 || writes.some((value) => traceList(value, new Set(), new Set(), true));
}

/**
 * Whether a list comes from a collection that may be empty. It notes the names on the way, and apart from them those
 * behind a filter, whose items prove nothing. `isCollection` is false until some call shows how the list is made.
 */
function traceList(list: Value, names: Set<string>, filtered: Set<string>, isCollection: boolean): boolean {
  const trace = (value: Value | undefined): boolean => !value || traceList(value, names, filtered, true);
  const steps = [...walkBack(list)];
  for (const step of steps) {
    const { node } = step;
    if (ts.isExpression(node) && !ts.isArrayLiteralExpression(node))
      for (const name of listNames(node)) names.add(name);
    if (ts.isExpression(node) && step.type.getProperty("0")) return false;
  }
  const origin = steps.at(-1) ?? list;
  const { node } = origin;
  if (ts.isArrayLiteralExpression(node)) {
    if (node.elements.length === 0) return findFillingLoops(steps).some(trace);
    return node.elements.every((item) => ts.isSpreadElement(item) && trace(origin.at(item.expression)));
  }
  if (ts.isObjectLiteralExpression(node)) {
    const [length] = node.properties.filter(({ name }) => toPropertyName(name) === "length");
    if (!length) return node.properties.length === 0;
    const count = origin.at(ts.isPropertyAssignment(length) ? length.initializer : length);
    return findSource(count, ts.isNumericLiteral) === undefined && trace(count);
  }
  if (
    (origin.is(ts.isCallExpression) || origin.is(ts.isNewExpression)) &&
    CONVERTS.test(origin.node.expression.getText())
  )
    return trace(listArguments(origin)[0]);
  if (isMethodCall(node, KEEPS_ITEMS)) return trace(origin.at(node.expression.expression));
  if (isMethodCall(node, MAY_DROP_ITEMS)) {
    traceList(origin.at(node.expression.expression), filtered, filtered, true);
    for (const name of filtered) names.delete(name);
    return true;
  }
  return isCollection && !isMethodCall(node, ["split"]);
}

/** What the loops that fill an empty list go over. If it is also added to outside a loop, there is no telling. */
function findFillingLoops(steps: readonly Value[]): Value[] {
  const variable = steps.findLast((step): step is Value<ts.VariableDeclaration> => step.is(ts.isVariableDeclaration));
  const pushes = variable?.findUses().filter(({ parent }) => isMethodCall(parent.parent, ["push", "unshift"])) ?? [];
  const collections = pushes.map((push) => {
    const loop = ts.findAncestor(
      push,
      (node) => ts.isIterationStatement(node, false) || isMethodCall(node, ["forEach"]),
    );
    if (loop && isMethodCall(loop, ["forEach"])) return variable?.at(loop.expression.expression);
    return loop && (ts.isForOfStatement(loop) || ts.isForInStatement(loop)) ? variable?.at(loop.expression) : undefined;
  });
  return collections.every((collection) => collection !== undefined) ? collections : [];
}

/** The names by which an expression speaks of data: `items` in `chunk(s.items).map(f)`, but neither `s` nor a function. */
function listNames(node: ts.Node): string[] {
  if (ts.isIdentifier(node)) return [node.text];
  if (ts.isPropertyAccessExpression(node))
    return SIZES.includes(node.name.text) ? listNames(node.expression) : [node.name.text];
  if (ts.isCallExpression(node)) {
    const isOnList =
      isMethodCall(node, [...KEEPS_ITEMS, ...MAY_DROP_ITEMS]) && !CONVERTS.test(node.expression.getText());
    if (isOnList) return listNames(node.expression.expression);
    const callee = ts.isIdentifier(node.expression) ? [node.expression.text] : [];
    return [
      ...callee,
      ...node.arguments.filter((one) => !ts.isIdentifier(one) || callee.length === 0).flatMap(listNames),
    ];
  }
  const names: string[] = [];
  if (!ts.isFunctionLike(node)) node.forEachChild((child) => void names.push(...listNames(child)));
  return names;
}

/** Whether an expression looks at whether a collection has items. To count them for a message or a loop is no test. */
function testsSize(node: ts.Expression, isAbout: (node: ts.Node) => boolean): boolean {
  if (isMethodCall(node, TESTS_ITEMS)) return isAbout(node.expression.expression);
  if (ts.isElementAccessExpression(node))
    return ts.isNumericLiteral(node.argumentExpression) && isAbout(node.expression);
  if (ts.isCallExpression(node)) return /empty/i.test(node.expression.getText()) && node.arguments.some(isAbout);
  const { parent } = node;
  const isSize = ts.isPropertyAccessExpression(node) && SIZES.includes(node.name.text);
  const isCompared = ts.isBinaryExpression(parent) && !ts.isForStatement(parent.parent) && isTestOperator(parent);
  const isCondition =
    ts.isIfStatement(parent) ||
    ts.isSwitchStatement(parent) ||
    ts.isPrefixUnaryExpression(parent) ||
    (ts.isConditionalExpression(parent) && parent.condition === node);
  // A count, as in `Array.from({ length: s.n })`, is tested by comparing it.
  if (!isSize)
    return isCompared && (ts.isNumericLiteral(parent.right) || ts.isNumericLiteral(parent.left)) && isAbout(node);
  return (isCompared || isCondition || ts.isVariableDeclaration(parent)) && isAbout(node.expression);
}

function isTestOperator({ operatorToken }: ts.BinaryExpression): boolean {
  return /^([<>]=?|[=!]==?|&&|\|\||\?\?)$/.test(operatorToken.getText());
}

/** As in `z.array(item).min(1)`, `v.pipe(v.array(item), v.nonEmpty())`, or a default with items. */
function hasMinimumLength(schema: ts.Node): boolean {
  if (!ts.isCallExpression(schema) || !ts.isPropertyAccessExpression(schema.expression)) return false;
  const [first] = schema.arguments;
  if (isMethodCall(schema, ["nonempty", "nonEmpty", "tuple"])) return true;
  if (isMethodCall(schema, SETS_MINIMUM) && first?.getText() !== "0") return true;
  if (isMethodCall(schema, ["default"]) && first && !EMPTY.test(first.getText())) return true;
  const steps = isMethodCall(schema, ["pipe", "check"]) ? schema.arguments : [];
  return [schema.expression.expression, ...steps].some(hasMinimumLength);
}
