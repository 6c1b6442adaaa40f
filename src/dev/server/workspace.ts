import { SqliteCheckpointer, type SqliteDatabase } from "../../backends/sqlite/index.js";
import { GraphError } from "../../core/errors.js";
import { type HostedGraph, SharedStorage } from "../../integration/index.js";
import { GRAPH_KEY } from "../../server/thread-store.js";
import { openDatabase, openMemoryDatabase } from "./database.js";
import type { GraphExports } from "./exports.js";
import { GraphViews } from "./graph-views.js";
import type { WorkerConfig } from "./ipc.js";
import { Monitor } from "./monitor.js";
import { DevRuns } from "./runs.js";
import { ThreadSearch } from "./thread-search.js";
import { TraceStore } from "./trace-store.js";

/** A reload ends runs without warning, and their threads should be free again by the time that it is done. */
const LEASE_MS = 600;

/** A file's graphs: bound to the project's database and watched, or to be read as they are. */
export class Workspace {
  readonly graphs: ReadonlyMap<string, HostedGraph>;
  readonly views: GraphViews;
  readonly traces: TraceStore;
  readonly monitor: Monitor;
  /** By graph. */
  readonly searches = new Map<string, ThreadSearch>();
  readonly recursionLimit: number;
  /** Absent with `--read-only`. */
  readonly runs: DevRuns | undefined;

  constructor({ project, recursionLimit, readOnly }: WorkerConfig, exports: GraphExports, onChange: () => void) {
    // Nothing of a real database is copied to this machine's disk.
    const database = readOnly ? openMemoryDatabase() : openDatabase(project);
    const threads = new SqliteCheckpointer(database);
    const afterRun = async (thread: string): Promise<void> => {
      const info = await threads.getThread(thread);
      if (info) await this.searches.get(String(info.metadata[GRAPH_KEY]))?.add(info);
      // A run that was refused, or that a client made without a thread, leaves nothing behind.
      else if (!this.monitor.activity.isRunning(thread)) this.traces.deleteThread(thread);
    };
    this.recursionLimit = recursionLimit;
    this.views = new GraphViews(project.file, exports);
    this.traces = new TraceStore(database);
    this.monitor = new Monitor(this.traces, afterRun, onChange);
    this.graphs = readOnly ? pickStoredGraphs(exports.graphs) : bindGraphs(exports.graphs, database, this.monitor);
    this.runs = readOnly ? undefined : new DevRuns(this.graphs, exports, this.monitor, recursionLimit);
    const isRunning = (thread: string): boolean => this.monitor.activity.isRunning(thread);
    for (const [name, graph] of this.graphs) {
      const { checkpointer = threads } = graph;
      // In a real database, a thread need not say which graph it belongs to, so each graph reads its input anew.
      const [metadata, traces] = readOnly ? [{}] : [{ [GRAPH_KEY]: name }, this.traces];
      this.searches.set(name, new ThreadSearch({ graph, checkpointer, metadata, isRunning }, traces));
    }
  }
}

/** Copies of the graphs that store their threads in the project's database, and whose runs the monitor records. */
function bindGraphs(graphs: Workspace["graphs"], database: SqliteDatabase, monitor: Monitor): Workspace["graphs"] {
  const names = Array.from(graphs, ([key, graph]) => graph.name ?? key);
  const bind = ([key, graph]: [string, HostedGraph]): [string, HostedGraph] => {
    // The runner finds a graph's threads by a name that no other has.
    const own = graph.name ?? key;
    const name = names.indexOf(own) === names.lastIndexOf(own) ? own : `${own} (${key})`;
    const checkpointer = new SqliteCheckpointer(database, graph.checkpointerOptions);
    return [key, graph.with({ name, checkpointer, leaseMs: LEASE_MS, hooks: [monitor] })];
  };
  return new Map(Array.from(graphs, bind));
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
