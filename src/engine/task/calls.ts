import { AbortError, GraphError } from "../../core/errors.js";
import { HANDOFF, isInterrupt, PAUSE } from "../../core/interrupt.js";
import type { Limiter } from "../../core/limiter.js";
import { noop } from "../../core/promise.js";
import { yieldToEventLoop } from "../../core/timers.js";
import type { TaskOutcome } from "../frame.js";
import type { Call, Replay, Verb } from "../ports.js";

/** What user code returned or threw. */
export type Exit = { readonly result: unknown } | { readonly error: unknown };

/** A promise that knows whether any code has asked for its outcome. `await` calls `then` on a subclass. */
class CallPromise<T> extends Promise<T> {
  static override readonly [Symbol.species] = Promise;
  observed = false;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = T, B = never>(
    onResult?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.observed = true;
    return super.then(onResult, onError);
  }
}

/** What one attempt has asked and called. It records how each ended, so that no `catch` can hide a pause or a fault. */
export class CallTracker {
  paused = false;
  /** An error that the code must not be able to catch. */
  fatal: { readonly error: unknown } | undefined = undefined;
  /** Whether a call was refused or stopped by a cancellation, so that the code may have gone on without it. */
  sawAbort = false;
  /** Whether a graph that it invoked has ended with a Command for it. */
  handedOff = false;
  /** Limits its `task()` calls. They cannot share the limit of the nodes, one of which waits for them. */
  limiter: Limiter | undefined = undefined;
  count = 0;
  private started = 0;
  /** The calls in flight, and whether code that succeeds still waits for each. */
  private readonly inFlight = new Map<Promise<void>, boolean>();
  private readonly failed: { readonly promise: CallPromise<unknown>; readonly error: unknown }[] = [];

  constructor(private replay: Replay | undefined) {}

  listAsked(): unknown[] {
    return this.replay?.listAsked?.() ?? [];
  }

  /** The answer to a question. Without one, it leaves the code. */
  ask(verb: Verb, value: unknown, options: object): unknown {
    const answered = this.getReplay(`${verb}()`).ask(verb, value, options);
    if (answered) return answered.answer;
    this.paused = true;
    throw PAUSE;
  }

  /** Makes a call, and gives its promise. With `awaited`, the attempt waits for it even if its code does not. */
  start<Result, Value>(call: Call<Result>, awaited: boolean, toValue: (result: Result) => Value): Promise<Value> {
    this.started++;
    const promise: CallPromise<Value> = new CallPromise<Value>((resolve, reject) => {
      const fail = (error: unknown): void => {
        if (!isInterrupt(error)) this.failed.push({ promise, error });
        reject(error);
      };
      const settled: Promise<void> = this.run(call)
        .then((outcome) => resolve(toValue(this.unwrap(outcome))))
        .catch(fail)
        .then(() => void this.inFlight.delete(settled));
      this.inFlight.set(settled, awaited);
    });
    // Code may await a call long after it has failed, or pause before it does. `settle` reports one that it never did.
    Promise.prototype.then.call(promise, noop, noop);
    return promise;
  }

  /** Waits for the calls in flight, and gives what the attempt comes to: its code's result, or `HANDOFF`. Else it throws. */
  async settle(exit: Exit): Promise<unknown> {
    if ("error" in exit) this.replay?.interrupt(exit.error);
    const isCutOff = (): boolean => "error" in exit || this.paused || this.handedOff;
    for (let seen = 0; seen < this.started; ) {
      seen = this.started;
      for (const [settled, awaited] of this.inFlight) if (awaited || isCutOff()) await settled;
      // Other branches go on when one has thrown, and may answer the last outcome with another call.
      if (isCutOff()) await yieldToEventLoop();
    }
    const thrown = "error" in exit ? exit : this.failed.find(({ promise }) => !promise.observed);
    const failure = this.paused || isInterrupt(thrown?.error) ? undefined : thrown;
    const { replay } = this;
    this.close();
    const ended = replay?.end(failure);
    if (ended) await ended;
    if (this.fatal) throw this.fatal.error;
    if (this.paused) throw PAUSE;
    if (failure) throw failure.error;
    if (this.handedOff) return HANDOFF;
    if ("error" in exit) throw exit.error;
    return exit.result;
  }

  /** Ends an attempt that has timed out, without waiting for its calls. */
  abandon(error: unknown): void {
    void this.replay?.end({ error });
  }

  /** Refuses all later questions and calls. */
  close(): void {
    this.replay = undefined;
  }

  private async run<Result>(call: Call<Result>): Promise<TaskOutcome<Result>> {
    if (this.fatal) throw this.fatal.error;
    return this.getReplay(call.program ? "A graph" : `Task '${call.name}'`).call(call);
  }

  private unwrap<Result>(outcome: TaskOutcome<Result>): Result {
    if (outcome.status === "done") return outcome.result;
    this.paused ||= outcome.status === "paused";
    if (outcome.status === "paused") throw PAUSE;
    if (outcome.fatal) this.fatal ??= outcome;
    this.sawAbort ||= outcome.error instanceof AbortError;
    throw outcome.error;
  }

  private getReplay(what: string): Replay {
    if (this.replay) return this.replay;
    // Code that goes on after its node has paused will make this call again when the node is replayed.
    if (this.paused) throw PAUSE;
    const fix = "Await it within the node, and pass callbacks to a shared queue through runtime.bind.";
    throw new GraphError("OUTSIDE_NODE", `${what} was called after its node had ended. ${fix}`);
  }
}
