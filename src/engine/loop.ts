import { isPromise } from "../core/promise.js";
import { yieldIfDue } from "../core/timers.js";
import { applyWrites } from "./apply.js";
import type { Frame, Outcomes } from "./frame.js";
import { canStep, planFailure, planNext } from "./plan.js";
import type { Run } from "./run.js";
import { runTasks } from "./step.js";
import { publishFrame } from "./stream/frames.js";

/**
 * Takes steps until the graph has stopped, and gives the frame that says why. Each step runs its tasks, applies their
 * writes, plans the next, and saves. A value that is at hand is not awaited, since that costs more than a step does.
 */
export async function runLoop(run: Run, first: Frame): Promise<Frame> {
  let [frame, outcomes]: [Frame, Outcomes | undefined] = [first, undefined];
  for (;;) {
    const committing = run.persistence.commit();
    if (committing) await committing;
    publishFrame(run, frame, outcomes);
    run.owner?.reportProgress();
    if (frame.status !== "pending") return frame;
    for (let wait = run.waitForReaders(0) ?? yieldIfDue(); wait; wait = run.waitForReaders(0)) await wait;

    run.token.busy = true;
    const running = canStep(frame, run) ? runTasks(run, frame) : [];
    outcomes = isPromise(running) ? await running : running;
    run.token.busy = false;

    let next: Frame;
    try {
      const state = applyWrites(frame, outcomes);
      next = planNext(run, frame, outcomes, state);
      run.persistence.saveStep(next);
    } catch (error) {
      // The writes conflict, or cannot be stored. The step has not happened, and what finished in it is kept.
      next = planFailure(frame, outcomes, { error, fatal: false }, run);
      run.persistence.saveStep(next);
    }
    // A loop that works off mail is no runaway, whether or not it has had to wait for that mail.
    frame = run.persistence.hasTakenMail?.() ? { ...next, stepsTaken: 0 } : next;
  }
}
