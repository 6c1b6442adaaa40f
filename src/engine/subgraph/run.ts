// Runs a graph within a task: as its node, or because the task's code invokes it.
import type { RunResult } from "../../../types/api/results.js";
import type { Key } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { CancellationToken, linkSignal } from "../../core/cancellation.js";
import type { ChunkSink } from "../../core/chunks.js";
import { isPlainObject } from "../../core/freeze.js";
import { runRunHooks } from "../../core/hooks.js";
import { PAUSE } from "../../core/interrupt.js";
import { isPromise, type MaybePromise, noop } from "../../core/promise.js";
import type { AnyRunOptions } from "../../core/run-options.js";
import { createFrame, type Frame, PAUSED, type TaskOutcome } from "../frame.js";
import { runLoop } from "../loop.js";
import { NO_PERSISTENCE, type TaskLog } from "../ports.js";
import type { Action, Program } from "../program.js";
import { Run, type Settings } from "../run.js";
import { checkUnstored, resolveSettings, subscribe } from "../settings.js";
import { createFirstFrame, startTurn } from "../start.js";
import { toRunResult } from "../stream/frames.js";
import type { Attempt } from "../task/attempt.js";
import { ATTEMPT } from "../task/runtime.js";

/** One run of a graph within an attempt. */
interface SubgraphRequest {
  readonly program: Program;
  readonly caller: Attempt;
  readonly log: TaskLog;
  readonly outer: Settings;
  readonly options: AnyRunOptions;
  readonly sink?: ChunkSink | undefined;
  getId(): string;
  start(run: Run, frame: Frame): MaybePromise<Frame>;
}

/** A run that has stopped. */
interface StoppedRun {
  readonly run: Run;
  readonly frame: Frame;
}

/** Makes a graph a node. It starts from the values that it is given, and what it wrote is the node's result. */
export function createSubgraphAction(program: Program): Action {
  return async (given, runtime) => {
    const caller: Attempt = Reflect.get(runtime, ATTEMPT);
    const { job } = caller;
    const start = (run: Run, frame: Frame): MaybePromise<Frame> =>
      startTurn(run, frame, assignInputs(frame.state, given, caller.state), `The input of subgraph '${job.name}'`);
    const request = { program, caller, log: job.log, outer: job.run.settings, options: {}, getId: () => job.id, start };
    const outcome = await runSubgraph(request);
    if (outcome.status === "done") return void caller.handOff([{ order: 0, frame: outcome.result.frame }]);
    if (outcome.status === "failed" && outcome.fatal) caller.fail(outcome.error);
    throw outcome.status === "failed" ? outcome.error : PAUSE;
  };
}

/**
 * Runs a graph that a task's code invokes. If only the async context tells which task that is, it may be another
 * user's, as in a shared job queue. The graph then `inherits` nothing but that task's storage and cancellation.
 */
export function invokeSubgraph(
  program: Program,
  caller: Attempt,
  inherits: boolean,
  input: unknown,
  options: AnyRunOptions,
  sink?: ChunkSink,
): Promise<RunResult> {
  const calls = caller.openCalls();
  const order = calls.count++;
  // The node keeps its own place under `maxConcurrency`, so the graph's tasks must not wait for it.
  const outer = { ...(inherits ? caller.run.settings : isolateSettings(caller.run.settings)), limiter: undefined };
  const start = (run: Run, frame: Frame): Promise<Frame> => createFirstFrame(run, frame, input);
  const run = (log: TaskLog, label: string, sink?: ChunkSink): Promise<TaskOutcome<StoppedRun>> =>
    runSubgraph({ program, caller, log, outer, options, sink, getId: () => caller.formatCallId(label), start });
  return calls.start({ name: program.name ?? "", input, key: options.key, program, sink, run }, false, (stopped) => {
    if (stopped.frame.parentCommands) throw caller.handOff([{ order, frame: stopped.frame }]);
    return toRunResult(stopped.run, stopped.frame);
  });
}

/** Sets a subgraph's input keys to the given values: directly, and not through its reducers or schemas. */
export function assignInputs(state: State, given: unknown, parent: State): State {
  const values = isPlainObject(given) ? given : {};
  const [plain, shared]: [[Key, unknown][], [Key, Key][]] = [[], []];
  for (const { key } of state.shape.inputs.values()) {
    const value = Object.hasOwn(values, key.name) ? values[key.name] : undefined;
    if (value === undefined) continue;
    // No write need be able to set a channel of the user's own, so the parent's is taken over.
    const theirs = key.kind === "custom" && value === parent.values[key.name] && parent.shape.keys.get(key.name);
    if (theirs && key.channel.equals(theirs.channel)) shared.push([key, theirs]);
    else plain.push([key, value]);
  }
  return state.assign(plain).replace(shared, (_, theirs) => parent.getChannel(theirs));
}

function isolateSettings(settings: Settings): Settings {
  const subscriptions = settings.subscriptions.map((one) => ({ ...one, getsTokens: false }));
  return { ...settings, context: undefined, contextSchema: undefined, visibleThreadId: undefined, subscriptions };
}

async function runSubgraph(request: SubgraphRequest): Promise<TaskOutcome<StoppedRun>> {
  const { program, caller, log, outer, options, sink } = request;
  const token = options.signal || sink ? new CancellationToken(caller) : caller;
  const unlink = options.signal && linkSignal(options.signal, token);
  const scope = { program, path: [...caller.run.path, caller.node.name], parent: caller.run };
  let persistence = NO_PERSISTENCE;
  try {
    sink?.attach(token);
    const resolving = resolveSettings(program, options, outer);
    const settings = subscribe(isPromise(resolving) ? await resolving : resolving, sink, scope.path.length);
    const opening = program.nesting === "none" ? persistence : log.openSubgraph(scope, caller);
    persistence = isPromise(opening) ? await opening : opening;
    if (!persistence.thread) checkUnstored(program, options);
    const run = new Run(program, settings, token, persistence, caller, request.getId);
    const frame = await (settings.hooks.length > 0 ? runWithinHooks(run, request) : runFromStart(run, request));
    if (frame.failure) return { status: "failed", ...frame.failure };
    return frame.status === "done" ? { status: "done", result: { run, frame } } : PAUSED;
  } catch (error) {
    return { status: "failed", error, fatal: isStorageFault(error) };
  } finally {
    persistence.close();
    unlink?.();
    if (token !== caller) token.release();
  }
}

async function runFromStart(run: Run, { start }: SubgraphRequest): Promise<Frame> {
  const { persistence, program } = run;
  const stored = (persistence.thread && (await persistence.load())) || createFrame(program);
  if (stored.step >= 0) return runLoop(run, stored);
  const frame = await start(run, stored);
  persistence.saveStep(frame);
  return runLoop(run, frame);
}

/** The hooks see a result or an error, as they do for any run. */
async function runWithinHooks(run: Run, request: SubgraphRequest): Promise<Frame> {
  const frames: Frame[] = [];
  const work = async (): Promise<RunResult> => {
    const frame = await runFromStart(run, request);
    frames.unshift(frame);
    return toRunResult(run, frame);
  };
  const { hooks, threadId } = run.settings;
  const info = { graph: run.program.name, threadId, path: run.path, input: undefined };
  const thrown = await runRunHooks(hooks, info, work).then(noop, (error) => ({ error }));
  const [frame] = frames;
  if (frame && (!thrown || frame.failure)) return frame;
  throw thrown?.error;
}

/** A graph that could not be loaded or stored has not failed, so its caller must not go on as if it had. */
function isStorageFault(error: unknown): boolean {
  return /^(STORAGE_|MIGRATION_|UNSTORABLE_|LEASE_|INVALID_CONCURRENT)/.test(String(Object(error).code));
}
