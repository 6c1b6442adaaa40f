import type { Shelf, ShelfRange, ShelfRow, ShelfWrite } from "../../store/shelf.js";
import { listContentColumns, OR_REPLACE, toShelfRow } from "../items-table.js";
import { checkWritable } from "../read-only.js";
import { NOW, PostgresConnection, type PostgresOptions } from "./connection.js";
import type { PostgresPool } from "./pool.js";

/** A subquery is worked out once, and so can be looked up in an index. */
const STATEMENT_TIME = `(SELECT ${NOW})`;
const LIVE = `(expires_at IS NULL OR expires_at > ${STATEMENT_TIME})`;
const COLUMNS = "id, created_at::text, updated_at::text, expires_at::text";
const VECTOR = "encode(vector, 'base64') AS vector";
/** One statement of a sweep removes at most this many rows, so that it ends well within its time limit. */
const SWEEP_ROWS = 5_000;

/** Keeps a store's items in PostgreSQL. */
export class PostgresShelf implements Shelf {
  private readonly db: PostgresConnection;
  private readonly items: string;

  constructor(source: string | PostgresPool, options: PostgresOptions) {
    this.db = new PostgresConnection(source, options, "store", (qualify) => [createItemTablesSql(qualify)]);
    this.items = this.db.qualify("items");
  }

  async put({ id, text, vector }: ShelfWrite, ttlMs: number | undefined): Promise<void> {
    await this.db.write((isInTime) => this.createUpsertSql(isInTime), [id, ttlMs, text, vector && Buffer.from(vector)]);
  }

  putIf({ id, text, vector }: ShelfWrite, ttlMs: number | undefined, expected: string | undefined): Promise<boolean> {
    const values = [id, ttlMs, text, vector && Buffer.from(vector)];
    if (expected === undefined)
      return this.db.write(
        (isInTime) => `${this.createUpsertSql(isInTime)} WHERE item.expires_at <= excluded.updated_at`,
        values,
      );
    return this.db.write(
      (isInTime) => `UPDATE ${this.items} SET updated_at = now, expires_at = now + $2, text = $3, vector = $4
        FROM ${STATEMENT_TIME} AS clock (now) WHERE id = $1 AND text = $5 AND ${LIVE} AND ${isInTime}`,
      [...values, expected],
    );
  }

  async get(id: string): Promise<ShelfRow | undefined> {
    const [row] = await this.db.query(`SELECT ${COLUMNS}, text FROM ${this.items} WHERE id = $1 AND ${LIVE}`, [id]);
    return row && toShelfRow(row);
  }

  async delete(id: string): Promise<void> {
    await this.db.write((isInTime) => `DELETE FROM ${this.items} WHERE id = $1 AND ${isInTime}`, [id]);
  }

  async scan({ after, before, containing, needs, limit }: ShelfRange): Promise<ShelfRow[]> {
    const holds = containing.map((_, index) => `AND strpos(text, $${index + 4}) > 0`).join(" ");
    const sql = `SELECT ${COLUMNS}${listContentColumns(needs, VECTOR)} FROM ${this.items} WHERE id > $1 AND id < $2 AND ${LIVE} ${holds} ORDER BY id LIMIT $3`;
    return (await this.db.query(sql, [after, before, limit, ...containing])).map(toShelfRow);
  }

  /** Skips the rows that another process is sweeping or writing, so that none waits for another. */
  async sweep(): Promise<void> {
    checkWritable();
    const expired = `SELECT id FROM ${this.items} WHERE expires_at <= ${STATEMENT_TIME} LIMIT ${SWEEP_ROWS} FOR UPDATE SKIP LOCKED`;
    const sql = `DELETE FROM ${this.items} WHERE id = ANY (ARRAY(${expired})) RETURNING ''`;
    while ((await this.db.query(sql, [])).length === SWEEP_ROWS);
  }

  close(): Promise<void> {
    return this.db.close();
  }

  isTransient(error: unknown): boolean {
    return this.db.isTransient(error);
  }

  private createUpsertSql(condition: string): string {
    return `INSERT INTO ${this.items} AS item SELECT $1, now, now, now + $2, $3, $4 FROM ${STATEMENT_TIME} AS clock (now)
      WHERE ${condition} ${OR_REPLACE}`;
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
