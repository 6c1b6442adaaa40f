import { ts } from "ts-morph";
import { type Problem, problemAt } from "../problem.js";
import { isStart } from "../read/chain.js";
import { type Facts, factsOf, factsOfKind } from "../read/facts.js";
import { type Graph, graphBehind } from "../read/graphs.js";
import { who } from "../read/obstacles.js";
import type { Outline } from "../read/outline.js";
import { findAll, isCallOf } from "../read/syntax.js";
import { isVague, membersOf, partOf, textOf, textsOf } from "../read/types.js";
import { optionIn } from "../read/values.js";
import { commandOf, itemized, nodeResults } from "./commands.js";
import { readsOf } from "./reads.js";
import { resultsOf } from "./results.js";

/** Values that reach the graphs of one state from outside: an input, an edit, or a parent's state. */
export interface Supply {
  readonly spec: ts.Type | undefined;
  readonly values: ts.Type;
}

/** What a file's calls pass to graphs. */
export function suppliesIn(checker: ts.TypeChecker, file: ts.SourceFile): Supply[] {
  return findAll(file, (node) => isCallOf(node, ["invoke", "stream", "updateState"])).flatMap((call) => {
    const values = call.arguments[call.expression.name.text === "updateState" ? 1 : 0];
    const facts = values && factsOf(checker, checker.getTypeAtLocation(call.expression.expression));
    return facts ? [{ spec: facts.spec, values: checker.getTypeAtLocation(values) }] : [];
  });
}

/** What a graph passes to its subgraphs. */
export function suppliesOf({ tracker: { checker }, facts }: Graph, { nodes }: Outline): Supply[] {
  return nodes.flatMap(({ body }) => {
    const [inner, values] = [graphBehind(checker, body), partOf(checker, facts.spec, "read")];
    return inner && values ? [{ spec: inner.facts.spec, values }] : [];
  });
}

/** Finds the keys that are read, but that no node writes, no caller passes, and nothing else fills. */
export function unwrittenKeys(graph: Graph, outline: Outline, supplies: readonly Supply[]): Problem[] {
  const { tracker, facts } = graph;
  const writes = [
    ...writesOf(graph, outline),
    ...supplies.filter(({ spec }) => spec === facts.spec).map(({ values }) => values),
  ]
    .flatMap(membersOf)
    .flatMap((type) => membersOf(commandOf(tracker.checker, type)?.update ?? type));
  if (outline.gaps.length > 0 || writes.some((type) => isVague(type) || type.getStringIndexType())) return [];

  const unwritten = new Set(unfilledKeys(graph));
  for (const type of writes) for (const { name } of type.getProperties()) unwritten.delete(name);
  const readers = [
    ...outline.nodes
      .filter(({ options }) => !optionIn(tracker, options, "input"))
      .map(({ name, body }) => [`Node '${name}'`, body] as const),
    ...outline.branches.map(({ from, router }) => [`The router of ${who(from)}`, router] as const),
  ];
  return readers.flatMap(([reader, fn]) =>
    readsOf(tracker, tracker.codeOf(fn))
      .filter(({ key }) => unwritten.delete(key))
      .map(({ key, at }) =>
        problemAt(
          at,
          "never-written",
          `${reader} reads '${key}', which nothing writes. Write it in a node, or if callers pass it, list it under the graph's input.`,
        ),
      ),
  );
}

/** The keys that start empty, but for those that are declared as input. */
function unfilledKeys({ tracker, facts, chain: { base } }: Graph): string[] {
  const { checker } = tracker;
  if (!isStart(base)) return [];
  const keys = (part: string): string[] => textsOf(checker, partOf(checker, facts.spec, part)) ?? [];
  const [single, empty] = [keys("single"), keys("empty")];
  const input = optionIn(tracker, base.arguments?.[1], "input");
  return keys("writable")
    .filter((key) => empty.includes(key) || !single.includes(key))
    .filter((key) => !input || !checker.getTypeAtLocation(input).getProperty(key));
}

/** The updates of nodes and subgraphs, and the payloads that Sends pass as the state. */
function writesOf({ tracker, facts }: Graph, outline: Outline): ts.Type[] {
  const { checker } = tracker;
  const results = [
    ...outline.nodes.flatMap((node) => nodeResults(tracker, outline, node)),
    ...itemized(
      checker,
      outline.branches.flatMap(({ router }) => resultsOf(tracker, router)),
    ),
  ].map(({ type }) => type);
  const sends = results
    .flatMap((type) => membersOf(commandOf(checker, type)?.targets ?? type))
    .filter((type) => type.getProperty("~send"));
  const takesPayload = (send: ts.Type): boolean =>
    outline.nodes.some(
      ({ name, options }) =>
        name === textOf(checker, partOf(checker, send, "node")) && optionIn(tracker, options, "input"),
    );
  return [
    ...results.filter(
      (type) => !type.getProperty("~send") && !(type.flags & (ts.TypeFlags.StringLike | ts.TypeFlags.BooleanLike)),
    ),
    ...sends.filter((send) => !takesPayload(send)).map((send) => partOf(checker, send, "payload")!),
    ...outline.nodes
      .filter(({ body }) => graphBehind(checker, body))
      .flatMap(({ name }) => writtenBy(checker, facts, name)),
  ];
}

/** In a dynamic graph a subgraph may write anything. */
function writtenBy(checker: ts.TypeChecker, facts: Facts, node: string): ts.Type[] {
  if (!facts.nodes) return [checker.getAnyType()];
  return factsOfKind(checker, facts, "writes")
    .filter((fact) => textOf(checker, partOf(checker, fact, "node")) === node)
    .map((fact) => partOf(checker, fact, "update")!);
}
