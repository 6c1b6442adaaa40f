import type { AsyncLocalStorage } from "node:async_hooks";
import { share } from "./shared.js";

type LocalStorage<T> = AsyncLocalStorage<T | undefined>;

/** A value that follows the code which was started with it, across `await`. A browser has no such thing, and no value. */
export class AsyncVariable<T> {
  private readonly storage: LocalStorage<T> | undefined;

  /** Every copy of the library finds the same slot under its name. */
  constructor(name: string) {
    this.storage = share(name, createLocalStorage<T>);
  }

  get(): T | undefined {
    return this.storage?.getStore();
  }

  /** Calls a function so that it, and all that it awaits, finds this value. */
  run<A, B, Result>(value: T | undefined, action: (a: A, b: B) => Result, a: A, b: B): Result {
    return this.storage ? this.storage.run(value, action, a, b) : action(a, b);
  }

  /** The same for a function without arguments. */
  enter<Result>(value: T | undefined, action: () => Result): Result {
    return this.run(value, action, undefined, undefined);
  }
}

/** A new `AsyncLocalStorage`, if the platform has the class. */
export function createLocalStorage<T>(): LocalStorage<T> | undefined {
  // Not an import, which a bundler for browsers would fail on. Next.js has the global, and at its edge no other way works.
  const Class =
    Reflect.get(globalThis, "AsyncLocalStorage") ??
    globalThis.process?.getBuiltinModule?.("node:async_hooks")?.AsyncLocalStorage;
  return Class && new Class();
}
