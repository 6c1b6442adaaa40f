import { ts } from "ts-morph";
import { createProblem, type Problem } from "../problem.js";
import { findCalleeName } from "../read/calls.js";
import { startsBuilder } from "../read/chain.js";
import { readOptions } from "../read/entries.js";
import { isAnnotatedGraph, listFacts, readGraphTypes } from "../read/facts.js";
import { readGraph, type SourceGraph } from "../read/graphs.js";
import { formatName, readAllResults, readInvokedHandoffs, readRouterResults } from "../read/nodes.js";
import { listArguments } from "../read/origins.js";
import { listTargets, listUpdates, toResults } from "../read/result.js";
import { findAll } from "../read/syntax.js";
import { findPropertyType, isVague, listMembers, toLiteral, toLiterals } from "../read/types.js";
import { Value } from "../read/value.js";
import { findKeyReads } from "./reads.js";

/** Values that reach the graphs of one state from outside: an input, an edit, or a parent's state. */
export interface OutsideWrite {
  /** `undefined` if an annotation hides it, so that it may be any. */
  readonly spec: ts.Type | undefined;
  readonly values: ts.Type;
}

/** What a file's calls pass to graphs, as `graph.invoke(input)` or as `runtime.invoke(graph, input)`. */
export function findCallerWrites(program: ts.Program, file: ts.SourceFile): OutsideWrite[] {
  return findAll(file, ts.isCallExpression).flatMap((node) => {
    const call = new Value(program, node);
    const name = findCalleeName(call);
    if (name !== "invoke" && name !== "stream" && name !== "updateState") return [];
    const receiver = ts.isPropertyAccessExpression(node.expression) ? [call.at(node.expression.expression)] : [];
    const operands = [...receiver, ...listArguments(call)];
    const index = operands.slice(0, 2).findIndex((one) => readGraphTypes(one) || isAnnotatedGraph(one));
    const [graph, values] = [operands[index], operands[index + (name === "updateState" ? 2 : 1)]];
    return graph && values ? [{ spec: readGraphTypes(graph)?.spec, values: values.type }] : [];
  });
}

/** What a graph passes to its subgraphs. */
export function findParentWrites({ checker, types, nodes }: SourceGraph): OutsideWrite[] {
  return nodes.flatMap(({ body }) => {
    const [subgraph, values] = [readGraph(body), findPropertyType(checker, types.spec, "read")];
    return subgraph && values ? [{ spec: subgraph.types.spec, values }] : [];
  });
}

/** Finds the keys that are read, but that no node writes, no caller passes, and nothing else fills. */
export function findUnwrittenKeys(graph: SourceGraph, outside: readonly OutsideWrite[]): Problem[] {
  const { checker, types, chain } = graph;
  const [base, ...others] = chain.bases;
  if (!base?.is(startsBuilder) || others.length > 0 || graph.gaps.length > 0) return [];
  const passed = outside
    .filter(({ spec }) => spec === undefined || spec === types.spec)
    .flatMap(({ values }) => listUpdates(toResults(checker, base.node, values)))
    .map((one) => (one.kind === "update" ? one.type : checker.getAnyType()));
  const writes = [...listWrites(graph), ...passed].flatMap(listMembers);
  if (writes.some((type) => isVague(type) || type.getStringIndexType())) return [];

  const unwritten = new Set(listEmptyKeys(graph, listArguments(base)[1]));
  for (const type of writes) for (const { name } of type.getProperties()) unwritten.delete(name);
  const readers = [
    ...graph.nodes.flatMap(({ name, body, options }) =>
      body && !options.has("input") ? { reader: `Node '${name}'`, fn: body } : [],
    ),
    ...graph.branches.map(({ from, router }) => ({ reader: `The router of ${formatName(from)}`, fn: router })),
  ];
  return readers.flatMap(({ reader, fn }) =>
    findKeyReads(fn)
      .filter(({ key }) => unwritten.delete(key))
      .map(({ key, at }) => {
        const message = `${reader} reads '${key}', which nothing writes. Write it in a node, or if callers pass it, list it under the graph's input.`;
        return createProblem(at, "never-written", message);
      }),
  );
}

/** The keys that start empty, but for those that are declared as input. */
function listEmptyKeys({ checker, types }: SourceGraph, schemas: Value | undefined): string[] {
  const listKeys = (part: string): string[] => toLiterals(checker, findPropertyType(checker, types.spec, part)) ?? [];
  const [single, empty] = [listKeys("single"), listKeys("empty")];
  const input = readOptions(schemas).get("input");
  return listKeys("writable")
    .filter((key) => empty.includes(key) || !single.includes(key))
    .filter((key) => !input?.type.getProperty(key));
}

/** The updates of nodes and subgraphs, and the payloads that Sends pass as the state. */
function listWrites(graph: SourceGraph): ts.Type[] {
  const { checker, nodes, branches } = graph;
  const results = nodes.flatMap((node) => [...readAllResults(graph, node), ...readInvokedHandoffs(node)]);
  const takesPayload = (to: string): boolean => nodes.some(({ name, options }) => name === to && options.has("input"));
  return [
    ...listUpdates(results).map((one) => (one.kind === "update" ? one.type : checker.getAnyType())),
    ...listTargets([...results, ...branches.flatMap(readRouterResults)]).flatMap((one) =>
      one.kind === "send" && !takesPayload(one.name) ? one.payload : [],
    ),
    ...nodes.filter(({ body }) => readGraph(body)).flatMap(({ name }) => listSubgraphWrites(graph, name)),
  ];
}

/** In a dynamic graph a subgraph may write anything. */
function listSubgraphWrites({ checker, types }: SourceGraph, node: string): ts.Type[] {
  if (!types.nodes) return [checker.getAnyType()];
  return listFacts(checker, types, "writes")
    .filter((fact) => toLiteral(checker, findPropertyType(checker, fact, "node")) === node)
    .flatMap((fact) => findPropertyType(checker, fact, "update") ?? []);
}
