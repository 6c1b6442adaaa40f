// Sees one thread through its turns, as an application would: it reads the thread, and sends what that calls for.
import { Command, type Interrupt, type Snapshot } from "stepgraph";
import { readAmount, toAmount } from "./build.js";
import { Call, type Outcome, type Request } from "./call.js";
import { getFixed, mix } from "./flow.js";
import { History } from "./history.js";
import { approve, readLog } from "./interpret.js";
import type { Move } from "./scenario.js";
import type { Thread, World } from "./world.js";

/** What a thread has come to, in a form that is the same for every right run. */
export interface Ending {
  readonly results: readonly string[];
  readonly effects: readonly string[];
}

const MAX_CALLS = 200;

export class User {
  private readonly thread: Thread;
  private readonly history: History;
  private readonly address: { readonly threadId: string };
  private lastAmount = 1;
  private turnStartedAt = 0;

  constructor(
    private readonly world: World,
    threadId: string,
    private readonly moves: Move[],
  ) {
    this.thread = world.getThread(threadId);
    this.history = new History(world, threadId);
    this.address = { threadId };
  }

  async run(): Promise<Ending> {
    const results: string[] = [];
    for (const turn of this.world.scenario.twoTurns ? [1, 2] : [1]) {
      const { values } = (await this.takeTurn(turn)) as Snapshot<any>;
      const flows = typeof values === "string" ? [values] : readLog(values.log, this.world.process);
      results.push(flows.map(getFixed).join());
    }
    if (!this.world.isCalm) await this.history.verify();
    return { results, effects: this.thread.ledger.listDone() };
  }

  private async takeTurn(turn: number): Promise<Snapshot> {
    const { world, thread } = this;
    this.turnStartedAt = world.clock.stamp();
    for (let calls = 0; calls < MAX_CALLS; calls++) {
      const isBegun = (await world.storage.describe(thread.id))?.metadata.turn === turn;
      const snapshot = isBegun ? await this.read() : undefined;
      if (snapshot?.status === "done" && this.moves[0]?.first !== "fork") return snapshot;
      const move = this.moves.shift() ?? {};
      if (!snapshot) await this.call(this.createInput(turn), move);
      else if (move.first === "fork") await this.fork(snapshot);
      else await this.carryOn(await this.prepare(snapshot, move), move);
    }
    throw new Error(`The thread is not done after ${MAX_CALLS} calls.`);
  }

  private createInput(turn: number): Request {
    const { world, thread } = this;
    const amount = world.scenario.program.graph && toAmount(thread.ledger.amount, world.version);
    const input = { owner: thread.id, address: `t${turn}`, flow: mix("|", `t${turn}`, thread.id), ...amount };
    return { input, options: { requestId: `turn ${turn}`, metadata: { turn } }, isAddressed: true };
  }

  /** Does what a move has the user do before its call. */
  private async prepare(snapshot: Snapshot, { first }: Move): Promise<Snapshot> {
    const { world } = this;
    if (!first) return snapshot;
    world.trace(() => `${this.thread.id} has a ${first}`);
    if (first === "restart") world.restart();
    if (first === "migrate") world.version = 1;
    if (first === "edit" && world.scenario.program.graph) await this.edit(snapshot);
    if (first === "prune") {
      this.history.isPruned = true;
      await world.process.checkpointer.prune({ ...this.address, keepLast: world.clock.random.between(1, 3) });
    }
    return this.read();
  }

  /** Answers some of the open questions, or else sends `null`. */
  private async carryOn(snapshot: Snapshot, move: Move): Promise<void> {
    const { world, thread } = this;
    const { ledger } = thread;
    const { random } = world.clock;
    const isPaused = snapshot.status === "paused";
    const open = isPaused ? snapshot.interrupts : snapshot.tasks.flatMap(({ interrupts }) => interrupts);
    if (open.length === 0 || random.chance(isPaused ? 0.1 : 0.5)) {
      if (isPaused) ledger.notePass();
      return void (await this.call({ input: null }, move));
    }
    const first = random.pick(open);
    const chosen = open.filter((question) => question === first || random.chance(0.5));
    const answers = Object.fromEntries(chosen.map(({ id, value }) => [id, approve(String(value))]));
    const resume = snapshot.interrupts.length === 1 && random.chance(0.5) ? answers[first.id] : answers;
    if (move.refused && String(first.value).endsWith("checked"))
      return this.sendRefused(snapshot, answers, first, move);
    if (move.update && world.scenario.program.graph) return this.sendUpdate(snapshot, resume, chosen);
    const since = world.clock.stamp();
    const outcome = await this.call({ input: new Command({ resume }), isAddressed: resume === answers }, move);
    if (!move.twice && !move.accident) await this.checkAnswers(chosen, outcome, since);
  }

  /** A Command with an answer that is refused changes nothing. */
  private async sendRefused(before: Snapshot, answers: object, { id }: Interrupt, move: Move): Promise<void> {
    const effects = this.thread.ledger.listDone().length;
    const input = new Command({ resume: { ...answers, [id]: "no" } });
    const crash: Move = move.accident === "crash" ? { accident: "crash", after: move.after } : {};
    const { error, result } = await this.call({ input, refusals: ["INVALID_ANSWER"] }, crash);
    if (!error && !result) return;
    const hasRun = this.thread.ledger.listDone().length > effects;
    if (!error && !result?.unusedAnswers?.some((unused) => unused.id === id))
      this.world.report("approvals", "an answer that its schema refuses was neither refused nor reported");
    if (error?.code !== "INVALID_ANSWER" || before.status !== "paused") return;
    if (hasRun) this.world.report("approvals", "work has run on a Command that was refused");
    await this.checkIntact(before);
  }

  private async sendUpdate(before: Snapshot, resume: unknown, chosen: readonly Interrupt[]): Promise<void> {
    const { world } = this;
    const { ledger } = this.thread;
    const [{ amount }, since] = [ledger, world.clock.stamp()];
    const input = new Command({ resume, update: this.correctAmount() });
    const outcome = await this.call({ input, refusals: ["FINISHED_SEND"] }, {});
    if (outcome.error?.code !== "FINISHED_SEND") return this.checkAnswers(chosen, outcome, since);
    ledger.amount = amount;
    await this.checkIntact(before);
  }

  private async edit(before: Snapshot): Promise<void> {
    const { graph } = this.world.process;
    const update = this.correctAmount();
    try {
      await graph.updateState(this.address, update);
    } catch (error: any) {
      if (error.code !== "FINISHED_SEND") throw error;
      await this.checkIntact(before);
      const finishedSends = this.world.clock.random.pick(["keep", "redo"]);
      this.world.trace(() => `${this.thread.id} says to ${finishedSends} its finished Sends`);
      if (finishedSends === "redo") this.thread.ledger.allowRedo();
      await graph.updateState(this.address, update, { finishedSends });
    }
  }

  private correctAmount(): object {
    const { ledger } = this.thread;
    ledger.edits++;
    ledger.amount = ++this.lastAmount;
    return toAmount(ledger.amount, this.world.version);
  }

  /** Runs again from an earlier checkpoint of this turn, out of those that led to the latest. */
  private async fork(latest: Snapshot): Promise<void> {
    const { world, thread } = this;
    const ancestors: Snapshot[] = [];
    for await (const snapshot of world.process.graph.getStateHistory(this.address)) {
      this.history.note(snapshot, world.version);
      const isParent = snapshot.checkpointId === (ancestors.at(-1) ?? latest).parentId;
      if (isParent && snapshot.createdAt.getTime() >= this.turnStartedAt) ancestors.push(snapshot);
    }
    if (ancestors.length === 0) return;
    const { checkpointId, createdAt, values, status, source } = world.clock.random.pick(ancestors);
    world.trace(() => `${thread.id} is forked from a checkpoint of source '${source}', which is ${status}`);
    thread.ledger.rewind(createdAt.getTime());
    if (world.scenario.program.graph) thread.ledger.amount = readAmount(values, world.version) ?? 0;
    if (status === "paused") thread.ledger.notePass();
    await this.call({ input: null, options: { checkpointId } }, {});
  }

  /** An answer is used or reported, and a question that has had its answer is not asked again. */
  private async checkAnswers(answered: readonly Interrupt[], { result }: Outcome, since: number): Promise<void> {
    const { ledger } = this.thread;
    const open = result?.status === "paused" ? result.interrupts : [];
    for (const { id, value } of result ? answered : []) {
      const isReported = result?.unusedAnswers?.some((unused) => unused.id === id);
      if (!ledger.wasAnswered(String(value), since) && !isReported && !(await this.isKeptAtBreakpoint(id)))
        this.world.report("approvals", `the answer to '${value}' was neither used nor reported`);
      if (open.some((question) => question.value === value))
        this.world.report("approvals", `'${value}' was answered, and is asked again`);
    }
  }

  private async isKeptAtBreakpoint(id: string): Promise<boolean> {
    const { atBreakpoint, tasks } = await this.read();
    return atBreakpoint && tasks.some(({ answers }) => answers.some((answer) => answer.id === id));
  }

  private async checkIntact(before: Snapshot): Promise<void> {
    // What a crash has left goes by the number of the latest record. A checkpoint of its own would have another parent.
    const [old, now] = [before, await this.read()].map((one) => JSON.stringify({ ...one, checkpointId: undefined }));
    if (now !== old)
      this.world.report("result", `a call that was refused has changed its thread from\n${old} to\n${now}`);
  }

  private call(request: Request, move: Move): Promise<Outcome> {
    return new Call(this.world, this.thread, this.history, request, move).make();
  }

  private async read(): Promise<Snapshot> {
    for (;;) {
      const { process } = this.world;
      const reading = process.graph.getState(this.address).catch((error: unknown) => {
        if (!process.isLost) throw error;
      });
      const snapshot = await Promise.race([reading, process.loss]);
      if (!snapshot || process.version !== this.world.version) continue;
      this.history.note(snapshot, process.version);
      return snapshot;
    }
  }
}
