import type { Hooks } from "../../types/api/hooks.js";
import { GraphError } from "../core/errors.js";
import { isInterrupt } from "../core/interrupt.js";
import { isSettled } from "../durable/format/records.js";
import { describeCallee, parseKind } from "../durable/replay/call-identity.js";
import { StoredTaskLog } from "../durable/replay/task-log.js";
import type { Attempt } from "../engine/task/attempt.js";
import { ATTEMPT } from "../engine/task/runtime.js";
import { EffectLog, toAttempt } from "./effects.js";
import type { Actor } from "./ledger.js";

/** Watches every attempt of one run, for the faults that a run itself lets pass. */
export class ReplayWatcher {
  readonly effects = new EffectLog();
  private drift: GraphError | undefined;
  /** The tasks that have had an attempt fail. A retry may go another way. */
  private readonly retried = new Set<string>();
  private readonly running = new Set<Attempt>();

  get failure(): GraphError | undefined {
    return this.effects.failure ?? this.drift;
  }

  /** Whether a replay has yet to make some call that had finished. A crash now would hide that it never does. */
  get isCatchingUp(): boolean {
    return [...this.running].some((attempt) => this.findSkipped(attempt) !== undefined);
  }

  /** The hooks of one process. */
  createHooks(process: Actor): Hooks {
    return {
      attempt: async ({ runtime }, next) => {
        const attempt: Attempt = Reflect.get(runtime, ATTEMPT);
        this.running.add(attempt);
        try {
          const result = await next();
          if (!process.isLost) this.noteReturn(attempt);
          return result;
        } catch (error) {
          if (!process.isLost) this.noteThrow(attempt, error);
          throw error;
        } finally {
          this.running.delete(attempt);
        }
      },
    };
  }

  private noteReturn(attempt: Attempt): void {
    const { job, calls } = attempt;
    this.effects.secure(calls?.paused ? attempt : toAttempt(job.owner));
    const skipped = calls?.paused || attempt.hasFailed ? undefined : this.findSkipped(attempt);
    if (skipped === undefined) return;
    const who = job.kind === "task" ? `Task '${job.name}' in node '${job.node.name}'` : job.node.who;
    const fix = "Read what decides that, such as the time or a random number, in a task().";
    this.drift ??= new GraphError(
      "REPLAY_DIVERGED",
      `${who} was replayed, and did not call ${skipped} as it had before. ${fix}`,
    );
  }

  private noteThrow(attempt: Attempt, error: unknown): void {
    if (isInterrupt(error) || attempt.calls?.paused) return this.effects.secure(attempt);
    this.retried.add(attempt.job.id);
    this.effects.excuse(attempt.job.id);
  }

  /** Names a call that has finished in an earlier process, and that this attempt has not made. */
  private findSkipped({ job, number }: Attempt): string | undefined {
    if (job.kind === "subgraph" || number > 1 || this.retried.has(job.id) || !(job.log instanceof StoredTaskLog))
      return undefined;
    const [key] =
      Object.entries(job.log.listUnclaimed().calls ?? {}).find(([, call]) => isSettled(call) && !call.stale) ?? [];
    return key && describeCallee(parseKind(key));
  }
}
