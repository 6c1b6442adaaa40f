import { GraphError } from "../core/errors.js";
import { suggestName } from "../core/suggest.js";
import { notANode } from "../core/wording.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import { withDefaults } from "./absence.js";
import { advance, commit, ending } from "./advance.js";
import { beforeEdit, withFinished, writesOf } from "./finished.js";
import type { RootFrame } from "./frame.js";
import { askRouters } from "./perform.js";
import type { Node } from "./program.js";
import { reroute } from "./reroute.js";
import { nodeOrStart, restorePlan } from "./restore.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";
import { COMMAND, EDGE, Effects, Task } from "./task.js";
import { addUpdate, whenParsed } from "./writes.js";

/** `updateState`: makes a checkpoint with an update applied, and works out anew what is to run. */
export async function edit(
  run: Run,
  slot: DocumentCursor<RootFrame>,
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
  const before = run.state;
  const keys = new Set(writes.map(({ key }) => key));
  run.state = beforeEdit(run.state, plan.tasks, writes, keys);
  const hold = frame.status === "paused" || plan.tasks.some((task) => task.paused) ? "paused" : "pending";
  const pending = plan.tasks.filter((task) => !task.effects && task.node === author);

  if (pending.length > 0) await finishAs(run, pending.find((task) => task.paused) ?? pending[0]!, effects);
  else if (author && !plan.ran.some((task) => task.node === author)) return skipTo(run, author, effects, hold);
  else await reroute(run, { before, after: await withDefaults(run.state.with(writes)), keys }, author);

  const state = plan.tasks.length > 0 && plan.tasks.every((task) => task.effects) ? tryStep(run) : undefined;
  if (state) return advance(run, state, plan.tasks, [], hold);
  if (plan.tasks.length > 0)
    run.status = plan.tasks.some(({ node, id }) => node.pauseBefore && id > (frame.ids ?? 0)) ? "paused" : hold;
  else run.status = frame.status === "paused" && plan.ran.some(({ node }) => node.pauseAfter) ? "paused" : ending(run);
  run.step++;
  commit(run, run.state);
}

function authorOf({ program }: Run, name: string | undefined): Node | undefined {
  const node = name === undefined ? undefined : nodeOrStart(program, name);
  if (name === undefined || node) return node;
  throw new GraphError(
    "INVALID_ROUTE",
    `${notANode("asNode is", name)}.${suggestName(String(name), program.nodes.keys())}`,
  );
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

/** The state after the step, unless its writes still conflict. */
function tryStep({ state, plan }: Run): State | undefined {
  const writes = writesOf(plan.tasks);
  const result = withFinished(state, writes);
  return writes.every(({ key }) => result.applied.has(key)) ? result.state : undefined;
}
