import type { Command } from "../core/command.js";
import { EmptyInputError, GraphError } from "../core/errors.js";
import { Overwrite } from "../core/overwrite.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import { withDefaults } from "./absence.js";
import { advance, commit } from "./advance.js";
import { beforeEdit, writesOf } from "./finished.js";
import type { RootFrame } from "./frame.js";
import { askRouters } from "./perform.js";
import { answersIn, interruptsOf, parseAnswers, wake } from "./questions.js";
import { restorePlan } from "./restore.js";
import { addCommand } from "./results.js";
import type { Run } from "./run.js";
import { saveFrame } from "./save.js";
import type { State } from "./state.js";
import { EDGE, Effects, Task } from "./task.js";
import { addUpdate, INPUT, whenParsed } from "./writes.js";

/** Starts a turn: merges the input into the state, and plans the first step. */
export async function takeValues(run: Run, input: unknown, discardPause = false): Promise<void> {
  const { slot, plan, program } = run;
  const frame = slot?.read() ?? {};
  if (!discardPause && (frame.status === "paused" || interruptsOf(frame, () => undefined).length > 0)) {
    const fix = "Answer with new Command({ resume }), carry on with null, or pass discardPause: true.";
    throw new GraphError(
      "THREAD_PAUSED",
      `Thread '${run.settings.threadId}' is paused, and new input would drop what waits there. ${fix}`,
    );
  }
  const effects = new Effects();
  addUpdate(effects, run.state, INPUT, program.facade ? program.facade.input(input) : input);
  if (effects.parsing) await whenParsed(effects);
  const { writes } = effects;
  if (frame.tasks?.some((task) => task.effects)) {
    restore(run, slot!, { tasks: frame.tasks.filter((task) => task.effects) });
    run.state = beforeEdit(run.state, plan.tasks, writes, new Set()).with(writesOf(plan.tasks), plan.tasks);
    plan.clear();
  }
  await enter(run, run.state.with(writes), INPUT);
}

/** Leaves `START` with this state. `who` has to have brought the required keys. */
export async function enter(run: Run, merged: State, who: string): Promise<void> {
  const state = await withDefaults(merged, who);
  const start = new Task(run.program.start, EDGE);
  start.effects = await askRouters(run, start, state, new Effects());
  advance(run, state, [start]);
}

/** Carries on with what is pending, after a Command if there is one. `forked` says that this is not the latest checkpoint. */
export async function takeCommand(run: Run, command: Command | undefined, forked = false): Promise<void> {
  const { slot, plan } = run;
  const frame = slot?.read() ?? {};
  const effects = new Effects();
  checkCommand(run, command, frame);
  if (command) addCommand(effects, run, "The Command", command);
  if (effects.parsing) await whenParsed(effects);
  const { writes, next } = effects;
  if (slot && frame.status) {
    const answers = command?.resume === undefined ? undefined : answersIn(command.resume, frame, run.settings.threadId);
    // After a crash or a failure, what had paused has yet to be seen by anyone, so it stays paused.
    if (answers || frame.status === "paused") wake(slot, answers);
    if (answers) await parseAnswers(slot, run.program);
    restore(run, slot, slot.read());
  }
  const done = run.status === "done" && next.length === 0;
  if (done && writes.length === 0 && !forked) return;

  // A finished task's Overwrite would beat the update, although it came before it.
  const overwritten = new Set(
    writesOf(plan.tasks)
      .filter(({ key, value }) => value instanceof Overwrite && writes.some((write) => write.key === key))
      .map(({ key }) => key),
  );
  const state = await withDefaults(
    beforeEdit(run.state, plan.tasks, writes, overwritten).with(writes),
    done ? undefined : frame.status ? "The thread" : "The Command",
  );
  // A fork does its work anew, so its tasks must not share their ids, which serve as idempotency keys.
  if (forked) for (const task of plan.tasks) task.id = ++plan.ids;
  if (next.length > 0) plan.schedule([...plan.tasks, ...next]);
  run.status = done ? "done" : next.some(({ node, id }) => id > 0 && node.pauseBefore) ? "paused" : "pending";
  if (forked || next.length > 0 || (state !== run.state && command?.resume === undefined) || !frame.status) {
    run.step = Math.max(run.step, 0);
    return commit(run, state);
  }
  // An update that comes with an answer belongs to the step, and makes no checkpoint, so that it can be taken back.
  if (slot && state !== run.state) saveFrame(run, slot, state);
  slot?.put("status", run.status);
  run.state = state;
  run.beforeAnswer = frame;
}

function checkCommand(run: Run, command: Command | undefined, frame: RootFrame): void {
  const { threadId } = run.settings;
  if (command?.graph !== undefined)
    throw new GraphError("INVALID_ROUTE", "A run's input cannot be a Command for the parent graph (Command.PARENT).");
  if (command?.resume !== undefined) {
    if (!run.slot)
      throw new GraphError(
        "MISSING_CHECKPOINTER",
        "There is nothing to resume without a checkpointer. Pass one to compile().",
      );
    if (!frame.status)
      throw new GraphError("UNKNOWN_THREAD", `Cannot resume thread '${threadId}', which does not exist.`);
  } else if (command) {
    if (command.goto.length === 0 && Object.keys(command.update ?? {}).length === 0) {
      throw new EmptyInputError("The Command is empty. Give it resume, update or goto, or pass null to carry on.");
    }
  } else if (!frame.status) {
    throw new EmptyInputError(
      `There is nothing to carry on with${run.slot ? `: thread '${threadId}' does not exist` : ""}. Pass the input values.`,
    );
  }
}

function restore(run: Run, slot: DocumentCursor, frame: RootFrame): void {
  restorePlan(run, frame, (tree) => slot.decode(tree));
}
