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
import { pageSql, toHead, toInfo, toLogRecord } from "../sql.js";
import { Connection, NOW, type PostgresOptions, type PostgresPool } from "./connection.js";
import { NO_WAIT, threadTables } from "./tables.js";

const HEAD = "seq, writer, metadata::text";
const INFO = "id, status, metadata::text, created_at, updated_at";

/** Keeps the logs of threads in PostgreSQL. Each method is one statement. */
export class PostgresLog implements ThreadLog {
  private readonly db: Connection;
  private readonly threads: string;
  private readonly records: string;

  constructor(source: string | PostgresPool, options: PostgresOptions) {
    this.db = new Connection(source, options, "threads", threadTables);
    this.threads = this.db.named("threads");
    this.records = this.db.named("records");
  }

  async acquire({ threadId, owner, ms }: Lease): Promise<LogHead | undefined> {
    const sql = `SELECT ${HEAD} FROM ${this.db.named("acquire")}($1, $2, $3)`;
    const [thread] = await this.db.query(sql, [threadId, owner, Math.ceil(ms)]);
    return thread && toHead(thread);
  }

  async renew({ threadId, owner, ms }: Lease): Promise<boolean> {
    const sql = `UPDATE ${this.threads} SET expires_at = ${NOW} + $3 WHERE id = $1 AND owner = $2 RETURNING ${NO_WAIT}`;
    return (await this.db.queryUrgently(sql, [threadId, owner, Math.ceil(ms)])).length > 0;
  }

  async append({ threadId, owner }: Lease, { records, status, metadata, release }: Append): Promise<boolean> {
    // The first text goes by itself, since an array's items have to be escaped.
    const { seq, text } = records[0]!;
    const more = records.length > 1 ? records.slice(1).map((record) => record.text) : null;
    const sql = `SELECT ${this.db.named("append")}($1, $2, $3, $4, $5, $6, $7, $8) AS accepted`;
    const [row] = await this.db.query(sql, [
      threadId,
      owner,
      seq,
      text,
      more,
      status,
      JSON.stringify(metadata),
      release,
    ]);
    return Boolean(row?.accepted);
  }

  async release({ threadId, owner }: Lease): Promise<void> {
    await this.db.query(
      `WITH unused AS (DELETE FROM ${this.threads} WHERE id = $1 AND owner = $2 AND status IS NULL)
      UPDATE ${this.threads} SET owner = NULL, expires_at = 0 WHERE id = $1 AND owner = $2 AND status IS NOT NULL`,
      [threadId, owner],
    );
  }

  async remove({ threadId, owner }: Lease): Promise<boolean> {
    const rows = await this.db.query(
      `WITH gone AS (DELETE FROM ${this.threads} WHERE id = $1 AND owner = $2 RETURNING number),
        log AS (DELETE FROM ${this.records} WHERE thread = (SELECT number FROM gone))
      SELECT 1 FROM gone`,
      [threadId, owner],
    );
    return rows.length > 0;
  }

  async head(threadId: string): Promise<LogHead | undefined> {
    const [thread] = await this.db.query(`SELECT ${HEAD} FROM ${this.threads} WHERE id = $1 AND status IS NOT NULL`, [
      threadId,
    ]);
    return thread && toHead(thread);
  }

  async read(threadId: string, first: number, last: number): Promise<LogRecord[]> {
    const sql = `SELECT seq, text FROM ${this.records} WHERE ${this.ofThread()} AND seq BETWEEN $2 AND $3 ORDER BY seq`;
    return (await this.db.query(sql, [threadId, first, last])).map(toLogRecord);
  }

  async truncate(threadId: string, record: LogRecord, text: string): Promise<void> {
    await this.db.query(
      `WITH kept AS (UPDATE ${this.records} SET text = $4 WHERE ${this.ofThread()} AND seq = $2 AND text = $3 RETURNING thread)
      DELETE FROM ${this.records} WHERE thread = (SELECT thread FROM kept) AND seq < $2`,
      [threadId, record.seq, record.text, text],
    );
  }

  async create(threadId: string, metadata: ThreadMetadata): Promise<boolean> {
    const rows = await this.db.query(
      `INSERT INTO ${this.threads} AS thread (id, status, metadata, created_at, updated_at) VALUES ($1, 'empty', $2, ${NOW}, ${NOW})
      ON CONFLICT (id) DO UPDATE SET status = 'empty', metadata = $2, created_at = ${NOW}, updated_at = ${NOW}, owner = NULL
      WHERE thread.status IS NULL AND thread.expires_at <= ${NOW} RETURNING 1`,
      [threadId, JSON.stringify(metadata)],
    );
    return rows.length > 0;
  }

  async tag(threadId: string, changes: MetadataChanges): Promise<void> {
    await this.db.query(
      `UPDATE ${this.threads} SET metadata = (metadata || $2) - $3::text[], updated_at = ${NOW} WHERE id = $1 AND status IS NOT NULL`,
      [threadId, JSON.stringify(changes), Object.keys(changes).filter((key) => changes[key] === undefined)],
    );
  }

  async describe(threadId: string): Promise<ThreadInfo | undefined> {
    const [thread] = await this.db.query(`SELECT ${INFO} FROM ${this.threads} WHERE id = $1 AND status IS NOT NULL`, [
      threadId,
    ]);
    return thread && toInfo(thread);
  }

  async list(page: ThreadPage): Promise<ThreadInfo[]> {
    const values: unknown[] = [];
    const bind = (value: unknown): string => `$${values.push(value)}`;
    const tagged =
      Object.keys(page.metadata).length > 0 ? `metadata @> ${bind(JSON.stringify(page.metadata))} AND ` : "";
    return (
      await this.db.query(`SELECT ${INFO} FROM ${this.threads} WHERE ${tagged}${pageSql(page, bind)}`, values)
    ).map(toInfo);
  }

  close(): Promise<void> {
    return this.db.close();
  }

  private ofThread(): string {
    return `thread = (SELECT number FROM ${this.threads} WHERE id = $1)`;
  }
}
