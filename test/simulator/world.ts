import { MemoryCheckpointer, type ThreadLog } from "stepgraph";
import { Clock } from "./clock.js";
import type { Faults } from "./connection.js";
import { Flaky, type Scope, type WaitCall } from "./interpret.js";
import { Ledger, type Property } from "./ledger.js";
import { Process } from "./process.js";
import { Random } from "./random.js";
import type { Setting } from "./scenario.js";

/** A property that did not hold. */
export interface Violation {
  readonly property: Property;
  readonly message: string;
}

/** What the world knows of one thread, and has in store for it. */
export class Thread {
  /** The process that last took its lease. */
  holder: Process | undefined;
  nextToFail: "effect" | "router" | undefined;
  /** Whether work of the present call may have been told to stop. */
  mayBeCancelled = false;
  private accident: { left: number; happen(): void } | undefined;

  constructor(
    readonly id: string,
    readonly ledger: Ledger,
  ) {}

  /** Has something happen after so many points. */
  schedule(after: number, happen: () => void): void {
    this.accident = { left: after, happen };
  }

  /** Takes back what has not happened yet. */
  spare(): void {
    [this.accident, this.nextToFail, this.mayBeCancelled] = [undefined, undefined, false];
  }

  /** Marks a point at which an accident can happen. */
  reachPoint(): void {
    const { accident } = this;
    if (!accident || accident.left-- > 0) return;
    this.accident = undefined;
    accident.happen();
  }

  failIfDue(who: Thread["nextToFail"]): void {
    if (this.nextToFail !== who) return;
    this.nextToFail = undefined;
    throw new Flaky("A service is down.");
  }
}

/** All that lies outside the library: time, storage, processes, and what has happened. */
export class World {
  readonly clock: Clock;
  readonly storage: ThreadLog = new MemoryCheckpointer()["~threads"].log;
  readonly faults: Faults;
  /** The first one. */
  violation: Violation | undefined;
  /** The version of the program that is deployed. */
  version = 0;
  private readonly threads = new Map<string, Thread>();
  private serving: Process | undefined;

  /** In a world that `isCalm`, questions are answered on the spot and no breakpoint is set, so nothing is replayed. */
  constructor(
    readonly scenario: Setting,
    readonly isCalm: boolean,
    private readonly lines?: string[],
  ) {
    this.clock = new Clock(new Random(scenario.timing));
    this.faults = { slow: scenario.slow, lossy: scenario.lossy };
    this.clock.onIdle = () => {
      if (scenario.durability === "exit") return;
      for (const { holder, ledger } of this.threads.values()) if (holder?.connection.isIdle) ledger.secure(holder);
    };
  }

  /** The process that takes calls. One that is lost or out of date is replaced. */
  get process(): Process {
    if (!this.serving || this.serving.isLost || this.serving.version !== this.version)
      this.serving = new Process(this, this.version);
    return this.serving;
  }

  restart(): void {
    this.serving = undefined;
  }

  getThread(id: string): Thread {
    const thread = this.threads.get(id) ?? new Thread(id, new Ledger(this.clock, this.report));
    this.threads.set(id, thread);
    return thread;
  }

  /** Runs some work on the simulated clock, until it ends or a property is broken. */
  async run<T>(work: () => Promise<T>): Promise<T | undefined> {
    let result: T | undefined;
    const fail = (error: any): void => this.report("result", `an error was not expected: ${error?.stack}`);
    process.on("unhandledRejection", fail);
    const keep = (given: T): void => {
      result = given;
    };
    const hasEnded = await this.clock.run(
      () => work().then(keep, fail),
      () => this.violation !== undefined,
    );
    if (!hasEnded) this.report("progress", "a call hangs");
    // Rejections that nobody has handled are reported before the real event loop's next turn.
    await new Promise(setImmediate);
    process.off("unhandledRejection", fail);
    return result;
  }

  /** Makes one of the program's waits, and gives its outcome. A world that has runners also checks it. */
  observeWait(_scope: Scope, _wait: WaitCall, call: () => string): string {
    return call();
  }

  /** Whole milliseconds, so that work often ends at the same moment. */
  takeAWhile(): Promise<void> {
    return this.clock.sleep(this.clock.random.between(0, 12));
  }

  readonly report = (property: Property, message: string): void => {
    this.trace(() => `VIOLATION: ${message}`);
    this.violation ??= { property, message };
  };

  trace(describe: () => string): void {
    if (this.lines && !this.violation) this.lines.push(`${this.clock.now.toFixed(1).padStart(8)}  ${describe()}`);
  }
}
