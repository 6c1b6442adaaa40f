import { type Flow, listStarted } from "../flow/flow.js";
import { listForks, listOwnChoices, type SimulatedStep, type SimulatedTask, simulateFork } from "../flow/simulate.js";
import { mayWait } from "../flow/waits.js";
import { createProblem, type Problem, type ProblemCode } from "../problem.js";
import { formatName } from "../read/nodes.js";
import { listDefeatedGotos } from "./defeated-gotos.js";

/** What is wrong with a node, as one step of one possible run shows it. */
interface Finding {
  readonly node: string;
  readonly code: ProblemCode;
  readonly message: string;
}

/** Finds the mistakes in the timing of parallel branches. Each node is reported once for each kind. */
export function findBranchProblems(flow: Flow): Problem[] {
  // A goto beside an edge is a fork by mistake, and is reported as that.
  const forks = listForks(flow).filter((fork) => listDefeatedGotos(flow, fork).length === 0);
  const waits = new Map<string, boolean>();
  const isWaiting = (name: string): boolean => {
    const node = flow.getNode(name);
    if (node && !waits.has(name)) waits.set(name, mayWait(node));
    return waits.get(name) ?? false;
  };
  const problems = new Map<string, Problem>();
  for (const fork of forks)
    for (const step of simulateFork(flow, fork))
      for (const { node, code, message } of [
        ...findDoubleStarts(flow, fork, step),
        ...findBlockingWaits(flow, fork, step, isWaiting),
      ]) {
        const at = flow.getNode(node)?.at;
        if (at && !problems.has(`${code} ${node}`)) problems.set(`${code} ${node}`, createProblem(at, code, message));
      }
  return [...problems.values()];
}

/** A node that has run for one branch, and is started again by another. What follows it runs twice for the same reason. */
function findDoubleStarts(flow: Flow, fork: string, { tasks, earlier }: SimulatedStep): Finding[] {
  return tasks.flatMap((second) => {
    const { name } = second;
    const isOnOtherBranch = (one: SimulatedTask): boolean => !second.ancestors.has(one);
    const first = earlier.find((one) => one.name === name && isOnOtherBranch(one));
    if (!first || first.isSend || second.isSend || [...second.ancestors].some((one) => one.name === name)) return [];
    // The branches have met before, or the second has been round a loop through the first.
    const passed = new Set([...second.ancestors].filter((one) => !first.ancestors.has(one)).map((one) => one.name));
    if ([...first.ancestors].some((one) => passed.has(one.name))) return [];
    // If each branch could have turned away, their conditions may exclude each other.
    const mayTurnAway = (task: SimulatedTask, other: SimulatedTask): boolean =>
      listOwnChoices(task, other).some(({ outcomes }) =>
        outcomes.some((outcome) => !flow.findReachable(listStarted(outcome), fork).has(name)),
      );
    if (mayTurnAway(first, second) && mayTurnAway(second, first)) return [];
    const [early, late] = [first, second].map(({ starters }) => starters.map(formatName).join(" and "));
    const message = `Node '${name}' runs twice: the branches that part at ${formatName(fork)} differ in length, so ${early} starts it, and ${late} starts it again in a later step. Give it defer: true, or replace those edges with one join.`;
    return [{ node: name, code: "double-start", message }];
  });
}

/** A pause stops its whole step, so a sibling's next node is held up too, though it does not depend on the wait. */
function findBlockingWaits(
  flow: Flow,
  fork: string,
  { tasks }: SimulatedStep,
  isWaiting: (name: string) => boolean,
): Finding[] {
  if (tasks.length < 2) return [];
  return tasks.flatMap((wait) => {
    if (!isWaiting(wait.name)) return [];
    const dependent = flow.findReachable([wait.name], fork).add(fork);
    return tasks
      .filter((sibling) => !isWaiting(sibling.name))
      .filter((sibling) => listOwnChoices(wait, sibling).length === 0 || listOwnChoices(sibling, wait).length === 0)
      .flatMap((sibling) =>
        flow
          .getSuccessors(sibling.name)
          .filter((next) => !dependent.has(next) && !flow.isDeferred(next))
          .map((next): Finding => {
            const message = `Node '${wait.name}' waits in the same step as '${sibling.name}', so '${next}' cannot start until that wait is over, though it does not depend on it. Make the branch of '${sibling.name}' one subgraph, or wait after it.`;
            return { node: wait.name, code: "blocking-wait", message };
          }),
      );
  });
}
