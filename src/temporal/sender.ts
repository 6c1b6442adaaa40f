// A run that is between two workers cannot cancel its queued tasks, so each task keeps an eye on the run that sent it.
import { setTimeout as sleep } from "node:timers/promises";
import { AbortError } from "../core/errors.js";
import type { ActivityAttempt } from "./attempt.js";
import type { TaskArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import { isEnding, isStoppedByOperator } from "./thread-service.js";

const POLL_MS = 250;

/** Returns once a task may begin, and cancels it when its run has ended. It throws if that comes first. */
export async function followSender(attempt: ActivityAttempt, graph: RegisteredGraph, args: TaskArgs): Promise<void> {
  const look = async (): Promise<RunState> => {
    const state = await findRunState(attempt, graph, args);
    if (state === "ended") attempt.cancel();
    return state;
  };
  if (args.runId) await attempt.awaitRequests(args.senderId);
  // The task does not end ahead of its run, which would take that for a failure.
  while ((await look()) !== "running") {
    if (attempt.signal.aborted) throw new AbortError(attempt.signal.reason);
    if (attempt.draining.reason) throw attempt.draining.reason;
    await sleep(POLL_MS);
  }
  attempt.watch(look);
}

type RunState = "running" | "cancelling" | "ended";

async function findRunState(
  { worker: { service } }: ActivityAttempt,
  graph: RegisteredGraph,
  { senderId, runId }: TaskArgs,
): Promise<RunState> {
  const [sender, run] = await Promise.all([service.describe(senderId), runId && service.describe(runId)]);
  if (!sender || sender.closeTime || (run && isStoppedByOperator(run))) return "ended";
  if (!runId) return isEnding(sender) ? "cancelling" : "running";
  const { queue } = graph.getRunner().registry.get(graph.name);
  // In this order, a request to cancel that is met between the two reads is not missed.
  const isCancelling = (await queue.findCancels([runId])).length > 0;
  const [stored] = await queue.findRuns([runId]);
  return stored?.status === "cancelled" ? "ended" : isCancelling ? "cancelling" : "running";
}
