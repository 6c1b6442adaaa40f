import { ts } from "ts-morph";
import type { Tracker } from "../read/origin.js";
import { type Code, inside, returnsOf } from "../read/syntax.js";
import { isVague, membersOf } from "../read/types.js";

/** One thing that a function returns, with the type that it has before any annotation hides it. */
export interface Result {
  readonly at: ts.Node;
  readonly type: ts.Type;
}

/** What a function's type says that it returns. */
export function declaredResults({ checker }: Tracker, fn: ts.Node): Result[] {
  const [signature] = checker.getTypeAtLocation(fn).getNonNullableType().getCallSignatures();
  return typed(checker, fn, signature?.getReturnType() ?? checker.getAnyType());
}

/** What a function's `return` statements give. Where one tells less than the function's type, that type stands in. */
export function resultsOf(tracker: Tracker, fn: ts.Node): Result[] {
  const code = tracker.codeOf(fn);
  const declared = declaredResults(tracker, fn);
  if (!code) return declared;
  const found = returned(tracker, code, new Set());
  const exact = found.filter(({ type }) => !isVague(type) && !(type.flags & ts.TypeFlags.String));
  const fallsOffEnd = ({ type }: Result): boolean => (type.flags & ts.TypeFlags.VoidLike) !== 0;
  return [...exact, ...(exact.length < found.length ? declared : declared.filter(fallsOffEnd))];
}

function returned(tracker: Tracker, code: Code, seen: Set<ts.Node>): Result[] {
  return returnsOf(code).flatMap((value) => (value ? resultsIn(tracker, value, seen) : []));
}

function resultsIn(tracker: Tracker, value: ts.Expression, seen: Set<ts.Node>): Result[] {
  if (seen.has(value)) return [];
  seen.add(value);
  const parts = partsOf(tracker, value);
  if (parts) return parts.flatMap((part) => resultsIn(tracker, part, seen));
  const own = typed(tracker.checker, value, tracker.checker.getTypeAtLocation(value));
  const helper = ts.isCallExpression(value) ? tracker.codeOf(value.expression) : undefined;
  if (!helper || helper.typeParameters) return own;
  return [...returned(tracker, helper, seen), ...own.filter(({ type }) => type.flags & ts.TypeFlags.VoidLike)];
}

/** The expressions that a value is one of, or is a list of. */
function partsOf(tracker: Tracker, value: ts.Expression): readonly ts.Expression[] | undefined {
  if (ts.isConditionalExpression(value)) return [value.whenTrue, value.whenFalse];
  if (ts.isArrayLiteralExpression(value) && value.elements.length > 0 && !value.elements.some(ts.isSpreadElement))
    return value.elements;
  const inner = inside(value) ?? commandIn(tracker, value);
  return inner && [inner];
}

/** The initializer of a constant that holds a Command. Any other is known better by its type here, which is narrowed. */
function commandIn(tracker: Tracker, value: ts.Expression): ts.Expression | undefined {
  const variable = ts.isIdentifier(value) ? tracker.declarationOf(value) : undefined;
  if (!variable || !ts.isVariableDeclaration(variable) || !(variable.parent.flags & ts.NodeFlags.Const))
    return undefined;
  return tracker.checker.getTypeAtLocation(value).getProperty("~command") && variable.initializer;
}

function typed(checker: ts.TypeChecker, at: ts.Node, type: ts.Type): Result[] {
  return membersOf(checker.getAwaitedType(type) ?? type).map((member) => ({ at, type: member }));
}
