import { ts } from "ts-morph";
import { findAll, isLoop, isMethodCall, type MethodCall, toPropertyName } from "./syntax.js";

/** Whether a node is `a = b`, `a ??= b` or the like. */
export function isAssignment(node: ts.Node): node is ts.BinaryExpression {
  const { FirstAssignment, LastAssignment } = ts.SyntaxKind;
  return (
    ts.isBinaryExpression(node) &&
    node.operatorToken.kind >= FirstAssignment &&
    node.operatorToken.kind <= LastAssignment
  );
}

/** Whether a variable or a parameter can be assigned to. */
export function isMutable(variable: ts.Declaration): boolean {
  return !(ts.getCombinedNodeFlags(variable) & ts.NodeFlags.Const);
}

/** Whether a name gets a value that no expression shows, as in `[to] = list`, `for (to of list)`, `to += "s"` or `to++`. */
export function isSetIndirectly(use: ts.Node): boolean {
  const { parent } = use;
  if (ts.isForOfStatement(parent) || ts.isForInStatement(parent)) return parent.initializer === use;
  if (ts.isPostfixUnaryExpression(parent) || ts.isPrefixUnaryExpression(parent))
    return /\+\+|--/.test(parent.getText());
  if (isAssignment(parent))
    return parent.left === use && !(ts.isIdentifier(use) && /^(\?\?|\|\||&&)?=$/.test(parent.operatorToken.getText()));
  const isPattern =
    ts.isArrayLiteralExpression(parent) || ts.isObjectLiteralExpression(parent) || ts.isObjectLiteralElement(parent);
  return isPattern && isSetIndirectly(parent);
}

/** Whether a use of an object may set its properties, as in `update.n = 1` or `Object.assign(update, more)`. */
export function setsProperties(use: ts.Node): boolean {
  const { parent } = use;
  if (ts.isCallExpression(parent))
    return parent.expression.getText() === "Object.assign" && parent.arguments[0] === use;
  const isAccess = ts.isPropertyAccessExpression(parent) || ts.isElementAccessExpression(parent);
  return isAccess && isAssignment(parent.parent) && parent.parent.left === parent;
}

/** The call in which a use of a list adds to it. */
export function findPush({ parent }: ts.Node): MethodCall | undefined {
  return isMethodCall(parent.parent, ["push", "unshift"]) && parent.parent.expression === parent
    ? parent.parent
    : undefined;
}

/** Whether a use of a list is sure to leave it as it is. */
export function onlyReads({ parent }: ts.Node): boolean {
  const isLength = ts.isPropertyAccessExpression(parent) && parent.name.text === "length";
  return isLength || ts.isSpreadElement(parent) || ts.isConditionalExpression(parent);
}

/** Whether a node is in a branch of an `if ... else` or a `switch`, and no loop can lead through the others as well. */
export function excludesOtherBranches(node: ts.Node): boolean {
  const isChoice = (one: ts.Node): boolean =>
    ts.isSwitchStatement(one) || (ts.isIfStatement(one) && one.elseStatement !== undefined);
  return ts.findAncestor(node, isChoice) !== undefined && !ts.findAncestor(node, isLoop);
}

const replacedByFile = new WeakMap<ts.SourceFile, Set<string | undefined>>();

/** Whether a member is meant for subclasses, or its own file overrides or assigns to one of its name. */
export function mayBeReplaced(member: ts.Node, name: string): boolean {
  if (ts.isClassElement(member)) {
    const flags = ts.getCombinedModifierFlags(member);
    const isAbstract =
      ts.isClassLike(member.parent) && ts.getCombinedModifierFlags(member.parent) & ts.ModifierFlags.Abstract;
    if (isAbstract || flags & ts.ModifierFlags.Protected) return true;
    if (ts.isClassLike(member.parent) && findOverrides(member.parent).includes(name)) return true;
  }
  const file = member.getSourceFile();
  if (file.isDeclarationFile) return false;
  const replaced =
    replacedByFile.get(file) ??
    new Set(
      findAll(file, isAssignment).map(({ left }) => (ts.isPropertyAccessExpression(left) ? left.name.text : undefined)),
    );
  replacedByFile.set(file, replaced);
  return replaced.has(name);
}

function findOverrides(base: ts.ClassLikeDeclaration): (string | undefined)[] {
  const isDerived = ({ heritageClauses }: ts.ClassLikeDeclaration): boolean =>
    heritageClauses?.[0]?.types[0]?.expression.getText() === (base.name?.text ?? "");
  return findAll(base.getSourceFile(), ts.isClassLike)
    .filter(isDerived)
    .flatMap(({ members }) => members.map(({ name }) => toPropertyName(name)));
}
