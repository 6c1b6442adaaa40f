import { noop } from "../../core/promise.js";
import type { Caller } from "../options.js";
import type { GraphService } from "../service.js";
import { toContextOrigin } from "./contexts.js";
import { isWaiting } from "./served-run.js";

/** Gives a caller's context to those of that user's runs on a thread that have none here, and wakes them. */
export async function restoreContexts(service: GraphService, caller: Caller, threadId: string): Promise<void> {
  const { threads, runs, contexts, settings } = service;
  const own = toContextOrigin(caller, settings.basePath);
  const thread = own && own.context === undefined && (await threads.find(caller.owner, threadId));
  if (!thread) return;
  // A run that has paused for a person is over, and the answer brings its own context.
  const pause = thread.info.status === "paused" ? await thread.assistant?.graph.getState({ threadId }) : undefined;
  const waitingAt = pause?.waits.length ? pause.checkpointId : undefined;
  for (const run of await runs.list(thread)) {
    const { runId, status, at, details, assistant } = run;
    const origin = details?.contextOrigin;
    if (origin?.user !== own.user || origin.basePath !== own.basePath) continue;
    if (status === "done" || status === "failed") contexts.delete(runId);
    const goesOn = status === "queued" || status === "running" || isWaiting(run, waitingAt);
    const [kept, context] = [
      contexts.find(runId, origin),
      origin.checksum === own.checksum ? caller.context : undefined,
    ];
    if (!goesOn || (kept && (kept.context !== undefined || context === undefined))) continue;
    contexts.set(runId, context, false);
    // To let go of a thread makes it due again. One that cannot be claimed is being run.
    if (+at <= Date.now()) await assistant.graph.claim(threadId).then((claim) => claim.meetCancel(), noop);
  }
}
