import { checkOption, describeType, GraphError, getMessage } from "../core/errors.js";
import { suggestName } from "../core/suggest.js";
import { type ErrorClass, HostedGraph, SharedStorage } from "../integration/index.js";

/** Makes a run's context from its caller's `contextSeed`. */
export type ContextFactory<Context = unknown> = (
  // biome-ignore lint/suspicious/noExplicitAny: the function's author says what its callers pass
  seed: any,
  run: { readonly threadId: string },
) => Context | Promise<Context>;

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
export function registerGraph(
  name: string,
  graph: unknown,
  factory: ContextFactory = (seed) => seed,
  errors?: readonly ErrorClass[],
): RegisteredGraph {
  const hosted = HostedGraph.from(graph);
  const notGraph = `graphs.${name} is ${describeType(graph)}, not a compiled graph. Call compile().`;
  if (!hosted) throw new GraphError("INVALID_GRAPH", notGraph);
  checkOption(`context.${name}`, factory, typeof factory === "function", "a function");
  const storage = hosted.checkpointer && SharedStorage.from(hosted.checkpointer, errors);
  if (!storage) {
    const problem = hosted.checkpointer ? "keeps its threads in the memory of one process" : "has no checkpointer";
    const fix = "Compile it with a checkpointer that all workers share: new PostgresCheckpointer(url).";
    const message = `Graph '${name}' ${problem}, so no other worker could carry on its runs. ${fix}`;
    throw new GraphError("MISSING_CHECKPOINTER", message);
  }
  const createContext = async (seed: unknown, threadId: string): Promise<unknown> => {
    try {
      return await factory(seed, { threadId });
    } catch (cause) {
      const message = `The worker could not make the context of graph '${name}': ${getMessage(cause)}`;
      throw new GraphError("INVALID_CONTEXT", message, { cause });
    }
  };
  return { name, hosted, storage, createContext };
}

/** Finds a worker's graph by its name. */
export function findGraph(graphs: Registry, name: string): RegisteredGraph {
  const graph = graphs.get(name);
  if (graph) return graph;
  const fix = "Every worker on a task queue needs every graph that is sent there.";
  throw new GraphError("UNKNOWN_GRAPH", `The worker has no graph '${name}'.${suggestName(name, graphs.keys())} ${fix}`);
}
