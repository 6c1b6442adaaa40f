import type { AnyGraph } from "../../types/api/compiled.js";
import { GraphError } from "../core/errors.js";
import { suggestName } from "../core/suggest.js";
import { type ErrorClass, type HostedGraph, SharedStorage } from "../integration/index.js";
import { createContext, type GivenGraph } from "../runner/registry.js";
import { GraphRunner } from "../runner/runner.js";
import type { ErrorSite } from "../runner/types.js";

/** Tells the user of an error that no caller may be waiting for. */
export type Reporter = (error: unknown, where: ErrorSite) => void;

/** A graph that a worker serves. */
export interface RegisteredGraph {
  readonly name: string;
  readonly hosted: HostedGraph;
  readonly storage: SharedStorage;
  createContext(seed: unknown, threadId: string): Promise<unknown>;
  /** What queues, wakes and cancels its runs. It never polls for due threads, but is told which to work on. */
  getRunner(): GraphRunner;
}

/** A worker's graphs, by name. */
export type Registry = ReadonlyMap<string, RegisteredGraph>;

/** Checks that workers can share these graphs. */
export function registerGraphs(
  graphs: readonly GivenGraph[],
  errors: readonly ErrorClass[] | undefined,
  report: Reporter,
): Registry {
  const register = (given: GivenGraph): RegisteredGraph => {
    let runner: GraphRunner | undefined;
    return {
      name: given.key,
      hosted: given.hosted,
      storage: openStorage(given, errors),
      createContext: (seed, threadId) => createContext(given, seed, threadId),
      getRunner: () => (runner ??= createRunner(given, graphs, report)),
    };
  };
  return new Map(graphs.map((given) => [given.key, register(given)]));
}

/** Finds a worker's graph by its name. */
export function findGraph(graphs: Registry, name: string): RegisteredGraph {
  const graph = graphs.get(name);
  if (graph) return graph;
  const fix = "Every worker on a task queue needs every graph that is sent there.";
  throw new GraphError("UNKNOWN_GRAPH", `The worker has no graph '${name}'.${suggestName(name, graphs.keys())} ${fix}`);
}

/** The graph, under its key if it has no `name`. A queued run is stored with one. */
export function toNamedGraph(given: GivenGraph): GivenGraph {
  return { ...given, hosted: given.hosted.with({ name: given.hosted.name ?? given.key }) };
}

function openStorage({ key, hosted }: GivenGraph, errors: readonly ErrorClass[] | undefined): SharedStorage {
  const storage = hosted.checkpointer && SharedStorage.from(hosted.checkpointer, errors);
  if (storage) return storage;
  const problem = hosted.checkpointer ? "keeps its threads in the memory of one process" : "has no checkpointer";
  const fix = "Compile it with a checkpointer that all workers share: new PostgresCheckpointer(url).";
  const message = `Graph '${key}' ${problem}, so no other worker could carry on its runs. ${fix}`;
  throw new GraphError("MISSING_CHECKPOINTER", message);
}

/** It also has the graphs that may share a thread with this one. Of two with one `name`, this one counts. */
function createRunner(own: GivenGraph, all: readonly GivenGraph[], onError: Reporter): GraphRunner {
  const near = [...all.filter(({ hosted }) => hosted.checkpointer === own.hosted.checkpointer), own].map(toNamedGraph);
  const named = [...new Map(near.map((one) => [one.hosted.name, one])).values()];
  return new GraphRunner({
    graphs: Object.fromEntries(named.map(({ key, hosted }) => [key, hosted.graph as AnyGraph])),
    context: Object.fromEntries(named.flatMap(({ key, factory }) => (factory ? [[key, factory]] : []))),
    onError,
  });
}
