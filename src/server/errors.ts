import { type ErrorCode, GraphError, getMessage, NodeError } from "../core/errors.js";
import type { Permissions } from "./options.js";

/** A request that is turned down. Its message is meant for the client. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const invalid = (message: string): Refusal => new Refusal(422, "INVALID_REQUEST", message);

/** Not 501, which the SDK would try again for half a minute. */
export const unsupported = (what: string, fix = ""): Refusal =>
  new Refusal(422, "NOT_SUPPORTED", `${what} is not supported.${fix && ` ${fix}`}`);

/** What belongs to someone else is answered exactly like what does not exist. */
export const notFound = (kind: string, id: string): Refusal =>
  new Refusal(404, "NOT_FOUND", `There is no ${kind} '${id}'.`);

export const busy = (threadId: string, fix = "Wait for it, or cancel it."): Refusal =>
  new Refusal(409, "THREAD_BUSY", `Thread '${threadId}' is busy with a run. ${fix}`);

export const forbidden = (what: string, permission: keyof Permissions): Refusal =>
  new Refusal(403, "FORBIDDEN", `${what} is not allowed. The server permits it with allow: { ${permission}: true }.`);

/** The errors that are the client's fault if they come before any node has run. */
const STATUSES: Partial<Record<ErrorCode, number>> = {
  EMPTY_INPUT: 422,
  INVALID_ANSWER: 422,
  INVALID_CONCURRENT_GRAPH_UPDATE: 422,
  INVALID_INPUT: 422,
  INVALID_OPTION: 422,
  INVALID_RESUME: 422,
  INVALID_UPDATE: 422,
  THREAD_BUSY: 409,
  UNKNOWN_CHECKPOINT: 404,
  UNKNOWN_THREAD: 422,
  UNSTORABLE_VALUE: 422,
};

/** The refusal that an error amounts to, if it came from what the client sent. */
export function refusalOf(error: unknown, allow: Permissions): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (!(error instanceof GraphError)) return undefined;
  const { code, cause } = error;
  if (code === "THREAD_PAUSED")
    return new Refusal(409, code, "The thread is paused. Answer with command.resume, or carry on with input: null.");
  const status = code === "INVALID_ROUTE" && (allow.goto || allow.edits) ? 422 : STATUSES[code];
  if (!status) return undefined;
  // A schema's issues describe the input. What a schema or a reducer threw could say anything.
  const thrown = cause !== undefined && !Array.isArray(cause) && !(cause instanceof GraphError) && !allow.errors;
  return new Refusal(status, code, thrown ? error.message.replace(getMessage(cause), "(hidden)") : error.message);
}

/** An error, as the protocol carries it. */
export interface Failure {
  readonly error: string;
  readonly message: string;
}

/** What a client is told of an error that is not its fault: the code and the node, and no text that code made. */
export function failureOf(
  { code, message, node }: { code: string; message: string; node?: string | undefined },
  allow: Permissions,
): Failure {
  if (allow.errors || code === "GRAPH_RECURSION_LIMIT") return { error: code, message };
  return { error: code, message: node === undefined ? "The server ran into an error." : `Node '${node}' failed.` };
}

/** The same for anything that can be thrown. */
export function failureOfThrown(error: unknown, allow: Permissions): Failure {
  const code = error instanceof GraphError ? error.code : "INTERNAL";
  const node = error instanceof NodeError ? error.node : undefined;
  return failureOf({ code, message: getMessage(error), node }, allow);
}
