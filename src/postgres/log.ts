import { pageSql, toHead, toInfo, toLogRecord } from "../checkpoint/tables.js";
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
} from "../checkpoint/thread-log.js";
import { Connection, NOW, type PostgresOptions, type PostgresPool } from "./connection.js";

/** Lets this one transaction commit without waiting for the disk. A later commit that waits covers it too. */
const NO_WAIT = "set_config('synchronous_commit', 'off', true)";
const HEAD = "seq, writer, metadata::text";
const INFO = "id, status, metadata::text, created_at, updated_at";

/** Keeps the logs of threads in PostgreSQL. Each method is one statement. */
export class PostgresLog implements ThreadLog {
  private readonly db: Connection;
  private readonly threads: string;
  private readonly records: string;

  constructor(source: string | PostgresPool, options: PostgresOptions) {
    this.db = new Connection(source, options, "threads", () => this.tables());
    this.threads = this.db.table("threads");
    this.records = this.db.table("records");
  }

  async acquire({ threadId, owner, ms }: Lease): Promise<LogHead | undefined> {
    const [thread] = await this.db.query(
      `INSERT INTO ${this.threads} AS thread (id, owner, expires_at) VALUES ($1, $2, ${NOW} + $3)
      ON CONFLICT (id) DO UPDATE SET owner = $2, expires_at = ${NOW} + $3 WHERE thread.expires_at <= ${NOW}
      RETURNING ${HEAD}, ${NO_WAIT}`,
      [threadId, owner, Math.ceil(ms)],
    );
    return thread && toHead(thread);
  }

  async renew({ threadId, owner, ms }: Lease): Promise<boolean> {
    const sql = `UPDATE ${this.threads} SET expires_at = ${NOW} + $3 WHERE id = $1 AND owner = $2 RETURNING ${NO_WAIT}`;
    return (await this.db.queryUrgently(sql, [threadId, owner, Math.ceil(ms)])).length > 0;
  }

  /** The fence includes `seq`, because a database that crashed may have lost the run's last commits. */
  async append({ threadId, owner }: Lease, { records, status, metadata, release }: Append): Promise<boolean> {
    const [before, last] = [records[0]!.seq - 1, records.at(-1)!.seq];
    const texts = records.length === 1 ? records[0]!.text : records.map(({ text }) => text);
    const rows = await this.db.query(
      `WITH thread AS (
        UPDATE ${this.threads} SET seq = $4, status = $5, writer = $2, created_at = coalesce(created_at, ${NOW}),
          ${release ? `owner = NULL, expires_at = 0, updated_at = ${NOW}` : `updated_at = CASE writer WHEN $2 THEN updated_at ELSE ${NOW} END`}
          ${metadata ? ", metadata = metadata || $7" : ""}
        WHERE id = $1 AND owner = $2 AND seq = $3 RETURNING number
      ) INSERT INTO ${this.records}
      ${records.length === 1 ? "SELECT number, $4, $6 FROM thread" : "SELECT number, $3 + n, text FROM thread, unnest($6::text[]) WITH ORDINALITY AS added (text, n)"}
      RETURNING ${release ? "1" : NO_WAIT}`,
      [threadId, owner, before, last, status, texts, ...(metadata ? [JSON.stringify(metadata)] : [])],
    );
    return rows.length > 0;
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

  /** A step changes no indexed column of its thread, and the page has room, so that its update touches no index. */
  private tables(): string {
    return `
      CREATE TABLE IF NOT EXISTS ${this.threads} (
        id text COLLATE "C" PRIMARY KEY,
        number bigint GENERATED ALWAYS AS IDENTITY,
        status text,
        seq bigint NOT NULL DEFAULT 0,
        writer text NOT NULL DEFAULT '',
        owner text,
        expires_at bigint NOT NULL DEFAULT 0,
        created_at bigint,
        updated_at bigint,
        metadata jsonb NOT NULL DEFAULT '{}'
      ) WITH (fillfactor = 70);
      CREATE INDEX IF NOT EXISTS stepgraph_threads_by_status ON ${this.threads} (status, id);
      CREATE INDEX IF NOT EXISTS stepgraph_threads_by_created ON ${this.threads} (created_at, id);
      CREATE INDEX IF NOT EXISTS stepgraph_threads_by_updated ON ${this.threads} (updated_at, id);
      CREATE INDEX IF NOT EXISTS stepgraph_threads_by_metadata ON ${this.threads} USING gin (metadata jsonb_path_ops);
      CREATE TABLE IF NOT EXISTS ${this.records} (thread bigint, seq bigint, text text NOT NULL, PRIMARY KEY (thread, seq));`;
  }
}
