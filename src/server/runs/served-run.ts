import type { StoredError } from "../../../types/api/results.js";
import type { Fields } from "../../core/freeze.js";
import type { ThreadMetadata } from "../../index.js";
import type { StoredRun } from "../../integration/index.js";
import type { Assistant } from "../assistant.js";
import { type ErrorBody, redactError } from "../errors.js";
import type { Permissions } from "../options.js";
import type { RecordedMode } from "../streams/modes.js";
import type { RunSource } from "./affinity.js";
import type { ContextOrigin } from "./contexts.js";
import type { RunKind } from "./pauses.js";

/** The `name` of a stored error whose message is meant for the client. */
export const REFUSAL = "RequestRefused";

/**
 * What is stored with a client's run. Any handler may come to carry it out, and one for other users may allow more. So
 * this has the rules of the handler that accepted it.
 */
export interface RunDetails {
  /** Tells these details from those of any other user of the runner. */
  readonly protocol: "server";
  /** The owner of its thread, and the metadata that this thread must still have when the run begins. */
  readonly owner: string;
  readonly identity: ThreadMetadata;
  readonly source: RunSource;
  readonly kind: RunKind;
  readonly allow: Permissions;
  readonly discardPause?: boolean | undefined;
  readonly modes: readonly RecordedMode[];
  readonly subgraphs: boolean;
  /** Present if its context came from `authorize`. */
  readonly contextOrigin?: ContextOrigin | undefined;
  readonly isDelayed: boolean;
  readonly strategy: string;
  readonly metadata: Fields;
}

/** A run, as the routes know it. One that has been asked to stop counts as cancelled. */
export interface ServedRun extends Omit<StoredRun, "graph" | "details"> {
  readonly assistant: Assistant;
  /** Absent if the application's own code started it. */
  readonly details: RunDetails | undefined;
  readonly cancelReason: string | undefined;
  /** Whether it is cancelled and still holds its thread, because a node has yet to heed its signal. */
  readonly isStopping: boolean;
  /** The `performance.now()` from before it was read. */
  readonly readAt: number;
}

/** A pause is a success in the protocol's words, and `"interrupted"` means cancelled. */
const PROTOCOL_STATUSES = {
  queued: "pending",
  running: "running",
  done: "success",
  paused: "success",
  failed: "error",
  cancelled: "interrupted",
} as const;

/** The details of a run, if a handler accepted it. */
export function readDetails(stored: unknown): RunDetails | undefined {
  return Object(stored).protocol === "server" ? (stored as RunDetails) : undefined;
}

/** A run that has not been read from storage, since this process has just accepted or begun it. */
export function createRun(
  known: Pick<ServedRun, "runId" | "threadId" | "assistant" | "details" | "status">,
  delayMs = 0,
): ServedRun {
  const now = Date.now();
  const unknown = { stoppedAt: undefined, checkpointId: undefined, error: undefined, cancelReason: undefined };
  const times = { createdAt: new Date(now), at: new Date(now + delayMs), readAt: performance.now() };
  return { ...known, ...unknown, ...times, isStopping: false };
}

/** Whether a run is at work, or would be if its thread were free. */
export function isActive({ status, at, details }: ServedRun): boolean {
  return status === "running" || (status === "queued" && (details?.isDelayed === false || +at <= Date.now()));
}

/** Whether a run sleeps or waits for mail. `waitingAt` is the checkpoint at which its thread does, if it does. */
export function isWaiting({ status, checkpointId }: ServedRun, waitingAt: string | undefined): boolean {
  return status === "paused" && waitingAt !== undefined && checkpointId === waitingAt;
}

/** A run's status in the protocol's words. */
export function toProtocolStatus(run: ServedRun, waitingAt: string | undefined): string {
  return isWaiting(run, waitingAt) ? "pending" : PROTOCOL_STATUSES[run.status];
}

/** A run as the protocol describes it. */
export function describeRun(run: ServedRun, waitingAt?: string): Fields {
  return {
    run_id: run.runId,
    thread_id: run.threadId,
    assistant_id: run.assistant.id,
    created_at: run.createdAt,
    updated_at: run.stoppedAt ?? run.createdAt,
    status: toProtocolStatus(run, waitingAt),
    metadata: run.details?.metadata ?? {},
    multitask_strategy: run.details?.strategy ?? "enqueue",
    cancel_reason: run.cancelReason ?? null,
  };
}

/** What a client is told of a stored error. */
export function describeFailure(error: StoredError, allow: Permissions): ErrorBody {
  return error.name === REFUSAL ? { error: error.code, message: error.message } : redactError(error, allow);
}
