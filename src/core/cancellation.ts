import { AbortError, type GraphError } from "./errors.js";

/**
 * A reason to stop, passed down from a run to its tasks and their subgraphs. An `AbortSignal` costs more than a whole
 * step, so one is made only when something asks for it.
 */
export class CancellationToken {
  /** Whether tasks are at work under this, which a stop has to wait for. */
  busy = false;
  #reason: GraphError | undefined;
  #listeners: Set<(reason: GraphError) => void> | undefined;
  #signal: AbortSignal | undefined;
  #unlink: (() => void) | undefined;

  constructor(private readonly parent?: CancellationToken) {}

  /** Why this was stopped, if it was. */
  get reason(): GraphError | undefined {
    return this.#reason ?? this.parent?.reason;
  }

  /** Whether any code has read the signal, and so may have cut its work short. */
  get isSignalRead(): boolean {
    return this.#signal !== undefined;
  }

  /** The same as a platform signal. */
  get signal(): AbortSignal {
    if (!this.#signal) {
      const controller = new AbortController();
      this.#signal = controller.signal;
      this.onCancel((reason) => controller.abort(reason instanceof AbortError ? reason.cause : reason));
    }
    return this.#signal;
  }

  /** Stops this, and all below it. Only the first reason counts. */
  cancel(reason: GraphError): void {
    if (this.#reason) return;
    this.#reason = reason;
    for (const listener of this.#listeners ?? []) listener(reason);
  }

  /** Calls back on a stop, or at once after one. Returns the way to stop listening. */
  onCancel(listener: (reason: GraphError) => void): () => void {
    const stopped = this.reason;
    if (stopped) {
      listener(stopped);
    } else {
      this.#listeners ??= new Set();
      this.#listeners.add(listener);
      this.#unlink ??= this.parent?.onCancel((reason) => this.cancel(reason));
    }
    return () => this.#listeners?.delete(listener);
  }

  /** Lets go of the one above, which lives longer. */
  release(): void {
    this.#unlink?.();
  }
}

const linkedTokens = new WeakMap<AbortSignal, Set<CancellationToken>>();

/** Passes a signal's abort on. Runs that share a signal share one listener, since Node warns of more than ten. */
export function linkSignal(signal: AbortSignal, cancel: CancellationToken): () => void {
  if (signal.aborted) cancel.cancel(new AbortError(signal.reason));
  const known = linkedTokens.get(signal);
  const all = known ?? new Set();
  if (!known) {
    linkedTokens.set(signal, all);
    signal.addEventListener("abort", abortAll(signal, all), { once: true });
  }
  all.add(cancel);
  return () => all.delete(cancel);
}

function abortAll(signal: AbortSignal, all: Set<CancellationToken>): () => void {
  return () => {
    for (const cancel of all) cancel.cancel(new AbortError(signal.reason));
  };
}

/** Waits for a time or for `wake`, whichever comes first. Rejects on a stop. */
export function delay(ms: number, cancel: CancellationToken, wake?: Promise<unknown>): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const time = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
    wake?.then(() => resolve());
  });
  return raceCancellation(time, cancel).finally(() => clearTimeout(timer));
}

/** The promise's result, unless a stop comes first. */
export function raceCancellation<T>(promise: Promise<T>, cancel: CancellationToken): Promise<T> {
  return new Promise((resolve, reject) => {
    const unlisten = cancel.onCancel(reject);
    promise.then(resolve, reject).finally(unlisten);
  });
}
