import type { RunResult } from "../../types/api/results.js";
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { STREAM_MODES } from "../core/chunks.js";
import { AbortError, checkChoice, checkOption } from "../core/errors.js";
import { isConstant, shallowCopy } from "../core/freeze.js";
import { runRunHooks, type WatchingHooks } from "../core/hooks.js";
import { isPromise, noop } from "../core/promise.js";
import { type AnyStreamOptions, checkRunOptions } from "../core/run-options.js";
import { setRealTimeout } from "../core/timers.js";
import { createFrame, type Frame } from "../engine/frame.js";
import { runLoop } from "../engine/loop.js";
import { NO_PERSISTENCE } from "../engine/ports.js";
import type { RunOpener, RunRequest } from "../engine/request.js";
import { Run, type Settings } from "../engine/run.js";
import { checkUnstored, DEFAULT_SETTINGS, resolveSettings, subscribe } from "../engine/settings.js";
import { createFirstFrame } from "../engine/start.js";
import { toRunResult } from "../engine/stream/frames.js";
import { invokeSubgraph } from "../engine/subgraph/run.js";
import { currentAttempt } from "../engine/task/attempt.js";
import { RunStream } from "./run-stream.js";

/** How long an aborted run waits before it rejects: for its tasks, and for its storage. It keeps its thread until it ends. */
const [TASK_GRACE_MS, STORAGE_GRACE_MS] = [100, 1_000];

/** Runs a graph. Called from within a node, it becomes a part of that node's task, unless it has a thread of its own. */
export function invoke(request: RunRequest, opener: RunOpener | undefined): Promise<RunResult> {
  const { program, input, options, caller, sink } = request;
  const hasOwnThread = opener && options.threadId !== undefined;
  const isNested = caller && !hasOwnThread && (!caller.ended || request.inherits || caller.calls?.paused);
  try {
    checkRunOptions(options);
    checkOption(
      "key",
      options.key,
      !!isNested && typeof options.key === "string",
      "a string, for a call within a node",
    );
    for (const name of isNested ? (["checkpointId", "contextSeed", "metadata", "requestId"] as const) : [])
      checkOption(name, options[name], false, "left out of a call within a node, which has no thread of its own");
  } catch (error) {
    return Promise.reject(error);
  }
  if (isNested) {
    // The graph may start later, when the caller has put other values into its object.
    const own = isConstant(input) ? input : shallowCopy(input);
    return invokeSubgraph(program, caller, request.inherits ?? false, own, options, sink);
  }

  const token = new CancellationToken(caller?.ended ? undefined : caller);
  const running = caller
    ? currentAttempt.enter(undefined, () => runRoot(request, opener, token))
    : runRoot(request, opener, token);
  request.onStart?.(running.catch(noop));
  if (!options.signal && !sink) return running;
  return new Promise((resolve, reject) => {
    const timers: (() => void)[] = [];
    const stopListening = token.onCancel((reason) => {
      if (!(reason instanceof AbortError)) return;
      timers.push(setRealTimeout(() => token.busy && reject(reason), TASK_GRACE_MS));
      timers.push(setRealTimeout(() => reject(reason), STORAGE_GRACE_MS));
    });
    running.then(resolve, reject).then(() => [stopListening, ...timers].map((stop) => stop()));
  });
}

/** Runs a graph as its chunks are read. */
export function stream(request: RunRequest, opener: RunOpener | undefined): RunStream {
  const { streamMode = "updates", subgraphs = false, ...options }: AnyStreamOptions = request.options;
  const modes = [streamMode].flat();
  return new RunStream(new Set(modes), subgraphs, async (sink) => {
    for (const mode of modes) checkChoice("streamMode", mode, STREAM_MODES);
    const result = await currentAttempt.enter(request.caller, () => invoke({ ...request, options, sink }, opener));
    if (result.status === "done") return result;
    const { status, values, ...data } = result;
    sink.push({ type: "paused", data, path: [] });
    return result;
  });
}

async function runRoot(
  request: RunRequest,
  opener: RunOpener | undefined,
  token: CancellationToken,
): Promise<RunResult> {
  const { program, input, options, sink, executor, caller } = request;
  const unlink = options.signal && linkSignal(options.signal, token);
  sink?.attach(token);
  try {
    const inherited = request.inherits ? caller?.run.settings : undefined;
    const outer =
      inherited || executor
        ? { ...DEFAULT_SETTINGS, executor, context: inherited?.context, contextSchema: inherited?.contextSchema }
        : DEFAULT_SETTINGS;
    const resolving = resolveSettings(program, options, outer);
    const resolved = subscribe(isPromise(resolving) ? await resolving : resolving, sink, 0);
    const settings = program.hooks.reduce(addWatcher, resolved);
    const work = async (): Promise<RunResult> => {
      if (token.reason) throw token.reason;
      const { run, frame } = await (opener
        ? opener.openRun(request, settings, token)
        : openUnstored(request, settings, token));
      try {
        return toRunResult(run, await runLoop(run, frame));
      } finally {
        const closing = run.persistence.close();
        if (closing) await closing;
      }
    };
    const { hooks, threadId } = settings;
    return await (hooks.length > 0
      ? runRunHooks(hooks, { graph: program.name, threadId, path: [], input }, work)
      : work());
  } finally {
    // The node may catch this run's abort, and return something in place of its result.
    if (caller?.reason) caller.openCalls().sawAbort = true;
    unlink?.();
    token.release();
  }
}

function addWatcher(settings: Settings, hooks: WatchingHooks): Settings {
  return subscribe(settings, hooks["~watch"]?.(settings.threadId), 0);
}

async function openUnstored(
  { program, input, options }: RunRequest,
  settings: Settings,
  token: CancellationToken,
): Promise<{ run: Run; frame: Frame }> {
  checkUnstored(program, options);
  const run = new Run(program, settings, token, NO_PERSISTENCE);
  return { run, frame: await createFirstFrame(run, createFrame(program), input) };
}
