import { Checkpointer, type Runtime } from "stepgraph";
import type { Actor } from "../../src/testing/ledger.js";
import { buildProgram } from "./build.js";
import { type Applied, Connection } from "./connection.js";
import { Declined, Flaky, type Scope } from "./interpret.js";
import type { Thread, World } from "./world.js";

const LONG_MS = 12_000;

/** How an effect goes. */
export interface Effect {
  readonly instant?: true | undefined;
  readonly long?: true | undefined;
  readonly abortable?: true | undefined;
  /** It happens, and ends with an error that the program expects. */
  readonly declined?: true | undefined;
}

/** A process of the application, with its own compiled graph, checkpointer and connection. */
export class Process {
  readonly connection: Connection;
  readonly checkpointer: Checkpointer;
  /** Its code has stopped, as far as the world can tell. */
  isDead = false;
  /** Resolves when it dies. */
  readonly death: Promise<void>;
  /** Resolves when it dies, or is cut off from storage. */
  readonly loss: Promise<void>;
  private die = (): void => {};
  private lose = (): void => {};
  private compiled: any;

  /** A process that is `reliable` has a connection that is neither slow nor lossy. */
  constructor(
    readonly world: World,
    readonly version: number,
    reliable = false,
  ) {
    this.connection = new Connection(world.storage, world.clock, reliable ? {} : world.faults, {
      onPoint: (threadId) => world.getThread(threadId).reachPoint(),
      onApply: (request) => this.noteApplied(request),
    });
    this.checkpointer = new Checkpointer(this.connection.log, { errors: [Declined, Flaky] });
    this.death = new Promise((resolve) => (this.die = resolve));
    this.loss = new Promise((resolve) => (this.lose = resolve));
  }

  get graph(): any {
    this.compiled ??= buildProgram(this);
    return this.compiled;
  }

  /** It can store nothing more. */
  get isLost(): boolean {
    return this.connection.cut !== undefined;
  }

  /** Whose work it is, when code of this process begins on a thread. */
  getActor(_: Thread): Actor {
    return this;
  }

  crash(): void {
    this.isDead = true;
    this.cutOff("silent");
    this.die();
  }

  cutOff(how: Connection["cut"]): void {
    this.connection.cut = how;
    this.lose();
  }

  /** Has a side effect, which takes a while unless it is instant. */
  perform(scope: Scope, input: string, runtime: Runtime, effect: Effect): Promise<void> | undefined {
    const { world } = this;
    const { thread, address, actor } = scope;
    thread.reachPoint();
    if (this.isDead) return new Promise(() => {});
    if (this.isOverrunning(thread)) world.report("effects", `${address} began while another process held its thread`);
    if (scope.amount !== undefined && scope.amount !== thread.ledger.amount && !this.isLost)
      world.report("approvals", `${address} began with the amount ${scope.amount}, which is ${thread.ledger.amount}`);
    const taskId = scope.isUnstored ? undefined : runtime.taskId;
    const entry = thread.ledger.begin(address, input, actor, taskId, !world.scenario.durability);
    const signal = effect.abortable && runtime.signal;
    world.trace(() => `${thread.id} ${address} begins`);
    const finish = (): void => {
      thread.reachPoint();
      if (this.isOverrunning(thread) && !this.isDead && !runtime.signal.aborted)
        world.report("effects", `${address} was not told to stop, and another process has taken its thread`);
      entry.isVoid = true;
      if (signal?.aborted) throw signal.reason;
      if (!scope.catchesAll) thread.failIfDue("effect");
      [entry.isVoid, entry.isDone] = [false, true];
      // An error that comes with an abort may be the abort's doing, and so may the result of code that reads its signal.
      if (effect.declined || signal) world.clock.setImmediate(() => (entry.isVoid ||= thread.mayBeCancelled));
      world.trace(() => `${thread.id} ${address} is done`);
      if (effect.declined) throw new Declined(address);
    };
    if (!effect.instant) return (effect.long ? world.clock.sleep(LONG_MS) : world.takeAWhile()).then(finish);
    world.clock.now += world.clock.random.next() / 20;
    finish();
  }

  /** Notes that code has been given an outcome. Under the default durability, that has been stored by then. */
  confirm({ thread, address, actor }: Scope): void {
    if (!actor.isLost && !this.world.scenario.durability) thread.ledger.secure(actor, address);
  }

  /** Whether another process has the thread, and this one has had the chance to learn that. */
  protected isOverrunning(thread: Thread): boolean {
    return thread.holder !== this;
  }

  protected noteApplied({ method, threadId, args, reply }: Applied): void {
    const thread = this.world.getThread(threadId);
    if (reply && method === "acquire") thread.holder = this;
    if (reply && method === "append" && args[1].release) thread.ledger.secure(this.getActor(thread));
  }
}
