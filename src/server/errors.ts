import { type ErrorCode, GraphError, getMessage, NodeError } from "../core/errors.js";
import type { Permissions } from "./options.js";

/** An error that is answered with a status of its own. Its message is meant for the client. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  get body(): ErrorBody {
    return { error: this.code, message: this.message };
  }
}

export class InvalidRequestError extends HttpError {
  constructor(message: string) {
    super(422, "INVALID_REQUEST", message);
  }
}

/** Not a 501, which the SDK would retry for half a minute. */
export class NotSupportedError extends HttpError {
  constructor(message: string) {
    super(422, "NOT_SUPPORTED", message);
  }
}

const NOT_FOUND_FIXES: Readonly<Record<string, string>> = {
  thread: " Make one with POST /threads.",
  assistant: " Give a key of the handler's graphs, which POST /assistants/search lists.",
};

/** Also for what belongs to someone else, so that a client cannot tell the two apart. */
export class NotFoundError extends HttpError {
  constructor(kind: string, id: string) {
    super(404, "NOT_FOUND", `There is no ${kind} '${id}'.${NOT_FOUND_FIXES[kind] ?? ""}`);
  }
}

export class ThreadBusyError extends HttpError {
  constructor(threadId: string, fix = "Wait for it, or cancel it.") {
    super(409, "THREAD_BUSY", `Thread '${threadId}' is busy with a run. ${fix}`);
  }
}

export class ThreadPausedError extends HttpError {
  constructor() {
    const fix = "Answer with command.resume, pass a breakpoint with input: null, or cancel a run that sleeps or waits.";
    super(409, "THREAD_PAUSED", `The thread is paused. ${fix} The server lets a pause be dropped with discardPause.`);
  }
}

export class ForbiddenError extends HttpError {
  constructor(what: string, permission: keyof Permissions) {
    super(403, "FORBIDDEN", `${what} is not allowed. The server permits it with allow: { ${permission}: true }.`);
  }
}

/** The errors that are the client's fault if they come before any node has run. */
const STATUSES: Partial<Record<ErrorCode, number>> = {
  EMPTY_INPUT: 422,
  FINISHED_SEND: 409,
  INVALID_ANSWER: 422,
  INVALID_CONCURRENT_GRAPH_UPDATE: 422,
  INVALID_INPUT: 422,
  INVALID_MAIL: 422,
  INVALID_OPTION: 422,
  INVALID_RESUME: 422,
  INVALID_UPDATE: 422,
  QUEUE_FULL: 429,
  UNKNOWN_CHECKPOINT: 404,
  UNKNOWN_THREAD: 422,
  UNSTORABLE_VALUE: 422,
};

/** The 4xx error for one that was caused by what the client sent, or `undefined` for any other. */
export function toHttpError(error: unknown, allow: Permissions): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (!(error instanceof GraphError)) return undefined;
  const { code, cause } = error;
  if (code === "THREAD_BUSY")
    return new HttpError(409, code, "The thread is busy with a run. Wait for it, or cancel it.");
  if (code === "THREAD_PAUSED") return new ThreadPausedError();
  const status = code === "INVALID_ROUTE" && (allow.goto || allow.edits) ? 422 : STATUSES[code];
  if (!status) return undefined;
  // A schema's issues describe the input. What a schema or a reducer threw could say anything.
  const thrown = cause !== undefined && !Array.isArray(cause) && !(cause instanceof GraphError) && !allow.errors;
  return new HttpError(status, code, thrown ? error.message.replace(getMessage(cause), "(hidden)") : error.message);
}

/** An error, as the protocol carries it. */
export interface ErrorBody {
  readonly error: string;
  readonly message: string;
}

/** What a client is told of a run that was cancelled. */
export const CANCELLED: ErrorBody = { error: "ABORTED", message: "The run was cancelled." };

/** Reduces an error that is not the client's fault to its code and its node, since its message may hold secrets. */
export function redactError(
  { code, message, node }: { code: string; message: string; node?: string | undefined },
  allow: Permissions,
): ErrorBody {
  if (allow.errors || code === "GRAPH_RECURSION_LIMIT") return { error: code, message };
  return { error: code, message: node === undefined ? "The server ran into an error." : `Node '${node}' failed.` };
}

/** The redacted body for anything that was thrown. */
export function toErrorBody(error: unknown, allow: Permissions): ErrorBody {
  const code = error instanceof GraphError ? error.code : "INTERNAL";
  const node = error instanceof NodeError ? error.node : undefined;
  return redactError({ code, message: getMessage(error), node }, allow);
}
