import { isPlainObject } from "../core/freeze.js";
import { share } from "../core/shared.js";
import type { GraphError, Runtime } from "../index.js";
import { type AttemptView, viewAttempt } from "../integration/index.js";
import { afterMicrotasks, awaitAs } from "./awaiting.js";
import type { Message } from "./message.js";

/** The part of a runtime that is the same for every node. */
export type AnyRuntime = Pick<Runtime, "signal" | "emitMessage" | "isStreamed">;

/** The attempts that are at work in this process, in graphs with LangChain's messages. */
const working = /* @__PURE__ */ share("callers", () => new Map<object, Caller>());

/** For each run, the ids of the messages that its stream has been sent. */
const sentIds = /* @__PURE__ */ share("sentIds", () => new WeakMap<object, Set<string>>());

/** Every text prompt is searched for the texts of all attempts, so each has only so many. */
const MAX_TEXTS = 100;

const numbers = /* @__PURE__ */ share("callerNumbers", () => ({ last: 0 }));

/** One attempt of a node or a task, which may call models. */
export class Caller {
  /** Its name in a stack trace. */
  readonly number = ++numbers.last;
  /** Whether it has yet to wait for a timer, for I/O or for a model. Until then, no queue has moved on. */
  isFresh = true;
  /** Whether a model call has ended in its context, after which a queue of such calls starts its next. */
  hasEndedCall = false;
  /** The error for a function of LangGraph.js that one of its tools has failed on, at any depth. */
  leftover: GraphError | undefined;
  readonly view: AttemptView;
  private controllers: Set<AbortController> | undefined;
  #lastTurn: Message[] | undefined;
  #texts: Set<string> | undefined;

  private constructor(readonly runtime: AnyRuntime) {
    this.view = viewAttempt(runtime);
  }

  /** The caller for an attempt that is at work. */
  static find(attempt: object | undefined): Caller | undefined {
    return attempt && working.get(attempt);
  }

  /** The same for a number from a stack trace. */
  static findByNumber(number: number | undefined): Caller | undefined {
    return [...working.values()].find((caller) => caller.number === number);
  }

  /** The same for a runtime, in any graph. */
  static from(runtime: AnyRuntime): Caller {
    const caller = new Caller(runtime);
    return Caller.find(caller.view.attempt) ?? caller;
  }

  /** Counts an attempt as at work, until `work` has ended. */
  static async track<T>(runtime: AnyRuntime, work: (caller: Caller) => Promise<T>): Promise<T> {
    const caller = new Caller(runtime);
    working.set(caller.view.attempt, caller);
    afterMicrotasks(() => (caller.isFresh = false));
    try {
      return await awaitAs(caller.number, () => work(caller));
    } finally {
      working.delete(caller.view.attempt);
    }
  }

  get sentIds(): Set<string> {
    const ids = sentIds.get(this.view.root) ?? new Set();
    sentIds.set(this.view.root, ids);
    return ids;
  }

  /** The user's last message and those after it. */
  get lastTurn(): readonly Message[] {
    this.#lastTurn ??= this.listConversations()
      .flatMap((messages) => messages.slice(messages.findLastIndex(({ type }) => type === "human")))
      .filter(({ type }) => type !== "system");
    return this.#lastTurn;
  }

  /** What its prompts are likely to quote: the last turn, the state's keys, its input, and the answers that it got. */
  get texts(): Set<string> {
    this.#texts ??= new Set(
      [
        ...this.lastTurn.map(({ text }) => text),
        ...this.view.states.flatMap(({ values }) => listTexts(values, 1)),
        ...listTexts(this.view.getInput(), 3),
      ]
        .map((text) => text.trim())
        .filter((text) => text !== "")
        .slice(0, MAX_TEXTS),
    );
    return this.#texts;
  }

  /** The conversations in its graph's state, and in those of the graphs around it. */
  listConversations(): (readonly Message[])[] {
    return this.view.states.flatMap(({ shape, values }) =>
      shape.keyList.flatMap(({ name, channel }) => (isConversation(channel) ? [Object(values[name])] : [])),
    );
  }

  /** The attempts of other runs that are at work. */
  listOthers(): Caller[] {
    return [...working.values()].filter(({ view }) => view.root !== this.view.root);
  }

  /** Notes that a model has answered or failed. */
  endCall(): void {
    this.isFresh = false;
    this.hasEndedCall = true;
  }

  /** Passes this attempt's abort on. It counts as reading its signal. */
  link(controller: AbortController): void {
    const { signal } = this.runtime;
    if (signal.aborted) return controller.abort(signal.reason);
    if (!this.controllers) {
      const controllers = new Set<AbortController>();
      this.controllers = controllers;
      signal.addEventListener("abort", () => {
        for (const one of controllers) one.abort(signal.reason);
      });
    }
    this.controllers.add(controller);
  }
}

/** Whether a channel holds LangChain's messages. */
export function isConversation(channel: object | undefined): boolean {
  return Reflect.get(Object(channel), "~messages") === "langchain";
}

function listTexts(value: unknown, depth: number): string[] {
  if (typeof value === "string") return [value];
  const hasItems = depth > 0 && (Array.isArray(value) || isPlainObject(value));
  return hasItems ? Object.values(value).flatMap((item) => listTexts(item, depth - 1)) : [];
}
