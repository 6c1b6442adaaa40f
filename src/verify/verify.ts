import type { AnyGraph } from "../../types/api/compiled.js";
import type { VerifyOptions, VerifyReport } from "../../types/api/verify.js";
import { checkCount, checkOption, GraphError } from "../core/errors.js";
import { checkKeys, suggestName } from "../core/suggest.js";
import { yieldIfDue } from "../core/timers.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import type { Program } from "../engine/program.js";
import { findCheckpointer } from "../graph/compiled.js";
import type { StoredGraph } from "./owners.js";
import { isSameDatabase, type ScannedThread, scanThreads } from "./scan.js";
import { Tally } from "./tally.js";
import { ThreadChecker } from "./thread-checker.js";

/** Threads are read side by side, so that they share the trips to the database: at most this many, and this much. */
const [MAX_BATCH, MAX_BATCH_CHARACTERS] = [200, 8 * 2 ** 20];

/**
 * Finds the stored threads that these graphs could not carry on with, as `stepgraph verify` does. It runs no node, and
 * changes no thread.
 *
 * @example
 * const { causes } = await verifyThreads({ orders: createOrders(new SqliteCheckpointer("fixtures/last-release.db")) });
 * assert.deepEqual(causes, []);
 */
export async function verifyThreads(
  graphs: Readonly<Record<string, AnyGraph>>,
  options: VerifyOptions = {},
): Promise<VerifyReport> {
  checkKeys("verifyThreads", options, ["all", "only", "maxIds", "onProgress"]);
  const { all = false, only, maxIds = 10_000, onProgress } = options;
  checkCount("maxIds", maxIds);
  const stored = listStoredGraphs(graphs, only);
  const tally = new Tally(maxIds);
  for (const checkpointer of new Set(stored.map((graph) => graph.checkpointer))) {
    const checker = await createChecker(checkpointer, stored, only);
    let [batch, limit]: [ScannedThread[], number] = [[], 1];
    const flush = async (): Promise<void> => {
      const verdicts = await Promise.all(
        batch.map(async (thread) => ({ ...thread, ...(await checker?.check(thread)) })),
      );
      for (const { threadId, causes } of verdicts) if (causes) tally.add(threadId, causes);
      const largest = Math.max(...verdicts.map(({ size = 0 }) => size));
      [batch, limit] = [[], Math.min(2 * limit, MAX_BATCH, MAX_BATCH_CHARACTERS / largest)];
      onProgress?.(tally.progress);
      await yieldIfDue();
    };
    for await (const thread of checker ? scanThreads(checkpointer, all) : [])
      if (batch.push(thread) >= limit) await flush();
    if (batch.length > 0) await flush();
  }
  return tally.toReport();
}

/** Gives nothing for a checkpointer that has none of the wanted graphs. */
async function createChecker(
  checkpointer: Checkpointer,
  stored: readonly StoredGraph[],
  only: VerifyOptions["only"],
): Promise<ThreadChecker | undefined> {
  const isOwn = (graph: StoredGraph): boolean =>
    graph.checkpointer === checkpointer && (only?.includes(graph.key) ?? true);
  if (!stored.some(isOwn)) return undefined;
  const sharing: StoredGraph[] = [];
  for (const graph of stored) if (await isSameDatabase(checkpointer, graph.checkpointer)) sharing.push(graph);
  // Of the checkpointers on one database, the first reports the threads that belong to no graph.
  const takesOrphans = !only && sharing[0]?.checkpointer === checkpointer;
  return new ThreadChecker(checkpointer, sharing, (graph) => (graph ? isOwn(graph) : takesOrphans));
}

function listStoredGraphs(graphs: Readonly<Record<string, AnyGraph>>, only: VerifyOptions["only"]): StoredGraph[] {
  const entries = Object.entries(graphs ?? {}).map(([key, graph]): [string, Program] => [
    key,
    Object(graph)["~program"],
  ]);
  const isValid = entries.length > 0 && entries.every(([, program]) => program);
  checkOption("The first argument of verifyThreads", graphs ?? null, isValid, "an object such as { name: graph }");
  checkOption("only", only, Array.isArray(only) && only.length > 0, "a list of the graphs' names");
  const stored = entries.flatMap(([key, program]) => {
    const checkpointer = findCheckpointer(program);
    return checkpointer ? [{ key, program, checkpointer }] : [];
  });
  const keys = stored.map(({ key }) => key);
  if (keys.length === 0)
    throw new GraphError(
      "MISSING_CHECKPOINTER",
      "No graph has a checkpointer, so there are no threads to verify. Pass one to compile().",
    );
  const unknown = only?.find((key) => !keys.includes(key));
  if (unknown !== undefined)
    throw new GraphError(
      "UNKNOWN_GRAPH",
      `There is no graph '${unknown}' with a checkpointer.${suggestName(unknown, keys)}`,
    );
  return stored;
}
