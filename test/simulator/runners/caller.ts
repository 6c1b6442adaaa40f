// Makes an application's calls on one thread, through the public API, and tells the thread's model of each.
import { Command, type Interrupt, type RunResult, type Snapshot } from "stepgraph";
import { toAmount } from "../build.js";
import { mix } from "../flow.js";
import { approve } from "../interpret.js";
import { toMs } from "../scenario.js";
import type { Cluster, Model } from "./cluster.js";
import type { Host } from "./host.js";
import type { CallKind, Event } from "./scenario.js";
import type { Turn } from "./turns.js";
import type { Answer } from "./waits.js";

/** A turn's name has one digit, and more turns would only take longer. */
const MAX_TURNS = 4;
const PATIENCE_MS = 8_000;

type Options = Omit<Event, "do">;

export class Caller implements Record<CallKind, (options: Options) => Promise<void>> {
  readonly model: Model;
  private count = 0;

  constructor(
    private readonly cluster: Cluster,
    readonly threadId: string,
  ) {
    this.model = cluster.getModel(threadId);
  }

  read(): Promise<Snapshot | undefined> {
    return this.cluster.reader.graph.getState({ threadId: this.threadId });
  }

  async start(options: Options): Promise<void> {
    const { cluster, model } = this;
    if (model.turns.all.length === MAX_TURNS) return;
    const turn = model.turns.add(toMs(options.span));
    const hosts: Host[] = [];
    this.trace(`is started as ${turn.name}, in ${turn.delayMs} ms`);
    const runs = await this.send(options, (host, requestId) => {
      hosts.push(host);
      const given = { ...this.createOptions(turn), requestId, at: turn.delayMs || undefined };
      return host.runner.start("program", this.createInput(turn), given);
    });
    const [runId, ...others] = new Set(runs.map((run: any) => run.runId));
    if (others.length > 0) cluster.report("starts", `one requestId has started ${turn.name} twice`);
    turn.runIds.unshift(runId);
    [turn.acceptedAt, turn.from] = [cluster.clock.date, hosts.length === 1 ? hosts[0] : undefined];
  }

  /** Begins a turn without a runner. Resolves once its input is stored. */
  async invoke(dies: boolean): Promise<void> {
    const { cluster, threadId } = this;
    const [turn, host] = [this.model.turns.add(0), cluster.createHost("caller")];
    const options = this.createOptions(turn);
    this.trace(`is invoked as ${turn.name}`);
    host
      .call(() =>
        host.graph.invoke(this.createInput(turn), { ...options, context: options.contextSeed, whenBusy: "wait" }),
      )
      .catch(host.checkError);
    while (!(await cluster.storage.describe(threadId))) await cluster.clock.sleep(1 + cluster.clock.now / 10);
    turn.acceptedAt = cluster.clock.date;
    if (dies) void cluster.takeAWhile().then(() => host.crash());
  }

  async deliver(options: Options, name: string = options.name ?? "a"): Promise<void> {
    const [{ threadId }, data] = [this, `${name}${++this.count}`];
    await this.send(options, (host, requestId) => host.graph.deliver({ name, data }, { threadId, requestId }));
    if (!this.model.waits.mail.has(data)) this.cluster.report("mail", `${data} was delivered, and is not stored`);
  }

  /** Answers a question that the thread shows, which may be closed by the time that the answer arrives. */
  async answer(options: Options, chosen?: Interrupt): Promise<void> {
    const { cluster, model } = this;
    const open = listQuestions(await this.read());
    const question = chosen ?? (open.length > 0 ? cluster.clock.random.pick(open) : undefined);
    const address = String(question?.value).split(" ")[1] ?? "";
    const turn = model.turns.find(address);
    if (!question || !turn) return;
    const text = `${approve(String(question.value))} signed ${++this.count}`;
    const answer: Answer = { address, text, sentAt: cluster.clock.stamp() };
    const command = new Command({ resume: { [question.id]: text } });
    model.waits.answers.push(answer);
    this.trace(`${address} is sent answer ${this.count}${options.direct ? " directly" : ""}`);
    if (options.direct) {
      answer.verdict = await this.track(turn, () => this.answerDirectly(turn, command));
      return;
    }
    answer.runId = await this.carryOn(turn, command, options);
    answer.queuedAt = cluster.clock.date;
  }

  /** Queues a call for a turn, and gives the id of that run. */
  private carryOn(turn: Turn, input: unknown, options: Options): Promise<string> {
    const { threadId } = this;
    return this.track(turn, async () => {
      const [run] = await this.send(options, (host, requestId) =>
        host.runner.start("program", input, { threadId, requestId }),
      );
      turn.runIds.push(run.runId);
      return run.runId;
    });
  }

  async endWait({ all }: Options): Promise<void> {
    const { cluster, threadId } = this;
    const timed = (await this.read())?.waits.filter(({ until }) => until) ?? [];
    if (timed.length === 0) return;
    const wait = all ? undefined : cluster.clock.random.pick(timed);
    const ending = { from: cluster.clock.stamp(), to: Infinity, until: wait?.until?.getTime() };
    const host = cluster.createHost("operator");
    this.model.waits.endings.push(ending);
    this.trace(`is told to end ${wait ? `a ${wait.kind}` : "all waits"}`);
    await host.graph.endWait({ threadId, id: wait?.id }).catch((error: any) => {
      if (error.code !== "THREAD_BUSY" && error.code !== "INVALID_RESUME") host.checkError(error);
    });
    ending.to = cluster.clock.date;
  }

  /** Cancels the run that began a turn, also if a queued answer has taken over from it. */
  async cancel(options: Options): Promise<void> {
    const { cluster, model } = this;
    const started = model.turns.all.filter(({ name, acceptedAt }) => acceptedAt && !this.isInvoked(name));
    if (started.length === 0) return;
    const turn = cluster.clock.random.pick([...started, ...started.filter((one) => one === model.turns.current)]);
    turn.mayBeCancelled = cluster.getThread(this.threadId).mayBeCancelled = true;
    turn.mayBeRevived ||= turn.calls > 0;
    this.trace(`${turn.name} is to be cancelled`);
    await this.send(options, (host) => host.runner.cancel(turn.runIds[0]));
    this.trace(`${turn.name} has been cancelled`);
    turn.cancelledAt ??= cluster.clock.date;
  }

  async fail(): Promise<void> {
    this.trace("is to fail");
    this.cluster.getThread(this.threadId).nextToFail = "effect";
  }

  async poison(): Promise<void> {
    this.trace("is poisoned");
    this.model.poison ??= { kills: 0 };
  }

  /** Waits a while for the thread to show something, and gives what it shows then. */
  async readWhen(test: (snapshot: Snapshot) => unknown): Promise<Snapshot | undefined> {
    const { clock } = this.cluster;
    for (const end = clock.now + PATIENCE_MS; ; ) {
      const snapshot = await this.read();
      if ((snapshot && test(snapshot)) || clock.now >= end) return snapshot;
      await new Promise<void>((resolve) => {
        this.model.pauseListeners.push(resolve);
        clock.setTimer(resolve, end - clock.now);
      });
    }
  }

  isInvoked(turn: string): boolean {
    return turn === "t1" && this.threadId === "bob" && !!this.cluster.scenario.invoked;
  }

  /** It gives no `contextSeed`, so the thread has to keep the one that it has. */
  private async answerDirectly({ name }: Turn, command: unknown): Promise<Answer["verdict"]> {
    const [{ threadId }, host] = [this, this.cluster.createHost("caller")];
    try {
      const options = { threadId, context: { user: threadId, turn: name } };
      const result = await host.call<RunResult>(() => host.graph.invoke(command, options));
      return result && !result.value.unusedAnswers ? "accepted" : undefined;
    } catch (error: any) {
      this.trace(`refuses an answer: ${error.code}`);
      if (error.code === "THREAD_BUSY" || error.code === "INVALID_RESUME") return "refused";
      host.checkError(error);
    }
  }

  private async track<T>(turn: Turn, call: () => Promise<T>): Promise<T> {
    turn.mayBeRevived ||= !!turn.mayBeCancelled;
    turn.calls++;
    return call().finally(() => turn.calls--);
  }

  /** Makes a call, and makes it again from another process if its own is lost. Only one that may be repeated has an id. */
  private send({ runner, twice }: Options, call: (host: Host, requestId?: string) => Promise<any>): Promise<any[]> {
    const { cluster } = this;
    const requestId = runner || twice ? `request ${++this.count}` : undefined;
    const sendFrom = async (host: Host): Promise<unknown> => {
      const result = await host.call(() => call(host, requestId));
      return result ? result.value : sendFrom(cluster.web);
    };
    return Promise.all([runner, ...(twice ? [runner === 1 ? 2 : 1] : [])].map((one) => sendFrom(cluster.getHost(one))));
  }

  private createInput({ name }: Turn): object {
    const amount = this.cluster.scenario.program.graph && toAmount(1, 0);
    return { owner: this.threadId, address: name, flow: mix("|", name, this.threadId), ...amount };
  }

  private createOptions({ name }: Turn) {
    const [{ threadId }, { durability, maxConcurrency }] = [this, this.cluster.scenario];
    return { threadId, contextSeed: { user: threadId, turn: name }, durability, maxConcurrency };
  }

  private trace(text: string): void {
    this.cluster.trace(() => `${this.threadId} ${text}`);
  }
}

/** The open questions, also of a thread that is at work or has failed. */
export function listQuestions(snapshot: Snapshot | undefined): readonly Interrupt[] {
  return snapshot?.status === "paused"
    ? snapshot.interrupts
    : (snapshot?.tasks.flatMap(({ interrupts }) => interrupts) ?? []);
}
