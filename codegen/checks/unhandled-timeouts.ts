import { ts } from "ts-morph";
import { createProblem, type Problem } from "../problem.js";
import { readPause } from "../read/pauses.js";
import { findAll, unwrap } from "../read/syntax.js";
import { Value } from "../read/value.js";

/**
 * Finds the questions whose timeout passes for a yes. tsc lets any value be a condition, so here a late approval pays:
 *
 *     if (interrupt(order, { deadline: "2d", otherwise: "late" })) pay();
 */
export function findUnhandledTimeouts(program: ts.Program, file: ts.SourceFile): Problem[] {
  return findAll(file, ts.isCallExpression).flatMap((node) => {
    const call = new Value(program, node);
    const otherwise = readPause(call)?.otherwise;
    if (!otherwise || !isTruthy(otherwise)) return [];
    // Any other use of the result may be what tells a timeout from an answer.
    const uses = listUses(call);
    if (uses.length === 0 || !uses.every(isCondition)) return [];
    const message = `When its deadline passes, this interrupt returns ${call.checker.typeToString(otherwise)}, which counts as true where the answer is tested. Compare the result with it first, or use otherwise: false.`;
    return createProblem(node, "unhandled-timeout", message);
  });
}

/** `true` is left out: it says that a timeout is meant as a yes. */
function isTruthy(type: ts.Type): boolean {
  return type.isStringLiteral() || type.isNumberLiteral()
    ? Boolean(type.value)
    : (type.flags & ts.TypeFlags.Object) !== 0;
}

/** Where a value is used: in place, or through the variable that it is put in. */
function listUses(value: Value): ts.Node[] {
  const { parent } = value.node;
  if (unwrap(parent)) return listUses(value.at(parent));
  return ts.isVariableDeclaration(parent) ? value.at(parent).findUses() : [value.node];
}

function isCondition(node: ts.Node): boolean {
  const { parent } = node;
  const { AmpersandAmpersandToken, BarBarToken, ExclamationToken } = ts.SyntaxKind;
  if (unwrap(parent)) return isCondition(parent);
  if (ts.isPrefixUnaryExpression(parent)) return parent.operator === ExclamationToken;
  if (ts.isConditionalExpression(parent)) return parent.condition === node;
  if (!ts.isBinaryExpression(parent))
    return ts.isIfStatement(parent) || ts.isWhileStatement(parent) || ts.isDoStatement(parent);
  const { kind } = parent.operatorToken;
  if (kind === AmpersandAmpersandToken && parent.left === node) return true;
  return [AmpersandAmpersandToken, BarBarToken].includes(kind) && isCondition(parent);
}
