import { Connection } from "../../backends/sqlite/connection.js";
import type { SqliteDatabase } from "../../backends/sqlite/driver.js";
import type { TaskRow } from "../protocol.js";

const TABLES = `
  CREATE TABLE IF NOT EXISTS stepgraph_dev_tasks (
    thread TEXT NOT NULL, checkpoint TEXT NOT NULL, path TEXT NOT NULL, status TEXT NOT NULL,
    start REAL NOT NULL, ms REAL NOT NULL, stack TEXT
  );
  CREATE INDEX IF NOT EXISTS stepgraph_dev_tasks_by_checkpoint ON stepgraph_dev_tasks (thread, checkpoint);
  CREATE TABLE IF NOT EXISTS stepgraph_dev_edits (thread TEXT, seq INTEGER, PRIMARY KEY (thread, seq));`;

/** What checkpoints do not record: how long each task took, where it threw, and which of them were edits. */
export class TraceStore {
  private readonly db: Connection;

  constructor(database: SqliteDatabase) {
    this.db = new Connection(database, "dev", TABLES);
  }

  /** Records a task under the checkpoint that it started from. */
  addTask(thread: string, checkpoint: string, { path, status, start, ms }: TaskRow, stack?: string): void {
    const values = [thread, checkpoint, JSON.stringify(path), status, start, ms, stack ?? null];
    this.db.run("INSERT INTO stepgraph_dev_tasks VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
  }

  /** The tasks that started from a checkpoint, in the order in which they did. */
  listTasks(thread: string, checkpoint: string): TaskRow[] {
    const sql =
      "SELECT path, status, start, ms FROM stepgraph_dev_tasks WHERE thread = ? AND checkpoint = ? ORDER BY start";
    return this.db
      .all(sql, thread, checkpoint)
      .map((row) => ({ ...row, path: JSON.parse(String(row.path)) }) as TaskRow);
  }

  /** Where a node first threw, in the step after one checkpoint. */
  findStack(thread: string, checkpoint: string, path: readonly string[]): string | undefined {
    const sql = `SELECT stack FROM stepgraph_dev_tasks
      WHERE thread = ? AND checkpoint = ? AND path = ? AND stack IS NOT NULL ORDER BY start`;
    const row = this.db.get(sql, thread, checkpoint, JSON.stringify(path));
    return row && String(row.stack);
  }

  addEdit(thread: string, seq: number): void {
    this.db.run("INSERT OR IGNORE INTO stepgraph_dev_edits VALUES (?, ?)", thread, seq);
  }

  isEdit(thread: string, seq: number): boolean {
    return !!this.db.get("SELECT 1 FROM stepgraph_dev_edits WHERE thread = ? AND seq = ?", thread, seq);
  }

  deleteThread(thread: string): void {
    for (const table of ["tasks", "edits"]) this.db.run(`DELETE FROM stepgraph_dev_${table} WHERE thread = ?`, thread);
  }
}
