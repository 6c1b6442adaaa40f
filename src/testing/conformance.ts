import type { Checkpointer } from "../durable/checkpointer.js";
import type { BaseStore, StoreOptions } from "../store/base.js";
import { type Check, createSuite } from "./check.js";
import { LOG_CHECKS } from "./log-checks.js";
import { QUEUE_CHECKS } from "./queue-checks.js";
import { CHECK_OPTIONS, STORE_CHECKS } from "./store-checks.js";
import { THREAD_CHECKS } from "./thread-checks.js";

/**
 * The checks that every checkpointer must pass, for any test runner. Each calls `open` for a checkpointer that holds
 * no thread, and closes it.
 *
 * @example
 * for (const { name, run } of checkpointerConformance(() => new MyCheckpointer(emptyDatabase()))) test(name, run);
 */
export function checkpointerConformance(open: () => Checkpointer | Promise<Checkpointer>): Check[] {
  return createSuite({ ...LOG_CHECKS, ...THREAD_CHECKS }, open);
}

/**
 * The further checks for a checkpointer whose log has a `queue`, and so serves mail and a runner.
 *
 * @example
 * for (const { name, run } of queueConformance(() => new MyCheckpointer(emptyDatabase()))) test(name, run);
 */
export function queueConformance(open: () => Checkpointer | Promise<Checkpointer>): Check[] {
  return createSuite(QUEUE_CHECKS, open);
}

/**
 * The checks that every store must pass, for any test runner. Each calls `open` for a store that holds no item and has
 * the given options, and closes it.
 *
 * @example
 * for (const { name, run } of storeConformance((options) => new MyStore(emptyDatabase(), options))) test(name, run);
 */
export function storeConformance(open: (options: StoreOptions) => BaseStore | Promise<BaseStore>): Check[] {
  return createSuite(STORE_CHECKS, () => open(CHECK_OPTIONS));
}
