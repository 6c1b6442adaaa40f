import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openFile, type SqliteDatabase } from "../../backends/sqlite/driver.js";
import { SqliteLog } from "../../backends/sqlite/log.js";
import { isPlainObject } from "../../core/freeze.js";
import type { MaybePromise } from "../../core/promise.js";
import { Checkpointer } from "../../durable/checkpointer.js";
import type { Append, Lease } from "../../durable/log/thread-log.js";
import { Compiled } from "../../graph/compiled.js";
import { Drawings } from "./drawings.js";
import type { Exports } from "./exports.js";
import { Journal } from "./journal.js";
import type { Orders } from "./messages.js";
import { Monitor } from "./monitor.js";

/** A reload ends runs without warning, and their threads should be free again by the time that it is done. */
const LEASE_MS = 600;

/** A file's graphs, bound to the project's database and watched. */
export class Workspace {
  readonly graphs: ReadonlyMap<string, Compiled>;
  readonly drawings: Drawings;
  readonly journal: Journal;
  readonly monitor: Monitor;
  readonly recursionLimit: number;
  private readonly database: SqliteDatabase;

  constructor(
    { project: { file, root, database }, recursionLimit }: Orders,
    readonly exports: Exports,
    changed: () => void,
  ) {
    // Threads hold whatever the graph handled, so they stay away from other users and from Git.
    mkdirSync(join(root, ".stepgraph"), { recursive: true, mode: 0o700 });
    writeFileSync(join(root, ".stepgraph", ".gitignore"), "*\n");
    this.recursionLimit = recursionLimit;
    this.database = openFile(database);
    // Else each line of the journal waits for the disk. The checkpointer asks for more where it needs to.
    this.database.exec("PRAGMA busy_timeout = 5000; PRAGMA synchronous = NORMAL");
    this.drawings = new Drawings(file);
    this.journal = new Journal(this.database);
    this.monitor = new Monitor(this.journal, changed);
    this.graphs = new Map(Array.from(exports.graphs, ([name, graph]) => [name, this.bind(graph)]));
  }

  /** A run's context: what was entered, laid over what the file exports. */
  contextWith(entered: unknown): unknown {
    const { context } = this.exports;
    if (!isPlainObject(entered) || context === undefined) return entered ?? context;
    return isPlainObject(context) ? { ...context, ...entered } : Object.keys(entered).length > 0 ? entered : context;
  }

  private bind({ "~program": program }: Compiled): Compiled {
    const log = new JournaledLog(this.database, this.journal, this.monitor);
    const checkpointer = new Checkpointer(log, { codecs: program.checkpointer?.["~threads"].codecs });
    return new Compiled({ ...program, checkpointer, leaseMs: LEASE_MS, hooks: [this.monitor, ...program.hooks] });
  }
}

/** Keeps the journal in step with the threads, whoever edits or deletes them. */
class JournaledLog extends SqliteLog {
  constructor(
    database: SqliteDatabase,
    private readonly journal: Journal,
    private readonly monitor: Monitor,
  ) {
    super(database);
  }

  override append(lease: Lease, append: Append): MaybePromise<boolean> {
    // What no run writes is an edit.
    if (!this.monitor.isRunning(lease.threadId))
      for (const { seq } of append.records) this.journal.addEdit(lease.threadId, seq);
    return super.append(lease, append);
  }

  override remove(lease: Lease): Promise<boolean> {
    this.journal.forget(lease.threadId);
    return super.remove(lease);
  }
}
