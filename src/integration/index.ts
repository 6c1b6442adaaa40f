// The one way into the library for the server, the workers and the inspector, beside the public API.

export { canBeEmpty, getEmptyRule } from "../channels/defaults.js";
export { type AnyChunk, type ChunkSink, STREAM_MODES } from "../core/chunks.js";
export { PAUSE } from "../core/interrupt.js";
export type { AnyRunOptions } from "../core/run-options.js";
export { shareCodec } from "../durable/codec/class-codec.js";
export type { ErrorClass } from "../durable/codec/errors.js";
export { reviveError } from "../durable/codec/errors.js";
export { Serializer } from "../durable/codec/serializer.js";
export { fingerprintFormat1 } from "../durable/format/format-1.js";
export { type FrameRecord, isSettled, type ThreadRecord } from "../durable/format/records.js";
export { locateRoot, visitFrame } from "../durable/format/visit.js";
export {
  checkMetadata,
  checkRequestId,
  checkThreadId,
  INTERNAL_PREFIX,
  isStorableText,
} from "../durable/log/checks.js";
export { createMissingDataError, SCRATCH_PAGE } from "../durable/log/scratch.js";
export { isAnswerMap } from "../durable/thread/answers.js";
export type { CheckpointSummary } from "../durable/thread/checkpoint-reader.js";
export { ParsedUpdate } from "../durable/thread/edit.js";
export type { ForeignFrame, ForeignTask } from "../durable/thread/import-frame.js";
export { adoptReport, exportTask, type PortableTask, type TaskReport } from "../durable/thread/portable-task.js";
export { answerTaskWaits, listEndedWaits } from "../durable/thread/portable-waits.js";
export { findOutputIssue } from "../durable/thread/schema-output.js";
export { Alarms } from "../durable/waiting/alarms.js";
export type { DueRun, ThreadClaim } from "../durable/waiting/claim.js";
export { deriveId } from "../durable/waiting/post.js";
export type { StartRequest, StoredRun } from "../durable/waiting/run-requests.js";
export { parseTime } from "../durable/waiting/time.js";
export type { NodeTask, TaskExecutor } from "../engine/run.js";
export { listAskedValues, peekTaskId } from "../functional/ambient.js";
export type { RunStream } from "../graph/run-stream.js";
export { type AttemptView, canStore, findAttempt, viewAttempt } from "./attempt-view.js";
export { deleteThreadIf, lockThreadId, updateThreadIf } from "./guarded-threads.js";
export { type HostExtensions, HostedGraph, type KeyInfo } from "./hosted-graph.js";
export { checkUpdate, readState, setDraft, tellHooks, throwIfStopped } from "./node-access.js";
export { RunQueue } from "./run-queue.js";
export { SharedStorage } from "./shared-storage.js";
export { withQueue } from "./with-queue.js";
