import type { AttemptInfo, Hooks, RunInfo, TaskInfo } from "../../types/api/hooks.js";
import type { ChunkSink } from "./chunks.js";
import { GraphError } from "./errors.js";
import { type MaybePromise, markHandled } from "./promise.js";

type Hook<Info> = (info: Info, next: () => Promise<unknown>) => Promise<unknown>;

/** The hooks of a tool that also reads the chunks of each run, whoever starts it. */
export interface WatchingHooks extends Hooks {
  "~watch"?(threadId: string | undefined): ChunkSink;
}

/** Runs `work` within the `run` hooks. */
export function runRunHooks<T>(hooks: readonly Hooks[], info: RunInfo, work: () => MaybePromise<T>): Promise<T> {
  return runWithin(
    hooks.map((owner) => owner.run?.bind(owner)),
    "run",
    info,
    work,
  );
}

/** Runs `work` within the `task` hooks. */
export function runTaskHooks<T>(hooks: readonly Hooks[], info: TaskInfo, work: () => MaybePromise<T>): Promise<T> {
  return runWithin(
    hooks.map((owner) => owner.task?.bind(owner)),
    "task",
    info,
    work,
  );
}

/** The first hook is outermost. What `work` gives or throws stands, whatever the hooks return. */
function runWithin<Info, T>(
  hooks: (Hook<Info> | undefined)[],
  kind: string,
  info: Info,
  work: () => MaybePromise<T>,
): Promise<T> {
  const wrap = (inner: () => Promise<T>, hook: Hook<Info>) => async (): Promise<T> => {
    const { called } = await callHook(hook, info, inner);
    if (called) return called;
    throw new GraphError(
      "INVALID_OPTION",
      `A ${kind} hook did not call next(), so the ${kind} never started. Call it, or throw.`,
    );
  };
  return hooks.filter((hook) => hook !== undefined).reduceRight(wrap, async () => work())();
}

/** The same for `attempt` hooks, each of which may give another result. One that returns nothing keeps that of `next`. */
export function runAttemptHooks(hooks: readonly Hooks[], info: AttemptInfo, work: () => unknown): Promise<unknown> {
  const wrap = (inner: () => Promise<unknown>, owner: Hooks): (() => Promise<unknown>) => {
    const hook = owner.attempt?.bind(owner);
    return hook
      ? () => callHook(hook, info, inner).then(({ returned, called }) => (returned === undefined ? called : returned))
      : inner;
  };
  return hooks.reduceRight(wrap, async () => work())();
}

async function callHook<Info, T>(
  hook: Hook<Info>,
  info: Info,
  inner: () => Promise<T>,
): Promise<{ returned: unknown; called: Promise<T> | undefined }> {
  let called: Promise<T> | undefined;
  const next = (): Promise<T> => {
    // The hook may ignore a failure. That is marked only as it happens, since a second handler ends async stack traces.
    const promise: Promise<T> = inner().catch((error) => {
      markHandled(promise);
      throw error;
    });
    called = promise;
    return promise;
  };
  const returned = await hook(info, next);
  return { returned, called };
}
