import type { MessageEvent } from "../../../types/api/chunks.js";
import type { Runtime } from "../../../types/api/runtime.js";
import type { Store } from "../../../types/api/store.js";
import type { StreamMode } from "../../../types/api/stream-mode.js";
import { checkOption, createPlaceholder } from "../../core/errors.js";
import { PAUSE } from "../../core/interrupt.js";
import type { MaybePromise } from "../../core/promise.js";
import { parseSync } from "../../core/schema.js";
import type { Verb } from "../ports.js";
import { type Attempt, currentAttempt } from "./attempt.js";

/** How many unread chunks make `emit` ask its node to wait. */
const BACKLOG = 256;
const NO_STORE = createPlaceholder<Store>(
  "MISSING_STORE",
  "The graph has no store. Pass one: compile({ store: new MemoryStore() }).",
);

/** The key under which a runtime has its attempt, for the library's own actions. */
export const ATTEMPT: unique symbol = Symbol.for("stepgraph.attempt");

/** What a compiled graph offers to `runtime.invoke` and `runtime.stream`. */
export interface Joinable {
  "~join"(caller: Attempt, method: "invoke" | "stream", input: unknown, options: object | undefined): unknown;
}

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
    const { run, node, frame } = attempt.job;
    this.#attempt = attempt;
    this.context = run.settings.context;
    this.node = node.name;
    this.step = frame.step + 1;
    this.attempt = attempt.number;
    this.threadId = run.settings.visibleThreadId;
    this.store = run.settings.store ?? NO_STORE;
    this.interrupt = (value, options) => ask(findInnermost(attempt), "interrupt", value, options);
    this.emit = (event) => emit(attempt, "custom", parseEvent(attempt, event));
    if (attempt.isCached) for (const name of ["threadId", "store"] as const) this.#watch(name);
  }

  get [ATTEMPT](): Attempt {
    return this.#attempt;
  }

  get signal(): AbortSignal {
    return this.#attempt.signal;
  }

  get taskId(): string {
    this.#attempt.restrictCaching("thread");
    return this.#attempt.job.id;
  }

  get emitMessage(): (event: MessageEvent) => MaybePromise<void> {
    return (event) => emit(this.#attempt, "messages", event);
  }

  get isStreamed(): (mode: StreamMode) => boolean {
    return (mode) => this.#attempt.run.hasSubscriber(mode);
  }

  get heartbeat(): () => void {
    return () => this.#attempt.reportProgress();
  }

  get sleep(): Runtime["sleep"] {
    return (time, options) => ask(findInnermost(this.#attempt), "sleep", time, options);
  }

  get receive(): Runtime["receive"] {
    return (names, options) => ask(findInnermost(this.#attempt), "receive", names, options);
  }

  get invoke(): Runtime["invoke"] {
    return this.#join("invoke");
  }

  get stream(): Runtime["stream"] {
    return this.#join("stream");
  }

  get bind(): Runtime["bind"] {
    return (callback) => {
      const attempt = findInnermost(this.#attempt);
      return (...args) => currentAttempt.enter(attempt, () => callback(...args));
    };
  }

  #join<Method extends "invoke" | "stream">(method: Method): Runtime[Method] {
    const join = (graph: Partial<Joinable> | undefined, input: unknown, options?: object): unknown => {
      checkOption(`The first argument of runtime.${method}`, graph ?? null, !!graph?.["~join"], "a compiled graph");
      return graph?.["~join"]?.(findInnermost(this.#attempt), method, input, options);
    };
    return join as Runtime[Method];
  }

  /** A result that rests on this field may be cached for its own thread only. */
  #watch(name: "threadId" | "store"): void {
    const value = this[name];
    const get = (): unknown => {
      this.#attempt.restrictCaching("thread");
      return value;
    };
    Object.defineProperty(this, name, { get });
  }
}

/** A `task()` may use the runtime of the node around it. What it asks or invokes is still the task's, which is what gets replayed. */
function findInnermost(attempt: Attempt): Attempt {
  const current = currentAttempt.get();
  return current?.run === attempt.run && current.isWithin(attempt) ? current : attempt;
}

/** What `interrupt`, `sleep` and `receive` do. Any error of theirs but the pause fails the attempt. */
export function ask<Answer>(attempt: Attempt, verb: Verb, value: unknown, options: object = {}): Answer {
  try {
    return attempt.openCalls().ask(verb, value, options) as Answer;
  } catch (error) {
    if (error !== PAUSE) attempt.fail(error);
    throw error;
  }
}

function parseEvent({ run, node }: Attempt, event: unknown): unknown {
  return parseSync(run.program.events, event, "INVALID_EVENT", () => `${node.who} emits an invalid event`);
}

function emit(attempt: Attempt, mode: "custom" | "messages", data: unknown): MaybePromise<void> {
  if (attempt.ended) return;
  const { run, node } = attempt.job;
  attempt.reportProgress();
  run.emit(mode, data, node.name);
  if (mode === "messages") for (const { sink } of run.settings.subscriptions) sink.onMessageEvent?.(data);
  return run.waitForReaders(BACKLOG);
}
