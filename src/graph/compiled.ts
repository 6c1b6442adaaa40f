import type { GraphDescription, JsonSchema } from "../../types/api/description.js";
import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { HistoryQuery, ThreadAddress } from "../../types/api/run-options.js";
import { toMermaid } from "../drawing/mermaid.js";
import { invoke, stream } from "../pregel/invoke.js";
import type { Outlet } from "../pregel/outlet.js";
import type { Program } from "../pregel/program.js";
import type { AnyRunOptions } from "../pregel/settings.js";
import { getState, getStateHistory, updateState } from "../pregel/thread.js";
import { jsonSchemaOf } from "./json-schema.js";

/** The run-time side of `CompiledGraph` and `Entrypoint`. Its functions can be passed around on their own. */
export class Compiled {
  readonly "~program": Program;
  readonly name: string | undefined;

  constructor(program: Program) {
    this["~program"] = program;
    this.name = program.name;
  }

  readonly invoke = (input: unknown, options?: AnyRunOptions): Promise<RunResult> =>
    invoke(this["~program"], input, options);
  readonly stream = (input: unknown, options?: Parameters<typeof stream>[2]): Outlet =>
    stream(this["~program"], input, options);
  readonly getState = (thread: ThreadAddress): Promise<Snapshot | undefined> => getState(this["~program"], thread);
  readonly getStateHistory = (query: HistoryQuery): AsyncIterable<Snapshot> => getStateHistory(this["~program"], query);
  readonly updateState = (
    thread: ThreadAddress,
    update: unknown,
    options?: Parameters<typeof updateState>[3],
  ): Promise<Snapshot> => updateState(this["~program"], thread, update, options);
  readonly describe = (): GraphDescription => this["~program"].description;
  readonly toMermaid = (): string => toMermaid(this.describe());
  readonly inputJsonSchema = (): JsonSchema => jsonSchemaOf(this["~program"], "input");
  readonly outputJsonSchema = (): JsonSchema => jsonSchemaOf(this["~program"], "output");
}
