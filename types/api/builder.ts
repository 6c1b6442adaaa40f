import type { FragmentProblem } from "../checks/fragment.js";
import type { GraphProblem } from "../checks/graph.js";
import type { FormatProblem, Guard, GuardObject, Refused } from "../checks/problem.js";
import type { RoutesIn } from "../checks/routes.js";
import type { RouterFacts, RouterProblem } from "../facts/branches.js";
import type { AnyBuilder } from "../facts/builder-types.js";
import type { EdgeFacts, EdgeProblem, SourceProblem } from "../facts/edges.js";
import type { AnyPayloadNode, DefaultHandlerOwner, HandlerName, WritesFact } from "../facts/facts.js";
import type {
  HandlerFacts,
  HandlerProblem,
  NameProblem,
  NodeFacts,
  NodeProblem,
  NodeShape,
  PayloadFact,
  PresentKeys,
  ResultOf,
} from "../facts/node.js";
import type { AlsoInferred, HiddenFromInference } from "../util/inference.js";
import type { End, NameText, Start, SuggestedName } from "../util/names.js";
import type { Flattened } from "../util/unions.js";
import type { Compile } from "./compile.js";
import type {
  AnyOptionTypes,
  InlineNode,
  InlineNodeWith,
  MergedOptions,
  NodeOptions,
  NodePolicies,
  OptionTypes,
  OwnOptions,
} from "./node.js";
import type {
  GuardMap,
  MapFacts,
  MapPayloads,
  MapPresentKeys,
  MapProblems,
  NodeMap,
  SequenceFact,
} from "./node-map.js";
import type { InlineRouter, RouterInput } from "./router.js";
import type { AnySpec } from "./spec.js";

// Each call checks what it can, and gives a builder that knows more. `compile` then checks the whole.
//
//   new StateGraph(state)          GraphBuilder<S>
//     .addNode("a", () => {})      GraphBuilder<S, "a", never, Writes<"a", void>>
//     .addEdge(START, "a")         GraphBuilder<S, "a", never, Writes<"a", void> | Edge<"__start__", "a">>
//
// The functions are properties that read what is known from `this`, as `B`. As ordinary methods, their signatures would
// be instantiated again for every link of the chain. `B` is a union if a flag chose the builder, and each member then
// continues on its own.

/**
 * A graph under construction, as `new StateGraph(state)` gives it.
 *
 * @typeParam Nodes - the names of its nodes
 * @typeParam Payloads - the nodes that only a `Send` can start
 * @typeParam Facts - all else that is known of it, or `unknown` for a dynamic graph
 * @typeParam Present - `"node: key"` for each key that may be empty, but not once that node has run
 * @example
 * const builder = new StateGraph({}).addNode("a", () => {}).addEdge(START, "a");
 */
export interface GraphBuilder<
  in out S extends AnySpec,
  in out Nodes extends string = never,
  in out Payloads extends AnyPayloadNode = never,
  in out Facts = never,
  in out Present extends string = never,
> {
  /** Adds a node: a function that returns an update, a `Command`, a `Send`, a list of them or nothing; or a compiled graph. */
  readonly addNode: AddNode<S>;
  /** Adds several nodes. */
  readonly addNodes: AddNodes<S, false>;
  /** Adds several nodes, with an edge from each to the next. */
  readonly addSequence: AddNodes<S, true>;
  /** Runs `to` after `from`. With a list as `from`, it runs once all of those have. */
  readonly addEdge: AddEdge<S>;
  /** Runs what a router picks after `from`: a name, `END`, a `Send`, or a list of them. A path map lists the targets, or maps results to them. */
  readonly addConditionalEdges: AddConditionalEdges<S>;
  /** Adds the nodes and edges of another builder, whose state is this one or a part of it. */
  readonly addFragment: AddFragment<S>;
  /** Continues with `then` if the condition holds, and else with `otherwise`. tsc checks both graphs. */
  readonly addIf: AddIf;
  /** Sets the policies of every node. A node's own option wins. */
  readonly setNodeDefaults: SetNodeDefaults<S>;
  /** Checks the whole graph, and makes it runnable. */
  readonly compile: GraphProblem<S, Nodes, Payloads, Facts> extends infer Problem
    ? [Problem] extends [never]
      ? Compile<S, Nodes, Facts>
      : Refused<FormatProblem<Problem>>
    : never;
  /** For the compiler only. */
  readonly "~spec": S;
  /** For the compiler only. */
  readonly "~nodes": Nodes;
  /** For the compiler only. */
  readonly "~payloads": Payloads;
  /** For the compiler only. */
  readonly "~facts": Facts;
  /** For the compiler only. */
  readonly "~present": Present;
  /** For the compiler only. tsc asks for a node's context a dozen times, and a property is worked out once. */
  readonly "~inlineNode": InlineNode<S, Nodes, Payloads> | {};
  /** For `stepgraph codegen` only. */
  readonly "~routes": RoutesIn<Facts, NameText<Nodes>>;
}

/** The names with more. An enum member is kept beside its text. A dynamic graph's stay `string`, even if these are generic. */
type WithNames<Nodes, Name> = string extends Nodes ? string : Nodes | (Name & string) | NameText<Name>;

/**
 * The type of `addNode`. `Node` is inferred from the argument, whatever that is, so that every mistake gets words. The
 * function beside it only gives an inline node its parameters, its literals and its completions. The number of arguments
 * picks the overload, which spares a node without options the cost of their type parameters.
 */
export interface AddNode<in out S extends AnySpec> {
  <B extends AnyBuilder & { readonly "~inlineNode": unknown }, Name extends string, Node extends {} = never>(
    this: B,
    name: Guard<NameProblem<Name, B["~nodes"]> | NodeProblem<Name, Node, OptionTypes, S, B>, Name>,
    node: AlsoInferred<B["~inlineNode"], Node>,
  ): WithNode<B, S, Name, Node, OptionTypes>;
  <
    B extends AnyBuilder,
    Name extends string,
    Node extends {} = never,
    Arg = never,
    ArgIn = never,
    Need extends string = never,
    Ask = never,
    Answer = unknown,
    AnswerIn = never,
    Ends extends string = never,
    Defer extends boolean = never,
    OnError extends Function = never,
  >(
    this: B,
    name: Guard<
      | NameProblem<Name, B["~nodes"]>
      | NodeProblem<Name, Node, OptionTypes<Arg, ArgIn, Need, Ask, Answer, AnswerIn, Ends, Defer, OnError>, S, B>,
      Name
    >,
    node: AlsoInferred<InlineNodeWith<S, B, Arg, Need, Ask, Answer> | {}, Node>,
    options:
      | NodeOptions<S, B["~nodes"], Arg, ArgIn, Need, Ask, Answer, AnswerIn, Ends, Defer, OnError, OwnOptions<Node>>
      | undefined,
  ): WithNode<B, S, Name, Node, OptionTypes<Arg, ArgIn, Need, Ask, Answer, AnswerIn, Ends, Defer, OnError>>;
}

type WithNode<B extends AnyBuilder, S extends AnySpec, Name, Node, Options extends AnyOptionTypes> = B extends unknown
  ? "plain" extends OnlyPlain<NodeShape<Node, Options, S>>
    ? ResolvedBuilder<
        S,
        WithNames<B["~nodes"], Name>,
        B["~payloads"],
        B["~facts"] | WritesFact<NameText<Name>, ResultOf<Node>>,
        B["~present"] | PresentKeys<Name, ResultOf<Node>, never, S, B["~nodes"]>
      >
    : ResolvedBuilder<
        S,
        WithNames<B["~nodes"], Name>,
        B["~payloads"] | PayloadFact<Name, MergedOptions<OwnOptions<Node>, Options>["argIn"], B>,
        B["~facts"] | NodeFacts<NameText<Name>, Node, Options, S, B>,
        | B["~present"]
        | PresentKeys<Name, ResultOf<Node>, MergedOptions<OwnOptions<Node>, Options>["need"], S, B["~nodes"]>
      >
  : never;

/** In an alias, tsc puts off the arguments of an interface if they are aliases, and would keep the whole chain to do so. */
type ResolvedBuilder<
  S extends AnySpec,
  Nodes extends string,
  Payloads extends AnyPayloadNode,
  Facts,
  Present extends string,
> = S extends unknown ? GraphBuilder<S, Nodes, Payloads, Facts, Present> : never;

type OnlyPlain<Shape> = "other" extends Shape ? never : Shape;

/** The type of `addNodes`, and with `InOrder` of `addSequence`. */
export type AddNodes<S extends AnySpec, InOrder> = <B extends AnyBuilder, Map extends NodeMap<S, B>>(
  this: B,
  nodes: GuardMap<Map, MapProblems<Map, S, B>>,
) => B extends unknown
  ? GraphBuilder<
      S,
      WithNames<B["~nodes"], keyof Map>,
      B["~payloads"] | MapPayloads<Map, B>,
      B["~facts"] | MapFacts<Map, S, B> | (InOrder extends true ? SequenceFact<NameText<keyof Map>> : never),
      B["~present"] | MapPresentKeys<Map, S, B["~nodes"]>
    >
  : never;

/** The type of `addEdge`. What stands in `NoInfer`, here and below, accepts nothing more: it is for the editor. */
export type AddEdge<S extends AnySpec> = <
  B extends AnyBuilder,
  const From extends SuggestedName<B["~nodes"] | Start> | readonly SuggestedName<B["~nodes"]>[],
  To extends SuggestedName<B["~nodes"] | End>,
>(
  this: B,
  from: Guard<SourceProblem<From, B>, From | NoInfer<readonly B["~nodes"][]>>,
  to: Guard<EdgeProblem<To, B>, To>,
  options?: JoinOptions,
) => B extends unknown
  ? GraphBuilder<S, B["~nodes"], B["~payloads"], B["~facts"] | EdgeFacts<From, To>, B["~present"]>
  : never;

/** The options of an edge from a list of nodes. */
export interface JoinOptions {
  /** Makes it an error if the run ends with only some of the sources having run. */
  readonly required?: boolean | undefined;
}

/** The type of `addConditionalEdges`. */
export type AddConditionalEdges<S extends AnySpec> = <
  B extends AnyBuilder,
  From extends SuggestedName<B["~nodes"] | Start>,
  Router extends {} = never,
  const PathMap extends readonly string[] | Record<string, string> = never,
>(
  this: B,
  from: Guard<SourceProblem<From, B> | RouterProblem<From, Router, PathMap, S, B>, From>,
  router: AlsoInferred<InlineRouter<S, B, HiddenFromInference<RouterInput<S, From, B["~present"]>>> | {}, Router>,
  pathMap?: PathMap | NoInfer<readonly (B["~nodes"] | End)[] | Record<string, B["~nodes"] | End>>,
) => B extends unknown
  ? GraphBuilder<S, B["~nodes"], B["~payloads"], B["~facts"] | RouterFacts<From, Router, PathMap, S, B>, B["~present"]>
  : never;

/** The type of `addFragment`. */
export type AddFragment<S extends AnySpec> = <
  B extends AnyBuilder,
  Fragment extends AnyBuilder & { readonly "~spec": AnySpec },
>(
  this: B,
  fragment: GuardObject<FragmentProblem<Fragment["~spec"], Fragment, S, B>, Fragment>,
) => B extends unknown
  ? Fragment extends unknown
    ? GraphBuilder<
        S,
        B["~nodes"] | Fragment["~nodes"],
        B["~payloads"] | Fragment["~payloads"],
        B["~facts"] | Fragment["~facts"],
        B["~present"] | Fragment["~present"]
      >
    : never
  : never;

/** The type of `addIf`. */
export type AddIf = <B extends AnyBuilder, Then extends AnyBuilder, Otherwise extends AnyBuilder = B>(
  this: B,
  condition: unknown,
  then: (builder: B) => Then,
  otherwise?: (builder: B) => Otherwise,
) => Then | Otherwise;

/** The type of `setNodeDefaults`. */
export type SetNodeDefaults<S extends AnySpec> = <B extends AnyBuilder, OnError extends Function = never>(
  this: B,
  defaults: GuardObject<HandlerProblem<"onError", OnError, never, S, B>, NodePolicies<S, S["read"], OnError>>,
) => B extends unknown
  ? GraphBuilder<
      S,
      B["~nodes"],
      B["~payloads"],
      | B["~facts"]
      | ([OnError] extends [never]
          ? never
          : Flattened<HandlerFacts<Start, HandlerName<DefaultHandlerOwner>, OnError, S, B, "onError">>),
      B["~present"]
    >
  : never;
