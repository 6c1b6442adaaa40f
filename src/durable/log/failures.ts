import { brand } from "../../core/brand.js";
import { addDocsLink, GraphError, getMessage } from "../../core/errors.js";
import { isPromise } from "../../core/promise.js";
import type { ThreadLog } from "./thread-log.js";
import type { ThreadQueue } from "./thread-queue.js";

/** A failure that may pass, such as a dead connection. The call may have taken effect, or not. */
export class TransientStorageError extends GraphError {}
brand(TransientStorageError, "TransientStorageError");

const VERBS: Record<Exclude<keyof ThreadLog, "isTransient" | "queue">, string> = {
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

const QUEUE_VERBS: Record<keyof ThreadQueue, string> = {
  post: "add to the queue of",
  withdraw: "change a queued run",
  listMail: "read the mail of",
  listRequests: "list the runs of",
  listQueued: "list the queues",
  findMessages: "look up runs",
  findNext: "read the queue of",
  findDue: "look for due threads",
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
  const [code, text] = isOurs
    ? [cause.code, message]
    : (["STORAGE_FAILED", addDocsLink(message, "STORAGE_FAILED")] as const);
  return new (isTransient ? TransientStorageError : GraphError)(code, text, { cause });
}

/** Gives a driver's errors a code, and the thread's name. */
export function wrapDriverErrors(log: ThreadLog): ThreadLog {
  return { ...wrapMethods(log, VERBS, log), queue: log.queue && wrapMethods(log.queue, QUEUE_VERBS, log) };
}

function wrapMethods<Target extends object>(target: Target, verbs: Record<string, string>, log: ThreadLog): Target {
  const wrap =
    (method: string) =>
    (subject?: string | { threadId?: string }, ...rest: unknown[]) => {
      const fail = (cause: unknown): never => {
        const threadId = typeof subject === "string" ? subject : subject?.threadId;
        const thread = threadId === undefined || method === "listQueued" ? "" : ` thread '${threadId}'`;
        throw createStorageError(`The checkpointer could not ${verbs[method]}${thread}`, cause, log);
      };
      try {
        const result: unknown = Reflect.apply(Object(target)[method], target, [subject, ...rest]);
        return isPromise(result) ? result.catch(fail) : result;
      } catch (cause) {
        return fail(cause);
      }
    };
  return Object.fromEntries(Object.keys(verbs).map((method) => [method, wrap(method)])) as Target;
}
