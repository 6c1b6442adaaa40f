import type { GraphProblem } from "../checks/graph.js";
import type { FormatProblem, Guard, GuardObject, Refused } from "../checks/problem.js";
import type { RoutesIn } from "../checks/routes.js";
import type { EdgeFacts, EdgeProblem, SourceProblem } from "../facts/edges.js";
import type { AnyPayloadNode, DefaultHandlerOwner, HandlerName } from "../facts/facts.js";
import type { AnyResult, ReturnProblem } from "../facts/returned.js";
import type { EagerNodes } from "../facts/targets.js";
import type { End, NameText, Start, SuggestedName } from "../util/names.js";
import type { AnyCommand, Completions, Target } from "./command.js";
import type { Compile } from "./compile.js";
import type {
  BodyFacts,
  BodyProblem,
  HandlerFacts,
  NameProblem,
  NodeInput,
  NodeOptions,
  NodePolicies,
  OptionFacts,
  PayloadFact,
  RuntimeOf,
  WithNode,
} from "./node.js";
import type { GuardMap, MapFacts, MapProblems, NodeMap, SequenceFact } from "./node-map.js";
import type { RouterFacts, RouterProblem } from "./router.js";
import type { AnySpec } from "./spec.js";

/**
 * A graph under construction, as `new StateGraph(state)` gives it.
 *
 * Its functions are properties that read what is known through `this`. As ordinary methods, their signatures would be
 * instantiated again for every link of the chain.
 *
 * @typeParam Nodes - the names of its nodes
 * @typeParam Payloads - the nodes that only a `Send` can start
 * @typeParam Facts - all else that is known of it, or `unknown` for a dynamic graph
 * @example
 * const builder = new StateGraph({}).addNode("a", () => {}).addEdge(START, "a");
 */
export interface GraphBuilder<
  in out S extends AnySpec,
  in out Nodes extends string = never,
  in out Payloads extends AnyPayloadNode = never,
  in out Facts = never,
> {
  /** Adds a node: a function that returns an update, a `Command`, a list of them or nothing; or a compiled graph. */
  readonly addNode: AddNode<S>;
  /** Adds several nodes. */
  readonly addNodes: AddNodes<S, false>;
  /** Adds several nodes, with an edge from each to the next. */
  readonly addSequence: AddNodes<S, true>;
  /** Runs `to` after `from`. With a list as `from`, it runs once all of those have. */
  readonly addEdge: AddEdge<S>;
  /** Runs what a router picks after `from`: a name, `END`, a `Send`, or a list of them. A path map lists the targets, or maps results to them. */
  readonly addConditionalEdges: AddConditionalEdges<S>;
  /** Sets the policies of every node. A node's own option wins. */
  readonly setNodeDefaults: SetNodeDefaults<S>;
  /** Checks the whole graph, and makes it runnable. */
  readonly compile: GraphProblem<S, Nodes, Payloads, Facts> extends infer Problem
    ? [Problem] extends [never]
      ? Compile<S, Nodes, Facts>
      : Refused<FormatProblem<Problem>>
    : never;
  /** For `stepgraph codegen` only. */
  readonly "~routes": RoutesIn<Facts, Nodes>;
}

/** The same type, which tsc does not search for type parameters. Unlike `NoInfer`, it leaves no trace in a hover. */
type Opaquely<T, Until = T> = [T, Until] extends [infer Same, unknown] ? Same : never;

/** What is known of a builder so far. With `any` for its state, tsc does not search that for type parameters at each call. */
type Known<Nodes extends string, Payloads extends AnyPayloadNode, Facts> = GraphBuilder<any, Nodes, Payloads, Facts>;

/**
 * One signature serves functions and graphs: with overloads, a message would come after "No overload matches".
 * `Result` accepts everything until it is inferred, so a call that is refused causes no further errors.
 * What stands in `NoInfer`, here and below, accepts nothing more: it tells the editor what to complete.
 */
export type AddNode<S extends AnySpec> = <
  Nodes extends string,
  Payloads extends AnyPayloadNode,
  Facts,
  Name extends string,
  Result extends AnyResult<S> = AnyResult<S>,
  Arg = never,
  ArgIn = never,
  Need extends string = never,
  Ask = never,
  Answer = unknown,
  AnswerIn = never,
  Ends extends string = never,
  Defer extends boolean = never,
  ErrorResult extends AnyResult<S> = never,
>(
  this: Known<Nodes, Payloads, Facts>,
  name: Guard<
    | NameProblem<Name, Nodes>
    | BodyProblem<Name, Result, NodeInput<S, Arg, Need>, Ends, S, Nodes, Payloads>
    | BodyProblem<Name, ErrorResult, never, Ends, S, Nodes, Payloads>,
    Name
  >,
  node:
    | ((
        state: Opaquely<NodeInput<S, Arg, Need>>,
        runtime: RuntimeOf<S, Ask, Answer>,
      ) => Result | Promise<Result> | NoInfer<S["update"]> | Completions<NoInfer<Nodes | End>, NoInfer<S["update"]>>)
    | { readonly "~graph": Result },
  options?: NodeOptions<S, Nodes, Arg, ArgIn, Need, Ask, Answer, AnswerIn, Ends, Defer, ErrorResult>,
) => GraphBuilder<
  S,
  WithNode<Nodes, Name>,
  Payloads | PayloadFact<NameText<Name>, ArgIn, Nodes, Payloads>,
  | Facts
  | BodyFacts<NameText<Name>, Result, Ends, S, EagerNodes<Nodes, Payloads>>
  | OptionFacts<NameText<Name>, Need, Ask, AnswerIn, Defer, ErrorResult, S, EagerNodes<Nodes, Payloads>>
>;

/** The type of `addNodes`, and with `InOrder` of `addSequence`. */
export type AddNodes<S extends AnySpec, InOrder> = <
  Nodes extends string,
  Payloads extends AnyPayloadNode,
  Facts,
  Map extends NodeMap<S>,
>(
  this: Known<Nodes, Payloads, Facts>,
  nodes: GuardMap<Map, MapProblems<Map, S, Nodes, Payloads>>,
) => GraphBuilder<
  S,
  Nodes | NameText<keyof Map>,
  Payloads,
  | Facts
  | MapFacts<Map, S, EagerNodes<Nodes, Payloads>>
  | (InOrder extends true ? SequenceFact<NameText<keyof Map>> : never)
>;

/** The type of `addEdge`. */
export type AddEdge<S extends AnySpec> = <
  Nodes extends string,
  Payloads extends AnyPayloadNode,
  Facts,
  const From extends SuggestedName<Nodes | Start> | readonly SuggestedName<Nodes>[],
  To extends SuggestedName<Nodes | End>,
>(
  this: Known<Nodes, Payloads, Facts>,
  from: Guard<SourceProblem<From, Nodes>, From | NoInfer<readonly Nodes[]>>,
  to: Guard<EdgeProblem<To, Nodes, Payloads>, To>,
  options?: JoinOptions,
) => GraphBuilder<S, Nodes, Payloads, Facts | EdgeFacts<From, To>>;

/** The options of an edge from a list of nodes. */
export interface JoinOptions {
  /** Makes it an error if the run ends with only some of the sources having run. */
  readonly required?: boolean | undefined;
}

/** The type of `addConditionalEdges`. */
export type AddConditionalEdges<S extends AnySpec> = <
  Nodes extends string,
  Payloads extends AnyPayloadNode,
  Facts,
  From extends SuggestedName<Nodes | Start>,
  const Result extends
    | SuggestedName<Nodes>
    | Target
    | AnyCommand
    | boolean
    | number
    | null
    | void
    | readonly (SuggestedName<Nodes> | Target)[] = SuggestedName<Nodes | End>,
  const PathMap extends readonly string[] | Record<string, string> = never,
>(
  this: Known<Nodes, Payloads, Facts>,
  from: Guard<SourceProblem<From, Nodes> | RouterProblem<From, Result, PathMap, S, Nodes, Payloads>, From>,
  router: (state: Opaquely<S["read"], From>, runtime: RuntimeOf<S>) => Result | Promise<Result> | NoInfer<Nodes>,
  pathMap?: PathMap | NoInfer<readonly (Nodes | End)[] | Record<string, Nodes | End>>,
) => GraphBuilder<
  S,
  Nodes,
  Payloads,
  Facts | RouterFacts<NameText<From>, Result, PathMap, EagerNodes<Nodes, Payloads>>
>;

/** The type of `setNodeDefaults`. */
export type SetNodeDefaults<S extends AnySpec> = <
  Nodes extends string,
  Payloads extends AnyPayloadNode,
  Facts,
  ErrorResult extends AnyResult<S> = never,
>(
  this: Known<Nodes, Payloads, Facts>,
  defaults: GuardObject<
    ReturnProblem<"onError", ErrorResult, never, S, Nodes, Payloads>,
    NodePolicies<S, S["read"], ErrorResult>
  >,
) => GraphBuilder<
  S,
  Nodes,
  Payloads,
  | Facts
  | ([ErrorResult] extends [never]
      ? never
      : HandlerFacts<Start, HandlerName<DefaultHandlerOwner>, ErrorResult, S, EagerNodes<Nodes, Payloads>, "onError">)
>;
