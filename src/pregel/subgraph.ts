import type { RunResult } from "../../types/api/results.js";
import { CancellationToken, linkSignal } from "../core/cancellation.js";
import { Command } from "../core/command.js";
import { GraphError } from "../core/errors.js";
import { fingerprint } from "../core/fingerprint.js";
import { isPlainObject } from "../core/freeze.js";
import { Lru } from "../core/lru.js";
import type { JsonObject } from "../durable/codec/json.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import type { Attempt } from "./attempt.js";
import { type CallRecord, OWN_GRAPH, type RootFrame } from "./frame.js";
import { hooked } from "./hooks.js";
import { enter, takeCommand, takeValues } from "./input.js";
import { drive } from "./loop.js";
import { migrated } from "./migrate.js";
import type { Outlet } from "./outlet.js";
import type { Action, Key, Program } from "./program.js";
import { parseAnswers, reopen } from "./questions.js";
import { HANDOFF, PAUSE } from "./replay.js";
import { restorePlan, restoreState, withStored } from "./restore.js";
import { Run, type Settings } from "./run.js";
import { NodeRuntime } from "./runtime.js";
import { type AnyRunOptions, checkUnstored, settingsOf } from "./settings.js";
import { resultOf } from "./snapshot.js";
import type { State } from "./state.js";

/** The code of the graphs that this process has compiled. A stored call of any other was made by an older release. */
export const knownCode = new Lru<true>(10_000, Infinity);

/** Makes a graph a node. It starts from the values that it is given, and its run is the node's result. */
export function subgraphAction(program: Program): Action {
  return (given, runtime) => {
    const attempt = NodeRuntime.attemptOf(runtime);
    const { run: parent, node } = attempt.job;
    const begin = (run: Run): Promise<void> =>
      enter(run, startingState(run, given), `The input of subgraph '${node.name}'`);
    const key = parent.slot ? attempt.replay.claim(OWN_GRAPH) : OWN_GRAPH;
    const running = runNested(program, attempt, key, parent.settings, {}, undefined, begin).then((run) => {
      for (const join of run.unmet)
        if (!parent.unmet.some((known) => fingerprint(known) === fingerprint(join)))
          parent.unmet = [...parent.unmet, join];
      return run;
    });
    return parent.slot ? attempt.replay.track(running, true) : running;
  };
}

/** A subgraph's input keys are set directly, and not through its reducers or schemas. */
function startingState({ program, state, nesting }: Run, given: unknown): State {
  const values = isPlainObject(given) ? given : {};
  const outer = nesting!.parent.state;
  const keys = Array.from(program.inputs.values(), ({ key }) => key).filter(
    ({ name }) => Object.hasOwn(values, name) && values[name] !== undefined,
  );
  const isShared = ({ kind, name, channel }: Key): boolean =>
    kind === "custom" &&
    values[name] === outer.values[name] &&
    channel.equals(outer.program.keys.get(name)?.channel ?? {});
  return state
    .holding(
      keys.filter((key) => !isShared(key)).map((key) => [key, values[key.name]]),
      "values",
    )
    .adopting(outer, keys.filter(isShared));
}

/** Runs a graph that a node's code invokes, as a part of that node's task. */
export function invokeNested(
  program: Program,
  attempt: Attempt,
  input: unknown,
  options: AnyRunOptions,
  outlet?: Outlet,
): Promise<RunResult> {
  const { replay, job } = attempt;
  const { instance, fleeting, code } = program.identity;
  const caller = [job.run.program.identity.instance, fleeting ? "" : instance, code] as const;
  // Under the same parent, a graph that lasts is the same object. In another process, only its code can tell.
  const fits = ({ caller: [parent, self, oldCode] = caller }: CallRecord): boolean =>
    (oldCode === code || !knownCode.get(String(oldCode))) && (parent !== caller[0] || self === caller[1]);
  const key = replay.claim(`graph ${program.name ?? ""} ${replay.slot ? fingerprint(input) : ""}`, fits);
  replay.slotOf(key)?.put("caller", caller);
  const begin = (run: Run): Promise<void> =>
    carriesOn(program, input) ? takeCommand(run, input ?? undefined) : takeValues(run, input);
  // The node keeps its own place under `maxConcurrency`, so the graph's tasks must not wait for it.
  const outer = { ...job.run.settings, limiter: undefined };
  const running = runNested(program, attempt, key, outer, options, outlet, begin).then((run) => {
    if (!run.upward) return resultOf(run);
    replay.handoffs.push(run);
    throw HANDOFF;
  });
  return replay.track(running, false);
}

/** Whether an input carries on with a thread, where any other starts a turn. */
export function carriesOn({ facade }: Program, input: unknown): input is Command | null | undefined {
  return input === null || input instanceof Command || (input === undefined && !facade);
}

async function runNested(
  program: Program,
  attempt: Attempt,
  key: string,
  outer: Settings,
  options: AnyRunOptions,
  outlet: Outlet | undefined,
  begin: (run: Run) => Promise<void>,
): Promise<Run> {
  const { run: parent, node } = attempt.job;
  const call = parent.slot && program.nesting !== "none" ? attempt.replay.slotOf(key) : undefined;
  if (call?.get("state") === "paused") throw PAUSE;
  if (call && !call.has("graph")) call.set("graph", {});
  const cancel = options.signal || outlet ? new CancellationToken(attempt) : attempt;
  const id = (): string => (key === OWN_GRAPH ? attempt.job.id() : `${attempt.job.id()}/${fingerprint(key)}`);
  const run = new Run(
    program,
    await settingsOf(program, options, outlet, outer),
    cancel,
    call?.at<RootFrame>("graph"),
    { parent, node: node.name, call, id },
  );
  if (!call) checkUnstored(run, options);
  const memory = program.nesting === "thread" && call ? recall(run) : undefined;
  const unfollow = options.signal && linkSignal(options.signal, cancel);
  if (outlet) outlet.attach(cancel, run.path.length);
  try {
    const work = async (): Promise<Run> => {
      await (run.slot?.has("status") ? resume(run, run.slot) : start(run, begin, memory));
      await drive(run);
      return run;
    };
    const { hooks, threadId } = run.settings;
    await (hooks.length > 0
      ? hooked(hooks, "run", { graph: program.name, threadId, path: run.path, input: undefined }, () =>
          work().then(resultOf),
        )
      : work());
    if (run.status === "paused") throw PAUSE;
    if (memory) remember(run, memory);
    return run;
  } finally {
    unfollow?.();
    if (cancel !== attempt) cancel.release();
    if (memory) run.root.recalled?.delete(memory);
  }
}

function start(run: Run, begin: (run: Run) => Promise<void>, memory: string | undefined): Promise<void> {
  const { slot, program, root, settings } = run;
  const remembered = memory === undefined ? undefined : root.slot?.get("memories")?.[memory];
  if (slot) {
    const frame: RootFrame = migrated(
      program,
      remembered ? { ...remembered, status: "done" } : {},
      slot.writer.codecs,
      settings.threadId,
    );
    run.state = withStored(run.state, frame.values ?? {}, (tree) => slot.decode(tree));
    slot.put("version", frame.version);
  }
  return begin(run);
}

async function resume(run: Run, slot: DocumentCursor<RootFrame>): Promise<void> {
  slot.write(migrated(run.program, slot.read(), slot.writer.codecs, run.settings.threadId));
  try {
    await parseAnswers(slot, run.program);
  } catch (error) {
    reopen(slot);
    run.root.refusal = error as GraphError;
  }
  // Its call is no longer marked as paused, so the pause has been lifted.
  if (slot.get("status") === "paused") slot.put("status", "pending");
  const [frame, decode] = [slot.read(), slot.decode.bind(slot)];
  restoreState(run, frame, decode);
  restorePlan(run, frame, decode);
}

/** Claims the memory of a subgraph that keeps its state across turns. Two runs at once would lose one's changes. */
function recall({ root, path, program }: Run): string {
  const name = JSON.stringify([...path, program.name ?? ""]);
  root.recalled ??= new Set();
  if (root.recalled.has(name)) {
    const problem = `The subgraph at '${path.at(-1)}' remembers its state (checkpointer: "thread"), so it cannot run twice at once.`;
    throw new GraphError("INVALID_CONCURRENT_GRAPH_UPDATE", `${problem} Use "inherit", or give each graph a name.`);
  }
  root.recalled.add(name);
  return name;
}

function remember({ root, slot }: Run, name: string): void {
  if (!slot?.open || !root.slot) return;
  if (!root.slot.has("memories")) root.slot.set("memories", {});
  const { values, version } = slot.read();
  root.slot.at("memories").put(name, { values, version } satisfies JsonObject);
}
