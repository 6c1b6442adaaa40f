import { canonicalize, describeInstanceIdentity } from "../../core/canonical.js";
import { identify } from "../../core/ids.js";
import { MemoryCache } from "../../core/memory-cache.js";
import type { Job } from "./attempt.js";
import { callPolicyCode } from "./user-code.js";

let defaultCache: MemoryCache | undefined;

/**
 * Gives what the cache has for a job's input, or else what `compute` gives. `owner` stands for the job's code. No two
 * runs may share a mutable object, so the cache keeps and hands out only what `copy` makes; it may refuse to.
 */
export async function runCached<T extends object>(
  job: Job,
  owner: object,
  compute: () => Promise<T>,
  copy: (result: T, isHit: boolean) => T | undefined,
): Promise<T> {
  const policy = job.policy?.cache;
  if (!policy) return compute();
  defaultCache ??= new MemoryCache();
  const { cache = defaultCache, context, threadId, store } = job.run.settings;
  const input = policy.key ? callPolicyCode(job, () => policy.key?.(job.input)) : [context, job.input];
  const sharedKey = canonicalize([identify(owner), input], describeInstanceIdentity);
  const threadKey = sharedKey + JSON.stringify([threadId, job.run.persistence.thread?.id, store && identify(store)]);
  const shared = cache.get(sharedKey);
  const hit = shared ?? cache.get(threadKey);
  const cached = hit && copy(hit.value as T, true);
  if (cached && !shared) job.owner?.restrictCaching("thread");
  if (cached) return cached;

  const result = await compute();
  // A run that was stopped may have cut its work short.
  const reach = job.token.reason ? "none" : job.attempt?.cacheReach;
  const kept = reach !== "none" && copy(result, false);
  if (kept) cache.set(reach === "all" ? sharedKey : threadKey, kept, policy.ttlMs);
  return result;
}
