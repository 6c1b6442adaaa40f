import { share } from "../core/shared.js";
import type { Runtime } from "../index.js";
import { peekTaskId } from "../integration/index.js";

/** How many messages each attempt has begun. An attempt is known by its signal. */
const counts = /* @__PURE__ */ share("messageCounts", () => new WeakMap<AbortSignal, number>());

/** The id of the next message that a task writes. A retry gives the same ids again, so a reader can start over. */
export function createMessageId(runtime: Pick<Runtime, "signal" | "taskId">): string {
  const { signal } = runtime;
  const count = counts.get(signal) ?? 0;
  counts.set(signal, count + 1);
  return `${peekTaskId(runtime)}-${count}`;
}
