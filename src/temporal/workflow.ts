// All the code that runs in Temporal's sandbox. Running workflows replay it, so its commands must stay as they are.
import {
  ActivityCancellationType,
  ApplicationFailure,
  defineQuery,
  proxyActivities,
  setHandler,
} from "@temporalio/workflow";
import type { Call, Errand, Outcome, Parcel } from "./protocol.js";

const { serve } = proxyActivities<{ serve(call: Call): Promise<Outcome> }>({
  heartbeatTimeout: "4s",
  startToCloseTimeout: "3650d",
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  // Every attempt goes through the queue, so that it is served in order, by whichever worker has room.
  allowEagerDispatch: false,
  // A node's failure is an outcome, and is not retried. The limit is for a run that kills every worker that takes it.
  retry: { initialInterval: "100ms", backoffCoefficient: 1, maximumAttempts: 100 },
});

/** Has one worker after another serve a call, until one of them comes to its end. */
export async function stepgraphCall(call: Call): Promise<Parcel> {
  const { parcel, failure } = await serve(call);
  if (failure) throw ApplicationFailure.nonRetryable(failure.message, failure.code, parcel);
  return parcel;
}

/**
 * Something to send queries to, since they alone reach a worker and leave no history. The sandbox cannot use a
 * database, so the handler only marks the errands, and the worker's codec swaps them for their replies.
 */
export async function stepgraphDesk(): Promise<void> {
  setHandler(defineQuery<unknown, [Errand[]]>("errands"), (errands) => ({ stepgraphErrands: errands }));
}
