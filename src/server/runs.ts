import type { Fields } from "../core/freeze.js";
import { noop } from "../core/promise.js";
import { notFound } from "./errors.js";
import type { Feed } from "./feed.js";

/** How many finished runs are remembered, and how many characters of their results and events. */
const REMEMBERED_RUNS = 10_000;
const REMEMBERED_CHARACTERS = 32 * 2 ** 20;

/** Where a run stands, in the protocol's words. A pause is a success, and `"interrupted"` means cancelled. */
export type RunStatus = "pending" | "running" | "success" | "error" | "interrupted";

/** What never changes about a run. */
export interface RunFacts {
  readonly id: string;
  readonly owner: string;
  readonly threadId: string;
  readonly assistantId: string;
  readonly strategy: string;
  readonly metadata: Fields;
}

/** One run that this handler started. */
export class ServedRun {
  status: RunStatus = "pending";
  /** What `wait` and `join` answer, as JSON. */
  result = "";
  /** Resolves when the run has ended, and its status and result are final. */
  readonly ended: Promise<void>;
  /** Stops the run. A finished run has none. */
  controller: AbortController | undefined = new AbortController();
  private readonly createdAt = Date.now();
  private updatedAt = this.createdAt;
  private cancelReason: string | null = null;
  private resolve = noop;

  constructor(
    readonly facts: RunFacts,
    readonly feed: Feed,
  ) {
    this.ended = new Promise((resolve) => {
      this.resolve = resolve;
    });
  }

  /** Whether it has been told to stop, and has yet to. */
  get stopping(): boolean {
    return this.controller?.signal.aborted ?? false;
  }

  cancel(reason: string): void {
    if (!this.controller || this.stopping) return;
    this.cancelReason = reason;
    this.controller.abort(new Error(reason));
    this.feed.release();
  }

  finish(status: RunStatus, result: string): void {
    [this.status, this.result, this.updatedAt, this.controller] = [status, result, Date.now(), undefined];
    this.feed.end();
    this.resolve();
  }

  /** The run as the protocol describes it. */
  describe(): Fields {
    const { id, threadId, assistantId, metadata, strategy } = this.facts;
    return {
      run_id: id,
      thread_id: threadId,
      assistant_id: assistantId,
      created_at: new Date(this.createdAt),
      updated_at: new Date(this.updatedAt),
      status: this.status,
      metadata,
      multitask_strategy: strategy,
      cancel_reason: this.cancelReason,
    };
  }
}

/** The runs that are under way in this process, and the latest that have finished. */
export class Runs {
  private readonly byId = new Map<string, ServedRun>();
  private readonly byThread = new Map<string, Set<ServedRun>>();
  /** The finished runs, oldest first, with their sizes. */
  private readonly finished = new Map<ServedRun, number>();
  private size = 0;

  add(run: ServedRun): void {
    const { id, threadId } = run.facts;
    this.byId.set(id, run);
    if (!this.byThread.get(threadId)?.add(run)) this.byThread.set(threadId, new Set([run]));
  }

  /** One of an owner's runs. */
  get(owner: string, threadId: string | undefined, runId: string): ServedRun {
    const run = this.byId.get(runId);
    if (run?.facts.owner === owner && (threadId ?? run.facts.threadId) === run.facts.threadId) return run;
    throw notFound("run", runId);
  }

  /** An owner's runs on a thread, oldest first. */
  of(owner: string, threadId: string): ServedRun[] {
    return [...(this.byThread.get(threadId) ?? [])].filter(({ facts }) => facts.owner === owner);
  }

  /** Those of them that are queued or running. */
  active(owner: string, threadId: string): ServedRun[] {
    return this.of(owner, threadId).filter((run) => run.controller);
  }

  /** Notes that a run has finished, and forgets the oldest to make room. */
  retire(run: ServedRun): void {
    const size = run.result.length + run.feed.size + JSON.stringify(run.facts.metadata).length;
    this.finished.set(run, size);
    this.size += size;
    for (const oldest of this.finished.keys()) {
      if (oldest === run || (this.finished.size <= REMEMBERED_RUNS && this.size <= REMEMBERED_CHARACTERS)) return;
      this.forget(oldest);
    }
  }

  forget(run: ServedRun): void {
    const { id, threadId } = run.facts;
    this.size -= this.finished.get(run) ?? 0;
    this.finished.delete(run);
    this.byId.delete(id);
    const siblings = this.byThread.get(threadId);
    if (siblings?.delete(run) && siblings.size === 0) this.byThread.delete(threadId);
  }
}
