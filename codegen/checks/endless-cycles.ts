import { ts } from "ts-morph";
import { quoteNames } from "../../src/core/errors.js";
import { type Problem, problemAt } from "../problem.js";
import { type Graph, graphBehind } from "../read/graphs.js";
import { type Outline, type OutlineNode, outlineOf } from "../read/outline.js";
import { findAll } from "../read/syntax.js";
import { namesIn, optionIn } from "../read/values.js";
import { type Choice, nodeChoices, routerChoices } from "./choices.js";
import { commandOf, handlerOf, nodeResults } from "./commands.js";
import { resultsOf } from "./results.js";

/** What follows a node: one choice out of each list. A plain edge is a list of one. */
type Forks = Choice[][];

/** Finds the cycles that a run, once in them, can leave only by failing. */
export function endlessCycles(graph: Graph, outline: Outline): Problem[] {
  if (outline.gaps.length > 0) return [];
  const trapped = new Map(
    outline.nodes.map((node) => [node.name, mayStop(graph, outline, node) ? [] : forksOf(graph, outline, node)]),
  );
  const traps = (name: string): string[] =>
    trapped
      .get(name)!
      .filter((fork) => fork.every((to) => trapped.has(to as string)))
      .flat() as string[];
  for (let size = -1; size !== trapped.size; ) {
    size = trapped.size;
    for (const name of [...trapped.keys()].reverse()) if (traps(name).length === 0) trapped.delete(name);
  }

  const reach = new Map([...trapped.keys()].map((name) => [name, reachFrom(name, traps)]));
  return outline.nodes.flatMap(({ name, at }) => {
    const cycle = [...reach.keys()].filter((other) => reach.get(name)?.has(other) && reach.get(other)!.has(name));
    const message = `The cycle through ${quoteNames(cycle)} has no way out, so a run that enters it hits its recursion limit. A plain edge is always taken: let a router or a Command choose between the cycle and END.`;
    return cycle[0] === name ? [problemAt(at, "endless-cycle", message)] : [];
  });
}

function reachFrom(start: string, next: (name: string) => string[]): Set<string> {
  const reached = new Set(next(start));
  for (const name of reached) for (const to of next(name)) reached.add(to);
  return reached;
}

/** A join is left out, since its other sources may never run. */
function forksOf({ tracker }: Graph, { edges, branches }: Outline, { name, body }: OutlineNode): Forks {
  const { checker } = tracker;
  return [
    ...edges.filter(({ from }) => from === name).map(({ to }) => [to]),
    ...branches
      .filter(({ from }) => from === name)
      .map((one) => routerChoices(checker, resultsOf(tracker, one.router), one)),
    nodeChoices(checker, resultsOf(tracker, body!)),
  ];
}

/** A cycle that waits for a person is a conversation, and one with a Command for the parent or an `onError` can end. */
function mayStop(graph: Graph, outline: Outline, node: OutlineNode): boolean {
  const { tracker, call } = graph;
  const { name, body, options } = node;
  if (!body || handlerOf(tracker, outline, options) || optionIn(tracker, options, "ask")) return true;
  const breakpoints = ["interruptBefore", "interruptAfter"].flatMap(
    (key) => optionIn(tracker, call?.arguments[0], key) ?? [],
  );
  if (breakpoints.some((list) => namesIn(tracker, list)?.includes(name) ?? true)) return true;
  const inner = graphBehind(tracker.checker, body);
  if (inner) {
    const within = outlineOf(inner.tracker, inner.chain);
    return within.gaps.length > 0 || within.nodes.some((one) => mayStop(inner, within, one));
  }
  return (
    interrupts(graph, body) ||
    nodeResults(tracker, outline, node).some(({ type }) => commandOf(tracker.checker, type)?.isForParent)
  );
}

function interrupts({ tracker }: Graph, fn: ts.Node): boolean {
  const reached = new Set([tracker.codeOf(fn)]);
  for (const code of reached) {
    if (code && findAll(code, ts.isIdentifier).some(({ text }) => text === "interrupt")) return true;
    for (const call of code ? findAll(code, ts.isCallExpression) : []) reached.add(tracker.codeOf(call.expression));
  }
  return false;
}
