import type { GraphDescription, JsonSchema } from "../../types/api/description.js";
import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { HistoryQuery } from "../../types/api/run-options.js";
import type { DeliverOptions, Mail, WaitAddress } from "../../types/api/waits.js";
import { brand } from "../core/brand.js";
import { GraphError } from "../core/errors.js";
import type { AnyRunOptions, AnyStreamOptions } from "../core/run-options.js";
import { toMermaid } from "../drawing/mermaid.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import type { Address, AnyEditOptions, Threads } from "../durable/thread/threads.js";
import type { Program } from "../engine/program.js";
import { type Attempt, currentAttempt } from "../engine/task/attempt.js";
import type { Joinable } from "../engine/task/runtime.js";
import { invoke, stream } from "./invoke.js";
import { describeKeys } from "./json-schema.js";
import type { RunStream } from "./run-stream.js";

/** The run-time side of `CompiledGraph` and `Entrypoint`. Its functions can be passed around on their own. */
export class Compiled implements Joinable {
  readonly "~program": Program;
  readonly name: string | undefined;

  constructor(program: Program) {
    this["~program"] = program;
    this.name = program.name;
  }

  readonly invoke = (input: unknown, options: AnyRunOptions = {}): Promise<RunResult> =>
    invoke({ program: this["~program"], input, options, caller: currentAttempt.get() }, findThreads(this["~program"]));
  readonly stream = (input: unknown, options: AnyStreamOptions = {}): RunStream => {
    const request = { program: this["~program"], input, options, caller: currentAttempt.get() };
    const threads = findThreads(request.program);
    const run = stream(request, threads);
    if (threads && options.threadId !== undefined) run["~call"] = { graph: this, input, options };
    return run;
  };
  readonly getState = async (address: Address): Promise<Snapshot | undefined> =>
    requireThreads(this["~program"]).getState(this["~program"], address);
  readonly getStateHistory = (query: HistoryQuery): AsyncIterable<Snapshot> => readHistory(this["~program"], query);
  readonly updateState = async (address: Address, update: unknown, options?: AnyEditOptions): Promise<Snapshot> =>
    requireThreads(this["~program"]).updateState(this["~program"], address, update, options);
  readonly updateSubgraphState = this.updateState;
  readonly deliver = async (mail: Mail, options: DeliverOptions): Promise<void> =>
    requireThreads(this["~program"]).poster.deliver(this["~program"], mail, options);
  readonly endWait = async (address: WaitAddress): Promise<Snapshot | undefined> =>
    requireThreads(this["~program"]).endWait(this["~program"], address);
  readonly describe = (): GraphDescription => this["~program"].description;
  readonly toMermaid = (): string => toMermaid(this.describe());
  readonly inputJsonSchema = (): JsonSchema => describeKeys(this["~program"], "input");
  readonly outputJsonSchema = (): JsonSchema => describeKeys(this["~program"], "output");

  "~join"(caller: Attempt, method: "invoke" | "stream", input: unknown, options: object = {}): unknown {
    const request = { program: this["~program"], input, options, caller, inherits: true };
    return (method === "invoke" ? invoke : stream)(request, findThreads(request.program));
  }
}
brand(Compiled, "Compiled");

/** A graph's checkpointer. Only its type is imported, so a program that has none bundles no storage. */
export function findCheckpointer({ checkpointer }: Program): Checkpointer | undefined {
  return checkpointer as Checkpointer | undefined;
}

/** The threads of a graph that has to have some. */
export function requireThreads(program: Program): Threads {
  const threads = findThreads(program);
  if (threads) return threads;
  throw new GraphError(
    "MISSING_CHECKPOINTER",
    "The graph has no checkpointer, so it has no threads. Pass one to compile().",
  );
}

function findThreads(program: Program): Threads | undefined {
  return findCheckpointer(program)?.["~graphs"];
}

async function* readHistory(program: Program, query: HistoryQuery): AsyncGenerator<Snapshot> {
  yield* requireThreads(program).getStateHistory(program, query);
}
