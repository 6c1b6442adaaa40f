import type { SqliteDatabase, SqliteStatement } from "../../backends/sqlite/index.js";
import type { NodePath, TaskRow } from "../protocol.js";

const TABLES = `
  CREATE TABLE IF NOT EXISTS stepgraph_dev_tasks (
    thread TEXT NOT NULL, checkpoint TEXT NOT NULL, path TEXT NOT NULL, status TEXT NOT NULL,
    start REAL NOT NULL, ms REAL NOT NULL, stack TEXT
  );
  CREATE INDEX IF NOT EXISTS stepgraph_dev_tasks_by_checkpoint ON stepgraph_dev_tasks (thread, checkpoint);
  CREATE TABLE IF NOT EXISTS stepgraph_dev_edits (thread TEXT, seq INTEGER, PRIMARY KEY (thread, seq));`;

type StoredTask = Omit<TaskRow, "path"> & { readonly path: string; readonly stack: string | null };

/** What checkpoints do not record: how long each task took, and where it threw. */
export class TraceStore {
  private readonly insertTask: SqliteStatement;
  private readonly selectTasks: SqliteStatement;
  private readonly selectEdit: SqliteStatement;

  constructor(private readonly database: SqliteDatabase) {
    database.exec(TABLES);
    this.insertTask = database.prepare("INSERT INTO stepgraph_dev_tasks VALUES (?, ?, ?, ?, ?, ?, ?)");
    this.selectTasks = database.prepare(
      "SELECT path, status, start, ms, stack FROM stepgraph_dev_tasks WHERE thread = ? AND checkpoint = ? ORDER BY start",
    );
    this.selectEdit = database.prepare("SELECT 1 FROM stepgraph_dev_edits WHERE thread = ? AND seq = ?");
  }

  /** Records a task under the checkpoint that it started from. */
  addTask(thread: string, checkpoint: string, { path, status, start, ms }: TaskRow, stack?: string): void {
    this.insertTask.run(thread, checkpoint, JSON.stringify(path), status, start, ms, stack ?? null);
  }

  /** The tasks that started from a checkpoint, in the order in which they did. */
  listTasks(thread: string, checkpoint: string): TaskRow[] {
    return this.readTasks(thread, checkpoint).map(({ stack, ...task }) => ({ ...task, path: JSON.parse(task.path) }));
  }

  /** Where a node first threw, in the step after one checkpoint. */
  findStack(thread: string, checkpoint: string, path: NodePath): string | undefined {
    const wanted = JSON.stringify(path);
    return this.readTasks(thread, checkpoint).find((task) => task.path === wanted && task.stack)?.stack ?? undefined;
  }

  /** Checkpoints of format 1 do not say whether they are edits. The inspector listed those in a table, by record. */
  isFormat1Edit(thread: string, checkpoint: string): boolean {
    return Boolean(this.selectEdit.get(thread, Number.parseInt(checkpoint, 10)));
  }

  deleteThread(thread: string): void {
    for (const table of ["tasks", "edits"])
      this.database.prepare(`DELETE FROM stepgraph_dev_${table} WHERE thread = ?`).run(thread);
  }

  private readTasks(thread: string, checkpoint: string): StoredTask[] {
    return this.selectTasks.all(thread, checkpoint) as StoredTask[];
  }
}
