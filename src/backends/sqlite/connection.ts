import { checkOption } from "../../core/errors.js";
import { defer } from "../../core/timers.js";
import { checkCreatable, checkWritable, isReadOnly } from "../read-only.js";
import { createFormatSql, type Row, readFormat } from "../sql.js";
import {
  type DurableObjectStorage,
  openFile,
  type SqliteDatabase,
  type SqliteSource,
  type SqliteStatement,
} from "./driver.js";
import { isDurableObjectStorage, toDatabase } from "./durable-object.js";

/** How long a write waits for another process's. */
const BUSY_MS = 5_000;
/** Values of `PRAGMA synchronous`. In WAL mode, a commit under the first survives a crash, and under the second a power cut. */
const [NORMAL, FULL] = [1, 2] as const;
type SyncLevel = typeof NORMAL | typeof FULL;

// Taken at load, so that a test's fake timers cannot stall a commit.
const nextTick = globalThis.process?.nextTick ?? queueMicrotask;

interface QueuedWork {
  work(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** A database whose tables are made on first use and upgraded by the first write, with its prepared statements and its two kinds of commit. */
export class SqliteConnection {
  private readonly database: SqliteDatabase;
  private readonly owned: boolean;
  /** A Durable Object makes its own transactions, allows no settings, and lets nothing leave it until a write is safe. */
  private readonly storage: DurableObjectStorage | undefined;
  private readonly statements = new Map<string, SqliteStatement>();
  /** The `synchronous` setting between our commits, which is the owner's for a database that was passed in. */
  private defaultLevel: number | undefined;
  /** The work that waits for a shared commit, by that commit's level. */
  private readonly waiting: Record<SyncLevel, QueuedWork[]> = { [NORMAL]: [], [FULL]: [] };
  private closed = false;
  /** The format of the tables, as last seen. */
  private format = 0;

  /** `tables` has the statements that make the tables, for each format in turn. */
  constructor(
    source: SqliteSource,
    private readonly part: string,
    private readonly tables: readonly string[],
  ) {
    this.storage = isDurableObjectStorage(source) ? source : undefined;
    const given = isDurableObjectStorage(source) ? toDatabase(source) : source;
    const valid = typeof given === "string" ? given !== "" : typeof given?.prepare === "function";
    checkOption(
      "The database",
      given ?? null,
      valid,
      "a path, an open SQLite database, or a Durable Object's ctx.storage",
    );
    this.owned = typeof given === "string";
    this.database = typeof given === "string" ? openFile(given) : given;
  }

  /** Runs a statement, and tells whether it changed a row. */
  run(sql: string, ...values: unknown[]): boolean {
    return this.getStatement(sql).run(...values).changes > 0;
  }

  /** A statement's first row. */
  get(sql: string, ...values: unknown[]): Row | undefined {
    // Bun's driver gives null for no row.
    return (this.getStatement(sql).get(...values) ?? undefined) as Row | undefined;
  }

  /** A statement's rows. */
  all(sql: string, ...values: unknown[]): Row[] {
    return this.getStatement(sql).all(...values) as Row[];
  }

  /** Whether the tables are of the latest format. Those of an earlier one can be read. */
  isCurrent(): boolean {
    this.initialize();
    if (this.format < this.tables.length) this.format = this.readFormat();
    return this.format === this.tables.length;
  }

  /** Whether the database lies in a file, which another process could open. */
  hasFile(): boolean {
    return !this.storage && Boolean(this.get("PRAGMA database_list")?.file);
  }

  /** Commits some work, so that it survives the end of this process. */
  commit<T>(work: () => T, level: SyncLevel = NORMAL): T {
    checkWritable();
    if (!this.isCurrent()) this.upgrade();
    if (level === this.defaultLevel || this.storage) return this.transaction(work);
    this.database.exec(`PRAGMA synchronous = ${level}`);
    try {
      return this.transaction(work);
    } finally {
      this.database.exec(`PRAGMA synchronous = ${this.defaultLevel}`);
    }
  }

  /** The same, in one commit with all that other runs ask for before the next tick. */
  commitSoon<T>(work: () => T): Promise<T> {
    return this.enqueue(work, NORMAL, nextTick);
  }

  /** Commits some work, so that it survives a power cut. All such work of one turn of the event loop shares an fsync. */
  commitDurably<T>(work: () => T): Promise<T> {
    return this.enqueue(work, FULL, defer);
  }

  /** Commits what waits, and closes the database unless it was passed in. */
  close(): void {
    if (this.closed) return;
    this.flush(NORMAL);
    this.flush(FULL);
    this.closed = true;
    this.statements.clear();
    if (this.owned) this.database.close();
  }

  private enqueue<T>(work: () => T, level: SyncLevel, schedule: (callback: () => void) => unknown): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.waiting[level].push({ work, resolve, reject }) === 1) schedule(() => this.flush(level));
    });
  }

  private flush(level: SyncLevel, group = this.waiting[level].splice(0)): void {
    if (group.length === 0) return;
    try {
      const results = this.commit(() => group.map(({ work }) => work()), level);
      for (const [index, { resolve }] of group.entries()) resolve(results[index]);
    } catch (error) {
      // One thread's fault must not fail the others.
      if (group.length > 1 && !isBusy(error)) for (const one of group) this.flush(level, [one]);
      else for (const { reject } of group) reject(error);
    }
  }

  private transaction<T>(work: () => T): T {
    if (this.storage) return this.storage.transactionSync(work);
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      try {
        this.run("ROLLBACK");
      } catch {
        // After some errors, such as a full disk, SQLite has rolled back already.
      }
      throw error;
    }
  }

  private getStatement(sql: string): SqliteStatement {
    let statement = this.statements.get(sql);
    if (!statement) {
      this.initialize();
      statement = this.database.prepare(sql);
      this.statements.set(sql, statement);
    }
    return statement;
  }

  private initialize(): void {
    if (this.closed) throw new Error("it has been closed. Call close() only after the last use");
    if (this.defaultLevel !== undefined) return;
    this.defaultLevel = NORMAL;
    try {
      if (this.storage) this.format = this.readFormat();
      else this.configure();
      if (this.format === 0) this.upgrade();
    } catch (error) {
      this.defaultLevel = undefined;
      this.statements.clear();
      throw error;
    }
  }

  /** Reads the format too, before anything is changed. */
  private configure(): void {
    if (!Number(this.get("PRAGMA busy_timeout")?.timeout)) this.database.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
    // A build without UTF-16 lacks this setting.
    const encoding = this.get("PRAGMA encoding")?.encoding ?? "UTF-8";
    if (encoding !== "UTF-8") throw new Error(`the database's encoding is ${encoding}. Use one in UTF-8`);
    this.format = this.readFormat();
    if (!isReadOnly()) this.useWal();
    // Without this, macOS leaves a synced commit in the drive's cache. Elsewhere it changes nothing.
    this.database.exec("PRAGMA fullfsync = ON");
    if (this.owned) this.database.exec(`PRAGMA synchronous = ${NORMAL}`);
    else this.defaultLevel = Number(this.get("PRAGMA synchronous")?.synchronous);
  }

  /** The format is read again under the write lock, since another process may have come first. */
  private upgrade(): void {
    checkCreatable();
    const { tables, part } = this;
    this.transaction(() =>
      this.database.exec(
        tables.slice(this.readFormat()).join("") + createFormatSql("stepgraph_format", part, tables.length),
      ),
    );
    this.format = tables.length;
  }

  private readFormat(): number {
    const row =
      this.get("SELECT 1 FROM sqlite_master WHERE name = 'stepgraph_format'") &&
      this.get("SELECT version FROM stepgraph_format WHERE part = ?", this.part);
    return readFormat(row, this.tables.length);
  }

  /** When two processes switch at once, SQLite refuses one without waiting. */
  private useWal(): void {
    for (const deadline = Date.now() + BUSY_MS; ; Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)) {
      try {
        this.database.exec("PRAGMA journal_mode = WAL");
        return;
      } catch (error) {
        // A database that cannot be written is read in the mode that it has.
        if (String(error).includes("readonly database")) return;
        if (!isBusy(error) || Date.now() > deadline) throw error;
      }
    }
  }
}

function isBusy(error: unknown): boolean {
  return String(error).includes("database is locked");
}
