// LangChain's runnables look for a config in the async context when they are given none. This puts one there.
//
// Whatever is in that context also reaches the jobs of other users that a queue starts from it. So it never holds a
// signal or a handler that is tied to a node: each look makes a new pair, which is tied once its call's owner is known.
import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as provider } from "@langchain/core/singletons";
import { createLocalStorage } from "../core/async-context.js";
import { share } from "../core/shared.js";
import { findAttempt } from "../integration/index.js";
import { awaitAs } from "./awaiting.js";
import { type AnyRuntime, Caller } from "./caller.js";
import { TokenHandler } from "./handler.js";

/** Where LangChain keeps the config, within the `extra` of its async context. */
const CONFIG_KEY = Symbol.for("lc:child_config");

/**
 * The config that ties a LangChain call to a node: its tokens go to that node's stream, and it is aborted with it. Pass
 * it where nothing else shows whose the call is, or where there is no async context.
 *
 * @example
 * const answer = await model.invoke("Tell a joke.", toRunnableConfig(runtime));
 */
export function toRunnableConfig(runtime: AnyRuntime): {
  signal: AbortSignal;
  callbacks: TokenHandlers;
} {
  const handler = new TokenHandler(Caller.from(runtime), runtime.signal);
  return { signal: handler.signal, callbacks: [handler] };
}

type TokenHandlers = Extract<RunnableConfig["callbacks"], unknown[]>;

/**
 * Runs `work` so that each runnable within it gets a config, which holds nothing of the user's. LangChain's own
 * `runWithConfig` takes a fixed one, and would turn tracing off.
 */
export function runWithAmbientConfig<T>(work: () => T): T {
  const get = (): RunnableConfig => {
    const handler = createAmbientHandler();
    return { signal: handler.signal, callbacks: [handler] };
  };
  const outer = provider.getInstance().getStore();
  // The trace and the context variables around it stay. The config around it may be another user's.
  const fields = { ...Object.getOwnPropertyDescriptors(outer?.extra ?? {}), [CONFIG_KEY]: { get } };
  const extra = { value: Object.defineProperties({}, fields), enumerable: true, writable: true };
  return provider.getInstance().run(Object.create(outer ?? Object.prototype, { extra }), work);
}

const guarded = /* @__PURE__ */ share("guardedContexts", () => new WeakSet<object>());

/** Gives LangChain an async context, which it has only once some library has made one for it. */
export function enableAsyncContext(): void {
  const created = createLocalStorage();
  if (!created) return;
  provider.initializeGlobalInstance(created);
  const storage = provider.getInstance();
  if (guarded.has(storage)) return;
  guarded.add(storage);
  // A tool, a `RunnableLambda` and `stream()` put their own config there, with the signal and the handler that they got.
  const run = storage.run.bind(storage);
  storage.run = (store, work, ...args) => {
    const caller = untieConfig(Object(store).extra)?.findStarter();
    if (!caller || Reflect.get(work, Symbol.toStringTag) !== "AsyncFunction") return run(store, work, ...args);
    // Without a frame of its caller, the trace of what such a function awaits would end at it.
    return run(store, () => awaitAs(caller.number, async () => await work(...args))) as never;
  };
}

/** If the config in a context has a handler of ours, has each look at it find a new one. Gives the one that it had. */
function untieConfig(extra: object | undefined): TokenHandler | undefined {
  const config: RunnableConfig | undefined = extra && Object.getOwnPropertyDescriptor(extra, CONFIG_KEY)?.value;
  const { callbacks = [], signal } = config ?? {};
  const tied = (Array.isArray(callbacks) ? callbacks : callbacks.handlers).find(isTokenHandler);
  if (!tied) return undefined;
  const get = (): RunnableConfig => {
    const handler = createAmbientHandler();
    const untied = { ...config, signal: !signal || signal === tied.signal ? handler.signal : signal };
    if (Array.isArray(callbacks))
      return { ...untied, callbacks: callbacks.map((one) => (one === tied ? handler : one)) };
    const manager = callbacks.copy([handler]);
    manager.removeHandler(tied);
    return { ...untied, callbacks: manager };
  };
  Object.defineProperty(extra, CONFIG_KEY, { get });
  return tied;
}

function createAmbientHandler(): TokenHandler {
  return new TokenHandler(Caller.find(findAttempt()));
}

/** By its name, since another copy of the library may have made it. */
function isTokenHandler(handler: object): handler is TokenHandler {
  return Reflect.get(handler, "name") === "stepgraph" && "findStarter" in handler;
}
