import type { ts } from "ts-morph";
import { END, START } from "../../src/core/constants.js";
import { isStepgraphFile } from "../project/library.js";
import { findInvokedGraphs } from "./calls.js";
import { listFacts, readGraphTypes } from "./facts.js";
import { readGraph, type SourceGraph } from "./graphs.js";
import type { OutlineBranch, OutlineNode } from "./outline.js";
import {
  type CommandResult,
  createEmptyResult,
  flatten,
  listTargets,
  mapTargets,
  type Result,
  toCommandResult,
} from "./result.js";
import { readResults } from "./returns.js";
import { findPropertyType } from "./types.js";
import type { Value } from "./value.js";

/** How a message names a node, `START` or `END`. */
export function formatName(name: string): string {
  return name === START ? "START" : name === END ? "END" : `'${name}'`;
}

/** A node's `onError`, its own or the graph's. */
export function findErrorHandler({ onError }: SourceGraph, { options }: OutlineNode): Value | undefined {
  return options.get("onError") ?? onError;
}

const resultsByNode = new WeakMap<OutlineNode, Result[]>();

/** What a node gives when it succeeds. For a subgraph, that is a plain update, or one of its Commands for the parent. */
export function readNodeResults(node: OutlineNode): Result[] {
  const results = resultsByNode.get(node) ?? readNodeBody(node);
  resultsByNode.set(node, results);
  return results;
}

function readNodeBody({ body, at }: OutlineNode): Result[] {
  if (!body) return [{ kind: "unknown", at }];
  if (readGraph(body)) return [createEmptyResult(body.checker, at), ...readHandoffs(body)];
  // Only a router can return a name.
  return readResults(body).filter(({ kind }) => kind !== "name");
}

/** What a node or its `onError` gives. */
export function readAllResults(graph: SourceGraph, node: OutlineNode): Result[] {
  const handler = findErrorHandler(graph, node);
  return [...readNodeResults(node), ...(handler ? readResults(handler) : [])];
}

/** The Commands with which the graphs that a node's code invokes hand over to the node's own graph. */
export function readInvokedHandoffs({ body }: OutlineNode): CommandResult[] {
  if (!body || readGraph(body) || !mentionsHandoffs(body.program)) return [];
  return findInvokedGraphs(body).flatMap(({ call: at, graph }) =>
    readHandoffs(graph).map((one) => ({ ...one, at, goto: mapTargets(one.goto, (target) => [{ ...target, at }]) })),
  );
}

const HANDOFF_PATTERN = /\bPARENT\b|\.Parent\b|\bhandoff\b|["']_*parent_*["']/;
const handoffsByProgram = new WeakMap<ts.Program, boolean>();

/** To follow all that a node calls is slow, and most projects have no handoff to find. */
function mentionsHandoffs(program: ts.Program): boolean {
  const mentions = ({ fileName, text, isDeclarationFile }: ts.SourceFile): boolean =>
    HANDOFF_PATTERN.test(text) && (!isDeclarationFile || (text.includes("stepgraph") && !isStepgraphFile(fileName)));
  const found = handoffsByProgram.get(program) ?? program.getSourceFiles().some(mentions);
  handoffsByProgram.set(program, found);
  return found;
}

/** A graph's Commands for its parent, as that parent gets them. */
function readHandoffs(value: Value): CommandResult[] {
  const { checker } = value;
  const graph = readGraph(value);
  if (!graph) return [];
  const written = flatten(graph.nodes.flatMap((node) => readAllResults(graph, node)))
    .filter((one) => one.kind === "command")
    .filter(({ isForParent }) => isForParent);
  // Only its type tells of those whose source is out of sight, as with the handoff tools of an agent.
  const typed = listFacts(checker, readGraphTypes(value) ?? graph.types, "upward").flatMap((fact) => {
    const command = findPropertyType(checker, fact, "command");
    return command ? [toCommandResult(checker, value.node, command)] : [];
  });
  const listNames = ({ goto }: CommandResult) => listTargets(goto).map((one) => one.kind !== "unknown" && one.name);
  const known = written.flatMap(listNames);
  const others = typed.filter((one) => written.length === 0 || listNames(one).some((name) => !known.includes(name)));
  return [...written, ...others].map((one) => ({ ...one, isForParent: false }));
}

/** Where a router's results lead. A name that its path map misses is kept as it is. */
export function applyPathMap({ pathMap, map, targets }: OutlineBranch, results: readonly Result[]): Result[] {
  return mapTargets(results, (one): Result[] => {
    if (one.kind !== "name" || !pathMap) return [one];
    return [targets ? { ...one, name: map?.get(one.name) ?? one.name } : { kind: "unknown", at: one.at }];
  });
}

/** Where a router goes. */
export function readRouterResults(branch: OutlineBranch): Result[] {
  return applyPathMap(branch, readResults(branch.router));
}
