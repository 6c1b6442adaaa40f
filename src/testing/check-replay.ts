// Makes one run in many processes. Each crashes as soon as it has stored something new, and the next carries on:
//
//     process 1    stores the input, and crashes
//     process 2    runs the node, stores the result of charge(), and crashes
//     process 3    replays the node, which asks "Ship it?", and pauses
//     process 4    stores the answer, and crashes
//     process 5    replays the node, which ends
//
// It is one run, and not one for each point, so a task may give a random result, and a scripted model is asked once a turn.
import type { AnyGraph } from "../../types/api/compiled.js";
import type { Interrupt, Paused, RunResult } from "../../types/api/results.js";
import type { Store } from "../../types/api/store.js";
import type { OptionsArgument, ReplayOptions, ReplayResult, RunTypesOf } from "../../types/api/testing.js";
import type { Mail } from "../../types/api/waits.js";
import { MemoryCheckpointer } from "../backends/memory/log.js";
import { Command } from "../core/command.js";
import { checkCount, checkOption, GraphError } from "../core/errors.js";
import { createId } from "../core/ids.js";
import { checkKeys } from "../core/suggest.js";
import { setRealTimeout } from "../core/timers.js";
import { Checkpointer, type CheckpointerOptions } from "../durable/checkpointer.js";
import type { ThreadRecord } from "../durable/format/records.js";
import { locateRoot, visitFrame } from "../durable/format/visit.js";
import { countProgress, isOpen, listQuestions, toAnsweredInterrupt } from "../durable/replay/questions.js";
import type { Program } from "../engine/program.js";
import { Compiled, findCheckpointer } from "../graph/compiled.js";
import { isCheckpointer } from "../graph/definition.js";
import { checkAllUsed, createNoDeadlineError, DEADLINE } from "./answers.js";
import { type MockClock, mockClock } from "./clock.js";
import { CrashingProcess } from "./crashing-process.js";
import { getProgram, withEmptyCache } from "./program.js";
import { createQuestionError, ReplayWatcher } from "./replay-watcher.js";

/** The time between two processes, so that code which reads the clock reads another time. */
const RESTART_MS = 2;

interface AnyReplayOptions {
  readonly context?: unknown;
  readonly answers?: readonly unknown[] | ((question: Interrupt) => unknown);
  readonly mail?: readonly Mail[];
  readonly checkpointer?: Checkpointer;
  readonly store?: Store;
  readonly threadId?: string;
  readonly maxStops?: number;
}

/**
 * Runs a graph, crashes it after everything that it stores, and carries on each time as a new process would. It rejects,
 * naming the task or the question, if a replay goes another way than before, or repeats an effect that `trackEffect` marks.
 * It answers the questions, delivers the mail, passes the breakpoints and skips the sleeps.
 *
 * @example
 * const { values } = await checkReplay(graph, { item: "kettle" }, { answers: [true] });
 */
export function checkReplay<G extends AnyGraph>(
  graph: G,
  input: NoInfer<RunTypesOf<G>["input"]>,
  ...options: NoInfer<OptionsArgument<ReplayOptions<G>>>
): Promise<ReplayResult<G>>;
export async function checkReplay(graph: AnyGraph, input: unknown, given: unknown = {}): Promise<unknown> {
  checkKeys("checkReplay", given, ["context", "answers", "mail", "checkpointer", "store", "threadId", "maxStops"]);
  const options: AnyReplayOptions = Object(given);
  const { answers, mail, checkpointer, maxStops } = options;
  checkOption("answers", answers, Array.isArray(answers) || typeof answers === "function", "a list or a function");
  checkOption("mail", mail, Array.isArray(mail), "a list");
  checkOption("checkpointer", checkpointer, isCheckpointer(checkpointer), "a checkpointer");
  checkCount("maxStops", maxStops);
  return new ReplayCheck(getProgram("checkReplay", graph), options).run(input);
}

class ReplayCheck {
  private readonly program: Program;
  /** The test's own way to the storage, whose clock it may move without moving anyone else's. */
  private readonly storage: Checkpointer;
  private readonly storageOptions: CheckpointerOptions;
  private readonly clock: MockClock;
  private readonly threadId: string;
  private readonly watcher = new ReplayWatcher((json) =>
    this.storage["~graphs"].createCodec(this.threadId).decode(json),
  );
  private readonly answers: unknown[];
  private readonly mail: Mail[];
  /** The questions that have been put to the test, by id, with its answers. */
  private readonly asked = new Map<string, unknown>();
  private readonly points = new Set<string>();
  private readonly stops = { crashes: 0, pauses: 0 };

  constructor(
    program: Program,
    private readonly options: AnyReplayOptions,
  ) {
    const { checkpointer, store = program.store, threadId = createId(), answers, mail = [] } = options;
    const threads = (checkpointer ?? findCheckpointer(program))?.["~graphs"];
    this.storageOptions = { codecs: threads?.manager.codecs, errors: threads?.errorClasses };
    this.storage = new Checkpointer((checkpointer ?? new MemoryCheckpointer())["~threads"].log, this.storageOptions);
    // A subgraph has no name or storage of its own, and may yet wait.
    this.program = {
      ...program,
      name: program.name ?? "checkReplay",
      store,
      checkpointer: this.storage,
    };
    this.clock = mockClock(this.storage);
    this.threadId = threadId;
    this.answers = Array.isArray(answers) ? [...answers] : [];
    this.mail = [...mail];
  }

  async run(input: unknown): Promise<RunResult & ReplayCheck["stops"]> {
    const { threadId } = this;
    checkOption("threadId", threadId, !(await this.storage.getThread(threadId)), "the id of a new thread");
    let result = await this.call(input);
    while (result.status === "paused") {
      const next = await this.carryOn(result);
      if (!next) return { ...result, ...this.stops };
      result = next;
    }
    checkAllUsed("The run", this.answers.length);
    if (this.mail[0])
      throw new GraphError(
        "INVALID_MAIL",
        `The run has ended, and never waited for the mail '${this.mail[0].name}'. Leave it out.`,
      );
    return { ...result, ...this.stops };
  }

  /** Gives a paused run what it waits for. If there is nothing to give, it has the open questions asked once more. */
  private async carryOn({ interrupts, waits = [] }: Paused): Promise<RunResult | undefined> {
    const { threadId } = this;
    const graph = new Compiled(this.program);
    const answers = interrupts.map((question) => [question.id, this.findAnswer(question)] as const);
    const given = answers.filter(([, answer]) => answer !== undefined && answer !== DEADLINE);
    if (given.length > 0) return this.call(new Command({ resume: Object.fromEntries(given) }));

    const index = this.mail.findIndex(({ name }) => waits.some(({ names }) => names?.includes(name)));
    const [piece] = index < 0 ? [] : this.mail.splice(index, 1);
    const ending = waits.filter(
      ({ id, kind, until }) => until && (kind !== "deadline" || this.asked.get(id) === DEADLINE),
    );
    if (piece) await graph.deliver(piece, { threadId });
    else if (ending.length > 0) this.clock.advance(new Date(Math.min(...ending.map(({ until }) => Number(until)))));
    if (piece || ending.length > 0 || (await graph.getState({ threadId }))?.atBreakpoint) return this.call(null);

    const again = await this.call(null);
    const open = again.status === "paused" ? again.interrupts : [];
    const changed = interrupts.find(({ id }) => !open.some((question) => question.id === id));
    if (changed) throw createQuestionError(changed);
    return undefined;
  }

  private findAnswer(question: Interrupt): unknown {
    const { answers } = this.options;
    if (!this.asked.has(question.id))
      this.asked.set(question.id, typeof answers === "function" ? answers(question) : this.answers.shift());
    const answer = this.asked.get(question.id);
    if (answer === DEADLINE && !question.deadline) throw createNoDeadlineError(question.node);
    return answer;
  }

  /** Makes a call, and carries on after each crash, until the run is done or paused. */
  private async call(first: unknown): Promise<RunResult> {
    const { watcher, threadId, stops } = this;
    const { context, maxStops = 1_000 } = this.options;
    for (let input = first; ; input = null) {
      if (stops.crashes + stops.pauses >= maxStops)
        throw new GraphError(
          "LIMIT_REACHED",
          `The run was stopped ${maxStops} times, and has not ended. Give it a way out, or raise maxStops.`,
        );
      const process = new CrashingProcess(this.storage["~threads"].log, this.storageOptions, () => this.isNewPoint());
      const graph = new Compiled({ ...withEmptyCache(this.program), checkpointer: process.checkpointer });
      const running = watcher.effects.run(process, () =>
        graph.invoke(input, { threadId, context, hooks: [watcher.createHooks(process)] }),
      );
      const [outcome] = await Promise.allSettled([running]);
      await process.expire();
      if (watcher.failure) throw watcher.failure;
      const unused = (await this.readThread()).unused?.[0];
      if (unused) throw createQuestionError(toAnsweredInterrupt(unused, this.storage["~graphs"].createCodec(threadId)));
      if (!process.isLost && outcome.status === "rejected") throw outcome.reason;
      if (outcome.status === "fulfilled" && outcome.value.status === "done") return outcome.value;
      await new Promise<void>((resolve) => setRealTimeout(resolve, RESTART_MS));
      stops[outcome.status === "fulfilled" ? "pauses" : "crashes"]++;
      if (outcome.status === "fulfilled") return outcome.value;
    }
  }

  /** Whether the thread holds something that it has not held at an earlier crash. Else a run would never get further. */
  private async isNewPoint(): Promise<boolean> {
    const [thread, root] = [await this.readThread(), locateRoot(undefined)];
    if (this.watcher.isCatchingUp) return false;
    const questions = listQuestions(thread, root, () => true).map(({ question }) => isOpen(question));
    const point = `${thread.step} ${countProgress((visitor) => visitFrame(thread, root, visitor))} ${questions}`;
    return !this.points.has(point) && this.points.add(point).has(point);
  }

  private async readThread(): Promise<ThreadRecord> {
    return (await this.storage["~threads"].loadLatest(this.threadId))?.document ?? {};
  }
}
