import { binarySearch } from "../../core/binary-search.js";
import { brand } from "../../core/brand.js";
import { compareCodePoints } from "../../core/order.js";
import { Checkpointer, type CheckpointerOptions } from "../../durable/checkpointer.js";
import type {
  Append,
  Lease,
  LogHead,
  LogRecord,
  MetadataChanges,
  ThreadInfo,
  ThreadLog,
  ThreadMetadata,
  ThreadPage,
} from "../../durable/log/thread-log.js";
import type { QueueUpdate } from "../../durable/log/thread-queue.js";
import { hasAll, mergeMetadata } from "../metadata.js";
import { MemoryQueue } from "./queue.js";

interface Thread {
  readonly threadId: string;
  /** The texts of the records, of which the last is number `seq`. */
  texts: string[];
  seq: number;
  writer: string;
  status: ThreadInfo["status"];
  metadata: ThreadMetadata;
  createdAt: number;
  updatedAt: number;
}

type ThreadSortKey = Pick<Thread, "threadId" | "createdAt" | "updatedAt">;

/** The reference for other back ends. It keeps the same texts that they do. */
class MemoryLog implements ThreadLog {
  readonly queue = new MemoryQueue((threadId) => this.isHeld(threadId));
  private readonly threads = new Map<string, Thread>();
  private readonly leases = new Map<string, { owner: string; until: number }>();
  /** The threads in each order that was asked for, until that order changes. */
  private sorted: Partial<Record<ThreadPage["orderBy"], Thread[] | undefined>> = {};

  acquire(lease: Lease): LogHead | undefined {
    if (this.isHeld(lease.threadId)) return undefined;
    this.extend(lease);
    const head = this.head(lease.threadId) ?? { seq: 0, writer: "", metadata: {} };
    const backlog = this.queue.getBacklog(lease.threadId);
    return backlog > 0 ? { ...head, backlog } : head;
  }

  renew(lease: Lease): boolean {
    if (!this.owns(lease)) return false;
    this.extend(lease);
    return true;
  }

  append(lease: Lease, { records, status, metadata, release, wake, changes }: Append): boolean {
    const known = this.threads.get(lease.threadId);
    if (!this.owns(lease) || records[0]?.seq !== (known?.seq ?? 0) + 1) return false;
    const update = { wake: wake ?? (release ? {} : undefined), changes };
    if ((update.wake || changes) && !this.queue.update(lease.threadId, update)) return false;
    const thread = known ?? this.add(lease.threadId);
    if (release || metadata || thread.writer !== lease.owner) this.tag(lease.threadId, metadata);
    for (const { text } of records) thread.texts.push(text);
    thread.seq += records.length;
    thread.writer = lease.owner;
    thread.status = status;
    if (release) this.release(lease);
    return true;
  }

  release(lease: Lease, update?: QueueUpdate): void {
    if (!this.owns(lease)) return;
    if (update) this.queue.update(lease.threadId, update);
    this.leases.delete(lease.threadId);
  }

  remove(lease: Lease): boolean {
    if (!this.owns(lease)) return false;
    this.leases.delete(lease.threadId);
    this.threads.delete(lease.threadId);
    this.queue.remove(lease.threadId);
    this.sorted = {};
    return true;
  }

  head(threadId: string): LogHead | undefined {
    const thread = this.threads.get(threadId);
    return thread && { seq: thread.seq, writer: thread.writer, metadata: { ...thread.metadata } };
  }

  read(threadId: string, first: number, last: number): LogRecord[] {
    const { texts = [], seq = 0 } = this.threads.get(threadId) ?? {};
    const oldest = seq - texts.length + 1;
    const start = Math.max(first, oldest);
    return texts
      .slice(start - oldest, Math.max(last - oldest + 1, 0))
      .map((text, index) => ({ seq: start + index, text }));
  }

  truncate(threadId: string, record: LogRecord, text: string): void {
    const thread = this.threads.get(threadId);
    const [first, ...later] = this.read(threadId, record.seq, Infinity);
    if (thread && first?.seq === record.seq && first.text === record.text)
      thread.texts = [text, ...later.map((one) => one.text)];
  }

  create(threadId: string, metadata: ThreadMetadata): boolean {
    if (this.threads.has(threadId) || this.isHeld(threadId)) return false;
    this.leases.delete(threadId);
    this.add(threadId).metadata = mergeMetadata({}, metadata);
    return true;
  }

  tag(threadId: string, changes: MetadataChanges | undefined, expected?: ThreadMetadata): void {
    const thread = this.threads.get(threadId);
    if (!thread || (expected && !hasAll(thread.metadata, expected))) return;
    if (changes) thread.metadata = mergeMetadata(thread.metadata, changes);
    thread.updatedAt = Date.now();
    this.sorted.updatedAt = undefined;
  }

  describe(threadId: string): ThreadInfo | undefined {
    const thread = this.threads.get(threadId);
    return thread && copyThreadInfo(thread);
  }

  list({ status, metadata, orderBy, after, limit }: ThreadPage): ThreadInfo[] {
    const compare = (a: ThreadSortKey, b: ThreadSortKey): number =>
      orderBy === "threadId"
        ? compareCodePoints(a.threadId, b.threadId)
        : b[orderBy] - a[orderBy] || compareCodePoints(b.threadId, a.threadId);
    this.sorted[orderBy] ??= [...this.threads.values()].sort(compare);
    const sorted = this.sorted[orderBy];
    const last = after && { threadId: after.threadId, createdAt: after.time, updatedAt: after.time };
    const found: Thread[] = [];
    let index = last ? binarySearch(sorted, (thread) => compare(thread, last) > 0) : 0;
    for (; index < sorted.length && found.length < limit; index++) {
      const thread = sorted[index];
      if (thread && (!status || thread.status === status) && hasAll(thread.metadata, metadata)) found.push(thread);
    }
    return found.map(copyThreadInfo);
  }

  close(): void {}

  private extend({ threadId, owner, ms }: Lease): void {
    this.leases.set(threadId, { owner, until: Date.now() + ms });
  }

  private owns({ threadId, owner }: Lease): boolean {
    return this.leases.get(threadId)?.owner === owner;
  }

  private isHeld(threadId: string): boolean {
    return (this.leases.get(threadId)?.until ?? 0) > Date.now();
  }

  private add(threadId: string): Thread {
    const now = Date.now();
    const thread: Thread = {
      threadId,
      texts: [],
      seq: 0,
      writer: "",
      status: "empty",
      metadata: {},
      createdAt: now,
      updatedAt: now,
    };
    this.threads.set(threadId, thread);
    this.sorted = {};
    return thread;
  }
}

function copyThreadInfo({ threadId, status, metadata, createdAt, updatedAt }: Thread): ThreadInfo {
  return {
    threadId,
    status,
    metadata: { ...metadata },
    createdAt: new Date(createdAt),
    updatedAt: new Date(updatedAt),
  };
}

/** Keeps threads in this process, for tests and short-lived programs. It accepts exactly what the databases do. */
export class MemoryCheckpointer extends Checkpointer {
  constructor(options?: CheckpointerOptions) {
    super(new MemoryLog(), options);
  }
}
brand(MemoryCheckpointer, "MemoryCheckpointer");
