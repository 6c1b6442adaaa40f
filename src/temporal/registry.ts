import type { AnyGraph } from "../../types/api/compiled.js";
import { MemoryCheckpointer } from "../backends/memory/log.js";
import { checkOption, describeType, GraphError, getMessage } from "../core/errors.js";
import { suggestName } from "../core/suggest.js";
import type { ThreadManager } from "../durable/log/thread-manager.js";
import type { Program } from "../pregel/program.js";
import type { ErrorClass } from "./error-codec.js";
import { DatabaseScratch } from "./scratch.js";
import { Serializer } from "./serializer.js";

/** Makes a run's context from its caller's `contextSeed`. */
export type ContextFactory<Context = unknown> = (
  // biome-ignore lint/suspicious/noExplicitAny: the function's author says what its callers pass
  seed: any,
  run: { readonly threadId: string },
) => Context | Promise<Context>;

/** A worker's graphs, by name. */
export type Registry = ReadonlyMap<string, RegisteredGraph>;

/** A graph that a worker serves. */
export class RegisteredGraph {
  readonly program: Program;
  readonly threads: ThreadManager;
  readonly scratch: DatabaseScratch;
  readonly serializer: Serializer;

  constructor(
    readonly name: string,
    graph: AnyGraph,
    private readonly factory: ContextFactory = (seed) => seed,
    errors?: readonly ErrorClass[],
  ) {
    this.program = graph?.["~program"] as Program;
    const problem = `graphs.${name} is ${describeType(graph)}, not a compiled graph. Call compile().`;
    if (!this.program) throw new GraphError("INVALID_GRAPH", problem);
    checkOption(`context.${name}`, factory, typeof factory === "function", "a function");
    this.threads = getSharedThreads(name, this.program);
    this.scratch = new DatabaseScratch(this.threads);
    this.serializer = new Serializer(this.threads.codecs, errors);
  }

  async createContext(seed: unknown, threadId: string): Promise<unknown> {
    try {
      return await this.factory(seed, { threadId });
    } catch (cause) {
      const message = `The worker could not make the context of graph '${this.name}': ${getMessage(cause)}`;
      throw new GraphError("INVALID_CONTEXT", message, { cause });
    }
  }

  /** The graph itself, or its subgraph at the end of these nodes. */
  findProgram(path: readonly string[]): Program | undefined {
    return path.reduce<Program | undefined>((program, node) => program?.nodes.get(node)?.subgraph, this.program);
  }
}

/** Finds a worker's graph by its name. */
export function findGraph(graphs: Registry, name: string): RegisteredGraph {
  const graph = graphs.get(name);
  if (graph) return graph;
  const fix = "Every worker on a task queue needs every graph that is sent there.";
  throw new GraphError("UNKNOWN_GRAPH", `The worker has no graph '${name}'.${suggestName(name, graphs.keys())} ${fix}`);
}

function getSharedThreads(name: string, { checkpointer }: Program): ThreadManager {
  const unshared =
    checkpointer instanceof MemoryCheckpointer || (checkpointer && Reflect.get(checkpointer, "~private"));
  if (checkpointer && !unshared) return checkpointer["~threads"];
  const problem = checkpointer ? "keeps its threads in the memory of one process" : "has no checkpointer";
  const fix = "Compile it with a checkpointer that all workers share: new PostgresCheckpointer(url).";
  const message = `Graph '${name}' ${problem}, so no other worker could carry on its runs. ${fix}`;
  throw new GraphError("MISSING_CHECKPOINTER", message);
}
