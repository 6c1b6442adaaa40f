import { GraphError, getMessage } from "../../core/errors.js";
import { isPromise } from "../../core/promise.js";
import type { ThreadLog } from "./thread-log.js";

/** A failure that may pass, such as a dead connection. The call may have taken effect, or not. */
export class TransientStorageError extends GraphError {}

type Method = Exclude<keyof ThreadLog, "isTransient">;

const VERBS: Record<Method, string> = {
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

const NETWORK_CODE = /^(ECONN(RESET|REFUSED|ABORTED)|EPIPE|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|ENOTFOUND|EAI_AGAIN)$/;
const NETWORK_MESSAGE = /connection|socket|network|timed? ?out/i;

/** Whether an error's code or message speaks of a connection that failed. */
export function isNetworkError(error: unknown): boolean {
  return NETWORK_CODE.test(String(Object(error).code)) || NETWORK_MESSAGE.test(getMessage(error));
}

/** Says what failed, and the driver's reason. The back end tells whether another try can help. */
export function createStorageError(what: string, cause: unknown, backend: Pick<ThreadLog, "isTransient">): GraphError {
  // A host with several addresses fails with an AggregateError, which has no message of its own.
  const message = `${what}: ${getMessage(cause) || getMessage(Object(cause).errors?.[0])}`;
  const isOurs = cause instanceof GraphError;
  const isTransient = isOurs
    ? cause instanceof TransientStorageError
    : (backend.isTransient?.(cause) ?? isNetworkError(cause));
  return new (isTransient ? TransientStorageError : GraphError)(isOurs ? cause.code : "STORAGE_FAILED", message, {
    cause,
  });
}

/** Gives a driver's errors a code, and the thread's name. */
export function wrapDriverErrors(log: ThreadLog): ThreadLog {
  const wrap =
    (method: Method) =>
    (subject?: string | { threadId?: string }, ...rest: unknown[]) => {
      const fail = (cause: unknown): never => {
        const threadId = typeof subject === "string" ? subject : subject?.threadId;
        const thread = threadId === undefined ? "" : ` thread '${threadId}'`;
        throw createStorageError(`The checkpointer could not ${VERBS[method]}${thread}`, cause, log);
      };
      try {
        const result: unknown = Reflect.apply(log[method], log, [subject, ...rest]);
        return isPromise(result) ? result.catch(fail) : result;
      } catch (cause) {
        return fail(cause);
      }
    };
  const methods = Object.keys(VERBS) as Method[];
  return Object.fromEntries(methods.map((method) => [method, wrap(method)])) as unknown as ThreadLog;
}
