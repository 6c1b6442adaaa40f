// A graph as the checks see it: for each node, the choices that are made once it has run.
//
//     .addEdge("a", "log").addConditionalEdges("a", (s) => (s.ok ? ["b", "c"] : END))
//
// Here 'a' has three choices, and one outcome of each is taken: the edge's is always [log], the router's is [b, c] or
// [END], and that of the node's own result is [], since it returns no Command.

import type { ts } from "ts-morph";
import { END, START } from "../../src/core/constants.js";
import type { SourceGraph } from "../read/graphs.js";
import { readInvokedHandoffs, readNodeResults, readRouterResults } from "../read/nodes.js";
import type { OutlineNode } from "../read/outline.js";
import type { ListResult, Result } from "../read/result.js";

/** A node that is started, or `END`. */
interface FlowTarget {
  readonly name: string;
  readonly isSend: boolean;
}

/** One way in which a choice may go. */
export interface ChoiceOutcome {
  readonly at: ts.Node;
  /** They start together. */
  readonly targets: readonly FlowTarget[];
  /** It may also start nodes that the source does not show. */
  readonly isUnknown?: boolean | undefined;
  /** The list that is empty in this outcome. */
  readonly emptyList?: ListResult | undefined;
}

/** An edge, a router, or what a node returns. */
export interface Choice {
  readonly kind: "edge" | "router" | "result";
  readonly outcomes: readonly ChoiceOutcome[];
}

/** Beyond this many combinations of a list's items, its outcome counts as unknown. */
const MAX_OUTCOMES = 64;

/** Where a graph's nodes lead. */
export class Flow {
  readonly joins: { readonly from: readonly string[]; readonly to: string }[] = [];
  private readonly nodes: ReadonlyMap<string, OutlineNode>;
  private readonly choices = new Map<string, Choice[]>();
  private readonly successors = new Map<string, string[]>();

  constructor(graph: SourceGraph) {
    this.nodes = new Map(graph.nodes.map((node) => [node.name, node]));
    const add = (from: string, kind: Choice["kind"], outcomes: ChoiceOutcome[], isOptional: boolean): void => {
      const absent = isOptional ? outcomes.slice(0, 1).map(({ at }) => ({ at, targets: [] })) : [];
      if (outcomes.length > 0)
        this.choices.set(from, [...this.getChoices(from), { kind, outcomes: [...outcomes, ...absent] }]);
    };
    for (const { from, to, isOptional, at } of graph.edges) {
      if (typeof from === "string") add(from, "edge", [{ at, targets: [{ name: to, isSend: false }] }], isOptional);
      else this.joins.push({ from, to });
    }
    for (const branch of graph.branches)
      add(branch.from, "router", toOutcomes(readRouterResults(branch)), branch.isOptional);
    for (const name of this.nodes.keys()) {
      // A flag may choose between two nodes of one name.
      const versions = graph.nodes.filter((node) => node.name === name);
      const results = versions.flatMap((node) => [...readNodeResults(node), ...readInvokedHandoffs(node)]);
      add(name, "result", toOutcomes(results), false);
    }
    for (const name of this.names) {
      const targets = this.getChoices(name).flatMap(({ outcomes }) => outcomes.flatMap(listStarted));
      const joined = this.joins.filter(({ from, to }) => from.includes(name) && to !== END).map(({ to }) => to);
      this.successors.set(name, [...new Set([...targets, ...joined])]);
    }
  }

  /** `START` and the nodes. */
  get names(): string[] {
    return [START, ...this.nodes.keys()];
  }

  getNode(name: string): OutlineNode | undefined {
    return this.nodes.get(name);
  }

  getChoices(name: string): readonly Choice[] {
    return this.choices.get(name) ?? [];
  }

  /** The nodes that may follow one directly, also through a join. */
  getSuccessors(name: string): readonly string[] {
    return this.successors.get(name) ?? [];
  }

  /** Whether a node may have `defer: true`. */
  isDeferred(name: string): boolean {
    const defer = this.getNode(name)?.options.get("defer");
    return defer !== undefined && defer.node.getText() !== "false";
  }

  /** These nodes and all that they may lead to, on ways that keep clear of some others. */
  findReachable(starts: Iterable<string>, ...avoided: string[]): Set<string> {
    return findClosure(
      [...starts].filter((name) => !avoided.includes(name)),
      (name) => this.getSuccessors(name).filter((to) => !avoided.includes(to)),
    );
  }
}

/** These names, and all that a function leads to from them at any remove. */
export function findClosure(starts: Iterable<string>, next: (name: string) => readonly string[]): Set<string> {
  const reached = new Set(starts);
  for (const name of reached) for (const to of next(name)) reached.add(to);
  return reached;
}

/** The nodes that an outcome starts. */
export function listStarted({ targets }: ChoiceOutcome): string[] {
  return targets.map(({ name }) => name).filter((name) => name !== END);
}

function toOutcomes(results: readonly Result[]): ChoiceOutcome[] {
  return results.flatMap((result): ChoiceOutcome[] => {
    const { at } = result;
    switch (result.kind) {
      case "name":
      case "send":
        return [{ at, targets: [{ name: result.name, isSend: result.kind === "send" }] }];
      case "command":
        return result.isForParent ? [{ at, targets: [] }] : toOutcomes(result.goto).map((one) => ({ ...one, at }));
      case "list":
        return toListOutcomes(result);
      default:
        return [{ at, targets: [], isUnknown: result.kind === "unknown" }];
    }
  });
}

/** Of the rest of a list there may be nothing, any one target, or all of them. A type alone does not show the last. */
function toListOutcomes(list: ListResult): ChoiceOutcome[] {
  const { at, items, source } = list;
  const rest = toOutcomes(list.rest);
  const none = { at, targets: [], emptyList: items.length === 0 ? list : undefined };
  const all = source && rest.length > 1 ? [combineOutcomes(at, rest)] : [];
  let outcomes: ChoiceOutcome[] = [none, ...rest, ...all];
  for (const item of items.map(toOutcomes)) {
    if (outcomes.length * item.length > MAX_OUTCOMES) return [{ at, targets: [], isUnknown: true }];
    outcomes = outcomes.flatMap((one) => item.map((other) => combineOutcomes(at, [one, other])));
  }
  return outcomes;
}

function combineOutcomes(at: ts.Node, outcomes: readonly ChoiceOutcome[]): ChoiceOutcome {
  return {
    at,
    targets: outcomes.flatMap(({ targets }) => targets),
    isUnknown: outcomes.some(({ isUnknown }) => isUnknown),
    emptyList: outcomes.every(({ targets }) => targets.length === 0)
      ? outcomes.find(({ emptyList }) => emptyList)?.emptyList
      : undefined,
  };
}
