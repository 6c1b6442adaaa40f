// LangChain's runnables look for a config in the async context when they are given none. This puts one there.
import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as provider } from "@langchain/core/singletons";
import { createLocalStorage } from "../core/async-context.js";
import { findAttempt } from "../integration/index.js";
import { traceAwaiters } from "./awaiting.js";
import { type AnyRuntime, Caller } from "./caller.js";
import { TokenHandler } from "./handler.js";

/** Where LangChain keeps the config, within the `extra` of its async context. */
const CONFIG_KEY = Symbol.for("lc:child_config");

/**
 * The config that ties a LangChain call to a node: its tokens go to that node's stream, and it is aborted with it. Pass
 * it where the async context cannot be trusted, as in a queue that runs share, or where there is none.
 *
 * @example
 * const answer = await queue.add(() => model.invoke(prompt, toRunnableConfig(runtime)));
 */
export function toRunnableConfig(runtime: AnyRuntime): {
  signal: AbortSignal;
  callbacks: TokenHandlers;
} {
  const caller = Caller.from(runtime);
  return { signal: runtime.signal, callbacks: [new TokenHandler(caller, { isAddressed: true })] };
}

/**
 * Runs a job that belongs to no graph, so that no run streams or aborts its calls, whichever async context it is in.
 *
 * @example
 * await queue.add(() => runDetached(() => model.invoke(prompt)));
 */
export function runDetached<T>(job: () => T): T {
  return runWithConfig(() => undefined, job);
}

type TokenHandlers = Extract<RunnableConfig["callbacks"], unknown[]>;

/**
 * Runs `work` so that each runnable within it gets a config from `getConfig`. LangChain's own `runWithConfig` takes a
 * fixed one, and would turn tracing off.
 */
export function runWithConfig<T>(getConfig: () => RunnableConfig | undefined, work: () => T): T {
  const outer = provider.getInstance().getStore();
  // The trace and the context variables around it stay. The config around it may be another user's.
  const fields = { ...Object.getOwnPropertyDescriptors(outer?.extra ?? {}), [CONFIG_KEY]: { get: getConfig } };
  const extra = { value: Object.defineProperties({}, fields), enumerable: true, writable: true };
  return provider.getInstance().run(Object.create(outer ?? Object.prototype, { extra }), work);
}

/** Gives LangChain an async context, which it has only once some library has made one for it. */
export function enableAsyncContext(): void {
  const storage = createLocalStorage();
  if (storage) provider.initializeGlobalInstance(storage);
}

/** A config for one call by the attempt in whose async context it is made. It holds nothing of the user's. */
export function createAmbientConfig(): RunnableConfig | undefined {
  const caller = Caller.find(findAttempt());
  if (!caller) return undefined;
  const controller = new AbortController();
  // A queue starts its next job in the context of one that was aborted, so that call has to be known for its own first.
  if (!caller.runtime.signal.aborted) caller.link(controller);
  const wasAwaited = caller.isFresh || !caller.runtime.isStreamed("messages") ? () => true : traceAwaiters();
  return { signal: controller.signal, callbacks: [new TokenHandler(caller, { controller, wasAwaited })] };
}
