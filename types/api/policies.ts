/**
 * When a node that failed is tried again.
 *
 * @example
 * const patient: RetryPolicy = { maxAttempts: 5, initialMs: 1_000 };
 */
export interface RetryPolicy {
  /** How many attempts in all. Default: 3. */
  readonly maxAttempts?: number | undefined;
  /** The wait before the second attempt. Default: 500. */
  readonly initialMs?: number | undefined;
  /** What each wait is multiplied by. Default: 2. */
  readonly factor?: number | undefined;
  /** The longest wait, unless the error's `Retry-After` asks for more. Default: 128,000. */
  readonly maxMs?: number | undefined;
  /** Varies each wait by up to a quarter. Default: true. */
  readonly jitter?: boolean | undefined;
  /** Whether an error is worth another attempt. Default: `isTransient`. */
  readonly retryOn?: ((error: unknown) => boolean) | undefined;
}

/** How long one attempt may take. */
export interface TimeoutPolicy {
  /** In all. */
  readonly runMs?: number | undefined;
  /** Without a sign of life: an `emit`, a `heartbeat`, or a subgraph's step. */
  readonly idleMs?: number | undefined;
}

/** Spares a node a run on an input that it has seen. */
export interface CachePolicy<Input> {
  /** How long a result lasts. Default: as the cache says. */
  readonly ttlMs?: number | undefined;
  /** What makes two inputs the same. Default: the whole input, and the context. */
  readonly key?: ((input: Input) => string) | undefined;
}

/** Keeps results for cache policies, within one process. `MemoryCache` is one. */
export interface Cache {
  /** The result under a key, if it is still alive. */
  get(key: string): { readonly value: unknown } | undefined;
  /** Keeps a result. */
  set(key: string, value: unknown, ttlMs?: number): void;
}

/** The policies of a `task()`. */
export interface TaskOptions<Args extends unknown[]> {
  /** Names a call, in place of its arguments. A replay finds the call by it, and the call's `taskId` rests on it. */
  readonly key?: ((...args: Args) => string) | undefined;
  /** The task may simply run again, so a replay that calls it with other arguments is no error. */
  readonly repeatable?: boolean | undefined;
  /** Tries it again when it fails. */
  readonly retry?: RetryPolicy | undefined;
  /** Fails an attempt that takes longer than this, in milliseconds. */
  readonly timeout?: number | TimeoutPolicy | undefined;
  /** Reuses its result for the same arguments. */
  readonly cache?:
    | { readonly ttlMs?: number | undefined; readonly key?: ((...args: Args) => string) | undefined }
    | undefined;
}
