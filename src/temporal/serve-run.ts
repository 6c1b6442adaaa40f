import type { Hooks } from "../../types/api/hooks.js";
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { noop } from "../core/promise.js";
import type { RootFrame } from "../pregel/frame.js";
import { invoke } from "../pregel/invoke.js";
import type { AnyRunOptions } from "../pregel/settings.js";
import { updateState } from "../pregel/thread.js";
import { Dispatcher } from "./dispatcher.js";
import { storedError } from "./error-codec.js";
import { Feed } from "./feed.js";
import type { Hosted } from "./hosted.js";
import { pack } from "./parcel.js";
import type { Parcel, RunOrder } from "./protocol.js";
import type { Shift } from "./shift.js";
import { tracked } from "./untracked.js";

/** Runs a graph with the ordinary loop. The request id makes a later shift carry on where an earlier one stopped. */
export async function serveRun(shift: Shift, hosted: Hosted, order: RunOrder): Promise<Parcel> {
  const options = await optionsOf(shift, hosted, order);
  if (shift.takesOver) await repeatFailure(shift, hosted, order.options.threadId, options.requestId!);
  const feed = order.stream && new Feed(hosted, order.stream);
  const program = feed ? { ...hosted.program, checkpointer: feed.checkpointer() } : hosted.program;
  let settled: Promise<unknown> | undefined;
  const watch: Hooks = {
    run(_, next) {
      const running = next();
      settled ??= running.catch(noop);
      return running;
    },
  };
  const hooks = [watch, new Dispatcher(shift, hosted, order, feed, "pause")];
  const signals = { signal: shift.signal, drain: shift.draining.signal };
  // An aborted run rejects before its tasks have settled, but the shift lasts until the thread is free.
  const result = await invoke(program, order.input, { ...options, ...signals, hooks }, feed).finally(async () => {
    await settled;
    await feed?.stored;
  });
  if (feed?.refusal) throw feed.refusal;
  if (result.status === "paused" && shift.draining.reason) throw shift.draining.reason;
  const text = hosted.wire.encode({ ...result, values: tracked(program, result.values) }, "the result");
  return pack(hosted.scratch, shift.callId, text);
}

/** Edits a thread, once. */
export async function serveUpdate(shift: Shift, hosted: Hosted, order: RunOrder): Promise<Parcel> {
  const needsContext = order.seed !== undefined;
  const options = await optionsOf(shift, hosted, order, needsContext);
  const state = await updateState(hosted.program, order.options, order.input, options);
  return pack(hosted.scratch, shift.callId, hosted.wire.encode(state, "the state"));
}

async function optionsOf(
  shift: Shift,
  hosted: Hosted,
  { options, seed }: RunOrder,
  withContext = true,
): Promise<AnyRunOptions> {
  return {
    ...options,
    context: withContext ? await hosted.context(seed, options.threadId) : undefined,
    requestId: options.requestId ?? shift.callId,
    // The lease of the shift before has yet to run out.
    whenBusy: shift.takesOver ? "wait" : options.whenBusy,
  };
}

/** If the run failed, and its worker was lost before it could say so, the failed node must not run again. */
async function repeatFailure(shift: Shift, { threads }: Hosted, threadId: string, requestId: string): Promise<void> {
  const cancel = new CancellationToken(shift.draining);
  const unfollow = linkSignal(shift.signal, cancel);
  const hold = await threads.acquire(threadId, { wait: true, cancel }).finally(unfollow);
  const head = await threads.latest(threadId).finally(() => hold.release());
  const { status, error, requests }: RootFrame = head?.document ?? {};
  if (status === "failed" && error && requests?.at(-1)?.[0] === requestId) throw storedError(error);
}
