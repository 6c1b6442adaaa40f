import { runAs } from "../clock.js";
import type { Applied } from "../connection.js";
import type { Scope, WaitCall } from "../interpret.js";
import { Process } from "../process.js";
import { toMs } from "../scenario.js";
import { World } from "../world.js";
import { Firings } from "./firings.js";
import { Host } from "./host.js";
import type { Event, Scenario } from "./scenario.js";
import { Tenure } from "./tenure.js";
import { Turns } from "./turns.js";
import { Waits } from "./waits.js";

/** The count of crashes starts anew when a run gets further, which one with parallel work may do a few times. */
const MAX_KILLS = 30;
const RESTART_MS = 300;

/** What is known of one thread, beside its effects. */
export class Model {
  readonly waits: Waits;
  readonly turns: Turns;
  /** By the owner of each lease. */
  readonly tenures = new Map<string, Tenure>();
  holder: Tenure | undefined;
  status = "empty";
  /** How many requests have been about it. */
  requests = 0;
  /** The effect that kills its process, and how often it has. Without an address, it is the next to begin. */
  poison: { address?: string; kills: number } | undefined;
  /** Are told when the thread next pauses. */
  readonly pauseListeners: (() => void)[] = [];

  constructor(
    private readonly cluster: Cluster,
    threadId: string,
  ) {
    this.waits = new Waits(cluster, threadId);
    this.turns = new Turns(cluster, threadId);
  }

  /** Whether an effect that begins now kills its process. */
  isFatal(address: string): boolean {
    const { poison } = this;
    if (!poison || (poison.address ?? address) !== address) return false;
    poison.address = address;
    if (++poison.kills > MAX_KILLS) this.cluster.report("stops", `${address} keeps killing its process`);
    return true;
  }

  /** How many tenures have stored something, and have not let go. */
  countCrashes(): number {
    return [...this.tenures.values()].filter(({ committedAt, isKept }) => committedAt > 0 && !isKept).length;
  }
}

/** A world with two runners. It watches all that reaches storage, and tells the models. */
export class Cluster extends World {
  override readonly faults;
  readonly firings: Firings | undefined;
  /** Makes calls, serves no runs, and never dies. */
  readonly web: Host;
  /** Reads storage at once. */
  readonly reader: Process;
  requests = 0;
  private readonly models = new Map<string, Model>();
  private readonly runners: Host[] = [];
  private lastAtWork = 0;
  private hosts = 0;

  constructor(
    override readonly scenario: Scenario,
    lines?: string[],
  ) {
    super(scenario, false, lines);
    const repeats = ["acquire", "renew", "append", "release", "post", "withdraw"] as const;
    this.faults = { slow: scenario.slow, lossy: scenario.lossy, repeats };
    // Only a commit tells what a tenure has stored.
    this.clock.onIdle = () => {};
    this.firings = scenario.schedule && new Firings(this, scenario.schedule);
    this.web = this.createHost("web");
    this.reader = new Process(this, 0, true);
  }

  getModel(threadId: string): Model {
    const model = this.models.get(threadId) ?? new Model(this, threadId);
    this.models.set(threadId, model);
    return model;
  }

  createHost(role: string): Host {
    return new Host(this, `${role}#${++this.hosts}`);
  }

  /** The process of a runner, unless it is away. */
  getHost(runner: number | undefined): Host {
    const host = this.runners[(runner ?? 0) - 1];
    return host && !host.isLost && host.frozenUntil <= this.clock.now ? host : this.web;
  }

  startRunner(index: number): void {
    const host = this.createHost("runner");
    this.runners[index] = host;
    this.trace(() => `${host.name} starts`);
    host.serve(index === 1 && !!this.scenario.ticks);
  }

  /** Resolves once the runners that had the fault are back. */
  async haveFault(event: Event): Promise<void> {
    const indexes = event.both ? [0, 1] : [event.runner ? event.runner - 1 : this.lastAtWork];
    await Promise.all(indexes.map((index) => this.disturb(index, event)));
  }

  /** Kills a process. That of a runner is soon replaced. */
  kill(host: Host): void {
    this.trace(() => `${host.name} is killed by its run`);
    host.crash();
    runAs(undefined, () => this.clock.setTimer(() => this.replace(host), RESTART_MS));
  }

  async stopRunners(): Promise<void> {
    await Promise.all(this.runners.map((host) => host.drain()));
  }

  /** The state of a queued run, or of a piece of mail. */
  findMessage(id: string): { state: string; name: string } | undefined {
    return (this.storage as any).queue.findMessages([id])[0];
  }

  override observeWait(scope: Scope, wait: WaitCall, call: () => string): string {
    return this.getModel(scope.thread.id).waits.observe(scope.address, wait, scope.actor as Tenure, call);
  }

  noteApplied(host: Host, { method, threadId, args: [subject, append], reply }: Applied): void {
    const model = this.getModel(threadId);
    this.requests++;
    model.requests++;
    if (method === "post" && reply === "stored") {
      if (subject.graph === undefined) model.waits.noteMail(JSON.parse(subject.text));
      if (subject.graph === "job") this.firings?.notePost(host, subject);
    }
    if (method === "acquire" && reply) this.noteAcquire(host, threadId, subject.owner);
    const tenure = method === "append" && reply && model.tenures.get(subject.owner);
    if (tenure) this.noteAppend(tenure, threadId, append);
  }

  private async disturb(index: number, { do: kind, span }: Event): Promise<void> {
    const [host, { clock }] = [this.getHost(index + 1), this];
    if (host === this.web) return;
    this.trace(() => `${host.name} has a ${kind}, for ${toMs(span)} ms`);
    if (kind === "freeze") {
      host.frozenUntil = clock.now + toMs(span);
      return clock.sleep(toMs(span));
    }
    if (kind === "kill") host.crash();
    if (kind === "cut") host.cutOff(clock.random.pick(["silent", "reset"] as const));
    // As in a rolling deploy, the next process does not wait for a drain to end.
    const draining = kind === "drain" && host.drain();
    await clock.sleep(toMs(span));
    if (kind === "cut") host.crash();
    this.replace(host);
    await draining;
  }

  private replace(host: Host): void {
    if (this.runners.includes(host)) this.startRunner(this.runners.indexOf(host));
  }

  private noteAcquire(host: Host, threadId: string, owner: string): void {
    const model = this.getModel(threadId);
    const tenure = model.tenures.get(owner) ?? new Tenure(host, this.clock.stamp());
    if (model.holder) model.holder.isOusted = true;
    [model.holder, tenure.isOusted] = [tenure, false];
    model.tenures.set(owner, tenure);
    host.acquired.set(threadId, tenure);
    this.getThread(threadId).holder = host;
    if (this.runners.includes(host)) this.lastAtWork = this.runners.indexOf(host);
    this.trace(() => `${host.name} takes ${threadId}`);
    this.firings?.noteAcquire(threadId, tenure);
  }

  private noteAppend(tenure: Tenure, threadId: string, { status, release, wake, changes = [] }: any): void {
    const model = this.getModel(threadId);
    const isAsked = changes.some(({ takes }: any) => takes) || (tenure.process as Host).name.startsWith("caller");
    if ((model.status === "failed" || model.status === "cancelled") && status !== model.status && !isAsked)
      this.report("stops", `${threadId} was ${model.status}, and has been revived`);
    [model.status, tenure.committedAt, tenure.isKept] = [status, this.clock.date, !!release];
    if (!release) return;
    this.trace(() => `${threadId} is ${status}${wake?.at ? `, and due in ${wake.at - this.clock.date} ms` : ""}`);
    this.getThread(threadId).ledger.secure(tenure);
    tenure.hasFailed = status === "failed";
    if (tenure.hasFailed) model.turns.noteFailure();
    if (status === "paused") for (const listener of model.pauseListeners.splice(0)) listener();
    else model.poison = undefined;
    this.firings?.noteCommit(threadId, tenure, wake?.at);
    if (status === "paused" && model.turns.all.length > 0)
      void runAs(undefined, () => this.reader.graph.getState({ threadId })).then(({ waits }: any) =>
        model.waits.checkShown(waits),
      );
  }
}
