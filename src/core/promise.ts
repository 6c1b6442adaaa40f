/** A value that is at hand, or on its way. A promise costs more than a step's own work, so none is made needlessly. */
export type MaybePromise<T> = T | Promise<T>;

/** Whether `await` would wait for the value. */
export function isPromise<T>(value: MaybePromise<T>): value is Promise<T> {
  return typeof (value as Partial<Promise<unknown>> | undefined)?.then === "function";
}

/** Continues at once with a value, and later with a promise. */
export function andThen<T, R>(value: MaybePromise<T>, next: (value: T) => MaybePromise<R>): MaybePromise<R> {
  return isPromise(value) ? Promise.resolve(value).then(next) : next(value);
}

/** Does nothing. */
export function noop(): void {}

/** Marks a promise whose rejection is reported another way, or later. */
export function markHandled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(noop);
  return promise;
}

/** `Promise.all`, which makes no promise if all the values are at hand. */
export function awaitAll<T>(values: readonly MaybePromise<T>[]): MaybePromise<readonly T[]> {
  return values.some(isPromise) ? Promise.all(values) : (values as readonly T[]);
}

/** Waits for a number of things to end. `Promise.all` would make another promise for each. */
export class Countdown {
  private resolve = noop;

  constructor(private left: number) {}

  readonly count = (): void => {
    if (--this.left === 0) this.resolve();
  };

  /** Something to wait for, unless all have ended. */
  wait(): MaybePromise<void> {
    if (this.left > 0) return new Promise((resolve) => (this.resolve = resolve));
  }
}
