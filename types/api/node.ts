import type { Guard } from "../checks/problem.js";
import type { AddedTwice, Reserved } from "../checks/wording.js";
import type { AnyPayloadNode, Asks, Deferred, HandlerName, Needs, PayloadNode, Route, Writes } from "../facts/facts.js";
import type { NonPlainResult, ReturnFacts, ReturnProblem } from "../facts/returned.js";
import type { GraphTypes, SubgraphFacts, SubgraphProblem } from "../facts/subgraph.js";
import type { NextRank, PayloadInput } from "../facts/targets.js";
import type { End, LiteralName, NameText, Start } from "../util/names.js";
import type { Suggestion } from "../util/suggestion.js";
import type { OrElse } from "../util/unions.js";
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
    ? ReadonlyPayload<Given>
    : never;

/** A payload's lists keep their types, so that a separate node can be annotated with the payload's own. */
type ReadonlyPayload<T> = T extends Record<string, unknown> ? { readonly [Key in keyof T]: T[Key] } : T;

/** The runtime of a graph's nodes and routers. */
export type RuntimeOf<S extends AnySpec, Ask = never, Answer = unknown> = [Ask, Answer] extends [
  infer Question,
  infer Reply,
]
  ? Runtime<S["context"], S["eventsIn"], OrElse<Question, unknown>, Reply>
  : never;

/**
 * What is done about a node's failures, and to spare it a run.
 *
 * @example
 * new StateGraph({}).setNodeDefaults({ retry: { maxAttempts: 2 }, timeout: 30_000 });
 */
export interface NodePolicies<S extends AnySpec, Input, ErrorResult> {
  /** Tries the node again when it fails. */
  readonly retry?: RetryPolicy | undefined;
  /** Fails an attempt that takes longer than this, in milliseconds, and aborts its signal. */
  readonly timeout?: number | TimeoutPolicy | undefined;
  /** Reuses the node's result for the same input. */
  readonly cache?: CachePolicy<Input> | undefined;
  /** Gives a result when the retries are spent. Only its `goto` is followed, not the node's edges. */
  readonly onError?:
    | ((error: unknown, state: Input, runtime: RuntimeOf<S>) => ErrorResult | Promise<ErrorResult>)
    | undefined;
}

/** The options of `addNode`. Each has a type parameter of its own, since an object with a callback is inferred too late. */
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
  ErrorResult,
> extends NodePolicies<S, NodeInput<S, Arg, Need>, ErrorResult> {
  /** The node is started by `Send`, and receives this payload in place of the state. */
  readonly input?: Schema<ArgIn, Arg> | undefined;
  /** The keys that the node reads as present. tsc proves that every path has written them, and the run checks it. */
  readonly needs?:
    | readonly Guard<NeededKeyProblem<LiteralName<Need>, keyof S["read"]>, Need | NoInfer<keyof S["read"] & string>>[]
    | undefined;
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

type NeededKeyProblem<Key, Keys> = Key extends Keys
  ? never
  : `The node needs '${Key & string}', which is not a state key${Suggestion<Key & string, Keys>}`;

/** The names with one more. A dynamic graph's stay `string`, even if this one is generic. */
export type WithNode<Nodes, Name> = string extends Nodes ? string : Nodes | NameText<Name>;

/** What is wrong with a node's name. */
export type NameProblem<Name, Nodes> = string extends Nodes
  ? never
  : Name extends Start | End
    ? Reserved<Name>
    : Name extends Nodes
      ? AddedTwice<NameText<Name>>
      : never;

/** What is wrong with what a node returns, or with the graph that it is. */
export type BodyProblem<Name, Result, Given, Ends, S extends AnySpec, Nodes, Payloads extends AnyPayloadNode> = [
  NonPlainResult<Result, S>,
] extends [never]
  ? never
  : unknown extends Result
    ? never
    : [Result] extends [GraphTypes]
      ? SubgraphProblem<NameText<Name>, Result, Given, NameText<Ends>, S, Nodes, Payloads>
      : ReturnProblem<NameText<Name>, NonPlainResult<Result, S>, NameText<Ends>, S, Nodes, Payloads>;

/** What is learnt from what a node returns, or from the graph that it is. */
export type BodyFacts<Name, Result, Ends, S extends AnySpec, Nodes> = [NonPlainResult<Result, S> | Ends] extends [never]
  ? Writes<Name, Result>
  : unknown extends OrElse<Result, unknown>
    ? ReturnFacts<Name, Result, NameText<Ends>, S, Nodes>
    : [Result] extends [GraphTypes]
      ? SubgraphFacts<Name, Result, NameText<Ends>, S, Nodes>
      : ReturnFacts<Name, Result, NameText<Ends>, S, Nodes>;

/** What is learnt from a node's options. */
export type OptionFacts<Name, Need, Ask, AnswerIn, Defer, ErrorResult, S extends AnySpec, Nodes> = [
  Need | Ask | AnswerIn | Defer | ErrorResult,
] extends [never]
  ? never
  :
      | ([Need] extends [never] ? never : Needs<Name, Need>)
      | ([Ask | AnswerIn] extends [never] ? never : AskFact<Name, OrElse<Ask, unknown>, OrElse<AnswerIn, unknown>>)
      | (true extends Defer ? Deferred<Name> : never)
      | ([ErrorResult] extends [never] ? never : HandlerFacts<Name, HandlerName<Name & string>, ErrorResult, S, Nodes>);

type AskFact<Name, Question, Answer> = Name extends unknown ? Asks<Name, Question, Answer> : never;

/** What is learnt from an `onError`, which counts as a node that `From` leads to. */
export type HandlerFacts<From, Source, ErrorResult, S extends AnySpec, Nodes, Name = From> = Source extends string
  ? Route<"handler", From, Source> | ReturnFacts<Name, ErrorResult, never, S, Nodes, Source>
  : never;

/** The fact that only a Send can start a node. */
export type PayloadFact<Name, ArgIn, Nodes, Payloads extends AnyPayloadNode> = [ArgIn] extends [never]
  ? never
  : PayloadNodeFact<Name, Nodes, PayloadInput<ArgIn>, NextRank<Payloads["rank"]>>;

type PayloadNodeFact<Name, Nodes, Given, Rank> = string extends Nodes
  ? never
  : string extends Name
    ? never
    : PayloadNode<Name, Given, Rank>;
