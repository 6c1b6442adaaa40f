import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SqliteCheckpointer, type SqliteDatabase } from "../../backends/sqlite/index.js";
import { isPlainObject } from "../../core/freeze.js";
import type { HostedGraph } from "../../integration/index.js";
import { openFile } from "../../integration/sqlite.js";
import { GraphRenderer } from "./drawings.js";
import type { GraphExports } from "./exports.js";
import type { WorkerConfig } from "./ipc.js";
import { Monitor } from "./monitor.js";
import { TraceStore } from "./trace-store.js";

/** A reload ends runs without warning, and their threads should be free again by the time that it is done. */
const LEASE_MS = 600;

/** A file's graphs, bound to the project's database and watched. */
export class Workspace {
  readonly graphs: ReadonlyMap<string, HostedGraph>;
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

  /** A copy of the graph that stores its threads in the project's database, and whose tasks the monitor records. */
  private bind(graph: HostedGraph): HostedGraph {
    const checkpointer = new SqliteCheckpointer(this.database, graph.checkpointerOptions);
    return graph.with({ checkpointer, leaseMs: LEASE_MS, hooks: [this.monitor] });
  }
}
