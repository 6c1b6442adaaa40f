import type { Shelf, ShelfRange, ShelfRow, ShelfWrite } from "../../store/shelf.js";
import { listContentColumns, OR_REPLACE, toShelfRow } from "../items-table.js";
import { SqliteConnection } from "./connection.js";
import type { SqliteSource } from "./driver.js";

const TABLES = `
  CREATE TABLE IF NOT EXISTS stepgraph_items (
    id TEXT NOT NULL PRIMARY KEY,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    expires_at INTEGER,
    text TEXT NOT NULL,
    vector BLOB
  );
  CREATE INDEX IF NOT EXISTS stepgraph_items_by_expiry ON stepgraph_items (expires_at) WHERE expires_at IS NOT NULL;`;

const COLUMNS = "id, created_at, updated_at, expires_at";
const LIVE = "(expires_at IS NULL OR expires_at > ?)";
const PUT = `INSERT INTO stepgraph_items AS item VALUES (?, ?, ?, ?, ?, ?) ${OR_REPLACE}`;
const GET = `SELECT ${COLUMNS}, text FROM stepgraph_items WHERE id = ? AND ${LIVE}`;

/** Keeps a store's items in SQLite. */
export class SqliteShelf implements Shelf {
  private readonly db: SqliteConnection;

  constructor(source: SqliteSource) {
    this.db = new SqliteConnection(source, "store", [TABLES]);
  }

  put(row: ShelfWrite, ttlMs: number | undefined): Promise<void> {
    return this.db.commitDurably(() => this.write(row, ttlMs));
  }

  putIf(row: ShelfWrite, ttlMs: number | undefined, expected: string | undefined): Promise<boolean> {
    return this.db.commitDurably(() => {
      if (this.get(row.id)?.text !== expected) return false;
      this.write(row, ttlMs);
      return true;
    });
  }

  get(id: string): ShelfRow | undefined {
    const row = this.db.get(GET, id, Date.now());
    return row && toShelfRow(row);
  }

  async delete(id: string): Promise<void> {
    await this.db.commitDurably(() => this.db.run("DELETE FROM stepgraph_items WHERE id = ?", id));
  }

  scan({ after, before, containing, needs, limit }: ShelfRange): ShelfRow[] {
    const sql = `SELECT ${COLUMNS}${listContentColumns(needs, "vector")} FROM stepgraph_items
      WHERE id > ? AND id < ? AND ${LIVE} ${"AND instr(text, ?) ".repeat(containing.length)} ORDER BY id LIMIT ?`;
    return this.db.all(sql, after, before, Date.now(), ...containing, limit).map(toShelfRow);
  }

  async sweep(): Promise<void> {
    await this.db.commitDurably(() => this.db.run("DELETE FROM stepgraph_items WHERE expires_at <= ?", Date.now()));
  }

  close(): void {
    this.db.close();
  }

  /** There is no connection to fail, and a write has already waited for the lock. */
  isTransient(): boolean {
    return false;
  }

  private write({ id, text, vector }: ShelfWrite, ttlMs: number | undefined): void {
    const now = Date.now();
    this.db.run(PUT, id, now, now, ttlMs ? now + ttlMs : null, text, vector ?? null);
  }
}
