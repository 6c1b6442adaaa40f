import type { Shelf, ShelfRange, ShelfRow } from "../../store/shelf.js";
import { columnsFor, OR_REPLACE, toShelfRow } from "../items-table.js";
import { Connection, NOW, type PostgresOptions, type PostgresPool } from "./connection.js";

/** A subquery is worked out once, and so can be looked up in an index. */
const START = `(SELECT ${NOW})`;
const LIVE = `(expires_at IS NULL OR expires_at > ${START})`;

/** Keeps a store's items in PostgreSQL. */
export class PostgresShelf implements Shelf {
  private readonly db: Connection;
  private readonly items: string;

  constructor(source: string | PostgresPool, options: PostgresOptions) {
    this.db = new Connection(source, options, "store", itemTables);
    this.items = this.db.named("items");
  }

  async put({ id, text, vector }: Pick<ShelfRow, "id" | "text" | "vector">, ttlMs: number | undefined): Promise<void> {
    const sql = `INSERT INTO ${this.items} AS item SELECT $1, now, now, now + $2, $3, $4 FROM ${START} AS clock (now) ${OR_REPLACE}`;
    await this.db.query(sql, [id, ttlMs, text, vector && Buffer.from(vector)]);
  }

  async get(id: string): Promise<ShelfRow | undefined> {
    const [row] = await this.db.query(`SELECT ${columnsFor("text")} FROM ${this.items} WHERE id = $1 AND ${LIVE}`, [
      id,
    ]);
    return row && toShelfRow(row);
  }

  async delete(id: string): Promise<void> {
    await this.db.query(`DELETE FROM ${this.items} WHERE id = $1`, [id]);
  }

  async scan({ after, before, containing, needs, limit }: ShelfRange): Promise<ShelfRow[]> {
    const holds = containing.map((_, index) => `AND strpos(text, $${index + 4}) > 0`).join(" ");
    const sql = `SELECT ${columnsFor(needs)} FROM ${this.items} WHERE id > $1 AND id < $2 AND ${LIVE} ${holds} ORDER BY id LIMIT $3`;
    return (await this.db.query(sql, [after, before, limit, ...containing])).map(toShelfRow);
  }

  /** Skips the rows that another process is sweeping or writing, so that none waits for another. */
  async sweep(): Promise<void> {
    const expired = `SELECT id FROM ${this.items} WHERE expires_at <= ${START} FOR UPDATE SKIP LOCKED`;
    await this.db.query(`DELETE FROM ${this.items} WHERE id = ANY (ARRAY(${expired}))`, []);
  }

  close(): Promise<void> {
    return this.db.close();
  }
}

function itemTables(named: (name: string) => string): string {
  return `
    CREATE TABLE IF NOT EXISTS ${named("items")} (
      id text COLLATE "C" PRIMARY KEY,
      created_at bigint NOT NULL,
      updated_at bigint NOT NULL,
      expires_at bigint,
      text text NOT NULL,
      vector bytea
    );
    CREATE INDEX IF NOT EXISTS stepgraph_items_by_expiry ON ${named("items")} (expires_at) WHERE expires_at IS NOT NULL;`;
}
