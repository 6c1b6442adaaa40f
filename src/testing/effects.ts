import { AsyncLocalStorage } from "node:async_hooks";
import { checkOption, GraphError } from "../core/errors.js";
import { type Attempt, currentAttempt } from "../engine/task/attempt.js";
import { type Actor, type Effect, isBinding } from "./ledger.js";

/** The log and the process of the `checkReplay` that the running code belongs to, and the nearest attempt of its run. */
const current = new AsyncLocalStorage<{ readonly log: EffectLog; readonly by: Actor; readonly caller?: Attempt }>();

/**
 * Marks a function as a side effect, so that `checkReplay` fails if a replay calls it again. Anywhere else, it only calls
 * the function.
 *
 * @example
 * await checkReplay(graph, input, { context: { send: trackEffect("send", async (text: string) => {}) } });
 */
export function trackEffect<Args extends unknown[] = unknown[], Result = void>(
  name: string,
  effect?: (...args: Args) => Result,
): (...args: Args) => Result;
export function trackEffect(name: string, effect?: (...args: unknown[]) => unknown): unknown {
  checkOption("The name of an effect", name ?? null, typeof name === "string", "a string");
  checkOption("The effect", effect, typeof effect === "function", "a function");
  return function (this: unknown, ...args: unknown[]): unknown {
    const [check, attempt] = [current.getStore(), currentAttempt.get()];
    if (check?.caller && attempt && findRoot(attempt) !== findRoot(check.caller))
      // A run on another thread has new task ids each time that it is started, so its effects count as its caller's.
      check.log.add(name, check.caller, check.by, attempt.node.name);
    else if (check && attempt) check.log.add(name, attempt, check.by);
    return effect?.apply(this, args);
  };
}

/** The effects of one run, across its processes. The nth call of a function by a task is the same effect in each replay. */
export class EffectLog {
  /** The first effect that was repeated. */
  failure: GraphError | undefined;
  /** By `taskId`. */
  private readonly effects = new Map<string, Effect[]>();
  private readonly counts = new WeakMap<Attempt, Map<string, number>>();

  /** Runs the code of one process. */
  run<T>(by: Actor, work: () => T): T {
    return current.run({ log: this, by }, work);
  }

  /** Runs the code of one attempt. */
  within<T>(caller: Attempt, work: () => T): T {
    const check = current.getStore();
    return check ? current.run({ ...check, caller }, work) : work();
  }

  /**
   * Notes that an effect begins. It throws, and so stops the effect, if it is a repeat or its process has crashed. `node`
   * is given for the node of a separate run that the attempt has started.
   */
  add(name: string, attempt: Attempt, by: Actor, node?: string): void {
    if (by.isLost) throw new GraphError("STORAGE_FAILED", "This process has crashed.");
    const { job } = attempt;
    const counts = this.counts.get(attempt) ?? new Map<string, number>();
    const kind = JSON.stringify([name, node]);
    this.counts.set(attempt, counts.set(kind, (counts.get(kind) ?? 0) + 1));
    const [address, effects] = [`${counts.get(kind)} ${kind}`, this.effects.get(job.id) ?? []];
    if (effects.some((effect) => effect.address === address && effect.by !== by && isBinding(effect))) {
      const fix = "Put the effect in a task() of its own, or after the last question and call.";
      this.failure ??= new GraphError(
        "REPEATED_EFFECT",
        `${describeCaller(job)} was replayed, and repeated the effect '${name}'. ${fix}`,
      );
      throw this.failure;
    }
    effects.push({ address, by, isSecure: false, isVoid: false });
    this.effects.set(job.id, effects);
  }

  /** Notes that a task has come to a point from which it will be replayed, and so have the tasks around it. */
  secure(attempt: Attempt | undefined): void {
    for (let owner = attempt; owner; owner = toAttempt(owner.job.owner))
      for (const effect of this.effects.get(owner.job.id) ?? []) effect.isSecure = true;
  }

  /** Sets aside what a task has done so far. It has failed, so another attempt is meant to do that again. */
  excuse(taskId: string): void {
    for (const effect of this.effects.get(taskId) ?? []) effect.isVoid = true;
  }
}

/** How a message names a node, or a task within it. */
export function describeCaller({ kind, name, node }: Attempt["job"]): string {
  return kind === "task" ? `Task '${name}' in node '${node.name}'` : node.who;
}

/** The outermost run that an attempt is part of. */
function findRoot({ run, job }: Attempt): Attempt["run"] {
  const owner = toAttempt(job.owner);
  return owner ? findRoot(owner) : run;
}

/** Within a run of this process, every owner is an attempt. */
export function toAttempt(owner: Attempt["job"]["owner"]): Attempt | undefined {
  return owner as Attempt | undefined;
}
