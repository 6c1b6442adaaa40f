import type {
  DueQuery,
  DueThread,
  Message,
  MessageChange,
  NewMessage,
  ThreadQueue,
  Wake,
} from "../../durable/log/thread-queue.js";
import { toDueThread, toMessage } from "../sql.js";
import { ARRIVAL, type PostgresConnection } from "./connection.js";

const FIELDS = "id, thread_id, number::text, name, graph, at::text, state, note, outcome";

/** Keeps messages, and the times at which threads are due, in PostgreSQL. Each method is one statement. */
export class PostgresQueue implements ThreadQueue {
  private readonly messages: string;

  constructor(private readonly db: PostgresConnection) {
    this.messages = `${db.qualify("messages")} AS message`;
  }

  async post(message: NewMessage, maxBacklog: number): Promise<"stored" | "repeated" | "full"> {
    const { id, threadId, name, graph, at, delayMs, text, note, weight } = message;
    await this.db.upgrade();
    const sql = `SELECT ${this.db.qualify("post")}($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) AS reply`;
    const values = [id, threadId, name, graph, at, delayMs, text, note, weight, maxBacklog];
    const [row] = await this.db.query(sql, values, { prepare: true });
    return row?.reply === "stored" || row?.reply === "repeated" ? row.reply : "full";
  }

  async withdraw(change: MessageChange): Promise<void> {
    await this.db.upgrade();
    await this.db.query(`SELECT ${this.db.qualify("withdraw")}($1)::text`, [JSON.stringify(change)]);
  }

  listMail(threadId: string, after: number): Promise<Message[]> {
    const sql = `SELECT ${FIELDS}, text FROM ${this.messages}
      WHERE thread_id = $1 AND number > $2 AND state = 'queued' AND graph IS NULL ORDER BY message.number`;
    return this.select(sql, [threadId, after]);
  }

  listRequests(threadId: string, limit: number): Promise<Message[]> {
    const sql = `SELECT ${FIELDS}, '' AS text FROM ${this.messages}
      WHERE thread_id = $1 AND graph IS NOT NULL ORDER BY message.number DESC LIMIT $2`;
    return this.select(sql, [threadId, limit]);
  }

  findMessages(ids: readonly string[]): Promise<Message[]> {
    return this.select(`SELECT ${FIELDS}, '' AS text FROM ${this.messages} WHERE id = ANY ($1)`, [ids]);
  }

  async findNext(threadId: string, awaits: Wake["awaits"]): Promise<Message | undefined> {
    const sql = `SELECT ${FIELDS}, text FROM ${this.db.qualify("next")}($1, $2)`;
    return (await this.select(sql, [threadId, JSON.stringify(awaits)], true))[0];
  }

  async findDue({ graphs, withinMs, limit }: DueQuery): Promise<DueThread[]> {
    // A runner would otherwise ask twice in each poll whether the tables have been upgraded.
    await this.db.upgrade();
    const sql = `SELECT id, graph, (due_at - ${ARRIVAL})::text AS due_in
      FROM ${this.db.qualify("due")}($1, ${ARRIVAL}, $2, $3) ORDER BY due_at`;
    return (await this.db.query(sql, [graphs, Math.floor(withinMs), limit], { prepare: true })).map(toDueThread);
  }

  /** Tables of format 1 have no messages. */
  private async select(sql: string, values: unknown[], prepare = false): Promise<Message[]> {
    return (await this.db.isCurrent()) ? (await this.db.query(sql, values, { prepare })).map(toMessage) : [];
  }
}
