import type { IsAny, IsNever } from "type-fest";
import type { Completions } from "../api/command.js";
import type {
  AnyOptionTypes,
  DefinedNode,
  MergedOptions,
  NodeInput,
  OptionTypes,
  OwnOptions,
  RuntimeOf,
} from "../api/node.js";
import type { AnySpec } from "../api/spec.js";
import type { ParameterProblem } from "../checks/parameters.js";
import type { ReducerProblem } from "../checks/reducers.js";
import type { SubgraphProblem } from "../checks/subgraph.js";
import type { IsEmptyLiteral } from "../checks/update.js";
import type { AddedTwice, Reserved } from "../checks/wording.js";
import type { End, LiteralName, NameText, SourceLabel, Start } from "../util/names.js";
import type { Flattened, Items, OrElse } from "../util/unions.js";
import type { AnyBuilder } from "./builder-types.js";
import type { Asks, Deferred, HandlerName, InvalidCall, Needs, Parses, PayloadNode, Route, Writes } from "./facts.js";
import type { ReturnFacts, ReturnProblem, UpdatePerReturn, UpdatesIn } from "./returned.js";
import type { TypesOfGraph } from "./subgraph.js";
import type { NextRank, PayloadInput } from "./targets.js";
import type { AlwaysWritten, MaybeEmptied, MaybeWritten } from "./written.js";

// `addNode` infers its second argument as a whole, whatever it is, and the types here take it apart. Most nodes are
// plain: a function with no options that returns valid updates. They cost one comparison, and give one fact.
//
//   .addNode("a", (s) => ({ n: 1 }))                               Writes<"a", { n: number }>
//   .addNode("b", () => new Command({ goto: "a" }), { defer: true })   Writes<"b", {}> | Route<"goto", "b", "a"> | Deferred<"b">
//
// `Node` is `never` while tsc has yet to infer it, and stays so if the call is refused. `B` is the builder so far.

/**
 * What a node gives when it is done, or the graph that it is. For a choice of nodes, the union of those.
 *
 * @example
 * type Result = ResultOf<() => Promise<{ n: 1 }>>; // { n: 1 }
 */
export type ResultOf<Node> = Node extends (...args: never) => Promise<infer Result> | infer Result
  ? Result
  : TypesOfGraph<Node>;

/** `"plain"` for a node that needs no closer look, and `"other"` if any part of it does. */
export type NodeShape<Node, Options, S extends AnySpec> = Node extends unknown
  ? Options extends OptionTypes
    ? Node extends PlainFunction<S>
      ? ResultShape<ResultOf<Node>, S>
      : "other"
    : "other"
  : never;

/** A function that takes the state and the runtime as they are, and has no options of its own. */
export type PlainFunction<S extends AnySpec, Input = S["read"]> = ((state: Input, runtime: RuntimeOf<S>) => unknown) & {
  "~node"?: never;
};

/** `{}` and `object` have no keys, and fit every update. */
type ResultShape<Result, S extends AnySpec> = Result extends S["update"]
  ? keyof Result extends S["plain"]
    ? keyof Result extends never
      ? "other"
      : "plain"
    : "other"
  : Result extends void
    ? keyof Result extends never
      ? "plain"
      : "other"
    : "other";

/** What is wrong with a node's name. */
export type NameProblem<Name, Nodes> = string extends Nodes
  ? never
  : Name extends Start | End
    ? Reserved<Name>
    : Name extends Nodes
      ? AddedTwice<NameText<Name>>
      : never;

/** What is wrong with a node and its options. */
export type NodeProblem<Name, Node, Options extends AnyOptionTypes, S extends AnySpec, B extends AnyBuilder> =
  "other" extends NodeShape<Node, Options, S>
    ? FullProblem<NameText<Name>, Node, MergedOptions<OwnOptions<Node>, Options>, S, B>
    : never;

type FullProblem<Name extends string, Node, O extends AnyOptionTypes, S extends AnySpec, B extends AnyBuilder> =
  | (IsAny<Node> extends true ? never : BodyProblem<Name, Node, NodeInput<S, O["arg"], O["need"]>, O, S, B>)
  | HandlerProblem<Name, O["onError"], NameText<O["ends"]>, S, B>;

/** What is wrong with what an `onError` returns. */
export type HandlerProblem<Name, OnError, Ends, S extends AnySpec, B extends AnyBuilder> = OnError extends unknown
  ? EmptyResultProblem<Name, OnError, ResultOf<OnError>> | ReturnProblem<Name, ResultOf<OnError>, Ends, S, B>
  : never;

type BodyProblem<
  Name extends string,
  Node,
  Input,
  O extends AnyOptionTypes,
  S extends AnySpec,
  B extends AnyBuilder,
> = Node extends (...args: never) => unknown
  ?
      | ParameterProblem<SourceLabel<Name>, Node, Input, RuntimeOf<S, O["ask"], O["answer"]>, "List it under needs">
      | OwnReducerProblem<Name, Node, S>
      | ("other" extends ResultShape<ResultOf<Node>, S>
          ?
              | EmptyResultProblem<Name, Node, ResultOf<Node>>
              | ReturnProblem<Name, ResultOf<Node>, NameText<O["ends"]>, S, B>
          : never)
  : IsNever<TypesOfGraph<Node>> extends false
    ? SubgraphProblem<Name, TypesOfGraph<Node>, Input, NameText<O["ends"]>, S, B>
    : Node extends AnyBuilder
      ? `${SourceLabel<Name>} is a graph that has not been compiled. Call its compile()`
      : Node extends InvalidCall
        ? never
        : `${SourceLabel<Name>} must be a function or a compiled graph`;

/** A node from `define` may join a graph with another state. Keys that an annotation hides are not looked at. */
type OwnReducerProblem<Name, Node, S extends AnySpec> =
  Node extends DefinedNode<unknown, infer Reducers extends string>
    ? ReducerProblem<SourceLabel<Name>, LiteralName<MaybeWritten<UpdatesIn<Items<ResultOf<Node>>, {}>>>, Reducers, S>
    : never;

/**
 * tsc reduces `{} | X` to `{}`, so a function that returns `{}` anywhere may return anything elsewhere. One with no
 * parameters is taken for a stub. A result with `Completions` in it was inferred from its context, not written.
 */
type EmptyResultProblem<Name, Node, Result> = Node extends (...args: infer Args) => unknown
  ? [Extract<Result, Completions<unknown, unknown, unknown>>, true] extends [never, HasEmptyLiteral<Result, Args>]
    ? `${SourceLabel<Name>} returns a bare {}, which hides its other results from tsc. Return nothing in its place`
    : never
  : never;

type HasEmptyLiteral<Result, Args = unknown> = Result extends readonly (infer Item)[]
  ? HasEmptyLiteral<Item>
  : Args extends []
    ? false
    : IsEmptyLiteral<Result>;

/** What is learnt from a node and its options. */
export type NodeFacts<
  Name extends string,
  Node,
  Options extends AnyOptionTypes,
  S extends AnySpec,
  B extends AnyBuilder,
  O extends AnyOptionTypes = MergedOptions<OwnOptions<Node>, Options>,
> = [Node] extends [never]
  ? Flattened<OptionFacts<Name, O, S, B> | InvalidFacts<Name, S>>
  : Flattened<
      | OptionFacts<Name, O, S, B>
      | (IsAny<Node> extends true
          ? ResultFacts<Name, any, O, S, B>
          : IsNever<NodeProblem<Name, Node, Options, S, B> | Extract<Node, InvalidCall>> extends true
            ? ResultFacts<Name, ResultOf<Node>, O, S, B>
            : InvalidFacts<Name, S>)
    >;

type InvalidFacts<Name, S extends AnySpec> = Writes<Name, S["update"]> | InvalidCall;

type ResultFacts<Name, Result, O extends AnyOptionTypes, S extends AnySpec, B extends AnyBuilder> =
  HasPlainResult<Result, O, S> extends true
    ? Writes<Name, Result>
    : ReturnFacts<Name, Result, NameText<O["ends"]>, S, B>;

type HasPlainResult<Result, O extends AnyOptionTypes, S extends AnySpec> =
  "other" extends ResultShape<Result, S> ? false : IsNever<O["ends"]>;

type OptionFacts<Name extends string, O extends AnyOptionTypes, S extends AnySpec, B extends AnyBuilder> =
  | NeedsFact<Name, O["need"]>
  | ([O["ask"] | O["answerIn"]] extends [never]
      ? never
      : AskFact<Name, OrElse<O["ask"], unknown>, OrElse<O["answerIn"], unknown>>)
  | ([O["argIn"] | O["answerIn"]] extends [never] ? never : ParsesFact<Name, O["arg"], O["argIn"], O["answer"]>)
  | (true extends O["defer"] ? Deferred<Name> : never)
  | ([O["onError"]] extends [never] ? never : HandlerFacts<Name, HandlerName<Name>, O["onError"], S, B>);

type NeedsFact<Name, Key> = [Key] extends [never] ? never : Needs<Name, Key>;
type ParsesFact<Name, Payload, PayloadIn, Answer> = Name extends unknown
  ? Parses<Name, Payload, PayloadIn, Answer>
  : never;
type AskFact<Name, Question, Answer> = Name extends unknown ? Asks<Name, Question, Answer> : never;

/** What is learnt from an `onError`, which counts as a node that `From` leads to. */
export type HandlerFacts<
  From,
  Source,
  OnError,
  S extends AnySpec,
  B extends AnyBuilder,
  Name = From,
> = Source extends string
  ? Route<"handler", From, Source> | ReturnFacts<Name, ResultOf<OnError>, never, S, B, Source>
  : never;

/** The fact that only a Send can start a node. */
export type PayloadFact<Name, ArgIn, B extends AnyBuilder> = [ArgIn] extends [never]
  ? never
  : PayloadNodeFact<NameText<Name>, B["~nodes"], PayloadInput<ArgIn>, NextRank<B["~payloads"]["rank"]>>;

type PayloadNodeFact<Name, Nodes, Given, Rank> = string extends Nodes | Name ? never : PayloadNode<Name, Given, Rank>;

/**
 * `"node: key"` for each key that the node's routers read as present: one that it always writes, or needs and leaves as
 * it is. These are texts, and not facts, because tsc finds a text in a union without walking it. A dynamic builder has
 * none, so that its type stays the same.
 */
export type PresentKeys<Name, Result, Need, S extends AnySpec, Nodes> = Need | MayFill<Result, S> extends never
  ? never
  : string extends Nodes
    ? never
    : `${LiteralName<NameText<Name>>}: ${MayFill<Result, S> extends never ? KeptKeys<Need, S> : FilledOrKeptKeys<UpdatePerReturn<Result, S>, Need, S>}`;

/** Not `never` if a result touches a key that may be empty, or is a Command or a graph, which have to be opened first. */
type MayFill<Result, S extends AnySpec> = Result extends unknown
  ? keyof Result & (S["empty"] | "~command" | "facts" | "length")
  : never;

type KeptKeys<Need, S extends AnySpec> = Exclude<LiteralName<Need>, S["transient"]>;

type FilledOrKeptKeys<Update, Need, S extends AnySpec> = Exclude<
  (AlwaysWritten<Update> | Exclude<KeptKeys<Need, S>, MaybeEmptied<Update>>) & S["empty"] & string,
  S["delayed"]
>;
