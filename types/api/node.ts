import type { Guard } from "../checks/problem.js";
import type { AnyBuilder } from "../facts/builder-types.js";
import type { AnyPayloadNode } from "../facts/facts.js";
import type { EagerPayloads } from "../facts/targets.js";
import type { AlsoInferred, HiddenFromInference } from "../util/inference.js";
import type { LiteralName } from "../util/names.js";
import type { Suggestion } from "../util/suggestion.js";
import type { OrElse } from "../util/unions.js";
import type { Completions } from "./command.js";
import type { Frozen } from "./frozen.js";
import type { CachePolicy, RetryPolicy, TimeoutPolicy } from "./policies.js";
import type { Runtime } from "./runtime.js";
import type { Schema } from "./schema.js";
import type { AnySpec } from "./spec.js";
import type { WithPresent } from "./state.js";

/** What a node receives: its payload, or the state with its `needs` present. `infer` keeps a node's annotation from deciding it. */
export type NodeInput<S extends AnySpec, Arg, Need> = [Arg] extends [never]
  ? [Need] extends [never]
    ? S["read"]
    : WithPresent<S["read"], LiteralName<Need>>
  : [Arg] extends [infer Given]
    ? Given extends Record<string, unknown>
      ? { readonly [Key in keyof Given]: Frozen<Given[Key]> }
      : Frozen<Given>
    : never;

/** The runtime of a graph's nodes and routers. */
export type RuntimeOf<S extends AnySpec, Ask = never, Answer = unknown> = [Ask, Answer] extends [
  infer Question,
  infer Reply,
]
  ? Runtime<S["context"], S["eventsIn"], OrElse<Question, unknown>, Reply, S["inbox"]>
  : never;

/** Accepts every result. Its first members are the context that keeps literals and completes keys. */
type AnyResult<S extends AnySpec> = S["update"] | S["update"][] | {} | null | undefined | void;

/** The context for a node that is written in place. */
export type InlineNode<S extends AnySpec, Nodes, Payloads extends AnyPayloadNode> = (
  state: S["read"],
  runtime: RuntimeOf<S>,
) => ResultContext<S, Nodes, EagerPayloads<Payloads>>;

/** The same for a node with options. */
export type InlineNodeWith<S extends AnySpec, B extends AnyBuilder, Arg, Need, Ask, Answer> = (
  state: HiddenFromInference<NodeInput<S, Arg, Need>>,
  runtime: RuntimeOf<S, Ask, Answer>,
) => ResultContext<S, B["~nodes"], EagerPayloads<B["~payloads"]>>;

/** For each expression in an async node, tsc tests each member of this union for a promise. `NoInfer` spares the updates that. */
type ResultContext<S extends AnySpec, Nodes, Payloads> =
  | NoInfer<S["update"]>
  | NoInfer<S["update"][]>
  | Completions<Nodes, S, Payloads>
  | Promise<S["update"] | S["update"][] | Completions<Nodes, S, Payloads> | void>;

/** In an async function, tsc takes the context of a result from the promise alone. */
export type MaybeAsync<T> = T | Promise<T>;

/**
 * What is done about a node's failures, and to spare it a run.
 *
 * @example
 * new StateGraph({}).setNodeDefaults({ retry: { maxAttempts: 2 }, timeout: 30_000 });
 */
export interface NodePolicies<S extends AnySpec, Input, OnError> {
  /** Tries the node again when it fails. */
  readonly retry?: RetryPolicy | undefined;
  /** Fails an attempt that takes longer than this, in milliseconds, and aborts its signal. */
  readonly timeout?: number | TimeoutPolicy | undefined;
  /** Reuses the node's result for the same input. */
  readonly cache?: CachePolicy<Input> | undefined;
  /** Gives a result when the retries are spent. Only its `goto` is followed, not the node's edges. */
  readonly onError?:
    | AlsoInferred<(error: unknown, state: Input, runtime: RuntimeOf<S>) => MaybeAsync<AnyResult<S>>, OnError>
    | undefined;
}

/**
 * The options of `addNode`. Each has a type parameter of its own, since an object with a callback is inferred too late.
 * `Own` is what the node brings along from `define`.
 */
export interface NodeOptions<
  S extends AnySpec,
  Nodes,
  Arg,
  ArgIn,
  Need,
  Ask,
  Answer,
  AnswerIn,
  Ends,
  Defer,
  OnError,
  Own extends AnyOptionTypes = OptionTypes,
> extends NodePolicies<S, NodeInput<S, OrElse<Arg, Own["arg"]>, Need | Own["need"]>, OnError> {
  /** The node is started by `Send`, and receives this payload in place of the state. */
  readonly input?: Schema<ArgIn, Arg> | undefined;
  /** The keys that the node reads as present. tsc proves that every path has written them, and the run checks it. */
  readonly needs?: NeededKeys<S, Need, "node"> | undefined;
  /** What the node passes to `interrupt`. */
  readonly ask?: Schema<Ask, unknown> | undefined;
  /** What `interrupt` returns. An answer is parsed before the run resumes. */
  readonly answer?: Schema<AnswerIn, Answer> | undefined;
  /** Where the node's Commands may go, for run-time checks and drawings. `stepgraph codegen` finds this for you. */
  readonly ends?: readonly (Ends | NoInfer<Nodes>)[] | undefined;
  /** Runs the node only when nothing else can. */
  readonly defer?: Defer | undefined;
  /** On Temporal, runs the node's tasks on this task queue. Elsewhere it changes nothing. */
  readonly taskQueue?: string | undefined;
}

/** The type of a `needs` option. */
export type NeededKeys<S extends AnySpec, Need, Owner extends string> = readonly Guard<
  NeededKeyProblem<Owner, LiteralName<Need>, keyof S["read"]>,
  Need | NoInfer<keyof S["read"] & string>
>[];

type NeededKeyProblem<Owner extends string, Key, Keys> = Key extends Keys
  ? never
  : `The ${Owner} needs '${Key & string}', which is not a state key${Suggestion<Key & string, Keys>}`;

/** What the compiler keeps of a node's options. `never` stands for one that was not given. */
export interface OptionTypes<
  Arg = never,
  ArgIn = never,
  Need = never,
  Ask = never,
  Answer = unknown,
  AnswerIn = never,
  Ends = never,
  Defer = never,
  OnError = never,
> {
  arg: Arg;
  argIn: ArgIn;
  need: Need;
  ask: Ask;
  answer: Answer;
  answerIn: AnswerIn;
  ends: Ends;
  defer: Defer;
  onError: OnError;
}

/** Any {@link OptionTypes}. */
export type AnyOptionTypes = { [Option in keyof OptionTypes]: unknown };

/** Marks a function that `define`'s `node` made. It holds its options, and the keys of its state that have reducers. */
export interface DefinedNode<Options = OptionTypes, Reducers = unknown> {
  /** For the builder only. */
  readonly "~node": Options;
  /** For the compiler only. */
  readonly "~reducers": Reducers;
}

/** The options that a node brings along. */
export type OwnOptions<Node> =
  unknown extends OrElse<Node, unknown>
    ? OptionTypes
    : Node extends DefinedNode<infer Own extends AnyOptionTypes>
      ? Own
      : OptionTypes;

/** Those of `addNode` win over the node's own, and the `needs` of both count. */
export type MergedOptions<Own extends AnyOptionTypes, Given extends AnyOptionTypes> = [Own] extends [OptionTypes]
  ? Given
  : OptionTypes<
      OrElse<Given["arg"], Own["arg"]>,
      OrElse<Given["argIn"], Own["argIn"]>,
      Given["need"] | Own["need"],
      OrElse<Given["ask"], Own["ask"]>,
      [Given["answerIn"]] extends [never] ? Own["answer"] : Given["answer"],
      OrElse<Given["answerIn"], Own["answerIn"]>,
      OrElse<Given["ends"], Own["ends"]>,
      OrElse<Given["defer"], Own["defer"]>,
      OrElse<Given["onError"], Own["onError"]>
    >;
