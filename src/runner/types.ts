import type { InterruptOf, Unfinished } from "../../types/api/chunks.js";
import type { AnyCommand } from "../../types/api/command.js";
import type { AnyGraph, CompiledGraph } from "../../types/api/compiled.js";
import type { Entrypoint, EntrypointInput } from "../../types/api/entrypoint.js";
import type { Graph } from "../../types/api/graph.js";
import type { Done, Interrupt, Paused } from "../../types/api/results.js";
import type { RunOptions, ThreadAddress } from "../../types/api/run-options.js";
import type { Time } from "../../types/api/waits.js";
import type { Guard } from "../../types/checks/problem.js";
import type { InputProblem } from "../../types/checks/run-input.js";
import type { OutputOf } from "../../types/facts/output.js";
import type { Literal } from "../../types/util/literal.js";

/** Graphs, by the keys that `start` and the schedules use. */
export type GraphMap = Readonly<Record<string, ServableGraph>>;

/** Any graph but one that is known to have no checkpointer. */
interface ServableGraph extends AnyGraph {
  readonly getState?: (thread: ThreadAddress) => unknown;
}

/** Makes a run's context from its `contextSeed`. */
export type ContextFactory<Context = unknown> = (
  // biome-ignore lint/suspicious/noExplicitAny: the function's author says what its callers pass
  seed: any,
  run: { readonly threadId: string },
) => Context | Promise<Context>;

/** What a graph takes and gives. */
type Signature<G> = G extends { "~graph": unknown }
  ? G extends CompiledGraph<infer S, infer Nodes, infer Facts, infer _Kept>
    ? {
        input: S["input"];
        context: S["contextIn"];
        result: Done<OutputOf<S, Facts>> | Paused<S["output"], Nodes, InterruptOf<Facts>>;
      }
    : never
  : G extends Entrypoint<
        infer Input,
        infer Value,
        infer Context,
        infer _Events,
        infer Ask,
        infer Answer,
        infer _Kept,
        infer _Inbox
      >
    ? {
        input: Input;
        answer: Answer;
        context: Context;
        result: Done<Value> | Paused<undefined, string, Interrupt<string, Ask>>;
      }
    : G extends Graph<infer Input, infer Output, infer Context>
      ? { input: Input; context: Context; result: Done<Output> | Paused<Unfinished<Output>> }
      : { input: unknown; context: unknown; result: Done | Paused };

/** The context that a graph takes. */
export type GraphContext<G> = Signature<G>["context"];

/** An input, checked as the graph's own `invoke` checks it. With no `threadId`, no earlier turn can have stored a key. */
type CheckedInput<G, Input, Id> = G extends { "~graph": unknown }
  ? G extends CompiledGraph<infer S, infer Nodes, infer Facts, infer _Kept>
    ? Guard<
        InputProblem<
          Input,
          S,
          Nodes,
          Facts,
          string extends Id ? "saved" : [Id] extends [undefined] ? "nested" : "saved"
        >,
        Input
      >
    : never
  : Signature<G> extends { answer: infer Answer }
    ? EntrypointInput<Input, Answer, undefined, "saved", string, never>
    : Input;

type AnyInput<G> = Signature<G>["input"] | (G extends { "~graph": unknown } ? Literal : AnyCommand | null);

/** The options of a run that are stored with it. */
export type StoredRunOptions = Pick<
  RunOptions,
  "checkpointId" | "recursionLimit" | "maxConcurrency" | "durability" | "discardPause" | "failFast" | "metadata"
>;

/** The third argument of `start`. */
export interface StartOptions<Id = string> extends StoredRunOptions {
  /** The thread to run on. By default, a new one. */
  readonly threadId?: Id | undefined;
  /** Makes the call safe to repeat: one id starts one run, and a repeat gives that same run. */
  readonly requestId?: string | undefined;
  /** Is stored. The runner's `context` function makes the run's context from it, each time the run starts or wakes. */
  readonly contextSeed?: unknown;
  /** When to start. By default, now. */
  readonly at?: Time | undefined;
}

/** Starts a graph again and again. */
export interface Schedule<Key = string, Input = unknown>
  extends Omit<StoredRunOptions, "checkpointId">,
    Pick<StartOptions, "contextSeed"> {
  /** Its key in `graphs`. */
  readonly graph: Key;
  /** Five fields, such as `"0 3 * * *"`, or six with the seconds first. */
  readonly cron: string;
  /** A name such as `"Europe/Oslo"`. Default: `"UTC"`. */
  readonly timeZone?: string | undefined;
  /** The input of each run. */
  readonly input: Input;
  /** The thread of all its runs. By default, each has a new one. */
  readonly threadId?: string | undefined;
}

/** A schedule without a `threadId` starts each run on a new thread, so its input needs every required key. */
type FirstInput<G> = G extends { "~graph": { spec: { required: infer Key extends string } } }
  ? { readonly threadId: string } | { readonly input: { readonly [Required in Key]: unknown } }
  : unknown;

/** Schedules for these graphs, by name. */
export type Schedules<Graphs extends GraphMap> = Readonly<
  Record<
    string,
    { [Key in keyof Graphs]: Schedule<Key, Signature<Graphs[Key]>["input"]> & FirstInput<Graphs[Key]> }[keyof Graphs]
  >
>;

/** For each graph that has a context, how to make it from a `contextSeed`. */
export type ContextFactories<Graphs extends GraphMap> = {
  readonly [Key in keyof Graphs]?: ContextFactory<GraphContext<Graphs[Key]>>;
};

/** The options of `createRunner`. */
export interface RunnerOptions<Graphs extends GraphMap = GraphMap> {
  /** The graphs to serve. Each needs a checkpointer and a `name`. */
  readonly graphs: Graphs;
  /** For each graph that has a context, how to make it from a run's `contextSeed`. By default it is the seed. */
  readonly context?: NoInfer<ContextFactories<Graphs>> | undefined;
  /** What to start at set times, by name. */
  readonly schedules?: NoInfer<Schedules<Graphs>> | undefined;
  /** How many runs it works on at once. One that waits does not count. Default: 100. */
  readonly slots?: number | undefined;
  /** Is told of each run that fails or cannot go on, and of a database that does not answer. Default: `console.error`. */
  readonly onError?: ((error: unknown, where: ErrorSite) => unknown) | undefined;
}

/** What the runner was at work on, as far as it knows. */
export interface ErrorSite {
  /** The graph's key in `graphs`. */
  readonly graph?: string | undefined;
  readonly threadId?: string | undefined;
  readonly runId?: string | undefined;
  readonly schedule?: string | undefined;
}

/** A run that has been stored. */
export interface StartedRun<Result = Done | Paused> {
  /** Names it to `result` and `cancel`, in any process. */
  readonly runId: string;
  readonly threadId: string;
  /** Waits until the run is done or paused, and gives what `invoke` would. Ask again for a later stop. */
  result(): Promise<Result>;
  /** Cancels the run, whether it is queued, running or waiting. One that has ended stays as it is. */
  cancel(): Promise<void>;
}

/** Starts, wakes and recovers the runs of some graphs. Any number of runners can share a database. */
export interface Runner<Graphs extends GraphMap = GraphMap> {
  /** Stores a run, for this runner or another to carry out. The runs of one thread go in order. */
  start<
    Key extends keyof Graphs & string,
    const Input extends AnyInput<Graphs[Key]>,
    Id extends string | undefined = never,
  >(
    graph: Key,
    input: CheckedInput<Graphs[Key], Input, Id>,
    options?: StartOptions<Id>,
  ): Promise<StartedRun<Signature<Graphs[Key]>["result"]>>;
  /** The same as a started run's `result()`. */
  result(runId: string): Promise<Done | Paused>;
  /** The same as a started run's `cancel()`. */
  cancel(runId: string): Promise<void>;
  /** Works until `shutdown()` or SIGTERM has drained it. */
  run(): Promise<void>;
  /** Does all that is due, and returns. */
  tick(): Promise<void>;
  /** Takes no more work, lets each run finish its step, and leaves the rest of it to another runner. */
  shutdown(): Promise<void>;
}
