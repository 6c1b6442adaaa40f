import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SqliteCheckpointer, type SqliteDatabase } from "../../backends/sqlite/index.js";
import { GraphError } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { type HostedGraph, SharedStorage } from "../../integration/index.js";
import { openFile } from "../../integration/sqlite.js";
import type { GraphExports } from "./exports.js";
import { GraphViews } from "./graph-views.js";
import type { WorkerConfig } from "./ipc.js";
import { Monitor } from "./monitor.js";
import type { DevProject } from "./project.js";
import { TraceStore } from "./trace-store.js";

/** A reload ends runs without warning, and their threads should be free again by the time that it is done. */
const LEASE_MS = 600;

/** A file's graphs: bound to the project's database and watched, or to be read as they are. */
export class Workspace {
  readonly graphs: ReadonlyMap<string, HostedGraph>;
  readonly views: GraphViews;
  readonly traces: TraceStore;
  readonly monitor: Monitor;
  readonly recursionLimit: number;
  readonly readOnly: boolean;

  constructor(
    { project, recursionLimit, readOnly }: WorkerConfig,
    readonly exports: GraphExports,
    onChange: () => void,
  ) {
    [this.recursionLimit, this.readOnly] = [recursionLimit, readOnly];
    // Nothing of a real database is copied to this machine's disk.
    const database = readOnly ? openFile(":memory:") : openDatabase(project);
    this.views = new GraphViews(project.file, exports.paths);
    this.traces = new TraceStore(database);
    this.monitor = new Monitor(this.traces, onChange);
    this.graphs = readOnly
      ? pickStoredGraphs(exports.graphs)
      : new Map(Array.from(exports.graphs, ([name, graph]) => [name, this.bind(graph, database)]));
  }

  /** A run's context: what was entered, laid over what the file exports. */
  mergeContext(entered: unknown): unknown {
    const { context } = this.exports;
    if (!isPlainObject(entered) || context === undefined) return entered ?? context;
    return isPlainObject(context) ? { ...context, ...entered } : Object.keys(entered).length > 0 ? entered : context;
  }

  /** A copy of the graph that stores its threads in the project's database, and whose tasks the monitor records. */
  private bind(graph: HostedGraph, database: SqliteDatabase): HostedGraph {
    const checkpointer = new SqliteCheckpointer(database, graph.checkpointerOptions);
    return graph.with({ checkpointer, leaseMs: LEASE_MS, hooks: [this.monitor] });
  }
}

function openDatabase({ root, database: path }: DevProject): SqliteDatabase {
  // Threads hold whatever the graph handled, so they stay away from other users and from Git.
  mkdirSync(join(root, ".stepgraph"), { recursive: true, mode: 0o700 });
  writeFileSync(join(root, ".stepgraph", ".gitignore"), "*\n");
  const database = openFile(path);
  // Otherwise each write of a trace waits for the disk. The checkpointer asks for more where it needs to.
  database.exec("PRAGMA busy_timeout = 5000; PRAGMA synchronous = NORMAL");
  return database;
}

/** The graphs whose checkpointers can hold the threads of other processes. */
function pickStoredGraphs(graphs: ReadonlyMap<string, HostedGraph>): Map<string, HostedGraph> {
  const stored = [...graphs].filter(([, { checkpointer }]) => checkpointer && SharedStorage.from(checkpointer));
  if (stored.length > 0) return new Map(stored);
  const fix = "Compile one with a SqliteCheckpointer or a PostgresCheckpointer, or leave the option out.";
  throw new GraphError(
    "MISSING_CHECKPOINTER",
    `--read-only shows a graph's own database, and no graph has one. ${fix}`,
  );
}
