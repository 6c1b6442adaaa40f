import type { RunResult } from "../../types/api/results.js";
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { AbortError, checkChoice, GraphError } from "../core/errors.js";
import { isPromise } from "../core/promise.js";
import { setRealTimeout } from "../core/timers.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import { currentAttempt, within } from "./attempt.js";
import type { RootFrame } from "./frame.js";
import { hooked } from "./hooks.js";
import { takeCommand, takeValues } from "./input.js";
import { drive } from "./loop.js";

import { Outlet } from "./outlet.js";
import type { Program } from "./program.js";
import { PAUSE } from "./replay.js";
import { restorePlan } from "./restore.js";
import { Run, type Settings } from "./run.js";
import { type AnyRunOptions, checkUnstored, settingsOf } from "./settings.js";
import { resultOf } from "./snapshot.js";

import { carriesOn, invokeNested } from "./subgraph.js";
import { clearStop, openThread } from "./thread.js";

/** Every stream mode. */
export const MODES = ["values", "updates", "custom", "messages", "tasks", "checkpoints"];
/** How long a stopped run waits for its tasks before it rejects. It keeps its thread until they have settled. */
const GRACE_MS = 100;

/** Runs a graph. Called from within a node, it becomes a part of that node's task, unless it has a thread of its own. */
export function invoke(
  program: Program,
  input: unknown,
  options: AnyRunOptions = {},
  outlet?: Outlet,
  attempt = currentAttempt(),
): Promise<RunResult> {
  const ownThread = program.checkpointer && options.threadId !== undefined;
  if (attempt && !ownThread && !attempt.ended) return invokeNested(program, attempt, input, options, outlet);
  // The node has paused, and will make this call again when it is replayed.
  if (attempt && !ownThread && attempt.replayed?.paused) return attempt.replay.track(Promise.reject(PAUSE), false);

  const cancel = new CancellationToken(attempt?.ended ? undefined : attempt);
  const running = attempt
    ? within(undefined, () => runRoot(program, input, options, cancel, outlet), 0, 0)
    : runRoot(program, input, options, cancel, outlet);
  if (!options.signal && !outlet) return running;
  return new Promise((resolve, reject) => {
    running.then(resolve, reject);
    cancel.onCancel(
      (reason) => reason instanceof AbortError && setRealTimeout(() => cancel.busy && reject(reason), GRACE_MS),
    );
  });
}

/** Runs a graph as its chunks are read. */
export function stream(
  program: Program,
  input: unknown,
  options: AnyRunOptions & { streamMode?: unknown; subgraphs?: boolean } = {},
): Outlet {
  const modes = [options.streamMode ?? "updates"].flat() as string[];
  const attempt = currentAttempt();
  return new Outlet(new Set(modes), options.subgraphs ?? false, async (outlet) => {
    for (const mode of modes) checkChoice("streamMode", mode, MODES);
    const result = await within(attempt, () => invoke(program, input, options, outlet), 0, 0);
    if (result.status === "paused")
      outlet.push({ type: "paused", data: { next: result.next, interrupts: result.interrupts }, path: [] });
    return result;
  });
}

async function runRoot(
  program: Program,
  input: unknown,
  options: AnyRunOptions,
  cancel: CancellationToken,
  outlet?: Outlet,
): Promise<RunResult> {
  outlet?.attach(cancel, 0);
  const parsing = settingsOf(program, options, outlet);
  const settings = isPromise(parsing) ? await parsing : parsing;
  const unfollow = options.signal && linkSignal(options.signal, cancel);
  const work = async (): Promise<RunResult> => {
    if (cancel.reason) throw cancel.reason;
    const run = await begin(program, settings, cancel, input, options);
    await drive(run);
    if (run.refusal) throw run.refusal;
    return resultOf(run);
  };
  try {
    const { hooks, threadId } = settings;
    return await (hooks.length > 0
      ? hooked(hooks, "run", { graph: program.name, threadId, path: [], input }, work)
      : work());
  } finally {
    unfollow?.();
    cancel.release();
  }
}

async function begin(
  program: Program,
  settings: Settings,
  cancel: CancellationToken,
  input: unknown,
  options: AnyRunOptions,
): Promise<Run> {
  const take = (run: Run, forked?: boolean): Promise<void> =>
    carriesOn(program, input)
      ? takeCommand(run, input ?? undefined, forked)
      : takeValues(run, input, options.discardPause);
  if (!program.checkpointer) {
    const run = new Run(program, settings, cancel, undefined);
    checkUnstored(run, options);
    await take(run);
    return run;
  }
  return openThread(program, settings, cancel, options, (run, slot, { forked, repeated }) => {
    if (repeated) return repeat(run, slot, repeated === "overtaken", options.requestId);
    clearStop(slot);
    return take(run, forked);
  });
}

/** A request that the thread has already taken. It carries on if it was cut short, and otherwise gives its result again. */
async function repeat(
  run: Run,
  slot: DocumentCursor<RootFrame>,
  overtaken: boolean,
  requestId: string | undefined,
): Promise<void> {
  const frame = slot.read();
  if (frame.status === "done" || (frame.status === "paused" && (overtaken || !frame.drained))) {
    slot.writer.abandon();
    return restorePlan(run, frame, (tree) => slot.decode(tree));
  }
  if (overtaken)
    throw new GraphError(
      "THREAD_BUSY",
      `Another run moved thread '${run.settings.threadId}' on before request '${requestId}' ended.`,
    );
  clearStop(slot);
  await takeCommand(run, undefined);
}
