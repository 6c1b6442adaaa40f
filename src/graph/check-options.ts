import type { Migration } from "../../types/api/migration.js";
import { checkCount, checkOption, checkTime } from "../core/errors.js";
import { checkKeys } from "../core/suggest.js";
import type { Policy } from "../engine/program.js";
import { toTimeoutPolicy } from "../engine/task/policy.js";

/** Refuses a policy whose numbers make no sense. */
export function checkPolicy({ retry, timeout, cache, onError }: Policy): void {
  const limits = toTimeoutPolicy(timeout);
  checkKeys("retry", retry, ["maxAttempts", "initialMs", "factor", "maxMs", "jitter", "retryOn"]);
  checkKeys("timeout", limits, ["runMs", "idleMs"]);
  checkKeys("cache", cache, ["ttlMs", "key"]);
  checkTime("timeout", limits.runMs);
  checkTime("timeout.idleMs", limits.idleMs);
  checkCount("retry.maxAttempts", retry?.maxAttempts);
  for (const name of ["initialMs", "factor", "maxMs"] as const)
    checkOption(`retry.${name}`, retry?.[name], Number(retry?.[name]) >= 0, "0 or more");
  checkOption("cache.ttlMs", cache?.ttlMs, Number(cache?.ttlMs) > 0, "above 0");
  checkOption("onError", onError, typeof onError === "function", "a function");
}

/** Refuses a step of a migration with a typo, which would convert nothing. */
export function checkMigrations(steps: readonly Migration[] | undefined): void {
  for (const step of Array.isArray(steps) ? steps : [])
    checkKeys("A migration", step, ["version", "renameNodes", "renameKeys", "state", "payload", "update"]);
}
