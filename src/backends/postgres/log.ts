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
import { checkWritable } from "../read-only.js";
import { createPageSql, toLogHead, toLogRecord, toThreadInfo } from "../sql.js";
import { Batcher } from "./batch.js";
import { NOW, PostgresConnection, type PostgresOptions } from "./connection.js";
import type { PostgresPool } from "./pool.js";
import { PostgresQueue } from "./queue.js";
import { listThreadTablesSql, NO_WAIT } from "./tables.js";

const SELECT_HEAD = "seq::text, writer, metadata::text";
const INFO = "id, status, metadata::text, created_at::text, updated_at::text";
/** A statement under a lease may take half of it, so that there is time for another try, and at least this. */
const MIN_TIMEOUT_MS = 1_000;

/** Keeps the logs of threads in PostgreSQL. Each method is one statement, or a part of one. */
export class PostgresLog implements ThreadLog {
  readonly queue: PostgresQueue;
  private readonly db: PostgresConnection;
  private readonly threads: string;
  private readonly records: string;
  /** Picks the records of the thread whose id is `$1`. */
  private readonly inThread: string;
  private readonly batchers: Record<"acquire" | "append" | "appendSynced" | "release" | "head" | "read", Batcher>;
  /** The owners whose latest renewal has not been answered. */
  private readonly renewing = new Set<string>();

  constructor(source: string | PostgresPool, options: PostgresOptions) {
    this.db = new PostgresConnection(source, options, "threads", listThreadTablesSql);
    this.queue = new PostgresQueue(this.db);
    this.threads = this.db.qualify("threads");
    this.records = this.db.qualify("records");
    this.inThread = `thread = (SELECT number FROM ${this.threads} WHERE id = $1)`;
    const call = (name: string, args: string): string => `${this.db.qualify(name)}(${args})`;
    const append = (more: string): Batcher =>
      new Batcher(
        this.db,
        ["text", "text", "bigint", "text", "text[]", "text", "jsonb", "boolean", "jsonb", "jsonb"],
        (args) => [`${call("append", args)}::text AS accepted${more}`],
      );
    this.batchers = {
      acquire: new Batcher(this.db, ["text", "text", "bigint"], (args) => [
        `${SELECT_HEAD}, backlog::text, ${NOW}::text AS now`,
        call("acquire", args),
      ]),
      append: append(`, ${NO_WAIT}`),
      appendSynced: append(""),
      release: new Batcher(this.db, ["text", "text", "jsonb", "jsonb"], (args) => [`${call("release", args)}::text`]),
      // OFFSET 0 keeps each subquery a lookup by its index, however many calls the planner expects.
      head: new Batcher(this.db, ["text"], (id) => [
        SELECT_HEAD,
        `LATERAL (SELECT seq, writer, metadata FROM ${this.threads} WHERE id = ${id} AND status IS NOT NULL OFFSET 0) AS head`,
      ]),
      read: new Batcher(this.db, ["text", "bigint", "bigint"], (args) => [
        "seq::text, text",
        `LATERAL (SELECT ${args}) AS wanted (id, first, last), LATERAL (SELECT seq, text FROM ${this.records}
          WHERE thread = (SELECT number FROM ${this.threads} WHERE id = wanted.id) AND seq BETWEEN first AND last OFFSET 0) AS record`,
      ]),
    };
  }

  async acquire({ threadId, owner, ms }: Lease): Promise<LogHead | undefined> {
    await this.db.upgrade();
    const [thread] = await this.batchers.acquire.send([threadId, owner, Math.ceil(ms)]);
    return thread && { ...toLogHead(thread), now: Number(thread.now) };
  }

  /** Waits for the disk, since a run counts on its lease until the time that was confirmed, also through a crash. */
  async renew({ threadId, owner, ms }: Lease): Promise<boolean> {
    const sql = `UPDATE ${this.threads} SET expires_at = ${NOW} + $3 WHERE id = $1 AND owner = $2 RETURNING id`;
    // If the renewal before this one is still out, the pool's connections may all be silent.
    const spare = this.renewing.has(owner) ? "always" : "ifFull";
    this.renewing.add(owner);
    try {
      return (
        (await this.db.query(sql, [threadId, owner, Math.ceil(ms)], { timeoutMs: getTimeout(ms), spare })).length > 0
      );
    } finally {
      this.renewing.delete(owner);
    }
  }

  async append({ threadId, owner, ms }: Lease, append: Append): Promise<boolean> {
    const { records, status, metadata, release, sync, wake = release ? {} : undefined, changes } = append;
    // The first text goes by itself, since an array's items have to be escaped.
    const [first, ...more] = records.map(({ text }) => text);
    const values = [
      threadId,
      owner,
      records[0]?.seq,
      first,
      more.length > 0 ? more : null,
      status,
      JSON.stringify(metadata),
      release,
      JSON.stringify(wake),
      JSON.stringify(changes),
    ] as const;
    const [row] = await this.batchers[sync || release ? "appendSynced" : "append"].send(values, getTimeout(ms));
    return Boolean(row?.accepted);
  }

  async release({ threadId, owner }: Lease, { wake, changes }: QueueUpdate = {}): Promise<void> {
    await this.batchers.release.send([threadId, owner, JSON.stringify(wake), JSON.stringify(changes)]);
  }

  async remove({ threadId, owner }: Lease): Promise<boolean> {
    const [row] = await this.db.query(`SELECT ${this.db.qualify("remove")}($1, $2)::text AS found`, [threadId, owner]);
    return row?.found === "true";
  }

  async head(threadId: string): Promise<LogHead | undefined> {
    const [thread] = await this.batchers.head.send([threadId]);
    return thread && toLogHead(thread);
  }

  async read(threadId: string, first: number, last: number): Promise<LogRecord[]> {
    return (await this.batchers.read.send([threadId, first, last])).map(toLogRecord).sort((a, b) => a.seq - b.seq);
  }

  async truncate(threadId: string, record: LogRecord, text: string): Promise<void> {
    checkWritable();
    await this.db.query(
      `WITH kept AS (UPDATE ${this.records} SET text = $4 WHERE ${this.inThread} AND seq = $2 AND text = $3 RETURNING thread)
      DELETE FROM ${this.records} WHERE thread = (SELECT thread FROM kept) AND seq < $2`,
      [threadId, record.seq, record.text, text],
    );
  }

  create(threadId: string, metadata: ThreadMetadata): Promise<boolean> {
    return this.db.write(
      (isInTime) => `INSERT INTO ${this.threads} AS thread (id, status, metadata, created_at, updated_at)
      SELECT $1, 'empty', $2, ${NOW}, ${NOW} WHERE ${isInTime}
      ON CONFLICT (id) DO UPDATE SET status = 'empty', metadata = $2, created_at = ${NOW}, updated_at = ${NOW}, owner = NULL
      WHERE thread.status IS NULL AND thread.expires_at <= ${NOW}`,
      [threadId, JSON.stringify(metadata)],
    );
  }

  async tag(threadId: string, changes: MetadataChanges, expected: ThreadMetadata = {}): Promise<void> {
    const removed = Object.keys(changes).filter((key) => changes[key] === undefined);
    await this.db.write(
      (isInTime) => `UPDATE ${this.threads} SET metadata = (metadata || $2) - $3::text[], updated_at = ${NOW}
      WHERE id = $1 AND status IS NOT NULL AND metadata @> $4 AND ${isInTime}`,
      [threadId, JSON.stringify(changes), removed, JSON.stringify(expected)],
    );
  }

  async describe(threadId: string): Promise<ThreadInfo | undefined> {
    const [thread] = await this.db.query(`SELECT ${INFO} FROM ${this.threads} WHERE id = $1 AND status IS NOT NULL`, [
      threadId,
    ]);
    return thread && toThreadInfo(thread);
  }

  async list(page: ThreadPage): Promise<ThreadInfo[]> {
    const values: unknown[] = [];
    const bind = (value: unknown): string => `$${values.push(value)}`;
    const tagged =
      Object.keys(page.metadata).length > 0 ? `metadata @> ${bind(JSON.stringify(page.metadata))} AND ` : "";
    const sql = `SELECT ${INFO} FROM ${this.threads} AS thread WHERE ${tagged}${createPageSql(page, bind)}`;
    return (await this.db.query(sql, values)).map(toThreadInfo);
  }

  close(): Promise<void> {
    return this.db.close();
  }

  isTransient(error: unknown): boolean {
    return this.db.isTransient(error);
  }
}

function getTimeout(leaseMs: number): number {
  return Math.max(leaseMs / 2, MIN_TIMEOUT_MS);
}
