import type {
  DueQuery,
  DueThread,
  Message,
  MessageChange,
  NewMessage,
  ThreadQueue,
  Wake,
} from "../../durable/log/thread-queue.js";
import { type Row, toDueThread, toMessage } from "../sql.js";
import { Batcher } from "./batch.js";
import { ARRIVAL, type PostgresConnection } from "./connection.js";

const FIELDS = "id, thread_id, number::text, name, graph, at::text, state, note, outcome";

/** Keeps messages, and the times at which threads are due, in PostgreSQL. Each method is one statement. */
export class PostgresQueue implements ThreadQueue {
  private readonly messages: string;
  private readonly posts: Batcher;
  private readonly nexts: Batcher;
  private readonly mail: Batcher;

  constructor(private readonly db: PostgresConnection) {
    this.messages = `${db.qualify("messages")} AS message`;
    const types = ["text", "text", "text", "text", "bigint", "bigint", "text", "text", "bigint", "bigint"];
    this.posts = new Batcher(db, types, (args) => [`${db.qualify("post")}(${args}) AS reply`]);
    this.nexts = new Batcher(db, ["text", "jsonb"], (args) => [`${FIELDS}, text`, `${db.qualify("next")}(${args})`]);
    this.mail = new Batcher(db, ["text", "bigint"], (args) => [`${FIELDS}, text`, `${db.qualify("mail")}(${args})`]);
  }

  async post(message: NewMessage, maxBacklog: number): Promise<"stored" | "repeated" | "full"> {
    const { id, threadId, name, graph, at, delayMs, text, note, weight } = message;
    await this.db.upgrade();
    const [row] = await this.posts.send([threadId, id, name, graph, at, delayMs, text, note, weight, maxBacklog]);
    return row?.reply === "stored" || row?.reply === "repeated" ? row.reply : "full";
  }

  async withdraw(change: MessageChange): Promise<void> {
    await this.db.upgrade();
    await this.db.query(`SELECT ${this.db.qualify("withdraw")}($1)::text`, [JSON.stringify(change)]);
  }

  async listMail(threadId: string, after: number): Promise<Message[]> {
    return (await this.select(() => this.mail.send([threadId, after]))).sort((a, b) => a.number - b.number);
  }

  listRequests(threadId: string, limit: number): Promise<Message[]> {
    const sql = `SELECT ${FIELDS}, '' AS text FROM ${this.messages}
      WHERE thread_id = $1 AND graph IS NOT NULL ORDER BY message.number DESC LIMIT $2`;
    return this.select(() => this.db.query(sql, [threadId, limit]));
  }

  listQueued({ threadId, number }: Pick<Message, "threadId" | "number">, limit: number): Promise<Message[]> {
    const sql = `SELECT ${FIELDS}, text FROM ${this.messages}
      WHERE state = 'queued' AND (thread_id, number) > ($1, $2) ORDER BY thread_id, message.number LIMIT $3`;
    return this.select(() => this.db.query(sql, [threadId, number, limit]));
  }

  findMessages(ids: readonly string[]): Promise<Message[]> {
    const sql = `SELECT ${FIELDS}, '' AS text FROM ${this.messages} WHERE id = ANY ($1)`;
    return this.select(() => this.db.query(sql, [ids]));
  }

  async findNext(threadId: string, awaits: Wake["awaits"]): Promise<Message | undefined> {
    return (await this.select(() => this.nexts.send([threadId, JSON.stringify(awaits)])))[0];
  }

  async findDue({ graphs, withinMs, limit }: DueQuery): Promise<DueThread[]> {
    // A runner would otherwise ask twice in each poll whether the tables have been upgraded.
    await this.db.upgrade();
    const sql = `SELECT id, graph, (due_at - ${ARRIVAL})::text AS due_in
      FROM ${this.db.qualify("due")}($1, ${ARRIVAL}, $2, $3) ORDER BY due_at`;
    return (await this.db.query(sql, [graphs, Math.floor(withinMs), limit], { prepare: true })).map(toDueThread);
  }

  /** Tables of format 1 have no messages. */
  private async select(send: () => Promise<Row[]>): Promise<Message[]> {
    return (await this.db.isCurrent()) ? (await send()).map(toMessage) : [];
  }
}
