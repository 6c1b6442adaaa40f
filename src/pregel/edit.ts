import type { Slot } from "../checkpoint/slot.js";
import { GraphError } from "../core/errors.js";
import { canonical } from "../core/fingerprint.js";
import { hint } from "../core/nearest.js";
import { notANode } from "../core/wording.js";
import { withDefaults } from "./absence.js";
import { advance, commit, ending } from "./advance.js";
import { dropWrites, replacedKeys, withFinished, writesOf } from "./finished.js";
import type { RootFrame } from "./frame.js";
import { askRouters } from "./perform.js";
import { countByNode } from "./plan.js";
import type { Node } from "./program.js";
import { nodeOrStart, restorePlan } from "./restore.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";
import { COMMAND, EDGE, Effects, ROUTER, Task, type Write } from "./task.js";
import { addUpdate, whenParsed } from "./writes.js";

/** `updateState`: makes a checkpoint with an update applied, and works out anew what is to run. */
export async function edit(
  run: Run,
  slot: Slot<RootFrame>,
  update: unknown,
  asNode: string | undefined,
  forked: boolean,
): Promise<void> {
  const { plan, program } = run;
  const frame = slot.read();
  const author = authorOf(run, asNode ?? (frame.status ? undefined : program.start.name));
  const effects = new Effects();
  if (program.facade) addUpdate(effects, run.state, "updateState", program.facade.update(update));
  else if (update !== null && update !== undefined) addUpdate(effects, run.state, "updateState", update);
  const { writes } = await whenParsed(effects);
  restorePlan(run, frame, (tree) => slot.decode(tree));
  for (const task of plan.tasks) {
    if (forked) task.id = ++plan.ids;
    // A question that changes after an edit has a reason to.
    if (task.stored) task.stored = { ...task.stored, misses: undefined };
  }
  takeFinishedWrites(run, writes);
  const hold = frame.status === "paused" || plan.tasks.some((task) => task.paused) ? "paused" : "pending";
  const pending = plan.tasks.filter((task) => !task.effects && task.node === author);

  if (pending.length > 0) await finishAs(run, pending.find((task) => task.paused) ?? pending[0]!, effects);
  else if (author && !plan.ran.some((task) => task.node === author)) return skipTo(run, author, effects, hold);
  else await reroute(run, await withDefaults(run.state.with(writes)), author);

  const state = plan.tasks.length > 0 && plan.tasks.every((task) => task.effects) ? tryStep(run) : undefined;
  if (state) return advance(run, state, plan.tasks, [], hold);
  run.status =
    plan.tasks.length > 0
      ? hold
      : frame.status === "paused" && plan.ran.some(({ node }) => node.pauseAfter)
        ? hold
        : ending(run);
  run.step++;
  commit(run, run.state);
}

function authorOf({ program }: Run, name: string | undefined): Node | undefined {
  const node = name === undefined ? undefined : nodeOrStart(program, name);
  if (name === undefined || node) return node;
  throw new GraphError("INVALID_ROUTE", `${notANode("asNode is", name)}.${hint(String(name), program.nodes.keys())}`);
}

/** The edit was made to the values that the thread showed, so the finished writes that those included come first. */
function takeFinishedWrites(run: Run, edits: readonly Write[]): void {
  const { tasks } = run.plan;
  dropWrites(tasks, replacedKeys(edits));
  const { state, applied } = withFinished(
    run.state,
    writesOf(tasks).filter(({ key }) => key.steady),
  );
  dropWrites(tasks, applied);
  run.state = state;
}

/** The update stands for a pending task's result. */
async function finishAs(run: Run, task: Task, effects: Effects): Promise<void> {
  task.effects = await askRouters(run, task, run.state.with(effects.writes), effects);
  task.paused = false;
}

/** The run goes on after another node. Of the tasks that have not run, only those that a Command asked for stay. */
async function skipTo(run: Run, author: Node, effects: Effects, hold: "paused" | "pending"): Promise<void> {
  const { tasks } = run.plan;
  const task = new Task(author, EDGE);
  const ran = [...tasks.filter((one) => one.effects), task];
  task.effects = effects;
  const state = await withDefaults(run.state.with(writesOf(ran), ran));
  await askRouters(run, task, state, effects);
  advance(
    run,
    state,
    ran,
    tasks.filter((one) => !one.effects && one.by === COMMAND),
    hold,
  );
}

/** Asks the routers again that have had their say: those of the last step, and those of tasks that have finished since. */
async function reroute(run: Run, state: State, author: Node | undefined): Promise<void> {
  const { plan } = run;
  const routed = new Effects();
  for (const [node, count] of countByNode(plan.ran)) {
    if (count === 1 || node === author) await askRouters(run, new Task(node, EDGE), state, routed);
  }
  const counts = countByNode(plan.tasks);
  for (const task of plan.tasks) {
    const { effects, node } = task;
    if (!effects || effects.rescued || counts.get(node) !== 1) continue;
    effects.next = effects.next.filter(({ by }) => by !== ROUTER);
    await askRouters(run, task, state, effects);
  }
  const stands = (task: Task): boolean => task.by !== ROUTER;
  plan.waiting = plan.waiting.filter(stands);
  const tasks = [
    ...plan.tasks.filter(stands),
    ...matched(
      routed.next,
      plan.tasks.filter((task) => !stands(task)),
    ),
  ];
  // A node that has already run in this step does not run again because a router names it.
  const finished = new Set(tasks.filter((task) => task.effects && !task.sent).map((task) => task.node));
  const idle = plan.schedule(tasks.filter((task) => task.id > 0 || task.sent || !finished.has(task.node)));
  run.state = idle ? state.finished() : state;
}

/** The routers' new tasks, each replaced by the old one that is the same. No task that has finished runs twice or is lost. */
function matched(fresh: readonly Task[], old: readonly Task[]): Task[] {
  const gist = ({ node, sent, payload }: Task): string => canonical([node.name, sent, payload]);
  const unmatched = new Set(old);
  const byGist = new Map<string, Task[]>();
  for (const task of old.toReversed()) if (!byGist.get(gist(task))?.push(task)) byGist.set(gist(task), [task]);
  const same = fresh.map((task) => byGist.get(gist(task))?.pop());
  for (const task of same) unmatched.delete(task!);

  const oldSends = old.filter((task) => task.sent);
  let sends = 0;
  const tasks = fresh.map((task, index) => {
    const inPlace = task.sent ? oldSends[sends++] : undefined;
    if (same[index] || inPlace?.node !== task.node || !unmatched.delete(inPlace)) return same[index] ?? task;
    // The same Send with a corrected payload. Its question stays open, but a subgraph has to start again from the new one.
    if (!inPlace.effects && !task.node.subgraph)
      Object.assign(task, { stored: inPlace.stored, paused: inPlace.paused });
    return inPlace.effects ? inPlace : task;
  });
  return [...tasks, ...[...unmatched].filter((task) => task.effects)];
}

/** The state after the step, unless its writes still conflict. */
function tryStep({ state, plan }: Run): State | undefined {
  const writes = writesOf(plan.tasks);
  const result = withFinished(state, writes);
  return writes.every(({ key }) => result.applied.has(key)) ? result.state : undefined;
}
