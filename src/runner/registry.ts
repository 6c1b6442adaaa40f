import { addDocsLink, checkOption, describeType, GraphError, getMessage } from "../core/errors.js";
import { suggestName } from "../core/suggest.js";
import { type DueRun, HostedGraph, isStorableText, RunQueue } from "../integration/index.js";
import type { ContextFactory } from "./types.js";

/** A graph that a runner or a worker was given. */
export interface GivenGraph {
  /** Its key in `graphs`. */
  readonly key: string;
  readonly hosted: HostedGraph;
  readonly factory: ContextFactory | undefined;
}

/** A graph that a runner serves. */
export interface ServedGraph extends GivenGraph {
  /** The name under which its threads are stored. */
  readonly name: string;
  readonly queue: RunQueue;
}

/** Checks the options `graphs` and `context`. */
export function listGraphs(
  graphs: Readonly<Record<string, unknown>>,
  context: Readonly<Record<string, ContextFactory | undefined>> = {},
): GivenGraph[] {
  const keys = Object.keys(graphs ?? {});
  checkOption(
    "graphs",
    graphs ?? null,
    keys.length > 0 && !HostedGraph.from(graphs),
    "an object such as { name: graph }",
  );
  checkOption("context", context, typeof context === "object", "an object with a function for each graph's name");
  const factories = new Map(Object.entries(context));
  for (const [key, factory] of factories) {
    if (!keys.includes(key))
      throw new GraphError("UNKNOWN_GRAPH", `context.${key} names no graph.${suggestName(key, keys)}`);
    checkOption(`context.${key}`, factory, typeof factory === "function", "a function");
  }
  return Object.entries(graphs).map(([key, graph]) => {
    const hosted = HostedGraph.from(graph);
    if (hosted) return { key, hosted, factory: factories.get(key) };
    throw new GraphError(
      "INVALID_GRAPH",
      `graphs.${key} is ${describeType(graph)}, not a compiled graph. Call compile().`,
    );
  });
}

/** Makes a run's context from its seed. Without a function for that, it is the seed. */
export async function createContext({ key, factory }: GivenGraph, seed: unknown, threadId: string): Promise<unknown> {
  try {
    return factory ? await factory(seed, { threadId }) : seed;
  } catch (cause) {
    const problem = `Could not make the context of graph '${key}': ${getMessage(cause)}`;
    throw new GraphError("INVALID_CONTEXT", addDocsLink(problem, "INVALID_CONTEXT"), { cause });
  }
}

/** The context that a due run had. It refuses one that needs a context and has no seed. */
export async function restoreContext(graph: ServedGraph, seed: DueRun["seed"], threadId: string): Promise<unknown> {
  if (typeof seed === "object") return createContext(graph, seed[0], threadId);
  if (seed === undefined && !graph.factory && !graph.hosted.contextSchema) return undefined;
  const problem = `Thread '${threadId}' is due, but its run needs a context and was given no contextSeed.`;
  const fix = "Carry on with invoke(null, { threadId, context, contextSeed }), and give new runs a contextSeed.";
  throw new GraphError("INVALID_CONTEXT", `${problem} ${fix}`);
}

/** A runner's graphs, by their keys and by the names that their threads are stored under. */
export class Registry {
  /** For each checkpointer, its graphs by name. */
  readonly queues = new Map<RunQueue, Map<string, ServedGraph>>();
  private readonly byKey = new Map<string, ServedGraph>();

  constructor(graphs: readonly GivenGraph[]) {
    for (const graph of graphs) this.add(graph);
  }

  /** The graph with this key. */
  get(key: string): ServedGraph {
    const graph = this.byKey.get(key);
    if (graph) return graph;
    const known = suggestName(String(key), this.byKey.keys());
    throw new GraphError("UNKNOWN_GRAPH", `The runner has no graph '${String(key)}'.${known}`);
  }

  /** The graph that a thread or a run names. */
  getByName(queue: RunQueue, name: string): ServedGraph {
    const graph = this.queues.get(queue)?.get(name);
    if (graph) return graph;
    throw new GraphError(
      "UNKNOWN_GRAPH",
      `The runner has no graph with the name '${name}', which this run needs. Add it to graphs.`,
    );
  }

  private add({ key, hosted, factory }: GivenGraph): void {
    const { queueName: name, checkpointer } = hosted;
    if (!checkpointer)
      throw new GraphError(
        "MISSING_CHECKPOINTER",
        `Graph '${key}' has no checkpointer, so a runner cannot store its runs. Pass one to compile().`,
      );
    if (!name || !isStorableText(name) || name.startsWith("~"))
      throw new GraphError(
        "INVALID_GRAPH",
        `Graph '${key}' needs a name that does not start with '~', by which a runner finds its threads: compile({ name: "${key}" }).`,
      );
    const queue =
      [...this.queues.keys()].find((one) => one.checkpointer === checkpointer) ?? new RunQueue(checkpointer);
    const named = this.queues.get(queue) ?? new Map<string, ServedGraph>();
    const twin = named.get(name);
    if (twin)
      throw new GraphError(
        "INVALID_GRAPH",
        `Graphs '${twin.key}' and '${key}' both have the name '${name}', so a runner cannot tell their threads apart. Rename one.`,
      );
    const graph = { key, name, hosted, queue, factory };
    this.queues.set(queue, named.set(name, graph));
    this.byKey.set(key, graph);
  }
}
