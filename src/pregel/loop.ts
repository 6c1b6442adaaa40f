import { AbortError, GraphError, GraphRecursionError, getMessage, NodeError, quoteNames } from "../core/errors.js";
import { isPromise, type MaybePromise } from "../core/promise.js";
import { yieldIfDue } from "../core/timers.js";
import { advance, commit, ending } from "./advance.js";
import { currentAttempt } from "./attempt.js";
import { writesOf } from "./finished.js";
import type { Run } from "./run.js";
import { outputOf, snapshotOf } from "./snapshot.js";
import { Step } from "./step.js";

/** The loop: runs steps until the graph is done or paused. However it ends, what has finished is stored. */
export async function drive(run: Run): Promise<void> {
  let step: Step | undefined;
  let news = true;
  try {
    for (;;) {
      const storing = store(run);
      if (storing) await storing;
      if (run.settings.outlets.length > 0) announce(run, news);
      if (run.status !== "pending") return;
      for (let wait = run.readerBehind(0) ?? yieldIfDue(); wait; wait = run.readerBehind(0)) await wait;
      if (run.cancel.reason) throw run.cancel.reason;
      step = undefined;
      news = false;
      if (!mayStep(run)) continue;

      step = new Step(run);
      const running = step.start();
      run.cancel.busy = true;
      if (isPromise(running)) await running;
      run.cancel.busy = false;
      news = run.heard("values") && writesOf(run.plan.tasks).some(({ key }) => key.output);
      endStep(run, step);
    }
  } catch (thrown) {
    const error = run.cancel.reason ?? thrown;
    if (run.slot?.open) await storeFailure(run, step, error);
    throw error;
  }
}

/** Tells whether there is a step to take. If not, it ends or pauses the run, or throws. */
function mayStep(run: Run): boolean {
  const { plan, slot, settings } = run;
  if (plan.tasks.length === 0) {
    run.status = ending(run);
    const unmet = plan.unmet(run.path).find(({ required }) => required);
    if (unmet)
      throw new GraphError(
        "UNMET_JOIN",
        `The run ended while '${unmet.to}' still waited for ${quoteNames(unmet.missing)}, and that join is required.`,
      );
    commit(run, run.state);
    return false;
  }
  if (slot && settings.drain?.aborted) {
    stop(run, "paused");
    return false;
  }
  if (run.remaining > 0) return true;
  const next = quoteNames(plan.tasks.map(({ node }) => node.name));
  throw new GraphRecursionError(
    `The run took ${settings.recursionLimit} steps, and ${next} is still to run. Give the loop a way out, or raise recursionLimit.`,
  );
}

function endStep(run: Run, step: Step): void {
  const { tasks } = run.plan;
  if (step.failures) throw step.failure();
  if (tasks.some(({ effects }) => !effects)) {
    step.save();
    if (step.failures) throw step.failure();
    return stop(run, "paused");
  }
  run.remaining--;
  advance(run, step.preview ?? run.state.with(writesOf(tasks), tasks), tasks);
  if (run.nesting) currentAttempt()?.progress();
}

function stop(run: Run, status: "paused" | "failed" | "pending"): void {
  const { slot, nesting, refusal, settings } = run;
  run.status = status;
  slot!.put("status", nesting && status === "failed" ? "pending" : status);
  if (nesting) return;
  slot!.put("drained", (status === "paused" && settings.drain?.aborted && !run.atBreakpoint) || undefined);
  if (!refusal) return slot!.writer.stop();
  // A refused answer leaves the thread at the checkpoint where it was, without the update that came with it.
  const { values, tasks = [] } = run.beforeAnswer ?? slot!.read();
  slot!.put("values", values);
  for (const [index, { effects }] of tasks.entries()) if (effects) slot!.at("tasks", index).put("effects", effects);
}

async function storeFailure(run: Run, step: Step | undefined, error: unknown): Promise<void> {
  // A task whose writes fail by themselves has to run again. Those that only conflict with others are kept.
  for (const [task] of run.unsaved) {
    try {
      run.state.with(task.effects?.writes ?? []);
    } catch {
      task.effects = undefined;
    }
  }
  step?.save();
  const aborted = error instanceof AbortError;
  if (!run.nesting && !aborted) {
    const { name, code } = error instanceof GraphError ? error : { name: "Error", code: "NODE_FAILED" };
    run.slot!.put("error", {
      name,
      code,
      message: getMessage(error),
      ...(error instanceof NodeError && { node: error.node, path: error.path }),
    });
  }
  stop(run, aborted ? "pending" : "failed");
  await (run.nesting ? run.slot!.flush() : run.slot!.writer.close());
}

/** Commits what the run has come to. When the graph that was invoked stops, that also lets go of its thread. */
function store({ slot, status, nesting }: Run): MaybePromise<void> {
  if (status !== "pending") nesting?.call?.put("state", status === "paused" ? status : undefined);
  if (!slot || status === "pending" || nesting) return slot?.flush();
  return slot.writer.close().finally(() => slot.close());
}

function announce(run: Run, news: boolean): void {
  const { slot, program, root } = run;
  if (news && run.heard("values") && (!program.facade || run.status === "done")) run.tell("values", outputOf(run));
  if (!slot || !run.heard("checkpoints") || (slot.writer.durability === "exit" && run.status === "pending")) return;
  const frame = slot.read();
  run.tell(
    "checkpoints",
    snapshotOf(
      program,
      frame,
      run === root ? frame : { nonce: root.slot!.get("nonce")!, mark: root.slot!.get("mark")! },
      (tree) => slot.decode(tree),
    ),
  );
}
