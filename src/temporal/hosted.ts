import type { AnyGraph } from "../../types/api/compiled.js";
import { MemoryCheckpointer } from "../backends/memory/log.js";
import { checkOption, describeType, GraphError, getMessage } from "../core/errors.js";
import { suggestName } from "../core/suggest.js";
import type { ThreadManager } from "../durable/log/thread-manager.js";
import type { Program } from "../pregel/program.js";
import type { ErrorClass } from "./error-codec.js";
import { Scratch } from "./scratch.js";
import { Wire } from "./wire.js";

/** Makes a run's context from its caller's `contextSeed`. */
export type ContextMaker<Context = unknown> = (
  // biome-ignore lint/suspicious/noExplicitAny: the function's author says what its callers pass
  seed: any,
  run: { readonly threadId: string },
) => Context | Promise<Context>;

/** A graph that a worker serves. */
export class Hosted {
  readonly program: Program;
  readonly threads: ThreadManager;
  readonly scratch: Scratch;
  readonly wire: Wire;

  constructor(
    readonly name: string,
    graph: AnyGraph,
    private readonly makeContext: ContextMaker = (seed) => seed,
    errors?: readonly ErrorClass[],
  ) {
    this.program = graph?.["~program"] as Program;
    if (!this.program)
      throw new GraphError(
        "INVALID_GRAPH",
        `graphs.${name} is ${describeType(graph)}, not a compiled graph. Call compile().`,
      );
    checkOption(`context.${name}`, makeContext, typeof makeContext === "function", "a function");
    this.threads = sharedThreads(name, this.program);
    this.scratch = new Scratch(this.threads);
    this.wire = new Wire(this.threads.codecs, errors);
  }

  async context(seed: unknown, threadId: string): Promise<unknown> {
    try {
      return await this.makeContext(seed, { threadId });
    } catch (cause) {
      const message = `The worker could not make the context of graph '${this.name}': ${getMessage(cause)}`;
      throw new GraphError("INVALID_CONTEXT", message, { cause });
    }
  }

  /** The graph itself, or its subgraph at the end of these nodes. */
  programAt(path: readonly string[]): Program | undefined {
    return path.reduce<Program | undefined>((program, node) => program?.nodes.get(node)?.subgraph, this.program);
  }
}

/** Finds a worker's graph by its name. */
export function findHosted(graphs: ReadonlyMap<string, Hosted>, name: string): Hosted {
  const hosted = graphs.get(name);
  if (hosted) return hosted;
  const fix = "Every worker on a task queue needs every graph that is sent there.";
  throw new GraphError("UNKNOWN_GRAPH", `The worker has no graph '${name}'.${suggestName(name, graphs.keys())} ${fix}`);
}

function sharedThreads(name: string, { checkpointer }: Program): ThreadManager {
  const unshared =
    checkpointer instanceof MemoryCheckpointer || (checkpointer as { "~private"?: boolean })?.["~private"];
  if (checkpointer && !unshared) return checkpointer["~threads"];
  const problem = checkpointer ? "keeps its threads in the memory of one process" : "has no checkpointer";
  const fix = "Compile it with a checkpointer that all workers share: new PostgresCheckpointer(url).";
  throw new GraphError(
    "MISSING_CHECKPOINTER",
    `Graph '${name}' ${problem}, so no other worker could carry on its runs. ${fix}`,
  );
}
