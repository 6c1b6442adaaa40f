import type { TaskInfo } from "../../../types/api/hooks.js";
import type { Interrupt } from "../../../types/api/results.js";
import type { State } from "../../channels/state.js";
import { AsyncVariable } from "../../core/async-context.js";
import { CancellationToken } from "../../core/cancellation.js";
import { hashText } from "../../core/ids.js";
import { HANDOFF } from "../../core/interrupt.js";
import type { MaybePromise } from "../../core/promise.js";
import type { Frame } from "../frame.js";
import type { CallingAttempt, TaskLog } from "../ports.js";
import type { Node, Policy } from "../program.js";
import type { Run, RunOwner } from "../run.js";
import { CallTracker } from "./calls.js";

/** Something that `runTask` runs, in one attempt or several: a task of a step, or a call of a `task()` within one. */
export interface Job<Result = unknown> {
  readonly run: Run;
  /** The frame of its step. */
  readonly frame: Frame;
  readonly node: Node;
  readonly kind: TaskInfo["kind"];
  /** The node's name, or the `task()`'s. */
  readonly name: string;
  readonly input: unknown;
  readonly policy: Policy | undefined;
  readonly token: CancellationToken;
  /** The attempt whose code, or whose subgraph, it runs within. */
  readonly owner: RunOwner | undefined;
  /** The same across retries and resumes. */
  readonly id: string;
  readonly log: TaskLog;
  /** Whether its log has anything to note when it ends. */
  readonly isLogged: boolean;
  /** It runs only a node, for a run in another process. That one calls the hooks, tells the streams and routes. */
  readonly isRemote?: boolean;
  /** The latest attempt. */
  attempt: Attempt | undefined;
  /** Gives what to keep of it, should the run be stopped while it is at work. */
  getDraft?: (() => Result | undefined) | undefined;
  /** Does the work. It throws what failed, or `PAUSE`. */
  execute(): MaybePromise<Result>;
  /** A result as the `updates` mode gives it. */
  toUpdates(result: Result): unknown[];
}

/** A graph that ended with something for the node around it. `order` is its place among that node's calls. */
export interface Handoff {
  readonly order: number;
  readonly frame: Frame;
}

const NO_HANDOFFS: readonly Handoff[] = [];

/** The attempt whose code is running, where the platform can tell. */
export const currentAttempt = new AsyncVariable<Attempt>("attempt");

/** One try at a job. Most never ask, call or listen, so all that they need for that is made late. */
export class Attempt extends CancellationToken implements CallingAttempt, RunOwner {
  /** Once it has ended, nothing that its code still does counts. */
  ended = false;
  /** Present once it has asked or called something. */
  calls: CallTracker | undefined = undefined;
  /** The graphs within it whose writes and Commands are its result. */
  handoffs: readonly Handoff[] = NO_HANDOFFS;
  /** Called on each sign of life, if it has an idle timeout. */
  onProgress: (() => void) | undefined = undefined;
  /** To whom a cache may serve its result. */
  cacheReach: "all" | "thread" | "none" = "all";

  constructor(
    readonly job: Job,
    readonly number: number,
    /** The place among its node's routers of the one that it runs, if it runs one. */
    private readonly router?: number,
  ) {
    super(job.token);
    job.attempt?.end();
    job.attempt = this;
  }

  get run(): Run {
    return this.job.run;
  }

  get node(): Node {
    return this.job.node;
  }

  get state(): State {
    return this.job.frame.state;
  }

  get isCached(): boolean {
    return this.job.policy?.cache !== undefined || this.job.owner?.isCached === true;
  }

  /** Whether it was cancelled and its code may know, so that what the code returned or threw is not its outcome. */
  get isCutShort(): boolean {
    return (this.isSignalRead || this.calls?.sawAbort === true) && this.job.token.reason !== undefined;
  }

  /** Takes what graphs within it have ended with, and gives the signal that leaves its code. */
  handOff(handoffs: readonly Handoff[]): Error {
    this.handoffs = [...this.handoffs, ...handoffs];
    if (this.calls) this.calls.handedOff = true;
    return HANDOFF;
  }

  /** Its questions and calls. */
  openCalls(): CallTracker {
    this.calls ??= new CallTracker(this.ended ? undefined : this.job.log.startReplay(this, this.router));
    return this.calls;
  }

  /** The `taskId` of one of its calls. */
  formatCallId(label: string): string {
    return `${this.job.id}/${hashText(JSON.stringify(label))}`;
  }

  isWithin(other: RunOwner): boolean {
    return this === other || this.job.owner?.isWithin(other) === true;
  }

  fail(error: unknown): void {
    this.openCalls().fatal ??= { error };
  }

  get hasFailed(): boolean {
    return this.calls?.fatal !== undefined;
  }

  announce(getQuestion: () => Interrupt): void {
    if (this.run.hasSubscriber("interrupts")) this.run.emit("interrupts", getQuestion());
  }

  reportProgress(): void {
    this.onProgress?.();
    this.job.owner?.reportProgress();
  }

  forbidCaching(): void {
    this.restrictCaching("none");
  }

  restrictCaching(reach: "thread" | "none"): void {
    if (this.cacheReach !== "none") this.cacheReach = reach;
    this.job.owner?.restrictCaching(reach);
  }

  /** Cuts it off from the run. */
  end(): void {
    if (this.ended) return;
    this.ended = true;
    this.calls?.close();
    this.release();
  }
}
