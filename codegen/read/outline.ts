import { ts } from "ts-morph";
import { type BuilderCall, type Chain, readChain, readContinuations, startsBuilder } from "./chain.js";
import { readEntries, readOptions } from "./entries.js";
import { listFacts, readGraphTypes } from "./facts.js";
import { isDefinition, listArguments, stepBack } from "./origins.js";
import { readNames, readValue } from "./returns.js";
import { findItemType, findPropertyType, listMembers, toLiterals } from "./types.js";
import type { Value } from "./value.js";

/** What a builder has been told, with the source of each part. */
export interface Outline {
  readonly nodes: OutlineNode[];
  readonly edges: OutlineEdge[];
  readonly branches: OutlineBranch[];
  /** The `onError` of `setNodeDefaults`. */
  onError: Value | undefined;
  /** The places at which only the run knows a name. With any, the outline is not whole. */
  readonly gaps: ts.Node[];
}

/** What all the parts of an outline have. */
export interface OutlinePart {
  /** Where a problem with it is reported. */
  readonly at: ts.Node;
  /** A condition decides whether the graph has this part. */
  readonly isOptional: boolean;
  /** The call that adds it, unless only the builder's type tells of it. */
  readonly addedBy?: BuilderCall;
}

/** One node. It has no body if only its type can be seen. */
export interface OutlineNode extends OutlinePart {
  readonly name: string;
  readonly body?: Value | undefined;
  readonly options: ReadonlyMap<string, Value>;
}

/** One edge. A list as `from` makes it a join. */
interface OutlineEdge extends OutlinePart {
  readonly from: string | readonly string[];
  readonly to: string;
}

/** One `addConditionalEdges`. */
export interface OutlineBranch extends OutlinePart {
  readonly from: string;
  readonly router: Value;
  readonly pathMap: Value | undefined;
  /** The names in its path map. */
  readonly targets: readonly string[] | undefined;
  /** Its path map, if that maps each result to one known name. */
  readonly map: ReadonlyMap<string, string> | undefined;
}

/** Reads a builder's calls. Those that cannot be seen are taken from its type. */
export function readOutline({ bases, calls }: Chain): Outline {
  const outline: Outline = { nodes: [], edges: [], branches: [], onError: undefined, gaps: [] };
  for (const base of bases) if (!startsBuilder(base.node) && !addFacts(outline, base)) outline.gaps.push(base.node);
  addCalls(outline, calls);
  return outline;
}

function addCalls(outline: Outline, calls: readonly BuilderCall[]): void {
  for (const addedBy of calls) {
    const { name } = addedBy.call.node.expression;
    const [first, ...rest] = listArguments(addedBy.call);
    const part = { at: name, addedBy, isOptional: addedBy.isOptional };
    const isWhole = first && READERS[name.text]?.(outline, part, first, ...rest);
    if (!isWhole) outline.gaps.push(name);
  }
}

/** Adds a call to the outline, and says whether all of it could be read. */
type Reader = (outline: Outline, part: OutlinePart, first: Value, second?: Value, third?: Value) => boolean;

const READERS: Record<string, Reader> = {
  addNode({ nodes }, part, name, body, options) {
    const names = readNames(name);
    const node = { ...part, at: name.node, body, options: readNodeOptions(body, options) };
    nodes.push(...(names ?? []).map((one) => ({ ...node, name: one, isOptional: part.isOptional || isChoice(name) })));
    return names !== undefined;
  },

  addNodes,

  addSequence(outline, part, map) {
    const before = outline.nodes.length;
    const isWhole = addNodes(outline, part, map);
    let from: string | undefined;
    for (const { name: to, isOptional } of outline.nodes.slice(before)) {
      if (from !== undefined) outline.edges.push({ ...part, isOptional, from, to });
      from = to;
    }
    return isWhole;
  },

  addEdge({ edges }, part, source, target) {
    const [from, to] = [readNames(source), readNames(target)];
    if (!from || !to) return false;
    const sources = isList(source) ? [from] : from;
    const isOptional = part.isOptional || isChoice(source) || to.length > 1;
    edges.push(...sources.flatMap((one) => to.map((other) => ({ ...part, isOptional, from: one, to: other }))));
    // With a choice at both ends, nothing tells which goes with which.
    return sources.length === 1 || to.length === 1;
  },

  addConditionalEdges({ branches }, part, source, router, pathMap) {
    const sources = readNames(source);
    if (!sources || !router) return false;
    const map = pathMap && !isList(pathMap) ? readPathMap(pathMap) : undefined;
    const targets = map ? [...map.values()] : readNames(pathMap);
    const isOptional = part.isOptional || sources.length > 1;
    branches.push(...sources.map((from) => ({ ...part, isOptional, from, router, pathMap, targets, map })));
    return true;
  },

  addFragment(outline, { isOptional, addedBy }, builder) {
    const { nodes, edges, branches, onError, gaps } = readOutline(readChain(builder));
    const adopt = <Part extends OutlinePart>(one: Part): Part => ({
      ...one,
      isOptional: one.isOptional || isOptional,
      ...(addedBy?.isDropped && { addedBy }),
    });
    // A fragment's defaults hold for its own nodes alone.
    const defaults = onError ? [["onError", onError] as const] : [];
    outline.nodes.push(...nodes.map((node) => adopt({ ...node, options: new Map([...defaults, ...node.options]) })));
    outline.edges.push(...edges.map(adopt));
    outline.branches.push(...branches.map(adopt));
    outline.gaps.push(...gaps);
    return true;
  },

  addIf(outline, { addedBy }, _condition, ...parts) {
    const chains = parts.flatMap((fn) => (fn ? readContinuations(fn) : []));
    const isDropped = addedBy?.isDropped ?? false;
    for (const calls of chains)
      addCalls(
        outline,
        calls?.map((one) => ({ ...one, isOptional: true, isDropped: isDropped || one.isDropped })) ?? [],
      );
    return !chains.includes(undefined);
  },

  setNodeDefaults(outline, _part, defaults) {
    outline.onError = readOptions(defaults).get("onError") ?? outline.onError;
    return true;
  },
};

function addNodes({ nodes }: Outline, part: OutlinePart, map: Value): boolean {
  const entries = readEntries(map);
  for (const [name, body] of entries ?? []) {
    const isOptional = part.isOptional || !isRequired(map.type, name);
    nodes.push({ ...part, isOptional, name, at: body.node, body, options: readNodeOptions(body) });
  }
  return entries !== undefined;
}

/** The options of a node: those that `node(fn, options)` gave it, and over them those of `addNode`. */
function readNodeOptions(body: Value | undefined, given?: Value): Map<string, Value> {
  const listDefined = (value: Value): Value[] => {
    const own = value.is(ts.isCallExpression) && isDefinition(value) ? listArguments(value).slice(1) : [];
    return [...(stepBack(value) ?? []).flatMap(listDefined), ...own];
  };
  const defined = body && listMembers(body.type).some((type) => type.getProperty("~node")) ? listDefined(body) : [];
  return new Map([...defined, given].flatMap((options) => [...readOptions(options)]));
}

function isRequired(object: ts.Type, key: string): boolean {
  return !((object.getProperty(key)?.flags ?? 0) & ts.SymbolFlags.Optional);
}

function isList({ checker, type }: Value): boolean {
  return findItemType(checker, type.isUnion() ? (type.types[0] ?? type) : type) !== undefined;
}

/** Whether only the run knows which name this is, or which names a list holds. */
function isChoice(value: Value): boolean {
  const [first, ...others] = readValue(value);
  if (first?.kind !== "list") return readNames(value)?.length !== 1;
  return others.length > 0 || first.rest.length > 0 || first.items.some((item) => item.length > 1);
}

function readPathMap(pathMap: Value): Map<string, string> | undefined {
  const map = new Map<string, string>();
  for (const [key, target] of readEntries(pathMap) ?? []) {
    const [name, ...others] = readNames(target) ?? [];
    if (name === undefined || others.length > 0) return undefined;
    map.set(key, name);
  }
  return map.size > 0 ? map : undefined;
}

/** Types do not know the order of a sequence, which of several links is taken, or which nodes a flag leaves out. */
function addFacts({ nodes, edges }: Outline, builder: Value): boolean {
  const { checker, node: at } = builder;
  const types = readGraphTypes(builder);
  if (!types?.nodes || types.routes.length === 0) return false;
  const read = (fact: ts.Type, part: string): string[] =>
    toLiterals(checker, findPropertyType(checker, fact, part)) ?? [];
  nodes.push(...types.nodes.map((name) => ({ name, at, options: new Map(), isOptional: true })));
  for (const fact of listFacts(checker, types, "edge"))
    for (const from of read(fact, "from"))
      for (const to of read(fact, "to")) edges.push({ at, from, to, isOptional: false });
  for (const fact of listFacts(checker, types, "join"))
    for (const to of read(fact, "to")) edges.push({ at, from: read(fact, "from"), to, isOptional: false });
  return ["sequence", "link"].every((kind) => listFacts(checker, types, kind).length === 0);
}
