import { ts } from "ts-morph";
import { START } from "../../src/core/constants.js";
import { mayBeEmpty } from "../flow/empty-lists.js";
import { type Choice, type Flow, findClosure, listStarted } from "../flow/flow.js";
import { createProblem, type Problem } from "../problem.js";
import { findCalls, findFunctions } from "../read/calls.js";
import type { SourceGraph } from "../read/graphs.js";
import { formatName } from "../read/nodes.js";
import { enterCall, findNearest, listArguments } from "../read/origins.js";
import { listTargets } from "../read/result.js";
import type { Value } from "../read/value.js";

/** Finds the lists of targets that, when empty, also skip the node that should follow their tasks. */
export function findEmptyFanOuts(flow: Flow, graph: SourceGraph): Problem[] {
  return flow.names.flatMap((from) =>
    flow.getChoices(from).flatMap((choice) =>
      choice.outcomes.flatMap(({ emptyList }) => {
        if (!emptyList?.source) return [];
        const workers = listTargets([emptyList]).flatMap((one) => (one.kind === "unknown" ? [] : one.name));
        const upstream = flow.names.filter((name) => flow.findReachable([name]).has(from));
        // Those that only a loop leads back from come after the fan-out as well.
        const first = flow.findReachable([START], from).add(from);
        const skipped = findSkippedNode(
          flow,
          from,
          choice,
          workers,
          upstream.filter((name) => first.has(name)),
        );
        if (skipped === undefined || !mayBeEmpty(emptyList.source, listFunctions(graph, upstream), listStates(graph)))
          return [];
        const subject = choice.kind === "router" ? `The router of ${formatName(from)}` : `Node '${from}'`;
        const message = `${subject} starts nothing when this list is empty, so the run ends without '${skipped}'. Go to '${skipped}' in that case, or to END if that is meant.`;
        return [createProblem(emptyList.at, "empty-fan-out", message)];
      }),
    ),
  );
}

/** The first node after the workers that runs only if they do. */
function findSkippedNode(
  flow: Flow,
  from: string,
  fanOut: Choice,
  workers: readonly string[],
  upstream: readonly string[],
): string | undefined {
  const runsAnyway = listParallelNodes(flow, from, fanOut, upstream);
  const later = flow.findReachable(workers, ...upstream, ...runsAnyway);
  // A node that only Sends start is one more stage for each item, and has nothing to do without any.
  const followers = [...later].filter((name) => !workers.includes(name) && isStartedByName(flow, later, name));
  const hasBypass = fanOut.outcomes.some((one) => listStarted(one).some((name) => followers.includes(name)));
  // In a loop such as an agent's, where all that follows leads back, the empty list is the way out.
  return !hasBypass && followers.some((name) => mayFinish(flow, name)) ? followers[0] : undefined;
}

/** The nodes on the branches that may run beside a fan-out. */
function listParallelNodes(flow: Flow, from: string, fanOut: Choice, upstream: readonly string[]): Set<string> {
  const leadsOn = (name: string): boolean => upstream.includes(name);
  const starts = upstream.flatMap((name) => {
    const choices = flow.getChoices(name);
    const isOnTheWay = (choice: Choice): boolean =>
      choice === fanOut || (name !== from && choice.outcomes.flatMap(listStarted).some(leadsOn));
    return choices.flatMap((choice) => {
      const isBeside = choices.some((other) => other !== choice && isOnTheWay(other));
      const outcomes = choice.outcomes.filter((one) => isBeside || listStarted(one).some(leadsOn));
      return choice === fanOut ? [] : outcomes.flatMap(listStarted);
    });
  });
  // A join is left out, since it also waits for the workers.
  const listNext = (name: string): string[] =>
    flow.getChoices(name).flatMap(({ outcomes }) => outcomes.flatMap(listStarted).filter((to) => !leadsOn(to)));
  return findClosure(
    starts.filter((name) => !leadsOn(name)),
    listNext,
  );
}

function isStartedByName(flow: Flow, starters: ReadonlySet<string>, name: string): boolean {
  const outcomes = [...starters].flatMap((from) => flow.getChoices(from)).flatMap((choice) => choice.outcomes);
  return (
    flow.joins.some(({ to }) => to === name) ||
    outcomes.some(({ targets }) => targets.some((target) => target.name === name && !target.isSend))
  );
}

function mayFinish(flow: Flow, name: string): boolean {
  return flow.getChoices(name).every(({ outcomes }) => outcomes.some((one) => listStarted(one).length === 0));
}

/** The code of some nodes and their routers, with the helpers that it calls. */
function listFunctions({ nodes, branches }: SourceGraph, names: readonly string[]): Value[] {
  return [
    ...nodes.flatMap(({ name, body }) => (body && names.includes(name) ? body : [])),
    ...branches.flatMap(({ from, router }) => (names.includes(from) ? router : [])),
  ].flatMap((fn) => [...findFunctions(fn), ...findCalls(fn).flatMap((call) => enterCall(call) ?? [])]);
}

/** Where the state is declared. */
function listStates({ chain }: SourceGraph): ts.Node[] {
  return chain.bases
    .flatMap((base) => (base.is(ts.isCallOrNewExpression) ? listArguments(base) : []))
    .map((state) => (findNearest(state, ts.isObjectLiteralExpression) ?? state).node);
}
