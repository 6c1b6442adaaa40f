// Keeps, with a thread, what a runner needs in order to carry on with its turn. It also tells the back end when the thread
// is due, and how far the run that a runner started has got, each in the commit that makes it so.
import type { StoredError } from "../../../types/api/results.js";
import type { CancellationToken } from "../../core/cancellation.js";
import type { Json } from "../../core/json.js";
import type { RunRequest } from "../../engine/request.js";
import { summarizeError } from "../codec/errors.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { OriginRecord, ThreadRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { formatCheckpointId } from "../log/document.js";
import type { MessageChange, QueueUpdate } from "../log/thread-queue.js";
import type { OpenThread } from "../thread/open-thread.js";
import { listWaits } from "./waits.js";
import { canRun, isUnfinished, toCancelId, toRunningWake, toWake } from "./wake.js";

const REMEMBERED_RUNS = 100;

/** Why a runner has opened a thread. */
export interface Assignment {
  /** The queued run that it starts. Without one, it wakes the thread. */
  readonly runId?: string | undefined;
  readonly seed?: OriginRecord["seed"];
  readonly crashes?: OriginRecord["crashes"];
  /** Knows why the run was cancelled, which its thread does not keep. */
  readonly token?: CancellationToken;
}

/** What is kept of the latest stop of a run that a runner started. */
export interface RunOutcome {
  readonly time: number;
  readonly checkpointId?: string | undefined;
  readonly error?: StoredError | undefined;
}

/** Where a call takes up its thread. */
export interface CallSite {
  /** The thread's latest document, and the one that the call starts from. */
  readonly head: ThreadRecord;
  readonly chosen: ThreadRecord;
  readonly isFork: boolean;
  readonly kind: "turn" | "continuation" | "edit";
}

/** Does that for one call on a thread. */
export class OriginKeeper {
  private hasCommitted = false;

  constructor(
    private readonly thread: OpenThread,
    private readonly request: RunRequest,
    private readonly site: CallSite,
    private readonly assignment: Assignment | undefined,
    /** Is told when the thread will be due, in milliseconds from now. */
    private readonly onDue: (dueInMs: number) => void,
  ) {
    thread.root.writer.getQueueUpdate = (isLast, isWritten) => (isLast ? this.end(isWritten) : this.begin());
  }

  /** Notes the call, once it is sure to change the thread. */
  accept(): void {
    const { thread, site, assignment } = this;
    const origin = site.kind === "edit" ? this.describeEdit() : this.describeRun();
    const before = site.head.origin?.run;
    thread.root.put("origin", origin);
    if (before !== undefined && before !== origin?.run && (isUnfinished(site.head) || this.dropsWaits())) {
      const error = {
        name: "AbortError",
        code: "ABORTED",
        message: "The run was aborted: another call took its thread",
      };
      thread.root.writer.changeMessage(toRunChange(before, "cancelled", { time: thread.now(), error }));
    }
    // The request that cancelled a run must not cancel it again once it is revived.
    if (before !== undefined && site.head.status === "cancelled")
      thread.root.writer.changeMessage({ id: toCancelId(before), state: undefined });
    if (origin?.run !== undefined && site.kind !== "edit")
      thread.root.writer.changeMessage({ id: origin.run, state: "running", takes: origin.run === assignment?.runId });
  }

  /** Notes a pause that is about to be stored. A run that its runner has drained is for another to carry on. */
  pause(): void {
    const { root } = this.thread;
    if (this.assignment && this.request.options.drain?.aborted && canRun(root.read()))
      root.at<OriginRecord>("origin").put("resumes", true);
  }

  /** Whether a call that has nothing to run must be stored all the same: it brings a seed, or revives a run. */
  get hasNews(): boolean {
    const { status, origin } = this.site.head;
    if (status !== "paused" || !origin) return false;
    const { seed } = this.describeRun() ?? {};
    return origin.resumes === false || (typeof seed === "object" && typeof origin.seed !== "object");
  }

  private dropsWaits(): boolean {
    const { head, kind, isFork } = this.site;
    return (kind === "turn" || isFork) && head.status === "paused" && listWaits(head, locateRoot(undefined)).length > 0;
  }

  private describeRun(): OriginRecord | undefined {
    const { thread, request, site, assignment } = this;
    if (thread.graphName === undefined) return undefined;
    const { context, contextSeed, recursionLimit, maxConcurrency, failFast, durability } = request.options;
    const before = site.kind === "continuation" ? site.chosen.origin : undefined;
    const isSeeded = request.isSeeded || contextSeed !== undefined;
    const seed = isSeeded ? ([thread.codec.encode(contextSeed, "contextSeed")] as const) : assignment?.seed;
    const isWake = assignment && assignment.runId === undefined;
    const given = Object.entries({ recursionLimit, maxConcurrency, failFast, durability }).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, thread.codec.encode(value, name)] as [string, Json]],
    );
    const { run, earlier } = (!site.isFork && site.head.status !== "done" && before) || {};
    const isTakenOver = run !== undefined && assignment?.runId !== undefined;
    return {
      graph: thread.graphName,
      run: assignment?.runId ?? run,
      earlier: isTakenOver ? [...(earlier ?? []), run].slice(-REMEMBERED_RUNS) : earlier,
      seed: seed ?? before?.seed ?? (context === undefined ? undefined : "missing"),
      options: isWake || given.length === 0 ? before?.options : { ...before?.options, ...Object.fromEntries(given) },
      crashes: assignment?.crashes,
    };
  }

  /** A thread that would have gone on by itself still does after an edit. Any other waits for its caller. */
  private describeEdit(): OriginRecord | undefined {
    const { head, chosen, isFork } = this.site;
    if (!chosen.origin) return undefined;
    const isPaused = head.status === "paused" && head.origin?.resumes !== false;
    const goesOn = isUnfinished(head) || (isPaused && listWaits(head, locateRoot(undefined)).length > 0);
    const run = isFork || head.status === "done" ? undefined : chosen.origin.run;
    return { ...chosen.origin, run, resumes: isFork ? false : goesOn ? true : isPaused ? undefined : false };
  }

  private begin(): QueueUpdate | undefined {
    const { graphName } = this.thread;
    if (this.hasCommitted || graphName === undefined) return undefined;
    this.hasCommitted = true;
    return { wake: toRunningWake(graphName, this.thread.now()) };
  }

  private end(isWritten: boolean): QueueUpdate | undefined {
    const { thread, assignment, site } = this;
    const { writer } = thread.root;
    const hasBacklog = !!writer.lease.head.backlog;
    if (!assignment && !(isWritten && (hasBacklog || thread.root.has("origin")))) return undefined;
    const [record, time]: [ThreadRecord, number] = [writer.toCheckpoint(), thread.now()];
    const wake = toWake(record, time);
    if (hasBacklog || wake.at !== undefined) this.onDue(hasBacklog ? 0 : (wake.at ?? time) - time);

    const { status, origin } = record;
    const changes: MessageChange[] = [];
    const reason = status === "cancelled" && assignment?.token?.reason;
    const outcome = { ...toOutcome(record, time), ...(reason && { error: summarizeError(reason) }) };
    const endsByEdit = status === "done" && site.head.status !== "done";
    if (origin?.run !== undefined && isWritten && (site.kind !== "edit" || endsByEdit) && !isUnfinished(record))
      changes.push(toRunChange(origin.run, status, outcome));
    // A queued run that found nothing to do, or whose answer was refused, has left the thread as it was.
    if (assignment?.runId !== undefined && (assignment.runId !== origin?.run || thread.refusal)) {
      const error = thread.refusal && summarizeError(thread.refusal);
      changes.push(toRunChange(assignment.runId, error ? "failed" : status, error ? { time, error } : outcome));
    }
    return { wake, changes: changes.length > 0 ? changes : undefined };
  }
}

/** A turn's seed, in a list. */
export function decodeSeed(
  origin: OriginRecord | undefined,
  codec: ValueCodec,
): readonly [unknown] | "missing" | undefined {
  return typeof origin?.seed === "object" ? [codec.decode(origin.seed[0])] : origin?.seed;
}

/** The outcome of a run that has left its thread so. */
export function toOutcome(record: ThreadRecord, time: number): RunOutcome {
  return { time, checkpointId: formatCheckpointId(record, record.mark?.[0] ?? 0), error: record.error };
}

/** The change that notes a run's stop. */
export function toRunChange(id: string, state: string | undefined, outcome: RunOutcome): MessageChange {
  return { id, state, outcome: JSON.stringify(outcome) };
}
