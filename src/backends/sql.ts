import { GraphError } from "../core/errors.js";
import type { LogHead, LogRecord, ThreadInfo, ThreadPage } from "../durable/log/thread-log.js";
import type { DueThread, Message } from "../durable/log/thread-queue.js";

// What the SQL back ends share. Drivers give a large integer as a number, a BigInt or a text.

/** A row, as a driver gives it. */
export type Row = Readonly<Record<string, unknown>>;

/** Adds a value to a statement's parameters, and gives its placeholder. */
export type Bind = (value: string | number) => string;

/** The statements that note the format of one part's tables. A part has as many formats as it has steps to make them. */
export function createFormatSql(table: string, part: string, version: number): string {
  return `CREATE TABLE IF NOT EXISTS ${table} (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
    INSERT INTO ${table} AS format VALUES ('${part}', ${version})
    ON CONFLICT (part) DO UPDATE SET version = ${version} WHERE format.version < ${version};`;
}

/** The format of a part's tables, or 0 if it has none. It refuses those that a later release has made. */
export function readFormat(row: Row | undefined, latest: number): number {
  const version = Number(row?.version ?? 0);
  if (version <= latest) return version;
  const message = `The database is in format ${version}, and this release reads up to ${latest}. Upgrade stepgraph.`;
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
  const head = { seq: Number(row.seq), writer: String(row.writer), metadata: JSON.parse(String(row.metadata)) };
  return Number(row.backlog) > 0 ? { ...head, backlog: Number(row.backlog) } : head;
}

/** Reads a row of the records. */
export function toLogRecord(row: Row): LogRecord {
  return { seq: Number(row.seq), text: String(row.text) };
}

/** Reads a row of the messages. */
export function toMessage(row: Row): Message {
  return {
    id: String(row.id),
    threadId: String(row.thread_id),
    number: Number(row.number),
    name: String(row.name),
    graph: row.graph === null ? undefined : String(row.graph),
    at: Number(row.at),
    state: String(row.state),
    text: String(row.text),
    note: String(row.note),
    outcome: String(row.outcome),
  };
}

/** Reads a row of the threads that are due. */
export function toDueThread(row: Row): DueThread {
  return { threadId: String(row.id), graph: String(row.graph), dueInMs: Number(row.due_in) };
}
