import { ts } from "ts-morph";
import { isMethodCall, unwrap } from "../read/syntax.js";

/** The methods that are taken to give a list with items for a list with items. */
export const KEEPS_ITEMS = [
  "map",
  "flatMap",
  "fill",
  "slice",
  "sort",
  "toSorted",
  "reverse",
  "toReversed",
  "keys",
  "values",
  "entries",
];

/** The functions that do the same for their first argument. */
export const CONVERTS = /^(Array(\.from)?|Object\.(keys|values|entries)|Promise\.all|Set)$/;

const SIZES = ["length", "size"];
const TESTS_ITEMS = ["some", "every", "find", "findIndex", "at"];
const TEST_OPERATOR = /^([<>]=?|[=!]==?|&&|\|\||\?\?)$/;
/** The end of a default that holds nothing. */
const EMPTY_DEFAULT = /(\[\s*\]|\{\s*\}\)?|\b0)$/;

/** The names by which an expression speaks of data: `items` in `s.items.map(f)`. Those behind a filter are left out. */
export function listDataNames(node: ts.Node): string[] {
  if (ts.isIdentifier(node)) return [node.text];
  if (ts.isPropertyAccessExpression(node))
    return SIZES.includes(node.name.text) ? listDataNames(node.expression) : [node.name.text];
  if (ts.isFunctionLike(node) || ts.isTypeNode(node) || isMethodCall(node, ["filter"])) return [];
  if (ts.isCallExpression(node) && CONVERTS.test(node.expression.getText()))
    return node.arguments.flatMap(listDataNames);
  if (isMethodCall(node, KEEPS_ITEMS)) return listDataNames(node.expression.expression);
  // A bare name as an argument is mostly the whole state, as in `listOpen(s)`.
  if (ts.isCallExpression(node))
    return [node.expression, ...node.arguments.filter((one) => !ts.isIdentifier(one))].flatMap(listDataNames);
  const names: string[] = [];
  node.forEachChild((child) => void names.push(...listDataNames(child)));
  return names;
}

/**
 * Whether an expression looks at whether a collection has items. To count them for a message or a loop is no test. Of
 * the collections behind a filter, only a test that looks at the items or compares two sizes counts.
 */
export function testsSize(node: ts.Expression, names: ReadonlySet<string>, unfiltered: ReadonlySet<string>): boolean {
  const isAbout = (subject: ts.Node): boolean => listDataNames(subject).some((name) => names.has(name));
  const isAboutAny = (subject: ts.Node): boolean =>
    isMethodCall(subject, ["filter"])
      ? isAboutAny(subject.expression.expression)
      : listDataNames(subject).some((name) => names.has(name) || unfiltered.has(name));
  const { parent } = node;
  if (isMethodCall(node, TESTS_ITEMS)) return isAboutAny(node.expression.expression);
  if (ts.isElementAccessExpression(node))
    return ts.isNumericLiteral(node.argumentExpression) && isAbout(node.expression);
  if (ts.isVariableDeclaration(parent) && ts.isArrayBindingPattern(parent.name)) return isAbout(node);
  if (ts.isCallExpression(node)) return /empty/i.test(node.expression.getText()) && node.arguments.some(isAbout);

  const isCompared =
    ts.isBinaryExpression(parent) &&
    !ts.isForStatement(parent.parent) &&
    TEST_OPERATOR.test(parent.operatorToken.getText());
  const isComparedWithNumber = isCompared && [parent.left, parent.right].some(ts.isNumericLiteral);
  // A count, as in `Array.from({ length: s.n })`, is tested by comparing it.
  if (!ts.isPropertyAccessExpression(node) || !SIZES.includes(node.name.text))
    return isComparedWithNumber && isAbout(node);
  if (!isCompared && !isCondition(node) && !ts.isVariableDeclaration(parent)) return false;
  const looksCloser = (isCompared && !isComparedWithNumber) || isMethodCall(node.expression, ["filter"]);
  return looksCloser ? isAboutAny(node.expression) : isAbout(node.expression);
}

function isCondition(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isConditionalExpression(parent)) return parent.condition === node;
  if (ts.isCallExpression(parent)) return /assert|invariant|Boolean/.test(parent.expression.getText());
  return (
    ts.isIfStatement(parent) ||
    ts.isSwitchStatement(parent) ||
    ts.isPrefixUnaryExpression(parent) ||
    (unwrap(parent) !== undefined && isCondition(parent))
  );
}

/** As in `z.array(item).min(1)`, `v.pipe(v.array(item), v.nonEmpty())`, or a default with items. */
export function hasMinimumLength(schema: ts.Node): boolean {
  if (!ts.isCallExpression(schema) || !ts.isPropertyAccessExpression(schema.expression)) return false;
  const first = schema.arguments[0]?.getText() ?? "";
  if (isMethodCall(schema, ["nonempty", "nonEmpty", "tuple", "positive"])) return true;
  if (isMethodCall(schema, ["min", "length", "minLength"]) && first !== "0") return true;
  if (isMethodCall(schema, ["default"]) && !EMPTY_DEFAULT.test(first)) return true;
  const steps = isMethodCall(schema, ["pipe", "check"]) ? schema.arguments : [];
  return [schema.expression.expression, ...steps].some(hasMinimumLength);
}
