import { ts } from "ts-morph";
import { suggestName } from "../../src/core/suggest.js";
import { createProblem, type Problem } from "../problem.js";
import type { SourceGraph } from "../read/graphs.js";
import { formatName, readAllResults, readInvokedHandoffs, readRouterResults } from "../read/nodes.js";
import { listTargets, listUpdates, type Result, type SendResult } from "../read/result.js";
import { findPropertyType, isVague, listMembers, toLiteral } from "../read/types.js";

/** Checks the updates and Send payloads that a return type, a wrapper or a typed constant hides from tsc. */
export function findHiddenWrites(graph: SourceGraph): Problem[] {
  const checkSends = (subject: string, results: readonly Result[]): Problem[] =>
    listTargets(results).flatMap((one) => (one.kind === "send" ? checkPayload(graph, subject, one) : []));
  return [
    ...graph.branches.flatMap((one) => checkSends(`The router of ${formatName(one.from)}`, readRouterResults(one))),
    ...graph.nodes.flatMap((node) => {
      const subject = `Node '${node.name}'`;
      const results = [...readAllResults(graph, node), ...readInvokedHandoffs(node)];
      const updates = listUpdates(results).flatMap((one) => (one.kind === "update" && isObject(one.type) ? one : []));
      return [
        ...updates.flatMap(({ at, type }) => type.getProperties().flatMap((key) => checkKey(graph, subject, key, at))),
        ...checkSends(subject, results),
      ];
    }),
  ];
}

function isObject(type: ts.Type): boolean {
  return (type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) !== 0;
}

function checkKey({ checker, types }: SourceGraph, subject: string, key: ts.Symbol, update: ts.Node): Problem[] {
  const allowed = findPropertyType(checker, types.spec, "update");
  const got = checker.getTypeOfSymbol(key);
  if (!allowed || isVague(allowed) || allowed.getStringIndexType() || got.flags & ts.TypeFlags.Undefined) return [];
  const written = key.valueDeclaration;
  const isWrittenHere = written && ts.findAncestor(written, (node) => node === update);
  // A type that is shared with other graphs may allow keys that this function never writes.
  if (!isWrittenHere && key.flags & ts.SymbolFlags.Optional) return [];
  const at = isWrittenHere ? written : update;
  const expected = findPropertyType(checker, allowed, key.name);
  if (expected) return checkType(checker, at, `${subject} writes the wrong type for '${key.name}'`, expected, got);
  const known = allowed.getProperties().map(({ name }) => name);
  const message = `${subject} writes '${key.name}', which is not a state key that it can write.${suggestName(key.name, known)}`;
  return [createProblem(at, "unknown-key", message)];
}

function checkPayload({ checker, types }: SourceGraph, subject: string, { at, name, payload }: SendResult): Problem[] {
  const takes = listMembers(types.payloads).find(
    (one) => toLiteral(checker, findPropertyType(checker, one, "node")) === name,
  );
  const expected = findPropertyType(checker, takes, "payload");
  return expected ? checkType(checker, at, `${subject} sends the wrong payload to '${name}'`, expected, payload) : [];
}

function checkType(checker: ts.TypeChecker, at: ts.Node, what: string, expected: ts.Type, got: ts.Type): Problem[] {
  // In a generic function, a type is that of its parameters, and not of what they were given.
  const isGeneric = ts.findAncestor(at, (node) => ts.isFunctionLike(node) && node.typeParameters !== undefined);
  const keepsLiterals = ts.findAncestor(at, (node) => (ts.isFunctionLike(node) ? "quit" : ts.isNewExpression(node)));
  const fits = (one: ts.Type): boolean =>
    isVague(one) ||
    checker.isTypeAssignableTo(one, expected) ||
    (!keepsLiterals && mayBeWidened(checker, one, expected));
  if (isGeneric || listMembers(got).every(fits)) return [];
  const message = `${what}: expected ${checker.typeToString(expected)}, got ${checker.typeToString(got)}.`;
  return [createProblem(at, "wrong-type", message)];
}

/** Outside `new Command` and `new Send`, TypeScript may widen `"open"` to `string`, at any depth of a value. */
function mayBeWidened(checker: ts.TypeChecker, got: ts.Type, expected: ts.Type): boolean {
  return listMembers(expected).some((one) =>
    isObject(got)
      ? isObject(one) && checker.isArrayLikeType(one) === checker.isArrayLikeType(got)
      : checker.getBaseTypeOfLiteralType(one) === got,
  );
}
