import type { MaybePromise } from "../../core/promise.js";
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
import { createPageSql, type Row, toLogHead, toLogRecord, toThreadInfo } from "../sql.js";
import { SqliteConnection } from "./connection.js";
import type { SqliteSource } from "./driver.js";
import { SqliteQueue } from "./queue.js";
import { THREAD_TABLES } from "./tables.js";

const LAST_SEQ = 0xffff_ffff;
/** A thread's row only learns of a run's first and last commit, so its log may be ahead. */
const HEAD = `status, writer, metadata, max(seq, coalesce((
    SELECT key & ${LAST_SEQ} FROM stepgraph_records WHERE key BETWEEN number << 32 AND number << 32 | ${LAST_SEQ} ORDER BY key DESC LIMIT 1
  ), 0)) AS seq FROM stepgraph_threads WHERE id = ?`;
const SELECT_HEAD = `SELECT ${HEAD}`;
const SELECT_ACQUIRED = `SELECT backlog, ${HEAD}`;
const OWNED =
  "SELECT number, status, writer, due_at, awaits, backlog FROM stepgraph_threads WHERE id = ? AND owner = ?";
const EXISTING = "SELECT * FROM stepgraph_threads WHERE id = ? AND status IS NOT NULL";
const READ = `SELECT key & ${LAST_SEQ} AS seq, text FROM stepgraph_threads, stepgraph_records
  WHERE id = ? AND key BETWEEN number << 32 | ? AND number << 32 | ? ORDER BY key`;
const DELETE_BELOW = "DELETE FROM stepgraph_records WHERE key >= ? << 32 AND key < (? << 32 | ?)";
/** Up to this many threads with one tag are fetched and sorted. Among more, a page is found sooner by walking in order. */
const MAX_SORTED_THREADS = 2_000;

/** Keeps the logs of threads in SQLite. */
export class SqliteLog implements ThreadLog {
  readonly queue: SqliteQueue;
  private readonly db: SqliteConnection;

  constructor(source: SqliteSource) {
    this.db = new SqliteConnection(source, "threads", THREAD_TABLES);
    this.queue = new SqliteQueue(this.db);
  }

  acquire({ threadId, owner, ms }: Lease): Promise<LogHead | undefined> {
    return this.db.commitSoon(() => {
      const sql = `INSERT INTO stepgraph_threads (id, owner, expires_at) VALUES (?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, expires_at = excluded.expires_at WHERE expires_at <= ?`;
      const now = Date.now();
      const thread = this.db.run(sql, threadId, owner, now + ms, now)
        ? this.db.get(SELECT_ACQUIRED, threadId)
        : undefined;
      return thread && toLogHead(thread);
    });
  }

  renew({ threadId, owner, ms }: Lease): boolean {
    const sql = "UPDATE stepgraph_threads SET expires_at = ? WHERE id = ? AND owner = ?";
    return this.db.commit(() => this.db.run(sql, Date.now() + ms, threadId, owner));
  }

  append(lease: Lease, append: Append): MaybePromise<boolean> {
    const work = (): boolean => this.write(lease, append);
    // Only a power cut loses a commit here. The thread's first is synced, since it holds the nonce of the tasks' ids.
    const isDurable = append.release || (append.sync && append.records[0]?.seq === 1);
    return isDurable ? this.db.commitDurably(work) : this.db.commitSoon(work);
  }

  release({ threadId, owner }: Lease, update?: QueueUpdate): void {
    this.db.commit(() => {
      if (update && this.db.get(OWNED, threadId, owner)) this.queue.update(threadId, update);
      const sql = "DELETE FROM stepgraph_threads WHERE id = ? AND owner = ? AND status IS NULL AND backlog = 0";
      this.db.run(sql, threadId, owner);
      this.clearLease(threadId, owner);
    });
  }

  remove({ threadId, owner }: Lease): Promise<boolean> {
    return this.db.commitDurably(() => {
      const thread = this.db.get(
        "DELETE FROM stepgraph_threads WHERE id = ? AND owner = ? RETURNING *",
        threadId,
        owner,
      );
      if (!thread) return false;
      this.db.run(DELETE_BELOW, thread.number, thread.number, LAST_SEQ);
      this.db.run("DELETE FROM stepgraph_messages WHERE thread_id = ?", threadId);
      this.retag(thread, {});
      return true;
    });
  }

  head(threadId: string): LogHead | undefined {
    const thread = this.db.get(SELECT_HEAD, threadId);
    return thread?.status ? toLogHead(thread) : undefined;
  }

  read(threadId: string, first: number, last: number): LogRecord[] {
    return this.db.all(READ, threadId, first, last).map(toLogRecord);
  }

  truncate(threadId: string, record: LogRecord, text: string): void {
    this.db.commit(() => {
      const number = this.db.get(EXISTING, threadId)?.number ?? null;
      const sql = "UPDATE stepgraph_records SET text = ? WHERE key = (? << 32 | ?) AND text = ?";
      if (this.db.run(sql, text, number, record.seq, record.text))
        this.db.run(DELETE_BELOW, number, number, record.seq);
    });
  }

  create(threadId: string, metadata: ThreadMetadata): Promise<boolean> {
    return this.db.commitDurably(() => {
      const now = Date.now();
      const sql = `INSERT INTO stepgraph_threads (id, status, created_at) VALUES (?, 'empty', ?) ON CONFLICT (id)
        DO UPDATE SET status = 'empty', created_at = excluded.created_at, owner = NULL WHERE status IS NULL AND expires_at <= ?`;
      const made = this.db.run(sql, threadId, now, now);
      if (made) this.merge(threadId, metadata, now);
      return made;
    });
  }

  tag(threadId: string, changes: MetadataChanges, expected: ThreadMetadata = {}): Promise<void> {
    return this.db.commitDurably(() => {
      if (hasAll(this.describe(threadId)?.metadata ?? {}, expected)) this.merge(threadId, changes, Date.now());
    });
  }

  describe(threadId: string): ThreadInfo | undefined {
    const thread = this.db.get(EXISTING, threadId);
    return thread && toThreadInfo(thread);
  }

  list(page: ThreadPage): ThreadInfo[] {
    const counted = `SELECT count(*) AS count FROM (SELECT 1 FROM stepgraph_tags WHERE tag = ? LIMIT ${MAX_SORTED_THREADS})`;
    const tags = toTags(page.metadata)
      .map((tag) => ({ tag, count: Number(this.db.get(counted, tag)?.count) }))
      .sort((a, b) => a.count - b.count);
    const rare = tags[0] && tags[0].count < MAX_SORTED_THREADS;
    const values: unknown[] = tags.map(({ tag }) => tag);
    const from = rare
      ? "(SELECT thread AS tagged FROM stepgraph_tags WHERE tag = ?) CROSS JOIN stepgraph_threads AS thread ON number = tagged"
      : "stepgraph_threads AS thread";
    const tagged = "EXISTS (SELECT 1 FROM stepgraph_tags WHERE tag = ? AND thread = number) AND ".repeat(
      tags.length - (rare ? 1 : 0),
    );
    const rest = createPageSql(page, (value) => {
      values.push(value);
      return "?";
    });
    return this.db.all(`SELECT * FROM ${from} WHERE ${tagged}${rest}`, ...values).map(toThreadInfo);
  }

  close(): void {
    this.db.close();
  }

  /** There is no connection to fail, and a write has already waited for the lock. */
  isTransient(): boolean {
    return false;
  }

  /** Whether the database lies in a file. */
  hasFile(): boolean {
    return this.db.hasFile();
  }

  private write({ threadId, owner }: Lease, { records, status, metadata, release, wake, changes }: Append): boolean {
    const thread = this.db.get(OWNED, threadId, owner);
    if (!thread) return false;
    const isReset = release && (thread.due_at !== null || thread.awaits !== null || Number(thread.backlog) > 0);
    const update = { wake: wake ?? (isReset ? {} : undefined), changes };
    if ((update.wake || changes) && !this.queue.update(threadId, update)) return false;
    for (const { seq, text } of records)
      this.db.run("INSERT INTO stepgraph_records VALUES (? << 32 | ?, ?)", thread.number, seq, text);
    if (!release && !metadata && thread.status === status && thread.writer === owner) return true;
    const now = Date.now();
    if (thread.status === null) this.db.run("UPDATE stepgraph_threads SET created_at = ? WHERE id = ?", now, threadId);
    const sql = "UPDATE stepgraph_threads SET status = ?, seq = ?, writer = owner, updated_at = ? WHERE id = ?";
    this.db.run(sql, status, records.at(-1)?.seq, now, threadId);
    if (metadata) this.merge(threadId, metadata, now);
    if (release) this.clearLease(threadId, owner);
    return true;
  }

  private clearLease(threadId: string, owner: string): void {
    this.db.run(
      "UPDATE stepgraph_threads SET owner = NULL, expires_at = 0 WHERE id = ? AND owner = ?",
      threadId,
      owner,
    );
  }

  private merge(threadId: string, changes: MetadataChanges, now: number): void {
    const thread = this.db.get(EXISTING, threadId);
    if (!thread) return;
    const metadata = mergeMetadata(toThreadInfo(thread).metadata, changes);
    this.db.run(
      "UPDATE stepgraph_threads SET metadata = ?, updated_at = ? WHERE id = ?",
      JSON.stringify(metadata),
      now,
      threadId,
    );
    this.retag(thread, metadata);
  }

  /** Brings the index of metadata up to date. */
  private retag(thread: Row, metadata: ThreadMetadata): void {
    const stale = new Set(toTags(toThreadInfo(thread).metadata));
    for (const tag of toTags(metadata)) {
      if (!stale.delete(tag)) this.db.run("INSERT OR IGNORE INTO stepgraph_tags VALUES (?, ?)", tag, thread.number);
    }
    for (const tag of stale) this.db.run("DELETE FROM stepgraph_tags WHERE tag = ? AND thread = ?", tag, thread.number);
  }
}

function toTags(metadata: ThreadMetadata): string[] {
  return Object.entries(metadata).map((entry) => JSON.stringify(entry));
}
