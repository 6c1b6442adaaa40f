import { entrypoint, type Runtime } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { type Owner, runAs } from "../clock.js";
import type { Applied } from "../connection.js";
import { Flaky, runBody, type Scope } from "../interpret.js";
import { type Effect, Process } from "../process.js";
import type { Thread } from "../world.js";
import type { Cluster } from "./cluster.js";
import { toCron } from "./firings.js";
import type { Tenure } from "./tenure.js";

const TICK_MS = 700;

/** A process that has a runner. It serves runs only once it is told to. */
export class Host extends Process implements Owner {
  frozenUntil = 0;
  /** For each thread, the lease that it last took, and the one under which its code runs. */
  readonly acquired = new Map<string, Tenure>();
  private readonly running = new Map<string, Tenure | undefined>();
  private created: any;
  private isDraining = false;

  constructor(
    override readonly world: Cluster,
    readonly name: string,
  ) {
    super(world, 0);
  }

  get runner(): any {
    this.created ??= this.createRunner();
    return this.created;
  }

  /** Whether it may lose a lease through no fault of the library. */
  get isTroubled(): boolean {
    return this.isLost || this.frozenUntil > 0 || !!this.world.scenario.lossy;
  }

  /** Runs code in this process. Gives nothing if the process is lost first. */
  call<T>(code: () => Promise<T>): Promise<{ value: T } | undefined> {
    const calling = runAs(this, async () => ({ value: await code() })).catch((error) => {
      if (!this.isLost) throw error;
    });
    return Promise.race([calling, this.loss]).then((result) => result ?? undefined);
  }

  serve(byTicks: boolean): void {
    void this.call(async () => {
      while (byTicks && !this.isDraining) {
        await this.runner.tick().catch(this.checkError);
        await this.world.clock.sleep(TICK_MS);
      }
      if (byTicks) return;
      const running = this.runner.run();
      // The real process outlives this one, and must not keep its listener.
      for (const listener of process.listeners("SIGTERM").slice(-1)) process.off("SIGTERM", listener);
      await running;
    });
  }

  async drain(): Promise<void> {
    this.isDraining = true;
    await this.call(() => this.runner.shutdown());
  }

  override crash(): void {
    this.frozenUntil = Infinity;
    super.crash();
  }

  override getActor({ id }: Thread): Tenure {
    const tenure = this.running.get(id) ?? this.acquired.get(id);
    if (!tenure) throw new Error(`${this.name} runs code on ${id}, and has never held it.`);
    return tenure;
  }

  override perform(scope: Scope, input: string, runtime: Runtime, effect: Effect): Promise<void> | undefined {
    const [{ address, thread, actor }, { world }] = [scope, this];
    const model = world.getModel(thread.id);
    if (!this.isDead) model.turns.noteWork(address, actor as Tenure, runtime.signal.aborted);
    if (!actor.isLost && model.isFatal(address)) world.kill(this);
    return super.perform(scope, input, runtime, effect);
  }

  /** Reports an error, unless the scenario has given cause for it. */
  readonly checkError = (error: any, where?: { threadId?: string }): void => {
    const { world } = this;
    world.trace(() => `${this.name} reports ${error.code}`);
    for (let cause = error; cause; cause = cause.cause) if (cause instanceof Flaky) return;
    const model = world.getModel(where?.threadId ?? "");
    if (this.isLost || (this.isTroubled && ["LEASE_LOST", "STORAGE_FAILED"].includes(error.code))) return;
    if (error.code === "INVALID_RESUME" && model.waits.answers.length > 0) return;
    if (error.code === "TOO_MANY_CRASHES" && model.countCrashes() > 5) return;
    world.report("result", `${this.name} reports an error without cause: ${error.code} ${error.message}`);
  };

  protected override isOverrunning(thread: Thread): boolean {
    return super.isOverrunning(thread) && this.frozenUntil === 0 && !this.world.scenario.lossy;
  }

  protected override noteApplied(request: Applied): void {
    this.world.noteApplied(this, request);
  }

  private createRunner(): unknown {
    const { schedule, slots } = this.world.scenario;
    // It is called once for each stretch of a run, right after the claim.
    const createContext = (seed: unknown, { threadId }: { threadId: string }): unknown => {
      this.running.set(threadId, this.acquired.get(threadId));
      return seed;
    };
    const job = schedule && { graph: "job", cron: toCron(schedule), input: {}, threadId: schedule.shared && "jobs" };
    return createRunner({
      graphs: { program: this.graph, ...(job && { job: this.buildJob() }) },
      context: { program: createContext, ...(job && { job: createContext }) },
      schedules: job && { job: { ...job, contextSeed: "of the schedule" } },
      slots,
      onError: this.checkError,
    } as any);
  }

  /** The graph of the schedule. Its effects have the time of their firing in their address. */
  private buildJob(): unknown {
    const { world, checkpointer } = this;
    const body = [
      { do: "effect" },
      { do: "sleep", span: world.scenario.schedule?.span ?? 0 },
      { do: "effect" },
    ] as const;
    return entrypoint({ name: "job", checkpointer }, async (_: unknown, { threadId, context }: any) => {
      if (context !== "of the schedule") world.report("isolation", `a job has the context ${context}`);
      const thread = world.getThread(threadId);
      const actor = this.getActor(thread);
      const address = `job ${(await world.storage.describe(threadId))?.metadata.scheduledAt}`;
      return runBody(body, { process: this, actor, thread, address, amount: undefined, compile: () => {} }, "|");
    });
  }
}
