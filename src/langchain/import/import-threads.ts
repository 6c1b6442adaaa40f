import { checkOption, getMessage, quoteNames } from "../../core/errors.js";
import { hashText } from "../../core/ids.js";
import { checkKeys } from "../../core/suggest.js";
import { type Checkpointer, GraphError, type ThreadMetadata } from "../../index.js";
import { HostedGraph } from "../../integration/index.js";
import { listStrayKeys, listStrayNodes } from "./other-graphs.js";
import { ThreadReader } from "./read-thread.js";
import { type CheckpointTuple, listThreadIds, type Saver, type SourceGraph } from "./source.js";

/** What {@link importThreads} takes. */
export interface ImportOptions {
  /** The compiled graph of LangGraph.js, with its checkpointer. It is only read. */
  readonly from: SourceGraph;
  /** The compiled graph that takes over, with its checkpointer. Its keys and nodes are matched by name. */
  readonly to: { readonly getState: unknown; readonly updateState: unknown };
  /** The threads to import. Default: all that the source's checkpointer has, but for those of other graphs. */
  readonly threadIds?: Iterable<string> | AsyncIterable<string> | undefined;
  /** Gives a thread's metadata, such as its owner for the server. An unchanged thread gets it too. */
  readonly metadata?: ((threadId: string) => ThreadMetadata | PromiseLike<ThreadMetadata>) | undefined;
  /** Is called after each thread, with the number of threads so far. */
  readonly onProgress?: ((thread: ImportedThread, count: number) => unknown) | undefined;
  /** Stops the import after the thread that it is at. */
  readonly signal?: AbortSignal | undefined;
}

/** What became of one thread. */
export interface ImportedThread {
  readonly threadId: string;
  /** A thread is `unchanged` if the source has not moved on since its import. Nothing of a `skipped` one is written. */
  readonly status: "imported" | "unchanged" | "skipped";
  /** What was not carried over, or why the thread was skipped. */
  readonly problems: readonly string[];
}

/** How many threads came to each status, and those that have problems. */
export interface ImportReport extends Record<ImportedThread["status"], number> {
  readonly incomplete: ImportedThread[];
}

/** In a thread's metadata: the graphs of its last import, what the source then held, and the checkpoint that this made. */
const [GRAPHS, SOURCE, CHECKPOINT] = ["import:graphs", "import:source", "import:checkpoint"];

/**
 * Copies the latest state, the next nodes and the open questions of each thread of a LangGraph.js graph. It runs no
 * node. A second call takes only the threads that have moved on in the source, and never replaces work done since.
 *
 * @example
 * const report = await importThreads({ from: oldGraph, to: graph, onProgress: console.log });
 */
export async function importThreads(options: ImportOptions): Promise<ImportReport> {
  checkKeys("importThreads", options, ["from", "to", "threadIds", "metadata", "onProgress", "signal"]);
  const { threadIds, onProgress, signal } = options;
  const importer = new Importer(options);
  checkOption("threadIds", threadIds, typeof threadIds === "object", "a list of ids");
  const report: ImportReport = { imported: 0, unchanged: 0, skipped: 0, incomplete: [] };
  for await (const threadId of threadIds ?? listThreadIds(importer.saver)) {
    signal?.throwIfAborted();
    const thread = { threadId, ...(await importer.importThread(threadId)) };
    report[thread.status]++;
    if (thread.problems.length > 0) report.incomplete.push(thread);
    await onProgress?.(thread, report.imported + report.unchanged + report.skipped);
  }
  return report;
}

type Outcome = Omit<ImportedThread, "threadId">;

class Importer {
  readonly saver: Saver;
  private readonly target: HostedGraph;
  private readonly checkpointer: Checkpointer;
  /** Tells this import from that of another graph on the same databases. */
  private readonly graphs: string;

  constructor(private readonly options: ImportOptions) {
    const [{ from, to }, target] = [options, HostedGraph.from(options.to)];
    if (!("builder" in Object(from)) || typeof from.checkpointer !== "object")
      throw new GraphError(
        "INVALID_OPTION",
        "'from' must be a StateGraph of LangGraph.js, compiled with its checkpointer.",
      );
    if (!to || !target?.checkpointer || target.isEntrypoint)
      throw new GraphError("INVALID_OPTION", "'to' must be a StateGraph of stepgraph, compiled with a checkpointer.");
    [this.saver, this.target, this.checkpointer] = [from.checkpointer, target, target.checkpointer];
    this.graphs = hashText(JSON.stringify([target.name, Object.keys(from.channels).sort()]));
  }

  /** A target that cannot be written ends the import. Any other error is listed for its thread. */
  async importThread(threadId: string): Promise<Outcome> {
    try {
      return await this.copy(threadId);
    } catch (error) {
      if (error instanceof GraphError && error.code === "STORAGE_FAILED") throw error;
      return { status: "skipped", problems: [getMessage(error)] };
    }
  }

  private async copy(threadId: string): Promise<Outcome> {
    const { target, saver, options } = this;
    const tuple = await saver.getTuple({ configurable: { thread_id: threadId, checkpoint_ns: "" } });
    if (!tuple) throw new Error("The source has no such thread.");
    const reader = new ThreadReader({ source: options.from, target }, saver);
    const frame = await reader.read(tuple);
    const { version } = reader;
    const known = await this.checkpointer.getThread(threadId);
    if (!options.threadIds) this.refuseOtherGraph(tuple, known?.metadata[GRAPHS]);
    const metadata: ThreadMetadata = { ...(await options.metadata?.(threadId)), [GRAPHS]: this.graphs };
    if (known?.metadata[SOURCE] === version) {
      if (Object.entries(metadata).some(([key, value]) => known.metadata[key] !== value))
        await this.checkpointer.updateThread(threadId, { metadata });
      return { status: "unchanged", problems: [...reader.lost] };
    }
    const parentId = known && (await target.getState({ threadId }))?.checkpointId;
    if (parentId !== undefined && parentId !== known?.metadata[CHECKPOINT])
      throw new Error("The target has a thread of this id, with work that the source does not have.");
    const toMetadata = (id: string): ThreadMetadata => ({ ...metadata, [SOURCE]: version, [CHECKPOINT]: id });
    await target.importThread(frame, { threadId, parentId, toMetadata });
    return { status: "imported", problems: [...reader.lost] };
  }

  /** Only the caller knows whether such a thread is another graph's, or one of an earlier version of this graph. */
  private refuseOtherGraph(tuple: CheckpointTuple, importedBy: unknown): void {
    if (importedBy === this.graphs) return;
    const { from } = this.options;
    const stray = [...listStrayNodes(from, tuple), ...listStrayKeys(from, tuple)];
    const fix = "If it is this graph's, name it in threadIds.";
    if (stray.length > 0) throw new Error(`It has used ${quoteNames(stray)}, which the source graph lacks. ${fix}`);
    if (importedBy) throw new Error(`It has been imported for another graph. ${fix}`);
  }
}
