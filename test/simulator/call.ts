// Makes one call on a thread, with the accident and the second click that its move has in store.
import { AsyncResource } from "node:async_hooks";
import type { RunResult } from "stepgraph";
import type { History } from "./history.js";
import { Flaky } from "./interpret.js";
import { Process } from "./process.js";
import type { Move } from "./scenario.js";
import type { Thread, World } from "./world.js";

export interface Request {
  readonly input: unknown;
  readonly options?: { readonly requestId?: string; readonly checkpointId?: string; readonly metadata?: object };
  /** It says what it is for, by a request's id or a question's, so it may arrive at any time. */
  readonly isAddressed?: boolean;
  /** The codes of the errors with which it may be refused. */
  readonly refusals?: readonly string[];
}

/** How a call ended. It has neither field if its process died. */
export interface Outcome {
  readonly result?: RunResult;
  readonly error?: any;
}

/** What a call is refused with when its twin has come first. */
const TWIN_REFUSALS = ["THREAD_BUSY", "INVALID_RESUME"];

export class Call {
  private readonly process: Process;
  private readonly abort = new AbortController();
  private readonly drain = new AbortController();
  private readonly others: Promise<unknown>[] = [];
  private readonly errors: { error: any; by: Process }[] = [];
  private readonly expected: Set<string>;

  constructor(
    private readonly world: World,
    private readonly thread: Thread,
    private readonly history: History,
    private readonly request: Request,
    private readonly move: Move,
  ) {
    this.process = world.process;
    this.expected = new Set(request.refusals);
  }

  /** Resolves once the call and all that came with it have ended. */
  async make(): Promise<Outcome> {
    const { world, thread, move, request } = this;
    // A call that is made in a node's async context would be a part of that node.
    if (move.accident)
      thread.schedule(
        move.accident === "misroute" ? 0 : (move.after ?? 0),
        AsyncResource.bind(() => this.haveAccident()),
      );
    const first = this.send(this.process, request.input, { ...request.options, signal: this.abort.signal });
    if (move.twice) this.sendAgain(request.input, request.options);
    const outcome = await first;
    for (const other of this.others) await other;
    // A run that was aborted keeps its thread until its nodes have ended, and a lost one until its lease has.
    for (let ms = 15; await this.isHeld(); ms *= 4) await world.clock.sleep(ms);
    thread.spare();
    for (const other of this.others) await other;
    for (const { error, by } of this.errors)
      if (!this.isExplained(error, by)) world.report("result", `a call failed: ${error.code} ${error.message}`);
    return outcome;
  }

  private haveAccident(): void {
    const { world, thread, move, process, request } = this;
    world.trace(() => `${thread.id} has an accident: ${move.accident}`);
    switch (move.accident) {
      case "crash":
        return process.crash();
      case "partition":
        process.cutOff(world.clock.random.pick(["silent", "reset"] as const));
        // A rival takes over as soon as the lease lets it.
        return void this.others.push(Promise.resolve().then(() => this.carryOn(true)));
      case "abort":
        thread.mayBeCancelled = true;
        this.expected.add("ABORTED");
        return this.abort.abort();
      case "drain":
        return this.drain.abort();
      case "failure":
      case "misroute":
        thread.nextToFail = move.accident === "failure" ? "effect" : "router";
        thread.mayBeCancelled ||= !!world.scenario.failFast;
        return;
      case "prune":
        this.history.isPruned = true;
        return void this.others.push(
          Promise.resolve().then(() => this.createRival().checkpointer.prune({ threadId: thread.id, keepLast: 1 })),
        );
      case "click":
        return void this.others.push(
          world.clock
            .sleep(0)
            .then(() => (request.isAddressed ? this.sendAgain(request.input, request.options) : this.carryOn(false))),
        );
    }
  }

  /** Sends `null` without having looked. That rightly passes a pause which is stored by now. */
  private async carryOn(takesOver: boolean): Promise<void> {
    const info = await this.world.storage.describe(this.thread.id);
    if (!info) return;
    if (info.status === "paused") this.thread.ledger.notePass();
    this.sendAgain(null, {}, takesOver);
  }

  private sendAgain(input: unknown, options: object | undefined, takesOver = false): void {
    const { rival, waits } = this.move;
    for (const code of TWIN_REFUSALS) this.expected.add(code);
    const { slow, lossy } = this.world.scenario;
    // Nobody can tell a request that a rival has overtaken on its way from one that was made afterwards.
    const mayOvertake = this.request.isAddressed || !(slow || lossy);
    const process = (rival && mayOvertake) || takesOver ? this.createRival() : this.process;
    this.others.push(this.send(process, input, { ...options, whenBusy: waits || takesOver ? "wait" : "reject" }));
  }

  private createRival(): Process {
    return new Process(this.world, this.process.version, true);
  }

  private async send(process: Process, input: unknown, given: object): Promise<Outcome> {
    const { world, thread } = this;
    const { durability, maxConcurrency, failFast } = world.scenario;
    const who = { threadId: thread.id, context: { user: thread.id } };
    const options = { ...who, durability, maxConcurrency, failFast, drain: this.drain.signal, ...given };
    world.trace(
      () => `${thread.id} is sent ${JSON.stringify(input)} ${JSON.stringify({ ...given, signal: undefined })}`,
    );
    const running = this.move.streams ? this.stream(process, input, options) : process.graph.invoke(input, options);
    try {
      const result = await Promise.race([running, process.death, this.giveUpOn(process)]);
      world.trace(() => `${thread.id} gives ${JSON.stringify(result && { ...result, values: undefined })}`);
      return { result };
    } catch (error: any) {
      world.trace(() => `${thread.id} throws ${error.code} ${error.message}`);
      this.errors.push({ error, by: process });
      return { error };
    }
  }

  /** A back end limits the time of each request, and this one does not. So a call that holds no lease can hang. */
  private async giveUpOn(process: Process): Promise<void> {
    await process.loss;
    await this.world.clock.sleep(30_000);
  }

  private async stream(process: Process, input: unknown, options: object): Promise<undefined> {
    for await (const { type, data } of process.graph.stream(input, { ...options, streamMode: "checkpoints" }))
      if (type === "checkpoints" && !this.world.scenario.durability && !process.isLost)
        this.history.note(data, process.version);
  }

  /** Tries the lease, and so leaves storage as it was. */
  private async isHeld(): Promise<boolean> {
    const lease = { threadId: this.thread.id, owner: "probe", ms: 1 };
    const isFree = await this.world.storage.acquire(lease);
    if (isFree) await this.world.storage.release(lease);
    return !isFree;
  }

  private isExplained(error: any, by: Process): boolean {
    if (by.isLost) return true;
    for (let cause = error; cause; cause = cause.cause) if (cause instanceof Flaky) return true;
    return this.expected.has(error.code);
  }
}
