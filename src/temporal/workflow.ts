// All the code that runs in Temporal's sandbox. Running workflows replay it, so its commands must stay as they are.
import { ApplicationFailure, proxyActivities, proxyLocalActivities } from "@temporalio/workflow";
import type { ActivityResult, PayloadRef, RpcRequest, RpcResult, WorkflowInput } from "./protocol.js";

const { serve } = proxyActivities<{ serve(input: WorkflowInput): Promise<ActivityResult> }>({
  heartbeatTimeout: "4s",
  startToCloseTimeout: "3650d",
  cancellationType: "WAIT_CANCELLATION_COMPLETED",
  // Every attempt goes through the queue, so that it is served in order, by whichever worker has room.
  allowEagerDispatch: false,
  // A node's failure is a result, and is not retried. The limit is for a run that kills every worker that takes it.
  retry: { initialInterval: "100ms", backoffCoefficient: 1, maximumAttempts: 100 },
});

const { rpc } = proxyLocalActivities<{ rpc: typeof stepgraphRpc }>({ startToCloseTimeout: "30s" });

/** A run, an `updateState` or a queued task. Its activity is retried until one worker brings it to an end. */
export async function stepgraphCall(input: WorkflowInput): Promise<PayloadRef> {
  const { parcel: payload, failure } = await serve(input);
  if (failure) throw ApplicationFailure.nonRetryable(failure.message, failure.code, payload);
  return payload;
}

/** A client's database operations. A local activity runs within the workflow task, so it takes no run's slot. */
export async function stepgraphRpc(request: RpcRequest): Promise<RpcResult[]> {
  return rpc(request);
}
