import type { InterruptOptions, MessageEvent, Runtime } from "../../types/api/runtime.js";
import type { Store } from "../../types/api/store.js";
import type { StreamMode } from "../../types/api/stream-mode.js";
import { checkOption, GraphError } from "../core/errors.js";
import type { MaybePromise } from "../core/promise.js";
import { parseSync, type Schema } from "../core/schema.js";
import { needsCheckpointer } from "../core/wording.js";
import { type Attempt, currentAttempt } from "./attempt.js";
import { PAUSE } from "./replay.js";

/** How many unread chunks make `emit` ask its node to wait. */
const BACKLOG = 256;

/** Stands in for something that was not given, and says so to whoever uses it. */
export function missing<T>(code: GraphError["code"], message: string): T {
  const get = (): never => {
    throw new GraphError(code, message);
  };
  return new Proxy({}, { get: (_, key) => (key === "then" ? undefined : get()) }) as T;
}

const NO_STORE = /* @__PURE__ */ missing<Store>(
  "MISSING_STORE",
  "The graph has no store. Pass one: compile({ store: new MemoryStore() }).",
);

/** What a node gets beside its state. */
export class NodeRuntime implements Runtime<unknown, unknown> {
  readonly #attempt: Attempt;
  readonly context: unknown;
  readonly node: string;
  readonly step: number;
  readonly attempt: number;
  readonly threadId: string | undefined;
  readonly store: Store;
  readonly interrupt: Runtime["interrupt"];
  readonly emit: (event: unknown) => MaybePromise<void>;

  constructor(attempt: Attempt) {
    const { run, node } = attempt.job;
    this.#attempt = attempt;
    this.context = run.settings.context;
    this.node = node.name;
    this.step = run.step + 1;
    this.attempt = attempt.number;
    this.threadId = run.settings.threadId;
    this.store = run.settings.store ?? NO_STORE;
    this.interrupt = (value, options) => ask(innermost(attempt), value, options) as never;
    this.emit = (event) => emit(attempt, "custom", parsedEvent(attempt, event));
  }

  /** The attempt behind a runtime that the loop made. */
  static attemptOf(runtime: object): Attempt {
    return (runtime as NodeRuntime).#attempt;
  }

  get signal(): AbortSignal {
    return this.#attempt.signal;
  }

  get taskId(): string {
    return this.#attempt.job.id();
  }

  get emitMessage(): (event: MessageEvent) => MaybePromise<void> {
    return (event) => emit(this.#attempt, "messages", event);
  }

  get isStreamed(): (mode: StreamMode) => boolean {
    return (mode) => this.#attempt.job.run.heard(mode);
  }

  get heartbeat(): () => void {
    return () => this.#attempt.progress();
  }
}

/** A `task()` may use the `interrupt` of the node around it. The question is still the task's, which is what gets replayed. */
function innermost(attempt: Attempt): Attempt {
  const current = currentAttempt();
  return current?.job.run === attempt.job.run && current.job.node === attempt.job.node ? current : attempt;
}

function ask(attempt: Attempt, value: unknown, options?: InterruptOptions): unknown {
  const { replay, job } = attempt;
  try {
    checkOption("interrupt's key", options?.key, typeof options?.key === "string", "a string");
    if (attempt.ended)
      throw replay.paused
        ? PAUSE
        : outside("interrupt() was called after its node had ended. Await it within the node.");
    if (replay.slot) return replay.ask(replay.slot, value, options?.key, answerParser(attempt, options?.answer));
    if (job.run.slot) throw outside("interrupt() was called in a router that no task stands behind. Ask in a node.");
    throw new GraphError("MISSING_CHECKPOINTER", `${needsCheckpointer(job.node.name)}. Pass one to compile().`);
  } catch (error) {
    if (error !== PAUSE) replay.fatal ??= error;
    throw error;
  }
}

/** Gives an answer in a box, or notes why it is refused. */
function answerParser({ job }: Attempt, schema: Schema | undefined): (answer: unknown) => [unknown] | undefined {
  return (answer) => {
    try {
      return [parseSync(schema, answer, "INVALID_ANSWER", () => `${job.node.who} cannot take this answer`)];
    } catch (error) {
      job.run.root.refusal = error as GraphError;
      return undefined;
    }
  };
}

function parsedEvent({ job }: Attempt, event: unknown): unknown {
  return parseSync(job.run.program.events, event, "INVALID_EVENT", () => `${job.node.who} emits an invalid event`);
}

function emit(attempt: Attempt, mode: "custom" | "messages", data: unknown): MaybePromise<void> {
  if (attempt.ended) return;
  const { run, node } = attempt.job;
  attempt.progress();
  run.tell(mode, data, node.name);
  return run.readerBehind(BACKLOG);
}

function outside(message: string): GraphError {
  return new GraphError("OUTSIDE_NODE", message);
}

/** The attempt whose code is running, for a function that needs one. */
export function requireAttempt(caller: string): Attempt {
  const attempt = currentAttempt();
  if (attempt) return attempt;
  throw outside(
    `${caller} works only within a node, on a platform with AsyncLocalStorage. In a browser, use the node's runtime.`,
  );
}

/**
 * Pauses the node that it is called from, at any depth, and returns the answer when the node runs again. It does what
 * `runtime.interrupt` does, but is not typed by the node's `ask` and `answer`, and needs `AsyncLocalStorage`.
 *
 * @example
 * const approved = interrupt<boolean>({ amount });
 */
export function interrupt<Answer = unknown>(value: unknown, options?: InterruptOptions<Answer>): Answer {
  return ask(requireAttempt("interrupt()"), value, options) as Answer;
}

/** The runtime of the node or `task()` that this is called from, at any depth. It needs `AsyncLocalStorage`. */
export function getRuntime<Context = unknown, Events = unknown>(): Runtime<Context, Events> {
  return new NodeRuntime(requireAttempt("getRuntime()")) as Runtime<Context, Events>;
}
