import { ts } from "ts-morph";

/** A call such as `builder.addNode(...)`. */
export type MethodCall = ts.CallExpression & { readonly expression: ts.PropertyAccessExpression };

/** A function whose code can be seen. */
export type Code = ts.FunctionLikeDeclaration & { readonly body: ts.ConciseBody };

/** Whether a node calls a method with one of these names. */
export function isCallOf(node: ts.Node, names: readonly string[]): node is MethodCall {
  return (
    ts.isCallExpression(node) &&
    ts.isPropertyAccessExpression(node.expression) &&
    names.includes(node.expression.name.text)
  );
}

/** Whether a node is a function with a body. */
export function isCode(node: ts.Node | undefined): node is Code {
  return ts.isFunctionLike(node) && "body" in node && node.body !== undefined;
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

/** What a function's `return` statements give. A bare one gives `undefined`. */
export function returnsOf({ body }: Code): (ts.Expression | undefined)[] {
  if (!ts.isBlock(body)) return [body];
  return findAll(body, ts.isReturnStatement, (node) => !ts.isFunctionLike(node)).map(({ expression }) => expression);
}

/** The expression within parentheses, an `await`, or something that only types see. */
export function inside(node: ts.Node): ts.Expression | undefined {
  const wraps =
    ts.isParenthesizedExpression(node) ||
    ts.isAwaitExpression(node) ||
    ts.isAssertionExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node);
  return wraps ? node.expression : undefined;
}
