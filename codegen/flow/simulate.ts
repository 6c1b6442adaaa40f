// Plays through the steps that follow a fork, as the run would schedule them, for each way that the choices may go.
//
//     .addEdge("a", "b").addEdge("a", "c").addEdge("b", "merge").addEdge("c", "d").addEdge("d", "merge")
//
// From 'a' the steps are [b, c], [merge, d] and [merge]. Each task remembers the tasks and the choices that led to it,
// so a check can tell that the second 'merge' does not follow from the first, and whether both are sure to happen.

import { END, START } from "../../src/core/constants.js";
import type { Choice, ChoiceOutcome, Flow } from "./flow.js";

/** One run of a node. Several Sends to a node count as one. */
export interface SimulatedTask {
  readonly name: string;
  readonly isSend: boolean;
  /** The nodes that started it. */
  readonly starters: readonly string[];
  /** The tasks that it follows from, at any remove. */
  readonly ancestors: ReadonlySet<SimulatedTask>;
  /** The choices that were made on the way to it. */
  readonly choices: ReadonlySet<Choice>;
}

/** One step of one possible run. */
export interface SimulatedStep {
  readonly tasks: readonly SimulatedTask[];
  /** The tasks of the steps before it. */
  readonly earlier: readonly SimulatedTask[];
  /** The tasks of deferred nodes, which wait until there is no other. */
  readonly deferred: readonly SimulatedTask[];
  /** The tasks that have reached each join. */
  readonly arrivals: ReadonlyMap<Flow["joins"][number], readonly SimulatedTask[]>;
}

/** The number of possible runs is exponential. The steps that are nearest to the fork come first, up to this many. */
const MAX_STEPS = 500;

/** The nodes that may start several others at once. */
export function listForks(flow: Flow): string[] {
  return flow.names.filter((name) => {
    const widths = flow
      .getChoices(name)
      .map(({ outcomes }) => Math.max(...outcomes.map(({ targets }) => targets.length)));
    return widths.reduce((sum, width) => sum + width, flow.joins.filter(({ from }) => from.includes(name)).length) > 1;
  });
}

/** The steps that may follow a fork, until its branches have come together or ended. */
export function simulateFork(flow: Flow, fork: string): SimulatedStep[] {
  const first = { name: fork, isSend: false, starters: [], ancestors: new Set<never>(), choices: new Set<never>() };
  // When a join fires cannot be told from here, if another branch may reach one of its sources.
  const outside = flow.findReachable([START], fork);
  const joins = flow.joins.filter(({ from }) => !from.some((source) => outside.has(source)));
  const arrivals = new Map(joins.map((join) => [join, []]));
  const steps: SimulatedStep[] = [{ tasks: [first], earlier: [], deferred: [], arrivals }];
  for (const step of steps) {
    if (step.earlier.length > 0 && hasConverged(flow, step)) continue;
    const choices = step.tasks.flatMap((task) => flow.getChoices(task.name).map((choice) => ({ task, choice })));
    for (const decisions of listDecisions(choices)) {
      if (steps.length > MAX_STEPS) return steps.slice(1);
      steps.push(planNextStep(flow, step, decisions, fork));
    }
  }
  return steps.slice(1);
}

/** The choices that led to one task and not to the other, and that could have gone another way. */
export function listOwnChoices(task: SimulatedTask, other: SimulatedTask): Choice[] {
  return [...task.choices].filter((choice) => choice.outcomes.length > 1 && !other.choices.has(choice));
}

/** Nothing is left, or one branch that can meet neither the others nor an open join. */
function hasConverged(flow: Flow, { tasks, earlier, deferred, arrivals }: SimulatedStep): boolean {
  const [task, ...others] = [...tasks, ...deferred];
  if (!task || others.length > 0) return !task;
  if ([...arrivals.values()].some((arrived) => arrived.length > 0)) return false;
  const ahead = flow.findReachable([task.name]);
  return earlier.every((one) => task.ancestors.has(one) || !ahead.has(one.name));
}

interface Decision {
  readonly task: SimulatedTask;
  readonly choice: Choice;
  readonly outcome: ChoiceOutcome;
}

/** Each combination of outcomes, made only when it is asked for. */
function* listDecisions([first, ...rest]: readonly Omit<Decision, "outcome">[]): Generator<Decision[]> {
  if (!first) return yield [];
  const distinct = new Map(first.choice.outcomes.map((outcome) => [JSON.stringify(outcome.targets), outcome]));
  for (const outcome of distinct.values())
    for (const others of listDecisions(rest)) yield [{ ...first, outcome }, ...others];
}

function planNextStep(flow: Flow, step: SimulatedStep, decisions: readonly Decision[], fork: string): SimulatedStep {
  const started = decisions.flatMap(({ task, choice, outcome }) =>
    outcome.targets.map(({ name, isSend }) => simulateTask(name, isSend, [task], choice)),
  );
  const arrivals = new Map(step.arrivals);
  for (const [join, before] of step.arrivals) {
    const arrived = [...before, ...step.tasks.filter(({ name }) => join.from.includes(name))];
    const isFull = join.from.every((source) => arrived.some(({ name }) => name === source));
    if (isFull) started.push(simulateTask(join.to, false, arrived));
    arrivals.set(join, isFull ? [] : arrived);
  }
  // A return to the fork starts a new round, which is like this one. Any other loop is followed once.
  const isNew = ({ name, ancestors }: SimulatedTask): boolean =>
    name !== fork && name !== END && [...ancestors].filter((one) => one.name === name).length < 2;
  const pending = mergeSameNodes([...step.deferred, ...started.filter(isNew)]);
  const ready = pending.filter(({ name }) => !flow.isDeferred(name));
  return {
    tasks: ready.length > 0 ? ready : pending,
    earlier: [...step.earlier, ...step.tasks],
    deferred: ready.length > 0 ? pending.filter((task) => !ready.includes(task)) : [],
    arrivals,
  };
}

function simulateTask(
  name: string,
  isSend: boolean,
  starters: readonly SimulatedTask[],
  choice?: Choice,
): SimulatedTask {
  return {
    name,
    isSend,
    starters: starters.map((starter) => starter.name),
    ancestors: new Set(starters.flatMap((starter) => [...starter.ancestors, starter])),
    choices: new Set([...starters.flatMap((starter) => [...starter.choices]), ...(choice ? [choice] : [])]),
  };
}

/** A node that several edges start in one step runs once. */
function mergeSameNodes(tasks: readonly SimulatedTask[]): SimulatedTask[] {
  const merged = new Map<string, SimulatedTask>();
  for (const task of tasks) {
    const same = merged.get(task.name) ?? task;
    merged.set(task.name, {
      name: task.name,
      isSend: same.isSend && task.isSend,
      starters: [...new Set([...same.starters, ...task.starters])],
      ancestors: new Set([...same.ancestors, ...task.ancestors]),
      choices: new Set([...same.choices, ...task.choices]),
    });
  }
  return [...merged.values()];
}
