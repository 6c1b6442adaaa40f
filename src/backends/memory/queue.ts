import { binarySearch } from "../../core/binary-search.js";
import { compareCodePoints } from "../../core/order.js";
import type {
  DueQuery,
  DueThread,
  Message,
  MessageChange,
  NewMessage,
  QueueUpdate,
  ThreadQueue,
  Wake,
} from "../../durable/log/thread-queue.js";

type StoredMessage = { -readonly [Key in keyof Message]: Message[Key] } & { readonly weight: number };

/** The messages of one thread, in the order of their numbers. */
interface Inbox {
  readonly all: StoredMessage[];
  readonly queued: Set<StoredMessage>;
  backlog: number;
}

interface DueEntry {
  readonly threadId: string;
  readonly at: number;
}

/** Keeps messages, and the times at which threads are due, in this process. */
export class MemoryQueue implements ThreadQueue {
  private readonly messages = new Map<string, StoredMessage>();
  private readonly inboxes = new Map<string, Inbox>();
  /** Of the threads that have any. */
  private readonly wakes = new Map<string, Wake>();
  /** For each graph, its threads that have a time, earliest first. */
  private readonly due = new Map<string, DueEntry[]>();
  /** The ids of the threads with messages, until there is a new one. */
  private sortedIds: string[] | undefined;
  private count = 0;

  constructor(private readonly isHeld: (threadId: string) => boolean) {}

  post({ at, delayMs, ...given }: NewMessage, maxBacklog: number): "stored" | "repeated" | "full" {
    const { id, threadId, weight } = given;
    if (this.messages.has(id)) return "repeated";
    if (this.getBacklog(threadId) + weight > maxBacklog) return "full";
    const message = { ...given, number: ++this.count, at: at ?? Date.now() + delayMs, state: "queued", outcome: "" };
    const inbox = this.inboxes.get(threadId) ?? { all: [], queued: new Set(), backlog: 0 };
    this.messages.set(id, message);
    if (inbox.all.length === 0) this.sortedIds = undefined;
    this.inboxes.set(threadId, inbox);
    inbox.all.push(message);
    inbox.queued.add(message);
    inbox.backlog += weight;
    const wake = this.wakes.get(threadId) ?? {};
    if (isAwaited(message, wake.awaits)) this.setWake(threadId, advance(wake, message));
    return "stored";
  }

  withdraw(change: MessageChange): void {
    if (this.messages.get(change.id)?.state === "queued") this.change(change);
  }

  listMail(threadId: string, after: number): Message[] {
    const { all = [], queued = [] } = this.inboxes.get(threadId) ?? {};
    const later = after === 0 ? [...queued] : all.slice(binarySearch(all, ({ number }) => number > after));
    return later.filter(({ graph, state }) => graph === undefined && state === "queued").map((one) => ({ ...one }));
  }

  listRequests(threadId: string, limit: number): Message[] {
    const requests = this.inboxes.get(threadId)?.all.filter(({ id, graph }) => graph && this.messages.has(id)) ?? [];
    return requests.slice(-limit).reverse().map(omitText);
  }

  listQueued(after: Pick<Message, "threadId" | "number">, limit: number): Message[] {
    this.sortedIds ??= [...this.inboxes.keys()].sort(compareCodePoints);
    const [ids, found]: [string[], Message[]] = [this.sortedIds, []];
    for (let index = binarySearch(ids, (id) => compareCodePoints(id, after.threadId) >= 0); index < ids.length; index++)
      for (const message of this.inboxes.get(ids[index] ?? "")?.queued ?? []) {
        if (message.threadId === after.threadId && message.number <= after.number) continue;
        if (found.push({ ...message }) === limit) return found;
      }
    return found;
  }

  findMessages(ids: readonly string[]): Message[] {
    return ids.flatMap((id) => this.messages.get(id) ?? []).map(omitText);
  }

  findNext(threadId: string, awaits: Wake["awaits"]): Message | undefined {
    let first: Message | undefined;
    for (const message of this.inboxes.get(threadId)?.queued ?? [])
      if (message.at < (first?.at ?? Infinity) && isAwaited(message, awaits)) first = message;
    return first && { ...first };
  }

  findDue({ graphs, withinMs, limit }: DueQuery): DueThread[] {
    const [now, found]: [number, DueThread[]] = [Date.now(), []];
    for (const graph of graphs) {
      const most = found.length + limit;
      for (const { threadId, at } of this.due.get(graph) ?? []) {
        if (at > now + withinMs || found.length === most) break;
        if (!this.isHeld(threadId)) found.push({ threadId, graph, dueInMs: at - now });
      }
    }
    return found.sort((a, b) => a.dueInMs - b.dueInMs).slice(0, limit);
  }

  getBacklog(threadId: string): number {
    return this.inboxes.get(threadId)?.backlog ?? 0;
  }

  /** Makes the queue's part of a write. Gives `false`, and changes nothing, if it takes a message that is not queued. */
  update(threadId: string, { wake, changes = [] }: QueueUpdate): boolean {
    if (changes.some(({ id, takes }) => takes && this.messages.get(id)?.state !== "queued")) return false;
    for (const change of changes) this.change(change);
    if (wake) this.setWake(threadId, advance(wake, this.findNext(threadId, wake.awaits)));
    return true;
  }

  /** Forgets a thread. */
  remove(threadId: string): void {
    for (const { id } of this.inboxes.get(threadId)?.all ?? []) this.messages.delete(id);
    this.inboxes.delete(threadId);
    this.setWake(threadId, {});
  }

  private change({ id, state, outcome = "" }: MessageChange): void {
    const message = this.messages.get(id);
    const inbox = message && this.inboxes.get(message.threadId);
    if (!inbox) return;
    if (inbox.queued.delete(message)) inbox.backlog -= message.weight;
    Object.assign(message, { state, outcome, text: "" });
    if (state === undefined) this.messages.delete(id);
  }

  private setWake(threadId: string, wake: Wake): void {
    const old = this.wakes.get(threadId);
    if (old?.graph !== undefined && old.at !== undefined) {
      const entries = this.due.get(old.graph) ?? [];
      entries.splice(findPlace(entries, { threadId, at: old.at }), 1);
    }
    if (wake.graph !== undefined && wake.at !== undefined) {
      const [entries, entry] = [this.due.get(wake.graph) ?? [], { threadId, at: wake.at }];
      entries.splice(findPlace(entries, entry), 0, entry);
      this.due.set(wake.graph, entries);
    }
    if (wake.graph === undefined && !wake.awaits) this.wakes.delete(threadId);
    else this.wakes.set(threadId, wake);
  }
}

function isAwaited({ name, graph }: Message, awaits: Wake["awaits"]): boolean {
  return awaits ? awaits.includes(name) : graph !== undefined;
}

/** A thread's wake, once it has a message that it awaits. */
function advance(wake: Wake, message: Message | undefined): Wake {
  if (!message || message.at >= (wake.at ?? Infinity)) return wake;
  return { ...wake, at: message.at, graph: message.graph ?? wake.graph };
}

function findPlace(entries: readonly DueEntry[], { threadId, at }: DueEntry): number {
  return binarySearch(entries, (entry) => (entry.at - at || compareCodePoints(entry.threadId, threadId)) >= 0);
}

function omitText(message: Message): Message {
  return { ...message, text: "" };
}
