import type { ts } from "ts-morph";
import { type Chain, isStart } from "./chain.js";
import { factsOf, factsOfKind } from "./facts.js";
import type { Tracker } from "./origin.js";
import type { MethodCall } from "./syntax.js";
import { itemsOf, partOf, textsOf } from "./types.js";
import { entriesIn, namesIn, optionIn } from "./values.js";

/** What a builder has been told, with the source of each part. */
export interface Outline {
  readonly nodes: OutlineNode[];
  readonly edges: { readonly from: string | readonly string[]; readonly to: string }[];
  readonly branches: OutlineBranch[];
  /** The `onError` of `setNodeDefaults`. */
  onError: ts.Node | undefined;
  /** The places at which only the run knows a name. With any, the outline is not whole. */
  readonly gaps: ts.Node[];
}

/** One node. It has no body if only its type can be seen. */
export interface OutlineNode {
  readonly name: string;
  readonly at: ts.Node;
  readonly body?: ts.Node | undefined;
  readonly options?: ts.Node | undefined;
}

/** One `addConditionalEdges`. */
export interface OutlineBranch {
  readonly from: string;
  readonly call: MethodCall;
  readonly router: ts.Node;
  readonly targets: readonly string[] | undefined;
  readonly map: ReadonlyMap<string, string> | undefined;
}

/** Reads a builder's calls. Those that cannot be seen are taken from its type. */
export function outlineOf(tracker: Tracker, { base, calls }: Chain): Outline {
  const outline: Outline = { nodes: [], edges: [], branches: [], onError: undefined, gaps: [] };
  if (!isStart(base) && !addFacts(tracker.checker, outline, base)) outline.gaps.push(base);
  for (const call of calls) {
    const { name } = call.expression;
    const isWhole = call.arguments.length > 0 && READERS[name.text]!(tracker, outline, call);
    if (!isWhole) outline.gaps.push(name);
  }
  return outline;
}

/** Adds a call to the outline, and says whether all of it could be read. */
type Reader = (tracker: Tracker, outline: Outline, call: MethodCall) => boolean;

const READERS: Record<string, Reader> = {
  addNode(tracker, { nodes }, { arguments: [at, body, options] }) {
    const names = namesIn(tracker, at!);
    for (const name of names ?? []) nodes.push({ name, at: at!, body, options });
    return names !== undefined;
  },

  addNodes(tracker, { nodes }, { arguments: [map] }) {
    const entries = entriesIn(tracker, map!);
    for (const [name, body] of entries ?? []) nodes.push({ name, at: body, body });
    return entries !== undefined;
  },

  addSequence(tracker, outline, call) {
    const before = outline.nodes.length;
    const isWhole = READERS.addNodes!(tracker, outline, call);
    const names = outline.nodes.slice(before).map(({ name }) => name);
    outline.edges.push(...names.slice(1).map((to, index) => ({ from: names[index]!, to })));
    return isWhole;
  },

  addEdge(tracker, { edges }, { arguments: [source, target] }) {
    const [from, to] = [namesIn(tracker, source!), target && namesIn(tracker, target)];
    if (!from || !to) return false;
    const sources = isList(tracker, source!) ? [from] : from;
    edges.push(...sources.flatMap((one) => to.map((other) => ({ from: one, to: other }))));
    // With a choice at both ends, nothing tells which goes with which.
    return sources.length === 1 || to.length === 1;
  },

  addConditionalEdges(tracker, { branches }, call) {
    const [source, router, pathMap] = call.arguments;
    const sources = namesIn(tracker, source!);
    if (!sources || !router) return false;
    const map = pathMap && !isList(tracker, pathMap) ? mapIn(tracker, pathMap) : undefined;
    const targets = map ? [...map.values()] : pathMap && namesIn(tracker, pathMap);
    branches.push(...sources.map((from) => ({ from, call, router, targets, map })));
    return true;
  },

  setNodeDefaults(tracker, outline, { arguments: [defaults] }) {
    outline.onError = optionIn(tracker, defaults, "onError") ?? outline.onError;
    return true;
  },
};

function isList({ checker }: Tracker, value: ts.Node): boolean {
  return itemsOf(checker, checker.getTypeAtLocation(value)) !== undefined;
}

function mapIn(tracker: Tracker, pathMap: ts.Node): Map<string, string> | undefined {
  const entries = Array.from(entriesIn(tracker, pathMap) ?? [], ([key, to]) => [key, namesIn(tracker, to)] as const);
  const isExact = entries.length > 0 && entries.every(([, names]) => names?.length === 1);
  return isExact ? new Map(entries.map(([key, names]) => [key, names![0]!])) : undefined;
}

/** Types do not know the order of a sequence, nor which of several links is taken. */
function addFacts(checker: ts.TypeChecker, { nodes, edges }: Outline, value: ts.Node): boolean {
  const facts = factsOf(checker, checker.getTypeAtLocation(value));
  if (!facts?.nodes || !facts.routes) return false;
  const names = (fact: ts.Type, part: string): string[] => textsOf(checker, partOf(checker, fact, part)) ?? [];
  nodes.push(...facts.nodes.map((name) => ({ name, at: value })));
  for (const fact of factsOfKind(checker, facts, "edge"))
    edges.push({ from: names(fact, "from")[0]!, to: names(fact, "to")[0]! });
  for (const fact of factsOfKind(checker, facts, "join"))
    edges.push({ from: names(fact, "from"), to: names(fact, "to")[0]! });
  return ["sequence", "link"].every((kind) => factsOfKind(checker, facts, kind).length === 0);
}
