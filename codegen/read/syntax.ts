import { ts } from "ts-morph";

/** A call such as `builder.addNode(...)`. */
export type MethodCall = ts.CallExpression & { readonly expression: ts.PropertyAccessExpression };

/** A function whose code can be seen. */
export type FunctionWithBody = ts.FunctionLikeDeclaration & { readonly body: ts.ConciseBody };

/** Whether a node calls a method with one of these names. */
export function isMethodCall(node: ts.Node, names: readonly string[]): node is MethodCall {
  return (
    ts.isCallExpression(node) &&
    ts.isPropertyAccessExpression(node.expression) &&
    names.includes(node.expression.name.text)
  );
}

/** Whether a node is a function with a body. */
export function hasBody(node: ts.Node | undefined): node is FunctionWithBody {
  return ts.isFunctionLike(node) && "body" in node && node.body !== undefined;
}

/** Whether a node is a loop, or a call of `forEach`. */
export function isLoop(node: ts.Node): boolean {
  return ts.isIterationStatement(node, false) || isMethodCall(node, ["forEach"]);
}

/** The nodes below one that pass a test, in the order in which they end. It takes no stack, however long a chain is. */
export function findAll<T extends ts.Node>(
  root: ts.Node,
  test: (node: ts.Node) => node is T,
  enter: (node: ts.Node) => boolean = () => true,
): T[] {
  const found: T[] = [];
  const waiting = [root];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    if (test(node)) found.push(node);
    if (enter(node)) node.forEachChild((child) => void waiting.push(child));
  }
  return found.reverse();
}

/** The function that holds a node, or else its file. */
export function findContainer(node: ts.Node): ts.Node {
  return ts.findAncestor(node.parent, ts.isFunctionLike) ?? node.getSourceFile();
}

/** What a function's `return` statements give. A bare one gives `undefined`. */
export function listReturns({ body }: FunctionWithBody): (ts.Expression | undefined)[] {
  if (!ts.isBlock(body)) return [body];
  return findReturnStatements(body).map(({ expression }) => expression);
}

/** The `return` statements of a block, but not those of the functions within it. */
export function findReturnStatements(body: ts.Block): ts.ReturnStatement[] {
  return findAll(body, ts.isReturnStatement, (node) => !ts.isFunctionLike(node));
}

/** The parameters that a call's arguments go to, which `this` is not. */
export function listParameters({ parameters }: FunctionWithBody): ts.ParameterDeclaration[] {
  return parameters.filter(({ name }) => !ts.isIdentifier(name) || name.text !== "this");
}

/** The expression within parentheses, an `await`, or something that only types see. */
export function unwrap(node: ts.Node): ts.Expression | undefined {
  const wraps =
    ts.isParenthesizedExpression(node) ||
    ts.isAwaitExpression(node) ||
    ts.isAssertionExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node);
  return wraps ? node.expression : undefined;
}

/** The two expressions that `a ? b : c`, `a ?? b` or `a || b` chooses between. */
export function listAlternatives(node: ts.Node): ts.Expression[] | undefined {
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse];
  const { QuestionQuestionToken, BarBarToken } = ts.SyntaxKind;
  const isChoice =
    ts.isBinaryExpression(node) && [QuestionQuestionToken, BarBarToken].includes(node.operatorToken.kind);
  return isChoice ? [node.left, node.right] : undefined;
}

/** The name of a property, where it is written out. */
export function toPropertyName(node: ts.Node | undefined): string | undefined {
  return node && (ts.isMemberName(node) || ts.isStringLiteralLike(node) || ts.isNumericLiteral(node))
    ? node.text
    : undefined;
}

/** What gives a property of an object literal its value. */
export function getPropertyValue(property: ts.ObjectLiteralElementLike): ts.Node {
  if (ts.isPropertyAssignment(property)) return property.initializer;
  return ts.isShorthandPropertyAssignment(property) ? property.name : property;
}
