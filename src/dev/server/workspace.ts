import assert from "node:assert";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openFile, type SqliteDatabase } from "../../backends/sqlite/driver.js";
import { SqliteLog } from "../../backends/sqlite/log.js";
import { isPlainObject } from "../../core/freeze.js";
import type { MaybePromise } from "../../core/promise.js";
import { Checkpointer } from "../../durable/checkpointer.js";
import type { Append, Lease } from "../../durable/log/thread-log.js";
import { Compiled } from "../../graph/compiled.js";
import { GraphRenderer } from "./drawings.js";
import type { GraphExports } from "./exports.js";
import type { WorkerConfig } from "./ipc.js";
import { Monitor } from "./monitor.js";
import { TraceStore } from "./trace-store.js";

/** A reload ends runs without warning, and their threads should be free again by the time that it is done. */
const LEASE_MS = 600;

/** A file's graphs, bound to the project's database and watched. */
export class Workspace {
  readonly graphs: ReadonlyMap<string, Compiled>;
  readonly renderer: GraphRenderer;
  readonly traces: TraceStore;
  readonly monitor: Monitor;
  readonly recursionLimit: number;
  private readonly database: SqliteDatabase;

  constructor(
    { project: { file, root, database }, recursionLimit }: WorkerConfig,
    readonly exports: GraphExports,
    onChange: () => void,
  ) {
    // Threads hold whatever the graph handled, so they stay away from other users and from Git.
    mkdirSync(join(root, ".stepgraph"), { recursive: true, mode: 0o700 });
    writeFileSync(join(root, ".stepgraph", ".gitignore"), "*\n");
    this.recursionLimit = recursionLimit;
    this.database = openFile(database);
    // Otherwise each write of a trace waits for the disk. The checkpointer asks for more where it needs to.
    this.database.exec("PRAGMA busy_timeout = 5000; PRAGMA synchronous = NORMAL");
    this.renderer = new GraphRenderer(file);
    this.traces = new TraceStore(this.database);
    this.monitor = new Monitor(this.traces, onChange);
    this.graphs = new Map(Array.from(exports.graphs, ([name, graph]) => [name, this.bind(graph)]));
  }

  /** A run's context: what was entered, laid over what the file exports. */
  mergeContext(entered: unknown): unknown {
    const { context } = this.exports;
    if (!isPlainObject(entered) || context === undefined) return entered ?? context;
    return isPlainObject(context) ? { ...context, ...entered } : Object.keys(entered).length > 0 ? entered : context;
  }

  /** A copy of the graph that stores its threads in the project's database, and whose runs the monitor tracks. */
  private bind({ "~program": program }: Compiled): Compiled {
    const log = new TracedLog(this.database, this.traces, this.monitor);
    const checkpointer = new Checkpointer(log, { codecs: program.checkpointer?.["~threads"].codecs });
    const graph = new Compiled({
      ...program,
      checkpointer,
      leaseMs: LEASE_MS,
      hooks: [this.monitor, ...program.hooks],
    });
    return {
      ...graph,
      invoke: (input, options = {}) => graph.invoke(input, this.monitor.track(options)),
      stream: (input, options = {}) => graph.stream(input, this.monitor.track(options)),
    };
  }
}

/** The checkpointer that a workspace has given one of its graphs. */
export function getCheckpointer(graph: Compiled): Checkpointer {
  const { checkpointer } = graph["~program"];
  assert(checkpointer);
  return checkpointer;
}

/** Keeps the traces in step with the threads, whoever edits or deletes them. */
class TracedLog extends SqliteLog {
  constructor(
    database: SqliteDatabase,
    private readonly traces: TraceStore,
    private readonly monitor: Monitor,
  ) {
    super(database);
  }

  override append(lease: Lease, append: Append): MaybePromise<boolean> {
    // A write that comes from no run is an edit.
    if (!this.monitor.isRunning(lease.threadId))
      for (const { seq } of append.records) this.traces.addEdit(lease.threadId, seq);
    return super.append(lease, append);
  }

  override remove(lease: Lease): Promise<boolean> {
    this.traces.deleteThread(lease.threadId);
    return super.remove(lease);
  }
}
