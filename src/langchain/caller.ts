// Tells whether a model call belongs to the node in whose async context it is made.
//
// The context alone cannot tell. A rate limiter or a job queue starts the next job where the last one ended:
//
//     Ada's node:  await queue.add(() => model.invoke(adasMessages))    runs in Ada's context
//     Bob's node:  await queue.add(() => model.invoke(bobsMessages))    runs in Ada's too, once her call has ended
//
// So a call streams to a node only if its prompt or its timing shows that it is the node's, or the node waits for it.

import type { BaseMessage } from "@langchain/core/messages";
import { share } from "../core/shared.js";
import type { GraphError, Runtime } from "../index.js";
import { type AttemptView, viewAttempt } from "../integration/index.js";
import { afterMicrotasks, awaitAttempt } from "./awaiting.js";
import { isFrozenMessage, type Message } from "./message.js";

/** The part of a runtime that is the same for every node. */
export type AnyRuntime = Pick<Runtime, "signal" | "emitMessage" | "isStreamed">;

/** Whose a call is. Where no other run can have made it, code outside any graph still may have. */
export type Ownership = "own" | "ownIfAwaited" | "foreign" | "unknown";

/** The attempts that are at work in this process, in graphs with LangChain's messages. */
const working = /* @__PURE__ */ share("callers", () => new Map<object, Caller>());

/** For each run, the ids of the messages that its stream has been sent. */
const sentIds = /* @__PURE__ */ share("sentIds", () => new WeakMap<object, Set<string>>());

/** One attempt of a node or a task, which may call models. */
export class Caller {
  /** Whether it has yet to wait for a timer, for I/O or for a model. Until then, no queue has moved on. */
  isFresh = true;
  /** Whether a model call has ended in its context, after which a queue of such calls starts its next. */
  hasEndedCall = false;
  /** The error for a function of LangGraph.js that one of its tools has failed on, at any depth. */
  leftover: GraphError | undefined;
  readonly view: AttemptView;
  private controllers: Set<AbortController> | undefined;

  private constructor(readonly runtime: AnyRuntime) {
    this.view = viewAttempt(runtime);
  }

  /** The caller for an attempt that is at work. */
  static find(attempt: object | undefined): Caller | undefined {
    return attempt && working.get(attempt);
  }

  /** The same for a runtime, in any graph. */
  static from(runtime: AnyRuntime): Caller {
    const caller = new Caller(runtime);
    return Caller.find(caller.view.attempt) ?? Object.assign(caller, { isFresh: false });
  }

  /** Counts an attempt as at work, until `work` has ended. */
  static async track<T>(runtime: AnyRuntime, work: (caller: Caller) => Promise<T>): Promise<T> {
    const caller = new Caller(runtime);
    working.set(caller.view.attempt, caller);
    afterMicrotasks(() => (caller.isFresh = false));
    try {
      return await awaitAttempt(() => work(caller));
    } finally {
      working.delete(caller.view.attempt);
    }
  }

  get sentIds(): Set<string> {
    const ids = sentIds.get(this.view.root) ?? new Set();
    sentIds.set(this.view.root, ids);
    return ids;
  }

  /** The conversations in its graph's state, and in those of the graphs around it. */
  listConversations(): (readonly Message[])[] {
    return this.view.states.flatMap(({ shape, values }) =>
      shape.keyList.flatMap(({ name, channel }) => (isConversation(channel) ? [Object(values[name])] : [])),
    );
  }

  /** Whose call has this prompt. One that was given this caller's config `isAddressed` to it. */
  judge(prompt: readonly BaseMessage[], isAddressed: boolean): Ownership {
    if (this.findsLastTurn(prompt, Object.is)) return "own";
    const others = [...working.values()].filter(({ view }) => view.root !== this.view.root);
    const isOurs = this.findsLastTurn(prompt, isCopy);
    if (isOurs !== others.some((other) => other.findsLastTurn(prompt, isCopy))) return isOurs ? "own" : "foreign";
    if (isAddressed || this.isFresh) return "own";
    return others.length === 0 && !this.hasForeignMessage(prompt) ? "ownIfAwaited" : "unknown";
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

  unlink(controller: AbortController): void {
    this.controllers?.delete(controller);
  }

  /** Whether a prompt has the user's last message, or one after it. */
  private findsLastTurn(prompt: readonly BaseMessage[], matches: typeof isCopy): boolean {
    return this.listConversations().some((conversation) => {
      const turn = conversation.slice(conversation.findLastIndex(({ type }) => type === "human"));
      const byId = new Map(turn.flatMap((message) => (message.type === "system" ? [] : [[message.id, message]])));
      return prompt.findLast((message) => matches(message, byId.get(message.id ?? ""))) !== undefined;
    });
  }

  private hasForeignMessage(prompt: readonly BaseMessage[]): boolean {
    const own = new Set(this.listConversations().flat());
    return prompt.some((message) => isFrozenMessage(message) && !own.has(message));
  }
}

/** Whether a channel holds LangChain's messages. */
export function isConversation(channel: object | undefined): boolean {
  return Reflect.get(Object(channel), "~messages") === "langchain";
}

/** Such as `trimMessages` makes. Clients choose ids, so an id alone may be another user's too. */
function isCopy(message: BaseMessage, original: Message | undefined): boolean {
  return original !== undefined && (message === original || (message.text !== "" && message.text === original.text));
}
