import { Limiter } from "../core/limiter.js";
import type { Hooks } from "../index.js";

/**
 * Hooks under which a tool call waits for its turn, if its request has a `concurrency`. They are around the task, so the
 * wait does not count towards its timeout.
 */
export function createConcurrencyHooks(): Hooks {
  /** The steps that have calls at work or waiting, by their graph's run. */
  const steps = new Map<string, { readonly limiter: Limiter; calls: number }>();
  const hooks: Hooks = {
    async task({ node, kind, input, taskId }, next) {
      const { call, concurrency } = Object(input);
      if (node !== "tools" || kind !== "node" || !call || !concurrency) return next();
      const runId = taskId.slice(0, taskId.lastIndexOf("."));
      const step = steps.get(runId) ?? { limiter: new Limiter(concurrency), calls: 0 };
      steps.set(runId, step);
      step.calls++;
      return step.limiter.run(next).finally(() => --step.calls === 0 && steps.delete(runId));
    },
  };
  return hooks;
}
