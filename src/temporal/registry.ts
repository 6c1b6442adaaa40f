import { GraphError } from "../core/errors.js";
import { suggestName } from "../core/suggest.js";
import { type ErrorClass, type HostedGraph, SharedStorage } from "../integration/index.js";
import { createContext, type GivenGraph } from "../runner/registry.js";

/** A graph that a worker serves. */
export interface RegisteredGraph {
  readonly name: string;
  readonly hosted: HostedGraph;
  readonly storage: SharedStorage;
  createContext(seed: unknown, threadId: string): Promise<unknown>;
}

/** A worker's graphs, by name. */
export type Registry = ReadonlyMap<string, RegisteredGraph>;

/** Checks that workers can share a graph. */
export function registerGraph(given: GivenGraph, errors?: readonly ErrorClass[]): RegisteredGraph {
  const { key: name, hosted } = given;
  const storage = hosted.checkpointer && SharedStorage.from(hosted.checkpointer, errors);
  if (!storage) {
    const problem = hosted.checkpointer ? "keeps its threads in the memory of one process" : "has no checkpointer";
    const fix = "Compile it with a checkpointer that all workers share: new PostgresCheckpointer(url).";
    const message = `Graph '${name}' ${problem}, so no other worker could carry on its runs. ${fix}`;
    throw new GraphError("MISSING_CHECKPOINTER", message);
  }
  return { name, hosted, storage, createContext: (seed, threadId) => createContext(given, seed, threadId) };
}

/** Finds a worker's graph by its name. */
export function findGraph(graphs: Registry, name: string): RegisteredGraph {
  const graph = graphs.get(name);
  if (graph) return graph;
  const fix = "Every worker on a task queue needs every graph that is sent there.";
  throw new GraphError("UNKNOWN_GRAPH", `The worker has no graph '${name}'.${suggestName(name, graphs.keys())} ${fix}`);
}
