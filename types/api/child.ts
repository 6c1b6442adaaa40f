import type { DeepMismatch } from "../checks/mismatch.js";
import type { Guard } from "../checks/problem.js";
import type { InputProblem, IsUninferred } from "../checks/run-input.js";
import type { OutputOf } from "../facts/output.js";
import type { GraphTypes } from "../facts/subgraph.js";
import type { Literal } from "../util/literal.js";
import type { Get } from "../util/unions.js";
import type { ChunkOf, EntrypointChunk, GraphChunk } from "./chunks.js";
import type { Done } from "./results.js";
import type { StreamMode, StreamOptions } from "./stream-mode.js";

// A graph that a node runs is a part of the node's task. It has no thread of its own, and a question in it pauses the
// node, so its result is always done. It is a compiled graph, a `Graph` or an entrypoint, which each have a marker.

/**
 * The type of `runtime.invoke`.
 *
 * @example
 * const child = new StateGraph({ n: lastValue<number>() }).addNode("a", () => {}).addEdge(START, "a").compile();
 * const run = async (invoke: InvokeChild): Promise<number> => (await invoke(child, { n: 1 })).values.n;
 */
export type InvokeChild = <Child extends AnyChild, const Input extends ChildInput<Child> | Literal>(
  graph: Child,
  input: Guard<ChildInputProblem<Child, Input>, Input>,
  options?: ChildOptions<ChildContext<Child>>,
) => Promise<Done<ChildOutput<Child>>>;

/** The type of `runtime.stream`. */
export type StreamChild = <
  Child extends AnyChild,
  const Input extends ChildInput<Child> | Literal,
  Mode extends StreamMode = "updates",
  Deep extends boolean = false,
>(
  graph: Child,
  input: Guard<ChildInputProblem<Child, Input>, Input>,
  options?: ChildOptions<ChildContext<Child>> & StreamOptions<Mode, Deep>,
) => AsyncIterableIterator<NoInfer<ChildChunk<Child, Mode, Deep>>>;

/** The options of a run within a node. Those that are left out are the outer run's. */
export interface ChildOptions<Context = unknown> {
  /** Values for this run, in place of the outer run's context. */
  readonly context?: Context | undefined;
  /** Stops this run alone. */
  readonly signal?: AbortSignal | undefined;
  /** How many steps it may take. */
  readonly recursionLimit?: number | undefined;
  /** How many of its nodes may run at once. Default: all. */
  readonly maxConcurrency?: number | undefined;
  /** Aborts a task's siblings when it fails. */
  readonly failFast?: boolean | undefined;
  /** Names the call, in place of its input. A replay finds the call by it. */
  readonly key?: string | undefined;
}

/** All that the compiler knows of an entrypoint. */
export interface EntrypointTypes<Input = any, Value = any, Events = any, Ask = any, Inbox = any> {
  input: Input;
  value: Value;
  events: Events;
  ask: Ask;
  inbox: Inbox;
}

type AnyChild = { readonly "~program": unknown };
type HasGraphTypes = { readonly "~graph": GraphTypes };
type HasEntrypointTypes = { readonly "~entrypoint": EntrypointTypes };

/** The input, the context and the output of a `Graph`. Of any other graph, nothing is known. */
type NamedGraphTypes<Child> = "~signature" extends keyof Child
  ? Child["~signature"] extends ((input: infer Input, context: infer Context) => infer Output) | undefined
    ? { input: Input; context: Context; output: Output }
    : never
  : { input: unknown; context: unknown; output: unknown };

type ChildInput<Child> = Child extends HasGraphTypes
  ? Child["~graph"]["spec"]["input"]
  : Child extends HasEntrypointTypes
    ? Child["~entrypoint"]["input"]
    : Get<NamedGraphTypes<Child>, "input">;

type ChildContext<Child> = Child extends HasGraphTypes
  ? Child["~graph"]["spec"]["contextIn"]
  : Get<NamedGraphTypes<Child>, "context">;

type ChildOutput<Child> = Child extends HasGraphTypes
  ? OutputOf<Child["~graph"]["spec"], Child["~graph"]["facts"]>
  : Child extends HasEntrypointTypes
    ? Child["~entrypoint"]["value"]
    : Get<NamedGraphTypes<Child>, "output">;

type ChildChunk<Child, Mode, Deep> = Child extends HasGraphTypes
  ? ChunkOf<Mode, Child["~graph"]["spec"], Child["~graph"]["nodes"], Child["~graph"]["facts"], Deep>
  : Child extends { readonly "~entrypoint": EntrypointTypes<any, infer Value, infer Events, infer Ask> }
    ? EntrypointChunk<Mode, Value, Events, Ask>
    : Exclude<GraphChunk<ChildOutput<Child>>, { type: "paused" }>;

type ChildInputProblem<Child, Input> = Child extends HasGraphTypes
  ? InputProblem<Input, Child["~graph"]["spec"], Child["~graph"]["nodes"], Child["~graph"]["facts"], "nested">
  : [Input] extends [ChildInput<Child>]
    ? never
    : IsUninferred<Input> extends true
      ? never
      : DeepMismatch<"The input has the wrong type", "input", ChildInput<Child>, Input>;
