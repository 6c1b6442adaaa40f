import { GraphError } from "../core/errors.js";
import type { LogHead, LogRecord, ThreadInfo, ThreadPage } from "../durable/log/thread-log.js";

// What the SQL back ends share. Drivers give a large integer as a number, a BigInt or a text.

/** A row, as a driver gives it. */
export type Row = Readonly<Record<string, unknown>>;

/** Adds a value to a statement's parameters, and gives its placeholder. */
export type Bind = (value: string | number) => string;

/** The version of the tables that this release makes. */
const TABLE_FORMAT = 1;

/** The statements that note the format of one part's tables. */
export function createFormatSql(table: string, part: string): string {
  return `CREATE TABLE IF NOT EXISTS ${table} (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
    INSERT INTO ${table} VALUES ('${part}', ${TABLE_FORMAT}) ON CONFLICT DO NOTHING;`;
}

/** Refuses tables that a later release has made. */
export function checkFormat({ version }: Row): void {
  if (Number(version) <= TABLE_FORMAT) return;
  const message = `The database is in format ${version}, and this release reads up to ${TABLE_FORMAT}. Upgrade stepgraph.`;
  throw new GraphError("STORAGE_TOO_NEW", message);
}

/** The conditions on a page of threads, apart from their metadata, and what follows them. The table is named `thread`. */
export function createPageSql({ status, orderBy, after, limit }: ThreadPage, bind: Bind): string {
  const time = { threadId: undefined, createdAt: "created_at", updatedAt: "updated_at" }[orderBy];
  let sql = status ? `status = ${bind(status)}` : "status IS NOT NULL";
  if (after && time) sql += ` AND (${time}, id) < (${bind(after.time)}, ${bind(after.threadId)})`;
  else if (after) sql += ` AND id > ${bind(after.threadId)}`;
  return `${sql} ORDER BY ${time ? `thread.${time} DESC, id DESC` : "id"} LIMIT ${bind(limit)}`;
}

/** Reads a row of the threads. */
export function toThreadInfo(row: Row): ThreadInfo {
  return {
    threadId: String(row.id),
    status: row.status as ThreadInfo["status"],
    metadata: JSON.parse(String(row.metadata)),
    createdAt: new Date(Number(row.created_at)),
    updatedAt: new Date(Number(row.updated_at)),
  };
}

/** Reads the end of a log from a row of the threads. */
export function toLogHead(row: Row): LogHead {
  return { seq: Number(row.seq), writer: String(row.writer), metadata: JSON.parse(String(row.metadata)) };
}

/** Reads a row of the records. */
export function toLogRecord(row: Row): LogRecord {
  return { seq: Number(row.seq), text: String(row.text) };
}
