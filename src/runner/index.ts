import { checkKeys } from "../core/suggest.js";
import { GraphRunner } from "./runner.js";
import type { GraphMap, Runner, RunnerOptions } from "./types.js";

export type {
  ContextFactory,
  ErrorSite,
  Runner,
  RunnerOptions,
  Schedule,
  StartedRun,
  StartOptions,
} from "./types.js";

/**
 * Makes a runner, which works on the database of its graphs' checkpointer and needs no other server. It starts queued
 * and scheduled runs, wakes those whose time or mail has come, and carries on with those whose process died.
 *
 * @example
 * const runner = createRunner({ graphs: { orders } });
 * await runner.start("orders", { order }, { threadId: order.id, at: "10m" });
 * await runner.run();
 */
export function createRunner<const Graphs extends GraphMap>(options: RunnerOptions<Graphs>): Runner<Graphs> {
  checkKeys("createRunner", options, ["graphs", "context", "schedules", "slots", "onError"]);
  return new GraphRunner(options as RunnerOptions) as unknown as Runner<Graphs>;
}
