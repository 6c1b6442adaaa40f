import { CancellationToken, delay, raceCancellation } from "../core/cancellation.js";
import { AbortError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import { SCRATCH_PAGE } from "../integration/index.js";
import type { WorkerRpc } from "./rpc-client.js";
import { hasCode } from "./service.js";

/** The least time between the starts of two reads, so that a busy stream's chunks travel in batches. */
const TAIL_INTERVAL_MS = 100;

/** Yields the lines of a scratch log as they are written, and the rest of it once its workflow has `ended`. */
export async function* tailLog(rpc: WorkerRpc, log: string, ended: Promise<unknown>, cancel: CancellationToken) {
  // Each read and pause races this token, since racing `ended` itself would leave a listener on it every time.
  const running = new CancellationToken(cancel);
  const stop = (): void => running.cancel(new AbortError(undefined));
  ended.then(stop, stop);
  for (let after = 0, partial = ""; ; ) {
    const [isLast, due] = [running.reason !== undefined, Date.now() + TAIL_INTERVAL_MS];
    const pieces = await raceCancellation(rpc.read(log, after, !isLast), isLast ? cancel : running).catch((error) => {
      // The run waits for its workers and its database to come back, and so does its reader.
      if (isLast || cancel.reason || !hasCode(error, "ABORTED", "NO_WORKER", "STORAGE_FAILED")) throw error;
      return [];
    });
    after += pieces.length;
    const lines = pieces.join("").split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    yield* lines;
    if (pieces.length === SCRATCH_PAGE) continue;
    if (isLast) return;
    await delay(Math.max(0, Math.min(due - Date.now(), TAIL_INTERVAL_MS)), running).catch(noop);
  }
}
