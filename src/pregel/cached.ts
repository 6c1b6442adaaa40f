import type { CachePolicy } from "../../types/api/policies.js";
import { canonicalize, createId } from "../core/fingerprint.js";
import { MemoryCache } from "../store/cache.js";
import type { Job } from "./attempt.js";
import { asUserCode } from "./call.js";

const ids = new WeakMap<object, string>();
let defaultCache: MemoryCache | undefined;

function idOf(object: object): string {
  if (!ids.has(object)) ids.set(object, createId());
  return ids.get(object)!;
}

/** An instance may hide its state, so it equals only itself, and only while its own fields stay the same. */
function identityOf(object: object): string {
  return idOf(object) + canonicalize({ ...object }, idOf);
}

/** Gives what the cache has for this `owner` and input, or else what `compute` gives, which it keeps if `keeps` agrees. */
export async function withCache<T>(
  job: Job,
  owner: object,
  policy: CachePolicy<unknown> | undefined,
  input: unknown,
  compute: () => Promise<T>,
  keeps: (result: T) => boolean = () => true,
): Promise<T> {
  if (!policy) return compute();
  defaultCache ??= new MemoryCache();
  const { cache = defaultCache, context } = job.run.settings;
  const key = canonicalize(
    [idOf(owner), policy.key ? asUserCode(job, () => policy.key!(input)) : [context, input]],
    identityOf,
  );
  const hit = cache.get(key);
  if (hit) return hit.value as T;
  const result = await compute();
  // An answer belongs to one thread, and a run that was stopped may have cut its work short.
  if (keeps(result) && !job.attempt?.replayed?.answered && !job.cancel.reason) cache.set(key, result, policy.ttlMs);
  return result;
}
