// How a run on a thread gets its first frame: from new input, or by carrying on with what is stored.
import { fillDefaults } from "../../channels/defaults.js";
import { State } from "../../channels/state.js";
import { INPUT } from "../../channels/writes.js";
import type { Command } from "../../core/command.js";
import { GraphError } from "../../core/errors.js";
import { awaitAll, isPromise } from "../../core/promise.js";
import { createFrame, type Frame, isFinished } from "../../engine/frame.js";
import { Run } from "../../engine/run.js";
import { createFirstFrame, isContinuation, parseCommand, parseInput, startTurn } from "../../engine/start.js";
import { runTasks } from "../../engine/step.js";
import { FrameDecoder } from "../format/decode-frame.js";
import { type Answer, isSettled, type ThreadRecord } from "../format/records.js";
import { type FrameSite, locateRoot, visitFrame } from "../format/visit.js";
import { type FoundQuestion, listAnswerable } from "../replay/questions.js";
import { answerWaits, listWaits } from "../waiting/waits.js";
import { matchAnswers, omitResentAnswers, prepareAnswer, wake } from "./answers.js";
import { applyCommand } from "./edit.js";
import { takeFinishedWrites } from "./finished-writes.js";
import type { OpenThread } from "./open-thread.js";
import type { RootStore } from "./root-store.js";
import { checkStoredValues } from "./schema-check.js";

/** A thread at the checkpoint where a call takes it up. */
export interface StartingPoint {
  readonly run: Run;
  readonly store: RootStore;
  /** It is not the thread's latest checkpoint. */
  readonly isFork: boolean;
  /** The thread as it was when the call was made, if another run has moved it on since. */
  readonly seen: ThreadRecord | undefined;
  /** When the call was made, if it has waited for the thread or been in its queue since. */
  readonly sentAt?: number | undefined;
  /** The time up to which all answers have been taken. One that is still queued may be in time for its deadline. */
  findAnswerTime(): Promise<number>;
  /** Whether the call changes what a runner knows of the thread. */
  changesOrigin(): boolean;
  /** Notes the call's request id. A call that is refused leaves none. */
  accept(): void;
}

type Answers = Map<string, Answer>;

/** Gives a run its first frame, which is saved. */
export async function begin(start: StartingPoint, input: unknown, discardPause = false): Promise<Frame> {
  const { run, store } = start;
  const record = store.thread.root.read();
  if (record.status)
    return isContinuation(run.program, input)
      ? resumeThread(start, input ?? undefined, true)
      : startNextTurn(start, record, input, discardPause);
  start.accept();
  const checked = checkStoredValues(record, run.program, store.thread.codec);
  store.thread.root.put("schemas", (isPromise(checked) ? await checked : checked).schemas);
  const frame = await createFirstFrame(run, createFrame(run.program), input);
  store.saveCheckpoint(frame, "input");
  return frame;
}

/** Merges new input into the state. What an unfinished step has written is kept, and all that was pending is dropped. */
async function startNextTurn(
  { run, store, accept }: StartingPoint,
  stored: ThreadRecord,
  input: unknown,
  discardPause: boolean,
): Promise<Frame> {
  const { program, settings } = run;
  const { codec, root } = store.thread;
  if (!discardPause && (stored.status === "paused" || listAnswerable(stored, locateRoot(program), false).length > 0)) {
    const site = locateRoot(program);
    const fix =
      listAnswerable(stored, site).length === 0 && listWaits(stored, site).length > 0
        ? "It sleeps or waits for mail: queue the input with a runner's start(), or pass discardPause: true."
        : "lg_name" in Object(input)
          ? "That input is LangGraph's Command. Import Command from stepgraph."
          : "Answer with new Command({ resume }), carry on with null, or pass discardPause: true.";
    throw new GraphError(
      "THREAD_PAUSED",
      `Thread '${settings.threadId}' is paused, and new input would drop what waits there. ${fix}`,
    );
  }
  const tasks = stored.tasks?.flatMap((task) =>
    task.effects || program.nodes.get(task.node)?.subgraph
      ? [{ ...task, effects: task.effects && { ...task.effects, next: [] } }]
      : [],
  );
  const loaded = new FrameDecoder(run, codec).decodeFrame({
    values: stored.values,
    step: stored.step,
    ids: stored.ids,
    tasks,
  });
  const parsing = parseInput(program, loaded.state, input);
  const { writes } = isPromise(parsing) ? await parsing : parsing;
  const kept =
    loaded.tasks.length > 0 ? (await takeFinishedWrites({ run, codec }, loaded, () => true, writes)).writes : [];
  const { values, schemas } = stored;
  const checking = checkStoredValues({ values, schemas }, program, codec, { parsed: writes, stored: kept });
  root.put("schemas", (isPromise(checking) ? await checking : checking).schemas);
  store.setSaved(loaded, stored);
  const starting = startTurn(run, loaded, loaded.state.apply(kept).apply(writes), INPUT);
  const frame = isPromise(starting) ? await starting : starting;
  accept();
  store.saveCheckpoint(frame, "input");
  return frame;
}

/** Carries on with what is pending, after a Command if there is one. `mayPass` says whether the call can pass a pause. */
export async function resumeThread(
  start: StartingPoint,
  command: Command | undefined,
  mayPass: boolean,
): Promise<Frame> {
  const { run, store, isFork, seen } = start;
  const { codec, root } = store.thread;
  const site = locateRoot(run.program, store.thread.id);
  const decoder = new FrameDecoder(run, codec);
  const stored = root.read();
  const parsing =
    command &&
    parseCommand(run.program, command.update ? decoder.decodeState(stored) : State.create(run.program), command);
  const { writes = [], next = [] } = (isPromise(parsing) ? await parsing : parsing) ?? {};
  const isEdited = writes.length > 0 || next.length > 0;
  const checking = checkStoredValues(stored, run.program, codec, { parsed: writes });
  root.put("schemas", (isPromise(checking) ? await checking : checking).schemas);

  const resume = omitResentAnswers(command?.resume, stored, site);
  const answers = resume === undefined ? undefined : await prepareAnswers(start, site, resume, isEdited);
  store.thread.answered = answers ?? new Set();
  // After a crash, an abort or a failure, no caller has seen what paused. Nor has one that waited while it arose.
  const passesPause = mayPass && command?.resume === undefined && stored.status === "paused" && !seen;
  const waits = listOtherWaits(store.thread, site, answers);
  const ended = waits.length > 0 ? answerWaits(waits, store.thread, await start.findAnswerTime()) : [];
  const record = wake(root.read(), site, { answers: new Map([...ended, ...(answers ?? [])]), passesPause });
  const loaded = decoder.decodeFrame(record);
  const isChanged = isEdited || isFork || answers || ended.length > 0 || (passesPause && stored.breakpoint);
  if (!isChanged && hasNothingToRun(loaded) && !(mayPass && start.changesOrigin())) return store.showPast();
  root.write(record);
  start.accept();
  store.setSaved(loaded, record);
  const filling = fillDefaults(loaded.state, isEdited || loaded.status === "done" ? undefined : "The thread");
  const state = isPromise(filling) ? await filling : filling;
  const pending: Frame = { ...loaded, state, status: loaded.status === "done" ? "done" : "pending" };
  const frame = isEdited ? await applyCommand({ run, codec, thread: store.thread }, pending, writes, next) : pending;
  // An update that comes with an answer belongs to the step, as the answer does.
  if (isFork || (isEdited && (!answers || frame.status !== "pending")))
    store.saveCheckpoint(frame, isFork ? "fork" : "edit");
  else if (frame.state !== loaded.state || isEdited) store.writeFrame(frame);
  else root.assign({ status: "pending", error: undefined });
  return frame;
}

/** The waits of a thread, but for the deadlines of the questions that are being answered. */
function listOtherWaits({ root }: OpenThread, site: FrameSite, answers: Answers | undefined): FoundQuestion[] {
  return root.has("origin") ? listWaits(root.read(), site).filter(({ question }) => !answers?.has(question.id)) : [];
}

function hasNothingToRun({ status, atBreakpoint, tasks }: Frame): boolean {
  if (status !== "paused") return status === "done";
  return atBreakpoint || (tasks.some(({ paused }) => paused) && tasks.every((task) => task.paused || isFinished(task)));
}

/** Matches and parses a Command's answers. If one is refused, this throws, and nothing has run on any of them. */
async function prepareAnswers(
  start: StartingPoint,
  site: FrameSite,
  resume: unknown,
  isEdited: boolean,
): Promise<Answers> {
  const { root, codec } = start.store.thread;
  const stored = root.read();
  const open = listAnswerable(stored, site);
  const seen = start.seen ? listAnswerable(start.seen, site) : open;
  const now = start.sentAt ?? start.store.thread.now();
  const given = matchAnswers(resume, open, seen, { threadId: codec.threadId, isDone: stored.status === "done", now });
  const asked = open.filter(({ question }) => given.has(question.id));
  const preparing = awaitAll(asked.map((found) => prepareAnswer(found, given.get(found.question.id), codec)));
  const prepared = isPromise(preparing) ? await preparing : preparing;
  const answers: Answers = new Map(asked.map(({ question }, index) => [question.id, prepared[index] ?? {}]));

  // A lone answer needs no trial: if its code refuses it, nothing else has run, and the run just takes it back.
  const late = asked.filter(({ question }) => question.late);
  const isAlone = (): boolean =>
    asked.length === 1 &&
    !isEdited &&
    !start.isFork &&
    listOtherWaits(start.store.thread, site, answers).length === 0 &&
    stored.status === "paused" &&
    isOnlyBranch(wake(stored, site, { answers }), site);
  if (late.length > 0 && !isAlone()) await tryAnswers(start, site, late, answers);
  return answers;
}

/** Whether one task is to run, and no stored outcome of a call can lead a branch of it to a new one. */
function isOnlyBranch(thread: ThreadRecord, site: FrameSite): boolean {
  let hasOutcome = false;
  visitFrame(thread, site, {
    onlyLive: true,
    work(work, _, descend) {
      // Format 1 did not say which questions have a schema of their own. Few do, so its nodes are not run twice for that.
      hasOutcome ||= !work.format1 && Object.values(work.calls ?? {}).some(({ order }) => order !== undefined);
      return descend(work);
    },
  });
  return !hasOutcome && thread.tasks?.filter((task) => !isSettled(task) && task.state !== "paused").length === 1;
}

/**
 * Has answers checked whose schemas only their nodes' code knows. Each such node is replayed as far as its question,
 * where it checks the answer and pauses again. Nothing else runs meanwhile, and the streams hear nothing of it.
 */
async function tryAnswers(
  { run, store }: StartingPoint,
  site: FrameSite,
  late: readonly FoundQuestion[],
  answers: Answers,
): Promise<void> {
  const { thread } = store;
  const trials = new Map(late.map(({ question: { id } }) => [id, { ...answers.get(id), trial: true as const }]));
  const record = wake(thread.root.read(), site, { answers: trials });
  const ids = new Set(late.map(({ site: at }) => findRootTaskId(at)));
  const loaded = new FrameDecoder(run, thread.codec).decodeFrame(record);
  const frame = {
    ...loaded,
    tasks: loaded.tasks.map((task) => ({ ...task, paused: !ids.has(`${thread.id}.${task.id}`) })),
  };
  thread.root.write(record);
  store.setSaved(frame, record);
  [thread.isTrial, thread.answered] = [true, trials];
  try {
    const outcomes = await runTasks(
      new Run(run.program, { ...run.settings, subscriptions: [] }, run.token, store),
      frame,
    );
    for (const [index, outcome] of outcomes.entries())
      if (outcome?.status === "done" && !frame.tasks[index]?.result) store.saveResult(index, outcome.result);
    await store.commit();
  } finally {
    thread.isTrial = false;
  }
  // A trial that was cut short has not checked every answer.
  if (!thread.refusal && !run.token.reason) return;
  store.undo();
  await store.commit();
  throw run.token.reason;
}

function findRootTaskId(site: FoundQuestion["site"]): string {
  return site.frame.owner ? findRootTaskId(site.frame.owner) : (site.getId().split("/")[0] ?? "");
}
