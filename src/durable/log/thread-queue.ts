// What a back end needs beyond its log, so that threads can get mail and be woken.
//
// A message is a piece of mail, or a request to a runner. A thread is due at the time that its last writer gave, or as
// soon as a queued message that it awaits is. The back end keeps that one time with the thread, in an index:
//
//   a run pauses with { at: Friday, awaits: ["paid"] }    due on Friday
//   "shipped" is posted                                   still on Friday
//   "paid" is posted, before or after that commit         due now
import type { MaybePromise } from "../../core/promise.js";

/** A message, as it is posted. */
export interface NewMessage {
  /** Unique among the messages of all threads. */
  readonly id: string;
  readonly threadId: string;
  readonly name: string;
  /** The graph whose runners it is for. Mail has none. */
  readonly graph: string | undefined;
  /** When it is due. By default, `delayMs` from now by the back end's clock. */
  readonly at: number | undefined;
  readonly delayMs: number;
  /** Opaque, and emptied once the message is no longer queued. */
  readonly text: string;
  /** Opaque, and kept. */
  readonly note: string;
  /** What it adds to its thread's backlog while it is queued. It is above 0. */
  readonly weight: number;
}

/** A stored message. */
export interface Message extends Pick<NewMessage, "id" | "threadId" | "name" | "graph" | "text" | "note"> {
  /** Rises with each message of its thread, in the order of their commits. */
  readonly number: number;
  readonly at: number;
  /** `"queued"`, until a change gives it another. */
  readonly state: string;
  /** Opaque, and empty until a change gives it one. */
  readonly outcome: string;
}

/** A change to one message, after which it is not queued. */
export interface MessageChange {
  readonly id: string;
  /** Without one, the message is removed. */
  readonly state: string | undefined;
  readonly outcome?: string | undefined;
  /** The whole write is refused unless the message is queued before it. */
  readonly takes?: boolean | undefined;
}

/** When a thread is due, and for whom. */
export interface Wake {
  /** The graph whose runners it is for, unless the message that makes it due names another. */
  readonly graph?: string | undefined;
  readonly at?: number | undefined;
  /** The names of the messages that make it due. By default, all do that name a graph. */
  readonly awaits?: readonly string[] | undefined;
}

/** What a write under a lease changes beside the log, in the same commit. */
export interface QueueUpdate {
  /** Replaces the thread's. An append that releases and has none gives it `{}`. */
  readonly wake?: Wake | undefined;
  /** In order. */
  readonly changes?: readonly MessageChange[] | undefined;
}

/** Which due threads to find. */
export interface DueQuery {
  readonly graphs: readonly string[];
  /** How far to look ahead. It may be negative. */
  readonly withinMs: number;
  readonly limit: number;
}

/** A thread that is due, or soon will be. */
export interface DueThread {
  readonly threadId: string;
  readonly graph: string;
  /** 0 or less, if it is due. */
  readonly dueInMs: number;
}

/** The messages of a `ThreadLog`'s threads. Each method is atomic, and needs no lease. */
export interface ThreadQueue {
  /**
   * Stores a message so that it survives a power cut, also for a thread that does not exist. It stores nothing if the id
   * is taken, or if the thread's backlog would pass `maxBacklog`.
   */
  post(message: NewMessage, maxBacklog: number): MaybePromise<"stored" | "repeated" | "full">;
  /** Makes a change if its message is still queued. */
  withdraw(change: MessageChange): MaybePromise<void>;
  /** A thread's queued mail after that number, in order. */
  listMail(threadId: string, after: number): MaybePromise<readonly Message[]>;
  /** A thread's latest messages that name a graph, in any state and without their texts, newest first. */
  listRequests(threadId: string, limit: number): MaybePromise<readonly Message[]>;
  /** One page of the queued messages of all threads, by thread id in code-point order and then by number. */
  listQueued(after: Pick<Message, "threadId" | "number">, limit: number): MaybePromise<readonly Message[]>;
  /** Those of these messages that exist, without their texts. */
  findMessages(ids: readonly string[]): MaybePromise<readonly Message[]>;
  /** The first queued message among those that are awaited, by `at` and then by `number`. */
  findNext(threadId: string, awaits: Wake["awaits"]): MaybePromise<Message | undefined>;
  /** The due threads whose lease is free or has expired, earliest first. */
  findDue(query: DueQuery): MaybePromise<readonly DueThread[]>;
}
