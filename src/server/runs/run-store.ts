import type { Fields } from "../../core/freeze.js";
import { LiveRun } from "../../runner/live-run.js";
import { RunRegistry } from "../../runner/run-registry.js";
import type { EventLog } from "../streams/event-log.js";

/** How many finished runs are kept, and how many characters of their results and events. */
const MAX_FINISHED_RUNS = 10_000;
const MAX_FINISHED_CHARACTERS = 32 * 2 ** 20;

/** A run's status, in the protocol's words. A pause is a success, and `"interrupted"` means cancelled. */
export type ProtocolRunStatus = "pending" | "running" | "success" | "error" | "interrupted";

/** Who started a run, and with what. */
export interface RunDetails {
  /** The owner of its thread. */
  readonly owner: string;
  readonly assistantId: string;
  readonly strategy: string;
  readonly isStreamed: boolean;
  readonly metadata: Fields;
}

/** One run that this handler started. */
export class ServedRun extends LiveRun {
  status: ProtocolRunStatus = "pending";
  /** What `wait` and `join` answer, as JSON. */
  result = "";
  private readonly createdAt = Date.now();
  private updatedAt = this.createdAt;

  constructor(
    id: string,
    threadId: string,
    readonly details: RunDetails,
    readonly events: EventLog,
  ) {
    super(id, threadId);
  }

  override cancel(reason: string): void {
    super.cancel(reason);
    this.events.wake();
  }

  /** Sets the final status and result, and ends the run and its streams. */
  finish(status: ProtocolRunStatus, result: string): void {
    this.status = status;
    this.result = result;
    this.updatedAt = Date.now();
    this.end();
    this.events.end();
  }

  /** The run as the protocol describes it. */
  describe(): Fields {
    const { assistantId, metadata, strategy } = this.details;
    return {
      run_id: this.id,
      thread_id: this.threadId,
      assistant_id: assistantId,
      created_at: new Date(this.createdAt),
      updated_at: new Date(this.updatedAt),
      status: this.status,
      metadata,
      multitask_strategy: strategy,
      cancel_reason: this.cancelReason ?? null,
    };
  }
}

/** The handler's active runs and the latest that have finished, each visible only to its owner. */
export class RunStore {
  private readonly registry = new RunRegistry<ServedRun>();
  /** The sizes of the finished runs, oldest first. */
  private readonly finished = new Map<ServedRun, number>();
  private finishedSize = 0;

  add(run: ServedRun): void {
    this.registry.add(run);
  }

  delete(run: ServedRun): void {
    this.finishedSize -= this.finished.get(run) ?? 0;
    this.finished.delete(run);
    this.registry.delete(run);
  }

  find(threadId: string | undefined, runId: string): ServedRun | undefined {
    const run = this.registry.find(runId);
    return (threadId ?? run?.threadId) === run?.threadId ? run : undefined;
  }

  /** An owner's runs on a thread, oldest first. */
  list(owner: string, threadId: string): ServedRun[] {
    return this.registry.list(threadId).filter((run) => run.details.owner === owner);
  }

  /** Those of them that are queued or running. */
  listActive(owner: string, threadId: string): ServedRun[] {
    return this.list(owner, threadId).filter((run) => run.isActive);
  }

  /** The logs of a thread's runs, from its latest on, until the signal aborts. */
  async *followThread({ owner, id }: { owner: string; id: string }, signal: AbortSignal): AsyncGenerator<EventLog> {
    const listStarted = (): ServedRun[] => this.list(owner, id).filter(({ status }) => status !== "pending");
    const seen = new WeakSet(listStarted().slice(0, -1));
    while (!signal.aborted) {
      const run = listStarted().find((one) => !seen.has(one));
      if (!run) await new Promise((resolve) => setTimeout(resolve, 50));
      else if (seen.add(run)) yield run.events;
    }
  }

  /** Keeps a finished run for clients that ask later, and deletes the oldest to make room. */
  retain(run: ServedRun): void {
    const size = run.result.length + run.events.size + JSON.stringify(run.details.metadata).length;
    this.finished.set(run, size);
    this.finishedSize += size;
    for (const oldest of this.finished.keys()) {
      const fits = this.finished.size <= MAX_FINISHED_RUNS && this.finishedSize <= MAX_FINISHED_CHARACTERS;
      if (fits || oldest === run) return;
      this.delete(oldest);
    }
  }
}
