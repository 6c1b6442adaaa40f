// With thread-workflow.ts, all the code that runs in Temporal's sandbox. Running workflows replay it, so its commands
// must stay as they are.
import {
  ApplicationFailure,
  defineSignal,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  Trigger,
} from "@temporalio/workflow";
import type { ActivityResult, PayloadRef, RpcRequest, RpcResult, WakeActivities, WorkflowInput } from "./protocol.js";
import { RUN_ACTIVITY } from "./thread-workflow.js";

export { stepgraphThread } from "./thread-workflow.js";

const { serve } = proxyActivities<{ serve(input: WorkflowInput): Promise<ActivityResult> }>({
  ...RUN_ACTIVITY,
  // A node's failure is a result, and is not retried. The limit is for a run that kills every worker that takes it.
  retry: { ...RUN_ACTIVITY.retry, maximumAttempts: 100 },
});

const { fireSchedule } = proxyActivities<WakeActivities>({
  startToCloseTimeout: "15s",
  retry: { initialInterval: "100ms", backoffCoefficient: 1.2, maximumInterval: "10s" },
});

const { rpc } = proxyLocalActivities<{ rpc: typeof stepgraphRpc }>({ startToCloseTimeout: "30s" });

/** A run, an `updateState` or a queued task. Its activity is retried until one worker brings it to an end. */
export async function stepgraphCall(input: WorkflowInput): Promise<PayloadRef> {
  return unwrap(await serve(input));
}

/** Stands for a run that `start` has queued, and ends as that run first stops. Its thread's workflow does the work. */
export async function stepgraphRun(): Promise<PayloadRef> {
  const stopped = new Trigger<ActivityResult>();
  setHandler(defineSignal<[ActivityResult]>("stopped"), (result) => stopped.resolve(result));
  return unwrap(await stopped);
}

/** What a Temporal Schedule starts at each of its times. */
export async function stepgraphSchedule(name: string): Promise<void> {
  await fireSchedule(name);
}

/** A client's database operations. A local activity runs within the workflow task, so it takes no run's slot. */
export async function stepgraphRpc(request: RpcRequest): Promise<RpcResult[]> {
  return rpc(request);
}

function unwrap({ parcel: payload, failure }: ActivityResult): PayloadRef {
  if (failure) throw ApplicationFailure.nonRetryable(failure.message, failure.code, payload);
  return payload;
}
