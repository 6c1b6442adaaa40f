import type { SqliteDatabase, SqliteStatement } from "../../backends/sqlite/index.js";
import type { FormSchema, TaskRow } from "../protocol.js";

const TABLES = {
  tasks:
    "checkpoint TEXT NOT NULL, path TEXT NOT NULL, status TEXT NOT NULL, start REAL NOT NULL, ms REAL NOT NULL, stack TEXT",
  edits: "seq INTEGER, PRIMARY KEY (thread, seq)",
  errors: "message TEXT NOT NULL, time REAL NOT NULL, stack TEXT NOT NULL, PRIMARY KEY (thread, message, time)",
  questions: "id TEXT NOT NULL, answer TEXT NOT NULL, PRIMARY KEY (thread, id)",
  inputs: "created REAL NOT NULL, glimpse TEXT NOT NULL, words TEXT NOT NULL, PRIMARY KEY (thread)",
};

/** A thread's first input, as the list of threads shows it and as a search reads it. */
export interface InputSummary {
  readonly glimpse: string;
  /** In lower case. */
  readonly words: string;
}

/** What checkpoints do not record, such as how long each task took and where it threw. */
export class TraceStore {
  private readonly statements = new Map<string, SqliteStatement>();

  constructor(private readonly database: SqliteDatabase) {
    for (const [name, columns] of Object.entries(TABLES))
      database.exec(`CREATE TABLE IF NOT EXISTS stepgraph_dev_${name} (thread TEXT NOT NULL, ${columns})`);
    database.exec(
      "CREATE INDEX IF NOT EXISTS stepgraph_dev_tasks_by_checkpoint ON stepgraph_dev_tasks (thread, checkpoint)",
    );
  }

  /** Records a task under the checkpoint that it started from. */
  addTask(thread: string, checkpoint: string, { path, status, start, ms }: TaskRow): void {
    const sql =
      "INSERT INTO stepgraph_dev_tasks (thread, checkpoint, path, status, start, ms) VALUES (?, ?, ?, ?, ?, ?)";
    this.prepare(sql).run(thread, checkpoint, JSON.stringify(path), status, start, ms);
  }

  /** The tasks that started from a checkpoint, in the order in which they did. */
  listTasks(thread: string, checkpoint: string): TaskRow[] {
    const sql =
      "SELECT path, status, start, ms FROM stepgraph_dev_tasks WHERE thread = ? AND checkpoint = ? ORDER BY start";
    const rows = this.select<Omit<TaskRow, "path"> & { path: string }>(sql, thread, checkpoint);
    return rows.map((task) => ({ ...task, path: JSON.parse(task.path) }));
  }

  addError(thread: string, message: string, stack: string): void {
    this.put("errors", thread, message, Date.now(), stack);
  }

  /** Where an error was thrown. Of several with one message, it is the one nearest to the time of its checkpoint. */
  findStack(thread: string, message: string, time: number): string | undefined {
    const sql =
      "SELECT stack FROM stepgraph_dev_errors WHERE thread = ? AND message = ? ORDER BY abs(time - ?) LIMIT 1";
    return (
      this.select<{ stack: string }>(sql, thread, message, time)[0]?.stack ?? this.findFormat1Stack(thread, message)
    );
  }

  /** Beside format 1, a stack was kept with its task. The stored message ends with that of the stack's first line. */
  private findFormat1Stack(thread: string, message: string): string | undefined {
    const sql = "SELECT stack FROM stepgraph_dev_tasks WHERE thread = ? AND stack IS NOT NULL ORDER BY start DESC";
    const stacks = this.select<{ stack: string }>(sql, thread).map(({ stack }) => stack);
    return stacks.find((stack) => message.endsWith(/: .*/.exec(stack)?.[0] ?? stack));
  }

  setAnswerSchema(thread: string, question: string, schema: FormSchema): void {
    this.put("questions", thread, question, JSON.stringify(schema));
  }

  findAnswerSchema(thread: string, question: string): FormSchema | undefined {
    const sql = "SELECT answer FROM stepgraph_dev_questions WHERE thread = ? AND id = ?";
    const [row] = this.select<{ answer: string }>(sql, thread, question);
    return row && JSON.parse(row.answer);
  }

  /** `created` tells a thread from an earlier one with the same id. */
  setInputs(inputs: Iterable<readonly [thread: string, created: number, input: InputSummary]>): void {
    // Each commit costs more than many rows do.
    this.database.exec("SAVEPOINT inputs");
    try {
      for (const [thread, created, { glimpse, words }] of inputs) this.put("inputs", thread, created, glimpse, words);
    } finally {
      this.database.exec("RELEASE inputs");
    }
  }

  findInput(thread: string, created: number): InputSummary | undefined {
    const sql = "SELECT glimpse, words FROM stepgraph_dev_inputs WHERE thread = ? AND created = ?";
    return this.select<InputSummary>(sql, thread, created)[0];
  }

  /** Checkpoints of format 1 do not say whether they are edits. The inspector listed those in a table, by record. */
  isFormat1Edit(thread: string, checkpoint: string): boolean {
    const sql = "SELECT 1 FROM stepgraph_dev_edits WHERE thread = ? AND seq = ?";
    return this.select(sql, thread, Number.parseInt(checkpoint, 10)).length > 0;
  }

  deleteThread(thread: string): void {
    for (const table of Object.keys(TABLES))
      this.prepare(`DELETE FROM stepgraph_dev_${table} WHERE thread = ?`).run(thread);
  }

  private put(table: keyof typeof TABLES, ...values: (string | number)[]): void {
    this.prepare(`INSERT OR REPLACE INTO stepgraph_dev_${table} VALUES (${values.map(() => "?")})`).run(...values);
  }

  private select<Row>(sql: string, ...values: (string | number)[]): Row[] {
    return this.prepare(sql).all(...values) as Row[];
  }

  private prepare(sql: string): SqliteStatement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}
