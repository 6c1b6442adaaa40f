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
import { checkWritable } from "../read-only.js";
import { toDueThread, toMessage } from "../sql.js";
import type { SqliteConnection } from "./connection.js";

const WITHOUT_TEXT = "id, thread_id, number, name, graph, at, state, '' AS text, note, outcome";
/** Whether a message is among the `awaits`, which are JSON or `NULL`. */
const isAwaited = (awaits: string): string =>
  `CASE WHEN ${awaits} IS NULL THEN message.graph IS NOT NULL ELSE message.name IN (SELECT value FROM json_each(${awaits})) END`;
const FIND_NEXT = `SELECT message.* FROM (SELECT ? AS awaits) CROSS JOIN stepgraph_messages AS message
  WHERE thread_id = ? AND state = 'queued' AND ${isAwaited("awaits")} ORDER BY at, number LIMIT 1`;
/** Makes a thread due by the time of a message, if it awaits that. */
const ADVANCE = `UPDATE stepgraph_threads AS thread SET due_at = message.at, graph = coalesce(message.graph, thread.graph)
  FROM stepgraph_messages AS message WHERE message.id = ? AND thread.id = message.thread_id
  AND (due_at IS NULL OR message.at < due_at) AND ${isAwaited("thread.awaits")}`;
const FIND_DUE = `SELECT thread.id, graph, due_at - ? AS due_in FROM json_each(?) AS wanted
  CROSS JOIN stepgraph_threads AS thread ON number IN (
    SELECT number FROM stepgraph_threads WHERE graph = wanted.value AND due_at <= ? AND expires_at <= ? ORDER BY due_at LIMIT ?
  ) ORDER BY due_at LIMIT ?`;

/** Keeps messages, and the times at which threads are due, in SQLite. */
export class SqliteQueue implements ThreadQueue {
  constructor(private readonly db: SqliteConnection) {}

  post(message: NewMessage, maxBacklog: number): Promise<"stored" | "repeated" | "full"> {
    const { id, threadId, name, graph = null, at, delayMs, text, note, weight } = message;
    return this.db.commitDurably(() => {
      if (this.db.get("SELECT 1 FROM stepgraph_messages WHERE id = ?", id)) return "repeated";
      const add = `INSERT INTO stepgraph_threads (id, backlog) SELECT ?, weight FROM (SELECT ? AS weight) WHERE weight <= ?
        ON CONFLICT (id) DO UPDATE SET backlog = backlog + excluded.backlog WHERE backlog + excluded.backlog <= ?`;
      if (!this.db.run(add, threadId, weight, maxBacklog, maxBacklog)) return "full";
      const insert = `INSERT INTO stepgraph_messages (id, thread_id, name, graph, at, text, note, weight)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)`;
      this.db.run(insert, id, threadId, name, graph, at ?? Date.now() + delayMs, text, note, weight);
      this.db.run(ADVANCE, id);
      return "stored";
    });
  }

  withdraw(change: MessageChange): Promise<void> {
    return this.db.commitDurably(() => {
      if (this.isQueued(change.id)) this.change(change);
    });
  }

  listMail(threadId: string, after: number): Message[] {
    const sql = `SELECT * FROM stepgraph_messages
      WHERE thread_id = ? AND number > ? AND state = 'queued' AND graph IS NULL ORDER BY number`;
    return this.select(sql, threadId, after);
  }

  listRequests(threadId: string, limit: number): Message[] {
    const sql = `SELECT ${WITHOUT_TEXT} FROM stepgraph_messages
      WHERE thread_id = ? AND graph IS NOT NULL ORDER BY number DESC LIMIT ?`;
    return this.select(sql, threadId, limit);
  }

  listQueued({ threadId, number }: Pick<Message, "threadId" | "number">, limit: number): Message[] {
    const sql = `SELECT * FROM stepgraph_messages
      WHERE state = 'queued' AND (thread_id, number) > (?, ?) ORDER BY thread_id, number LIMIT ?`;
    return this.select(sql, threadId, number, limit);
  }

  findMessages(ids: readonly string[]): Message[] {
    const sql = `SELECT ${WITHOUT_TEXT} FROM stepgraph_messages WHERE id IN (SELECT value FROM json_each(?))`;
    return this.select(sql, JSON.stringify(ids));
  }

  findNext(threadId: string, awaits: Wake["awaits"]): Message | undefined {
    return this.select(FIND_NEXT, JSON.stringify(awaits) ?? null, threadId)[0];
  }

  findDue({ graphs, withinMs, limit }: DueQuery): DueThread[] {
    checkWritable();
    if (!this.db.isCurrent()) return [];
    const now = Date.now();
    return this.db.all(FIND_DUE, now, JSON.stringify(graphs), now + withinMs, now, limit, limit).map(toDueThread);
  }

  /**
   * Makes the queue's part of a write, within that write's transaction. Gives `false`, and changes nothing, if it takes a
   * message that is not queued.
   */
  update(threadId: string, { wake, changes = [] }: QueueUpdate): boolean {
    if (changes.some(({ id, takes }) => takes && !this.isQueued(id))) return false;
    for (const change of changes) this.change(change);
    if (!wake) return true;
    const { graph = null, at = null, awaits } = wake;
    const sql = "UPDATE stepgraph_threads SET graph = ?, due_at = ?, awaits = ? WHERE id = ?";
    this.db.run(sql, graph, at, JSON.stringify(awaits) ?? null, threadId);
    const next = this.findNext(threadId, awaits);
    if (next) this.db.run(ADVANCE, next.id);
    return true;
  }

  /** Tables of format 1 have no messages. */
  private select(sql: string, ...values: unknown[]): Message[] {
    return this.db.isCurrent() ? this.db.all(sql, ...values).map(toMessage) : [];
  }

  private isQueued(id: string): boolean {
    return this.db.get("SELECT 1 FROM stepgraph_messages WHERE id = ? AND state = 'queued'", id) !== undefined;
  }

  private change({ id, state, outcome = "" }: MessageChange): void {
    const subtract = `UPDATE stepgraph_threads AS thread SET backlog = backlog - weight
      FROM stepgraph_messages AS message WHERE message.id = ? AND state = 'queued' AND thread.id = thread_id`;
    this.db.run(subtract, id);
    if (state === undefined) this.db.run("DELETE FROM stepgraph_messages WHERE id = ?", id);
    else
      this.db.run("UPDATE stepgraph_messages SET state = ?, outcome = ?, text = '' WHERE id = ?", state, outcome, id);
  }
}
