import { brand } from "./brand.js";
/** What went wrong, as a name that stays the same across releases. */
export type ErrorCode =
  | "ABORTED"
  | "EMPTY_CHANNEL"
  | "EMPTY_INPUT"
  | "FINISHED_SEND"
  | "GRAPH_RECURSION_LIMIT"
  | "INVALID_ANSWER"
  | "INVALID_CONCURRENT_GRAPH_UPDATE"
  | "INVALID_CONTEXT"
  | "INVALID_EVENT"
  | "INVALID_GRAPH"
  | "INVALID_INPUT"
  | "INVALID_INTERRUPT"
  | "INVALID_MAIL"
  | "INVALID_OPTION"
  | "INVALID_PROJECT"
  | "INVALID_RESUME"
  | "INVALID_ROUTE"
  | "INVALID_UPDATE"
  | "LEASE_LOST"
  | "LIMIT_REACHED"
  | "MIGRATION_NEEDED"
  | "MISSING_CHECKPOINTER"
  | "MISSING_DRIVER"
  | "MISSING_STORE"
  | "NODE_FAILED"
  | "NODE_TIMEOUT"
  | "NO_WORKER"
  | "OUTSIDE_NODE"
  | "QUEUE_FULL"
  | "REPEATED_EFFECT"
  | "REPLAY_DIVERGED"
  | "SERVER_UNREACHABLE"
  | "STORAGE_DAMAGED"
  | "STORAGE_FAILED"
  | "STORAGE_TOO_NEW"
  | "TEMPORAL_FAILED"
  | "THREAD_BUSY"
  | "THREAD_PAUSED"
  | "TOO_MANY_CRASHES"
  | "UNCLAIMED_ANSWER"
  | "UNKNOWN_CHECKPOINT"
  | "UNKNOWN_GRAPH"
  | "UNKNOWN_RUN"
  | "UNKNOWN_THREAD"
  | "UNMET_JOIN"
  | "UNSTORABLE_VALUE";

/** The base of every error that stepgraph raises. Tell them apart by `code`. */
export class GraphError extends Error {
  override name = "GraphError";
  /** The errors of the other tasks that failed in the same step. */
  others: readonly unknown[] = [];

  constructor(
    /** What went wrong. Unlike the message, it stays the same across releases. */
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}
brand(GraphError, "GraphError");

/** A write that the state refuses: an unknown key, a value that fails its schema, or two writes to a last value. */
export class InvalidUpdateError extends GraphError {
  override name = "InvalidUpdateError";

  constructor(message: string, options?: { code?: ErrorCode; cause?: unknown }) {
    super(options?.code ?? "INVALID_UPDATE", message, options);
  }
}
brand(InvalidUpdateError, "InvalidUpdateError");

/** A channel was read, or needed, before anything wrote to it. */
export class EmptyChannelError extends GraphError {
  override name = "EmptyChannelError";

  constructor(message = "The channel is empty. Write to it first, or give it a default.") {
    super("EMPTY_CHANNEL", message);
  }
}
brand(EmptyChannelError, "EmptyChannelError");

/** A run was started with nothing to do. */
export class EmptyInputError extends GraphError {
  override name = "EmptyInputError";

  constructor(message: string) {
    super("EMPTY_INPUT", message);
  }
}
brand(EmptyInputError, "EmptyInputError");

/** A run used all the steps that `recursionLimit` allows. */
export class GraphRecursionError extends GraphError {
  override name = "GraphRecursionError";

  constructor(message: string) {
    super("GRAPH_RECURSION_LIMIT", message);
  }
}
brand(GraphRecursionError, "GraphRecursionError");

/** What a node or its router threw, wrapped once however deep the subgraph. The original is the `cause`. */
export class NodeError extends GraphError {
  override name = "NodeError";

  constructor(
    /** The node that threw. */
    readonly node: string,
    /** The subgraph nodes that hold it, outermost first. Empty in the graph that was invoked. */
    readonly path: readonly string[],
    cause: unknown,
  ) {
    const message = `Node '${[...path, node].join("' > '")}' failed: ${getMessage(cause)}`;
    const hint = /not extensible|read.?only property/.test(message) ? ". The state is frozen: return an update." : "";
    super("NODE_FAILED", message + hint, { cause });
  }
}
brand(NodeError, "NodeError");

/** A run was stopped from outside. The signal's reason is the `cause`. */
export class AbortError extends GraphError {
  override name = "AbortError";

  constructor(cause: unknown) {
    super("ABORTED", `The run was aborted: ${getMessage(cause)}`, { cause });
  }
}
brand(AbortError, "AbortError");

/** An attempt of a node outlasted its `timeout`. */
export class TimeoutError extends GraphError {
  override name = "TimeoutError";

  constructor(message: string) {
    super("NODE_TIMEOUT", message);
  }
}
brand(TimeoutError, "TimeoutError");

/** Another program's reason names no fix, so a message that ends in one also points to its code's entry in the docs. */
export function addDocsLink(message: string, code: ErrorCode): string {
  return `${message.replace(/\.?\s*$/, ".")} See stepgraph/docs/errors.md#${code.toLowerCase()}`;
}

/** The text of anything that can be thrown. */
export function getMessage(thrown: unknown): string {
  const message = (thrown as { message?: unknown } | undefined)?.message;
  if (typeof message === "string") return message;
  return typeof thrown === "object" ? describeType(thrown) : String(thrown);
}

/** Says what sort of value this is, without showing it. */
export function describeType(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return "a list";
  if (typeof value !== "object") return `a ${typeof value}`;
  const name = Object.getPrototypeOf(value)?.constructor?.name;
  // Its classes have the same names as ours.
  if ("lg_name" in value || "lg_is_pregel" in value) return `LangGraph's ${name}`;
  return name && name !== "Object" ? `an instance of ${name}` : "an object";
}

/** Names in quotes, for a message. A long list is cut short. */
export function quoteNames(names: Iterable<string>): string {
  const all = [...new Set(names)];
  return `'${all.slice(0, 20).join("', '")}'${all.length > 20 ? ` and ${all.length - 20} more` : ""}`;
}

/** Refuses an option unless it is absent or `valid`. */
export function checkOption(name: string, value: unknown, valid: boolean, expected: string): void {
  if (value !== undefined && !valid) throw new GraphError("INVALID_OPTION", `${name} must be ${expected}.`);
}

/** Refuses an option unless it is absent, or a whole number from `least` up. */
export function checkCount(name: string, value: unknown, least: 0 | 1 = 1): void {
  checkOption(
    name,
    value,
    value === Infinity || (Number.isInteger(value) && Number(value) >= least),
    least === 0 ? "a whole number, 0 or more" : "a whole number above 0",
  );
}

/** Refuses an option unless it is absent, or a time that a timer can hold. */
export function checkTime(name: string, value: number | undefined): void {
  checkOption(
    name,
    value,
    typeof value === "number" && value > 0 && value < 2 ** 31,
    "a number of milliseconds, from 1 ms to 24 days",
  );
}

/** Refuses an option unless it is absent, or among the choices. */
export function checkChoice(name: string, value: string | undefined, choices: readonly string[]): void {
  if (value !== undefined && !choices.includes(value)) checkOption(name, value, false, `one of ${quoteNames(choices)}`);
}

/** Stands in for something that was not given, and says so to whoever uses it. */
export function createPlaceholder<T extends object>(code: ErrorCode, message: string): T {
  const get = (_: unknown, key: string | symbol): undefined => {
    if (key !== "then") throw new GraphError(code, message);
  };
  return new Proxy({}, { get }) as T;
}
