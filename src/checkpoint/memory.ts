import type { ThreadStatus } from "../../types/results.js";
import { byCodePoint } from "../core/order.js";
import { Checkpointer, type CheckpointerOptions } from "./checkpointer.js";
import type {
  Append,
  Lease,
  LogHead,
  LogRecord,
  ThreadInfo,
  ThreadLog,
  ThreadMetadata,
  ThreadQuery,
} from "./thread-log.js";

interface Thread {
  /** The texts of the records, of which the last is number `seq`. */
  texts: string[];
  seq: number;
  writer: string;
  status: ThreadStatus;
  metadata: ThreadMetadata;
  createdAt: number;
  updatedAt: number;
}

/** The reference for other back ends. It keeps the same texts that they do. */
export class MemoryLog implements ThreadLog {
  private readonly threads = new Map<string, Thread>();
  private readonly leases = new Map<string, { owner: string; until: number }>();
  /** The thread ids in order, until a thread comes or goes. */
  private sorted: string[] | undefined;

  acquire(lease: Lease): LogHead | undefined {
    if ((this.leases.get(lease.threadId)?.until ?? 0) > Date.now()) return undefined;
    this.leases.set(lease.threadId, { owner: lease.owner, until: Date.now() + lease.ms });
    return this.head(lease.threadId) ?? { seq: 0, writer: "", metadata: {} };
  }

  renew({ threadId, owner, ms }: Lease): boolean {
    const held = this.leases.get(threadId);
    if (held?.owner !== owner) return false;
    held.until = Date.now() + ms;
    return true;
  }

  append(lease: Lease, { records, status, metadata, release }: Append): boolean {
    if (!this.renew(lease)) return false;
    const thread = this.threads.get(lease.threadId) ?? this.create(lease.threadId);
    for (const { text } of records) thread.texts.push(text);
    thread.seq += records.length;
    thread.writer = lease.owner;
    thread.status = status;
    thread.metadata = metadata ?? thread.metadata;
    thread.updatedAt = Date.now();
    if (release) this.release(lease);
    return true;
  }

  release(lease: Lease): void {
    if (this.renew(lease)) this.leases.delete(lease.threadId);
  }

  remove(lease: Lease): boolean {
    if (!this.renew(lease)) return false;
    this.leases.delete(lease.threadId);
    this.threads.delete(lease.threadId);
    this.sorted = undefined;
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

  list({ status, metadata = {}, after, limit }: ThreadQuery & { limit: number }): ThreadInfo[] {
    this.sorted ??= [...this.threads.keys()].sort(byCodePoint);
    const page: ThreadInfo[] = [];
    const start = after === undefined ? 0 : this.sorted.indexOf(after) + 1;
    for (let index = start; index < this.sorted.length && page.length < limit; index++) {
      const threadId = this.sorted[index]!;
      const thread = this.threads.get(threadId)!;
      if ((after !== undefined && byCodePoint(threadId, after) <= 0) || (status && thread.status !== status)) continue;
      if (Object.entries(metadata).some(([key, value]) => thread.metadata[key] !== value)) continue;
      const [createdAt, updatedAt] = [new Date(thread.createdAt), new Date(thread.updatedAt)];
      page.push({ threadId, status: thread.status, metadata: { ...thread.metadata }, createdAt, updatedAt });
    }
    return page;
  }

  close(): void {}

  private create(threadId: string): Thread {
    const thread: Thread = {
      texts: [],
      seq: 0,
      writer: "",
      status: "pending",
      metadata: {},
      createdAt: Date.now(),
      updatedAt: 0,
    };
    this.threads.set(threadId, thread);
    this.sorted = undefined;
    return thread;
  }
}

/** Keeps threads in this process, for tests and short-lived programs. It accepts exactly what the databases do. */
export class MemoryCheckpointer extends Checkpointer {
  constructor(options?: CheckpointerOptions) {
    super(new MemoryLog(), options);
  }
}
