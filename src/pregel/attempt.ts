import type { AsyncLocalStorage } from "node:async_hooks";
import { CancellationToken } from "../core/cancellation.js";
import { createId } from "../core/fingerprint.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import type { WorkRecord } from "./frame.js";
import type { Node } from "./program.js";
import { Replay } from "./replay.js";
import type { Run } from "./run.js";

/** Something that is run, perhaps more than once: a task of a step, or a call of a `task()` within one. */
export interface Job {
  readonly run: Run;
  readonly node: Node;
  /** The node's name, or the `task()`'s. */
  readonly name: string;
  /** What stops it. */
  readonly cancel: CancellationToken;
  /** The latest try. */
  attempt: Attempt | undefined;
  /** The same across retries and resumes. */
  id(): string;
  /** Where it is stored, if it is. */
  place(): DocumentCursor<WorkRecord> | undefined;
}

/** One try at a job. Most never ask, call or listen, so all that they need for that is made late. */
export class Attempt extends CancellationToken {
  /** Once it has ended, nothing that its code still does counts. */
  ended = false;
  /** Present once it has asked or called something. */
  replayed: Replay | undefined = undefined;
  /** Called on each sign of life, if it has an idle timeout. */
  onProgress: (() => void) | undefined = undefined;

  constructor(
    readonly job: Job,
    readonly number: number,
    /** The attempt whose code, or whose subgraph, this runs within. */
    private readonly outer = currentAttempt(),
  ) {
    super(job.cancel);
    job.attempt?.end();
    job.attempt = this;
  }

  /** Its questions and calls. */
  get replay(): Replay {
    this.replayed ??= new Replay(this.ended ? undefined : this.job.place());
    return this.replayed;
  }

  /** Tells the idle timeouts, here and above, that work goes on. */
  progress(): void {
    this.onProgress?.();
    this.outer?.progress();
  }

  /** Cuts it off from the run. */
  end(): void {
    this.ended = true;
    this.replayed?.slot?.close();
    this.release();
  }
}

/** The id of a run's task: unique, and the same in every process that runs it. */
export function taskIdOf(run: Run, id: number): string {
  run.nonce ??= run.nesting?.id() ?? run.slot?.get("nonce") ?? createId();
  return `${run.nonce}.${id}`;
}

type Storage = AsyncLocalStorage<Attempt | undefined>;
const platform = globalThis as { AsyncLocalStorage?: new () => Storage } & typeof globalThis;
// Not an import, which a bundler for browsers would fail on.
const Storage =
  platform.process?.getBuiltinModule?.("node:async_hooks")?.AsyncLocalStorage ?? platform.AsyncLocalStorage;
const storage: Storage | undefined = Storage && new Storage();

/** The attempt whose code is running, where the platform can tell. */
export function currentAttempt(): Attempt | undefined {
  return storage?.getStore();
}

/** Calls a function so that it, and all that it awaits, finds this attempt. */
export function within<A, B, R>(attempt: Attempt | undefined, action: (a: A, b: B) => R, a: A, b: B): R {
  return storage ? storage.run(attempt, action, a, b) : action(a, b);
}
