// A thread that has a time to keep, or a call to take, has one workflow. The database says what is due, and the workflow
// is only its alarm clock, so a timer that is stale or set twice does no harm.
//
//   an invoke pauses in sleep("3d"), and signals "changed"    look: due in 3 days    timer
//   deliver sends a request, which a worker stores            look: due now          wake    look: never due    end
//
// Temporal does not let a workflow end over a signal that it has not seen, and the next signal starts a new one. So
// whoever changes a thread and then signals can be sure of a look after that change.
import {
  allHandlersFinished,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  defineUpdate,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { RequestCounts, RequestResult, ThreadRef, ThreadRequest, WakeActivities } from "./protocol.js";

/** A thread that is due, and is held or cannot be run, is tried again after the first time, and then ever later. */
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [200, 60_000];
/** How often a run that is queued behind a pause is looked for. Its thread may have been deleted. */
const RECHECK_MS = 86_400_000;

/** The options of an activity that runs nodes. */
export const RUN_ACTIVITY = {
  heartbeatTimeout: "4s",
  startToCloseTimeout: "3650d",
  cancellationType: "WAIT_CANCELLATION_COMPLETED",
  // Every attempt goes through the queue, so that it is served in order, by whichever worker has room.
  allowEagerDispatch: false,
  retry: { initialInterval: "100ms", backoffCoefficient: 1 },
} as const;

// Its attempts need no limit: the thread itself counts how often its run has killed a worker.
const { wakeThread } = proxyActivities<WakeActivities>({ ...RUN_ACTIVITY, priority: { priorityKey: 3 } });

const { storeRequest, inspectThread } = proxyLocalActivities<WakeActivities>({
  startToCloseTimeout: "30s",
  retry: { initialInterval: "100ms", maximumInterval: "10s" },
});

/** What a workflow passes on as it continues as new: the runs that await a result, and the time of its last request. */
type Carried = { readonly awaited: readonly string[]; readonly sentAt: number };

/** Stores a thread's requests in order, and wakes it when it is due. */
export async function stepgraphThread(thread: ThreadRef, carried?: Carried): Promise<void> {
  const awaited = new Set(carried?.awaited);
  const counts: RequestCounts = { received: 0, stored: 0 };
  const signalled = new Map<string, Promise<RequestResult>>();
  let isChanged = carried !== undefined;
  let sentAt = carried?.sentAt ?? 0;
  let stored: Promise<unknown> = Promise.resolve();

  const store = (given: ThreadRequest, isAwaited: boolean): Promise<RequestResult> => {
    // Runs go in the order of their times, and clients' clocks differ. So the times never fall, nor lie in the future.
    sentAt = Math.max(sentAt, Math.min(given.sentAt, Date.now()));
    const request = { ...given, sentAt };
    counts.received++;
    const storing = stored.then(async () => {
      const result = await storeRequest(thread, request, isAwaited);
      if (result.awaits && request.runId) awaited.add(request.runId);
      isChanged ||= !result.failure;
      counts.stored++;
      return result;
    });
    stored = storing;
    return storing;
  };
  // An update that its client has given up on still arrives, beside the signal that replaced it. Only the signal has its
  // right place among the others, and a handler gets what has waited for it as soon as it is set. So this one comes first.
  setHandler(defineSignal<[ThreadRequest]>("request"), async (request) => {
    const storing = store(request, false);
    signalled.set(request.id, storing);
    await storing;
  });
  setHandler(
    defineUpdate<RequestResult, [ThreadRequest]>("request"),
    (request) => signalled.get(request.id) ?? store(request, true),
  );
  setHandler(defineQuery<RequestCounts>("requests"), () => counts);
  setHandler(defineSignal("changed"), () => {
    isChanged = true;
  });

  for (let stalls = 0, waitMs: number | undefined; ; ) {
    if (waitMs === undefined) {
      await condition(() => isChanged || allHandlersFinished());
      if (!isChanged && allHandlersFinished()) return;
    } else if (waitMs > 0) await condition(() => isChanged, waitMs);
    // Mail that was sent in time has to be there before its deadline is met.
    await stored;
    if (workflowInfo().continueAsNewSuggested) {
      while (!allHandlersFinished()) await condition(allHandlersFinished);
      return continueAsNew<typeof stepgraphThread>(thread, { awaited: [...awaited], sentAt });
    }

    isChanged = false;
    const { dueInMs, settled } = await inspectThread(thread, [...awaited]);
    for (const runId of settled) awaited.delete(runId);
    stalls = dueInMs === 0 && !(await wakeThread(thread)) ? stalls + 1 : 0;
    if (stalls > 0) waitMs = Math.min(FIRST_RETRY_MS * 2 ** (stalls - 1), LAST_RETRY_MS);
    else waitMs = dueInMs ?? (awaited.size > 0 ? RECHECK_MS : undefined);
  }
}
