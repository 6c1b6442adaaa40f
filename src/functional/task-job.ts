import { deepFreeze, mutableCopy } from "../core/freeze.js";
import { HANDOFF } from "../core/interrupt.js";
import { Limiter } from "../core/limiter.js";
import { unshare } from "../core/unshare.js";
import type { Frame, TaskOutcome } from "../engine/frame.js";
import type { TaskLog } from "../engine/ports.js";
import type { Action, Node, Policy } from "../engine/program.js";
import type { Run } from "../engine/run.js";
import type { Attempt, Job } from "../engine/task/attempt.js";
import { runCached } from "../engine/task/cache.js";
import { runAttempts } from "../engine/task/policy.js";
import { runTask } from "../engine/task/run-task.js";
import { unwrapError } from "../engine/task/user-code.js";

/** What `task()` was given. */
export interface TaskDefinition {
  readonly name: string;
  /** Takes the list of arguments. */
  readonly action: Action;
  readonly policy: Policy;
  readonly repeatable: boolean | undefined;
}

/** Calls a `task()` from within an attempt. Its caller gets a copy of the result, as from any other function. */
export function callTask(
  caller: Attempt,
  definition: TaskDefinition,
  args: unknown[],
  key: string | undefined,
): Promise<unknown> {
  const calls = caller.openCalls();
  const size = caller.run.settings.limiter?.size;
  if (size) calls.limiter ??= new Limiter(size);
  const run = (log: TaskLog, label: string): ReturnType<typeof start> => {
    const job = new TaskJob(caller, definition, args, log, label);
    return calls.limiter ? calls.limiter.run(() => start(job)) : start(job);
  };
  return calls.start(
    { name: definition.name, input: args, key, repeatable: definition.repeatable, isLimited: !!size, run },
    true,
    mutableCopy,
  );
}

async function start(job: TaskJob): Promise<TaskOutcome<unknown>> {
  // What a task throws once its caller has been stopped may be only its way of stopping.
  const outcome = await runTask(job, (ended) =>
    ended.status === "failed" && !ended.fatal
      ? { ...ended, error: job.token.reason ?? unwrapError(ended.error) }
      : ended,
  );
  job.owner.reportProgress();
  return outcome;
}

/** One call of a `task()`, while it runs. */
class TaskJob implements Job {
  attempt: Attempt | undefined = undefined;
  readonly kind = "task";
  readonly isLogged = true;
  readonly run: Run;
  readonly frame: Frame;
  readonly node: Node;
  readonly name: string;
  readonly policy: Policy;
  readonly token: Attempt;

  constructor(
    readonly owner: Attempt,
    private readonly definition: TaskDefinition,
    readonly input: unknown[],
    readonly log: TaskLog,
    private readonly label: string,
  ) {
    ({ run: this.run, frame: this.frame, node: this.node } = owner.job);
    ({ name: this.name, policy: this.policy } = definition);
    this.token = owner;
  }

  get id(): string {
    return this.owner.formatCallId(this.label);
  }

  async execute(): Promise<unknown> {
    const [result] = await runCached(this, this.definition, () => this.compute(), copyReturnValue);
    return result;
  }

  toUpdates(result: unknown): unknown[] {
    return [result];
  }

  private async compute(): Promise<[unknown]> {
    const { attempt, returned } = await runAttempts(this, this.definition.action);
    if (attempt.isCutShort) throw attempt.reason;
    if (returned === HANDOFF) throw this.owner.handOff(attempt.handoffs);
    return [unshare(deepFreeze(returned))];
  }
}

function copyReturnValue(boxed: [unknown]): [unknown] | undefined {
  let isShared = false;
  const copy = unshare(boxed, () => (isShared = true));
  return isShared ? undefined : copy;
}
