import { ts } from "ts-morph";
import { suggestName } from "../../src/core/suggest.js";
import { type Problem, problemAt } from "../problem.js";
import { type Graph, graphBehind } from "../read/graphs.js";
import { type Outline, type OutlineNode, outlineOf } from "../read/outline.js";
import { isVague, membersOf, partOf, textOf } from "../read/types.js";
import { commandOf, nodeResults } from "./commands.js";
import type { Result } from "./results.js";

/** Checks the updates and Send payloads of Commands, which a return type such as `Command<"a">` hides from tsc. */
export function hiddenWrites(graph: Graph, outline: Outline): Problem[] {
  const { checker } = graph.tracker;
  return outline.nodes.flatMap((node) =>
    commandsFrom(graph, outline, node).flatMap(({ at, type }) => {
      const { update, targets } = commandOf(checker, type)!;
      const who = `Node '${node.name}'`;
      return [
        ...membersOf(update).flatMap((one) => one.getProperties().flatMap((key) => keyProblems(graph, who, key, at))),
        ...membersOf(targets).flatMap((target) => payloadProblems(graph, who, target, at)),
      ];
    }),
  );
}

/** A node's own Commands, and those that reach this graph from it as a subgraph. */
function commandsFrom({ tracker }: Graph, outline: Outline, node: OutlineNode): Result[] {
  const isFor = (isForParent: boolean) => (result: Result) =>
    commandOf(tracker.checker, result.type)?.isForParent === isForParent;
  const inner = graphBehind(tracker.checker, node.body);
  const within = inner && outlineOf(inner.tracker, inner.chain);
  const upward = within?.nodes.flatMap((one) => nodeResults(inner!.tracker, within, one)) ?? [];
  return [...nodeResults(tracker, outline, node).filter(isFor(false)), ...upward.filter(isFor(true))];
}

function keyProblems({ tracker: { checker }, facts }: Graph, who: string, key: ts.Symbol, command: ts.Node): Problem[] {
  const allowed = partOf(checker, facts.spec, "update");
  const [expected, got] = [partOf(checker, allowed, key.name), checker.getTypeOfSymbol(key)];
  if (!allowed || isVague(allowed) || allowed.getStringIndexType() || got.flags & ts.TypeFlags.Undefined) return [];
  const written = key.valueDeclaration;
  const at = written && ts.findAncestor(written, (node) => node === command) ? written : command;
  if (!expected) {
    const known = allowed.getProperties().map(({ name }) => name);
    return [
      problemAt(
        at,
        "unknown-key",
        `${who} writes '${key.name}', which is not a state key that it can write.${suggestName(key.name, known)}`,
      ),
    ];
  }
  return mismatch(checker, at, `${who} writes the wrong type for '${key.name}'`, expected, got);
}

function payloadProblems({ tracker: { checker }, facts }: Graph, who: string, send: ts.Type, at: ts.Node): Problem[] {
  const nodeOf = (type: ts.Type): string | undefined => textOf(checker, partOf(checker, type, "node"));
  const takes =
    nodeOf(send) === undefined ? undefined : membersOf(facts.payloads).find((one) => nodeOf(one) === nodeOf(send));
  if (!takes) return [];
  const [expected, got] = [partOf(checker, takes, "payload")!, partOf(checker, send, "payload")!];
  return mismatch(checker, at, `${who} sends the wrong payload to '${nodeOf(send)}'`, expected, got);
}

function mismatch(checker: ts.TypeChecker, at: ts.Node, what: string, expected: ts.Type, got: ts.Type): Problem[] {
  if (isVague(got) || checker.isTypeAssignableTo(got, expected)) return [];
  return [
    problemAt(
      at,
      "wrong-type",
      `${what}: expected ${checker.typeToString(expected)}, got ${checker.typeToString(got)}.`,
    ),
  ];
}
