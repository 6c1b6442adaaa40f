import { ts } from "ts-morph";
import { createProblem, type Problem } from "../problem.js";
import { findFunctions } from "../read/calls.js";
import { startsBuilder } from "../read/chain.js";
import { readOptions } from "../read/entries.js";
import type { SourceGraph } from "../read/graphs.js";
import { readNodeResults } from "../read/nodes.js";
import { findNearest, listArguments, walkBack } from "../read/origins.js";
import { listUpdates } from "../read/result.js";
import { hasBody, listParameters, listReturns, toPropertyName } from "../read/syntax.js";
import type { Value } from "../read/value.js";

/** Finds the nodes that return the state that they were given, as in `{ ...s, draft }`, where that doubles a sum. */
export function findReturnedState(graph: SourceGraph): Problem[] {
  const sums = graph.chain.bases
    .flatMap((base) => (base.is(startsBuilder) ? [...readOptions(listArguments(base)[0])] : []))
    .filter(([, channel]) => isSum(channel))
    .map(([key]) => key);
  return (sums.length > 0 ? graph.nodes : []).flatMap((node) => {
    const { name, body, options } = node;
    if (!body || options.has("input")) return [];
    const parameters = new Set<ts.Node | undefined>(findFunctions(body).map((fn) => listParameters(fn.node)[0]));
    const isState = (one: ts.Node): boolean => [...walkBack(body.at(one))].some((step) => parameters.has(step.node));
    return listUpdates(readNodeResults(node)).flatMap(({ at }) => {
      const properties = ts.isObjectLiteralExpression(at) ? at.properties : [];
      const spread = properties.find((one) => ts.isSpreadAssignment(one) && isState(one.expression));
      const key = sums.find((sum) => !properties.some((one) => toPropertyName(one.name) === sum));
      if (key === undefined || !(spread || (ts.isIdentifier(at) && isState(at)))) return [];
      const message = `Node '${name}' returns the whole state, so the reducer of '${key}' adds its value to itself. Return only the keys that change.`;
      return [createProblem(spread ?? at, "returned-state", message)];
    });
  });
}

/** As `reducer((sum, n) => sum + n, () => 0)` is. */
function isSum(channel: Value): boolean {
  const call = findNearest(channel, ts.isCallExpression);
  const reduce = call && findNearest(listArguments(call)[0], hasBody);
  const adds = (result: ts.Node | undefined): boolean =>
    result !== undefined && ts.isBinaryExpression(result) && result.operatorToken.kind === ts.SyntaxKind.PlusToken;
  return reduce?.node.parameters.length === 2 && listReturns(reduce.node).every(adds);
}
