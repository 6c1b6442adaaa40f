import { GraphError, getMessage } from "../../core/errors.js";
import { isPromise } from "../../core/promise.js";
import type { ThreadLog } from "./thread-log.js";

const VERBS: Record<keyof ThreadLog, string> = {
  acquire: "claim",
  renew: "keep",
  append: "write to",
  release: "let go of",
  remove: "delete",
  head: "read",
  read: "read",
  truncate: "prune",
  create: "create",
  tag: "update",
  describe: "read",
  list: "list threads",
  close: "close",
};

/** Says what failed, and the driver's reason. */
export function createStorageError(what: string, cause: unknown): GraphError {
  // A host with several addresses fails with an AggregateError, which has no message of its own.
  const why = getMessage(cause) || getMessage((cause as AggregateError).errors?.[0]);
  return new GraphError(cause instanceof GraphError ? cause.code : "STORAGE_FAILED", `${what}: ${why}`, { cause });
}

/** Gives a driver's errors a code, and the thread's name. */
export function wrapDriverErrors(log: ThreadLog): ThreadLog {
  const wrap =
    (method: keyof ThreadLog) =>
    (subject?: string | { threadId?: string }, ...rest: unknown[]) => {
      const fail = (cause: unknown): never => {
        const threadId = typeof subject === "string" ? subject : subject?.threadId;
        throw createStorageError(
          `The checkpointer could not ${VERBS[method]}${threadId === undefined ? "" : ` thread '${threadId}'`}`,
          cause,
        );
      };
      try {
        const result: unknown = Reflect.apply(log[method], log, [subject, ...rest]);
        return isPromise(result) ? result.catch(fail) : result;
      } catch (cause) {
        return fail(cause);
      }
    };
  const methods = Object.keys(VERBS) as (keyof ThreadLog)[];
  return Object.fromEntries(methods.map((method) => [method, wrap(method)])) as unknown as ThreadLog;
}
