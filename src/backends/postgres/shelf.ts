import type { Shelf, ShelfRange, ShelfRow, ShelfWrite } from "../../store/shelf.js";
import { listContentColumns, OR_REPLACE, toShelfRow } from "../items-table.js";
import { Connection, NOW, type PostgresOptions } from "./connection.js";
import type { PostgresPool } from "./pool.js";

/** A subquery is worked out once, and so can be looked up in an index. */
const START = `(SELECT ${NOW})`;
const LIVE = `(expires_at IS NULL OR expires_at > ${START})`;
const COLUMNS = "id, created_at::text, updated_at::text, expires_at::text";
const VECTOR = "encode(vector, 'base64') AS vector";
/** One statement of a sweep removes at most this many rows, so that it ends well within its time limit. */
const SWEEP_ROWS = 5_000;

/** Keeps a store's items in PostgreSQL. */
export class PostgresShelf implements Shelf {
  private readonly db: Connection;
  private readonly items: string;
  private readonly upsert: string;

  constructor(source: string | PostgresPool, options: PostgresOptions) {
    this.db = new Connection(source, options, "store", createItemTablesSql);
    this.items = this.db.qualify("items");
    this.upsert = `INSERT INTO ${this.items} AS item SELECT $1, now, now, now + $2, $3, $4 FROM ${START} AS clock (now) ${OR_REPLACE}`;
  }

  async put({ id, text, vector }: ShelfWrite, ttlMs: number | undefined): Promise<void> {
    await this.db.query(this.upsert, [id, ttlMs, text, vector && Buffer.from(vector)]);
  }

  async putIf(
    { id, text, vector }: ShelfWrite,
    ttlMs: number | undefined,
    expected: string | undefined,
  ): Promise<boolean> {
    const values = [id, ttlMs, text, vector && Buffer.from(vector)];
    const update = `UPDATE ${this.items} SET updated_at = now, expires_at = now + $2, text = $3, vector = $4 FROM ${START} AS clock (now)`;
    const rows = await (expected === undefined
      ? this.db.query(`${this.upsert} WHERE item.expires_at <= excluded.updated_at RETURNING id`, values)
      : this.db.query(`${update} WHERE id = $1 AND text = $5 AND ${LIVE} RETURNING id`, [...values, expected]));
    return rows.length > 0;
  }

  async get(id: string): Promise<ShelfRow | undefined> {
    const [row] = await this.db.query(`SELECT ${COLUMNS}, text FROM ${this.items} WHERE id = $1 AND ${LIVE}`, [id]);
    return row && toShelfRow(row);
  }

  async delete(id: string): Promise<void> {
    await this.db.query(`DELETE FROM ${this.items} WHERE id = $1`, [id]);
  }

  async scan({ after, before, containing, needs, limit }: ShelfRange): Promise<ShelfRow[]> {
    const holds = containing.map((_, index) => `AND strpos(text, $${index + 4}) > 0`).join(" ");
    const sql = `SELECT ${COLUMNS}${listContentColumns(needs, VECTOR)} FROM ${this.items} WHERE id > $1 AND id < $2 AND ${LIVE} ${holds} ORDER BY id LIMIT $3`;
    return (await this.db.query(sql, [after, before, limit, ...containing])).map(toShelfRow);
  }

  /** Skips the rows that another process is sweeping or writing, so that none waits for another. */
  async sweep(): Promise<void> {
    const expired = `SELECT id FROM ${this.items} WHERE expires_at <= ${START} LIMIT ${SWEEP_ROWS} FOR UPDATE SKIP LOCKED`;
    const sql = `DELETE FROM ${this.items} WHERE id = ANY (ARRAY(${expired})) RETURNING ''`;
    while ((await this.db.query(sql, [])).length === SWEEP_ROWS);
  }

  close(): Promise<void> {
    return this.db.close();
  }

  isTransient(error: unknown): boolean {
    return this.db.isTransient(error);
  }
}

function createItemTablesSql(qualify: (name: string) => string): string {
  return `
    CREATE TABLE IF NOT EXISTS ${qualify("items")} (
      id text COLLATE "C" PRIMARY KEY,
      created_at bigint NOT NULL,
      updated_at bigint NOT NULL,
      expires_at bigint,
      text text NOT NULL,
      vector bytea
    );
    CREATE INDEX IF NOT EXISTS stepgraph_items_by_expiry ON ${qualify("items")} (expires_at) WHERE expires_at IS NOT NULL;`;
}
