import { inspect } from "node:util";
import type { Hooks } from "../../types/api/hooks.js";
import type { Interrupt } from "../../types/api/results.js";
import { GraphError } from "../core/errors.js";
import { isInterrupt } from "../core/interrupt.js";
import type { Json } from "../core/json.js";
import { isSettled, type QuestionRecord } from "../durable/format/records.js";
import { describeCallee, parseKind } from "../durable/replay/call-identity.js";
import { isUntaken } from "../durable/replay/questions.js";
import type { StoredReplay } from "../durable/replay/replay.js";
import { StoredTaskLog } from "../durable/replay/task-log.js";
import type { Attempt } from "../engine/task/attempt.js";
import { ATTEMPT } from "../engine/task/runtime.js";
import { describeCaller, EffectLog, toAttempt } from "./effects.js";
import type { Actor } from "./ledger.js";

/** An attempt whose calls are matched with stored ones. */
interface Replaying {
  readonly attempt: Attempt;
  readonly replay: StoredReplay;
  hasReturned: boolean;
}

/** Watches every attempt of one run, for the faults that a run itself lets pass. */
export class ReplayWatcher {
  readonly effects = new EffectLog();
  private drift: GraphError | undefined;
  /** The tasks that have had an attempt fail. A retry may go another way. */
  private readonly retried = new Set<string>();
  /** By `taskId`, until the task ends. A call that its code did not await is matched only after that has returned. */
  private readonly replaying = new Map<string, Replaying>();

  constructor(private readonly decode: (json: Json) => unknown) {}

  get failure(): GraphError | undefined {
    return this.effects.failure ?? this.drift;
  }

  /** Whether a replay has yet to make some call that had finished. A crash now would hide that it never does. */
  get isCatchingUp(): boolean {
    return [...this.replaying.values()].some(({ replay }) => findSkipped(replay) !== undefined);
  }

  /** The hooks of one process. */
  createHooks(process: Actor): Hooks {
    return {
      task: ({ taskId }, next) => next().finally(() => this.noteEnd(taskId, process)),
      attempt: async ({ runtime }, next) => {
        const attempt: Attempt = Reflect.get(runtime, ATTEMPT);
        this.noteStart(attempt);
        try {
          const result = await this.effects.within(attempt, next);
          if (!process.isLost) this.noteReturn(attempt);
          return result;
        } catch (error) {
          if (!process.isLost) this.noteThrow(attempt, error);
          throw error;
        }
      },
    };
  }

  private noteStart(attempt: Attempt): void {
    const { id, kind, log } = attempt.job;
    this.replaying.delete(id);
    if (kind === "subgraph" || attempt.number > 1 || this.retried.has(id)) return;
    if (!(log instanceof StoredTaskLog)) return;
    if (!log.cursor.has("calls") && !log.cursor.get("asked")?.some(isNewlyExpired)) return;
    // Code that no longer calls anything would never start its replay.
    attempt.openCalls();
    if (log.replay) this.replaying.set(id, { attempt, replay: log.replay, hasReturned: false });
  }

  private noteReturn(attempt: Attempt): void {
    this.effects.secure(attempt.calls?.paused ? attempt : toAttempt(attempt.job.owner));
    const replaying = this.replaying.get(attempt.job.id);
    if (replaying) replaying.hasReturned = true;
  }

  private noteThrow(attempt: Attempt, error: unknown): void {
    if (isInterrupt(error) || attempt.calls?.paused) return this.effects.secure(attempt);
    const { id, owner } = attempt.job;
    // Its caller may catch the error, which is then stored.
    this.effects.secure(toAttempt(owner));
    this.effects.excuse(id);
    this.retried.add(id);
    this.replaying.delete(id);
  }

  private noteEnd(taskId: string, process: Actor): void {
    const ended = this.replaying.get(taskId);
    this.replaying.delete(taskId);
    if (!ended || process.isLost || ended.attempt.hasFailed) return;
    const { attempt, replay } = ended;
    // A run reports an answer that goes unused, but not a deadline.
    const expired = replay.listUnclaimedWork().asked?.find(isNewlyExpired);
    if (expired) this.drift ??= createQuestionError({ node: attempt.node.name, value: this.decode(expired.value) });
    if (!ended.hasReturned || attempt.calls?.paused) return;
    const skipped = findSkipped(replay);
    if (skipped === undefined) return;
    const problem = `${describeCaller(attempt.job)} was replayed, and did not call ${skipped} as it had before.`;
    const fix = "Read what decides that, such as the time or a random number, in a task().";
    this.drift ??= new GraphError("REPLAY_DIVERGED", `${problem} ${fix}`);
  }
}

/** Names a call that has finished in an earlier process, and that a replay has not made. */
function findSkipped(replay: StoredReplay): string | undefined {
  const { calls = {} } = replay.listUnclaimedWork();
  const [key] = Object.entries(calls).find(([, call]) => isSettled(call) && !call.stale) ?? [];
  return key && describeCallee(parseKind(key));
}

function isNewlyExpired(question: QuestionRecord): boolean {
  return !question.wait && !!question.expired && isUntaken(question);
}

/** The error for a question that a replay has not asked. */
export function createQuestionError({ node, value }: Pick<Interrupt, "node" | "value">): GraphError {
  const problem = `Node '${node}' was replayed, and did not ask ${inspect(value, { breakLength: Infinity })} as it had before`;
  const fix = "Make the question's value in a task(), or give interrupt() a key.";
  return new GraphError("REPLAY_DIVERGED", `${problem}, so an answer to that is never used. ${fix}`);
}
