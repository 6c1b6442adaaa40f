import type { IsNever } from "type-fest";
import type { ErrorMessage } from "../checks/problem.js";
import type { EmptyBuilder } from "../facts/builder-types.js";
import type { InvalidCall } from "../facts/facts.js";
import type { NodeProblem } from "../facts/node.js";
import type { AlsoInferred, HiddenFromInference } from "../util/inference.js";
import type { Channels } from "./channel.js";
import type { GraphSchemas, StateArgument } from "./constructor.js";
import type { InboxSchemas } from "./inbox.js";
import type {
  AnyOptionTypes,
  DefinedNode,
  InlineNodeWith,
  NeededKeys,
  NodeInput,
  NodeOptions,
  OptionTypes,
} from "./node.js";
import type { InlineRouter } from "./router.js";
import type { AnySpec, Spec } from "./spec.js";

/**
 * The type of `define`. It takes what `new StateGraph` takes. With no `context`, its nodes fit a graph with any.
 *
 * @example
 * const { node, router } = define({ topic: z.string() }, { context: typed<{ user: string }>() });
 */
export type Define = <
  State extends {},
  Input extends Channels = never,
  Output extends Channels = never,
  Context = unknown,
  ContextIn = unknown,
  Events = never,
  EventsIn = never,
  Inbox extends InboxSchemas = {},
>(
  state: StateArgument<State>,
  schemas?: GraphSchemas<State, Input, Output, Context, ContextIn, Events, EventsIn, Inbox>,
) => Definers<Spec<State, Input, Output, Context, ContextIn, Events, EventsIn, Inbox>>;

/** What `define` gives. */
export interface Definers<in out S extends AnySpec> {
  /** Types a node that is written on its own. It stays a function, and brings its options into `addNode`. */
  readonly node: DefineNode<S>;
  /** Types a router that is written on its own, and keeps the names that it returns. */
  readonly router: DefineRouter<S>;
}

/** The type of `node`. A problem is the type of `this`, since tsc would print a refused function before the words. */
export type DefineNode<S extends AnySpec> = <
  Node extends Function = never,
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
  this: GuardThis<DefinedProblem<Node, OptionTypes<Arg, ArgIn, Need, Ask, Answer, AnswerIn, Ends, Defer, OnError>, S>>,
  node: AlsoInferred<InlineNodeWith<S, EmptyBuilder, Arg, Need, Ask, Answer> | Function, Node>,
  options?: NodeOptions<S, never, Arg, ArgIn, Need, Ask, Answer, AnswerIn, Ends, Defer, OnError>,
) => NoInfer<Defined<Node, OptionTypes<Arg, ArgIn, Need, Ask, Answer, AnswerIn, Ends, Defer, OnError>, S>>;

type GuardThis<Problem> = [Problem] extends [never] ? unknown : ErrorMessage<Problem>;

type DefinedProblem<Node, Options extends AnyOptionTypes, S extends AnySpec> = NodeProblem<
  string,
  Node,
  Options,
  S,
  EmptyBuilder
>;

/** A node that was refused is marked, so that `addNode` does not report it again. */
type Defined<Node, Options extends AnyOptionTypes, S extends AnySpec> = [Node] extends [never]
  ? InvalidNode<Options>
  : CheckedNode<Node, Options, S>;

/** What `node` gives. In a factory whose names are generic it stays unresolved, so a declaration file has to name it. */
export type CheckedNode<Node, Options extends AnyOptionTypes, S extends AnySpec> =
  IsNever<DefinedProblem<Node, Options, S>> extends true
    ? Node & DefinedNode<Options, S["reducers"]>
    : InvalidNode<Options>;

type InvalidNode<Options> = ((...args: any[]) => any) & DefinedNode<Options> & InvalidCall;

/** The type of `router`. */
export type DefineRouter<S extends AnySpec> = <Router extends Function = never, Need extends string = never>(
  router: AlsoInferred<
    InlineRouter<S, EmptyBuilder, HiddenFromInference<NodeInput<S, never, Need>>> | Function,
    Router
  >,
  options?: RouterOptions<S, Need>,
) => NoInfer<Router>;

/** The second argument of `router`. */
export interface RouterOptions<S extends AnySpec, Need> {
  /** The keys that the router reads as present. tsc proves that its node needs them, or always writes them. */
  readonly needs?: NeededKeys<S, Need, "router"> | undefined;
}
