import type { UnknownNodeProblem } from "../checks/problem.js";
import type { AnyBuilder } from "../facts/builder-types.js";
import type { FactsOfKind, Parses, PayloadNode, Route } from "../facts/facts.js";
import type { NodeFacts, NodeProblem } from "../facts/node.js";
import type { OutputOf } from "../facts/output.js";
import type { GraphTypes } from "../facts/subgraph.js";
import type { PayloadInput } from "../facts/targets.js";
import type { GraphMail } from "../facts/waits.js";
import type { End, NameText, SourceLabel } from "../util/names.js";
import type { Get, OrElse } from "../util/unions.js";
import type { GraphBuilder } from "./builder.js";
import type { InterruptOf } from "./chunks.js";
import type { SendOf } from "./command.js";
import type { AnyCheckpointer } from "./compile-options.js";
import type { AnyGraph } from "./compiled.js";
import type { Entrypoint } from "./entrypoint.js";
import type { Graph } from "./graph.js";
import type { InboxData, NamedMail } from "./inbox.js";
import type { InlineNodeWith, OptionTypes } from "./node.js";
import type { AnsweredInterrupt, Done, Interrupt, Paused } from "./results.js";
import type { AnySpec } from "./spec.js";
import type { Store } from "./store.js";
import type { Mail } from "./waits.js";

/** A compiled graph whose nodes tsc knows. */
export interface TypedGraph extends AnyGraph {
  readonly "~graph": GraphTypes;
}

/** The type of `DEADLINE`. */
export interface Deadline {
  readonly "~deadline": true;
}

/**
 * The names of a graph's nodes.
 *
 * @example
 * type Names = NodeNameOf<TypedGraph>; // string
 */
export type NodeNameOf<G extends TypedGraph> = G["~graph"]["nodes"] & string;

type SpecOf<G extends TypedGraph> = G["~graph"]["spec"];
type FactsOf<G extends TypedGraph, Kind> = FactsOfKind<G["~graph"]["facts"], Kind>;

/** A field of the facts about one node. */
type NodeField<Facts, Name, Field> = Facts extends { node: NameText<Name> } ? Get<Facts, Field> : never;

/** What a node was declared with, as far as its code can tell. */
type DeclaredOptions<G extends TypedGraph, Name> = OptionTypes<
  NodeField<FactsOf<G, "parses">, Name, "payload">,
  NodeField<FactsOf<G, "parses">, Name, "payloadIn">,
  NodeField<FactsOf<G, "needs">, Name, "key">,
  NodeField<FactsOf<G, "asks">, Name, "question">,
  OrElse<NodeField<FactsOf<G, "parses">, Name, "answer">, unknown>,
  NodeField<FactsOf<G, "asks">, Name, "answer">
>;

/** A compiled graph, as the checks of `addNode` see a builder. */
type AsBuilder<G extends TypedGraph> = Pick<
  GraphBuilder<SpecOf<G>, NameText<NodeNameOf<G>>, PayloadNodes<FactsOf<G, "parses">>>,
  keyof AnyBuilder
>;

type PayloadNodes<Facts> =
  Facts extends Parses<infer Name extends string, unknown, infer Given, unknown>
    ? [Given] extends [never]
      ? never
      : PayloadNode<Name, PayloadInput<Given>, 1>
    : never;

/** An option that has to be given if its type does not allow `undefined`. */
type ContextOption<Context> = undefined extends Context
  ? { /** The run's context. */ readonly context?: Context }
  : { /** The run's context. */ readonly context: Context };

/** The last argument of a call, which may be left out if nothing in it is required. */
export type OptionsArgument<Options> = {} extends Options ? [options?: Options] : [options: Options];

/** The third argument of `runNode`. */
export type RunNodeOptions<G extends TypedGraph, Name> = ContextOption<SpecOf<G>["contextIn"]> &
  (NameText<Name> extends UndescribedNodes<G>
    ? { readonly state?: StateValues<SpecOf<G>, never> | undefined; readonly payload?: unknown }
    : NodeInputOptions<SpecOf<G>, DeclaredOptions<G, Name>["argIn"], DeclaredOptions<G, Name>["need"]>) & {
    /** The answers to the node's questions, in the order in which it asks them. */
    readonly answers?: readonly (OrElse<DeclaredOptions<G, Name>["answerIn"], unknown> | Deadline)[] | undefined;
    /** The unread mail, oldest first. */
    readonly mail?: readonly MailOf<G>[] | undefined;
    /** Takes the place of the graph's own. */
    readonly store?: Store | undefined;
    /** What the node sees as `runtime.threadId`. Nothing is stored. */
    readonly threadId?: string | undefined;
    /** How many steps are left, this one included, for `remainingSteps` and `isLastStep`. */
    readonly recursionLimit?: number | undefined;
  };

/** The nodes of which tsc cannot tell whether they take a payload, since nothing at all is known of them. */
type UndescribedNodes<G extends TypedGraph> = unknown extends G["~graph"]["facts"] ? string : never;

type MailOf<G extends TypedGraph> = unknown extends G["~graph"]["facts"]
  ? Mail
  : GraphMail<SpecOf<G>, G["~graph"]["facts"], "input">;

/** A node with an `input` option takes a payload, and only its routers read the state. */
type NodeInputOptions<S extends AnySpec, Payload, Need> = [Payload] extends [never]
  ? StateOption<StateValues<S, S["required"] | Need>> & { readonly payload?: never }
  : {
      /** What a `Send` would carry. */ readonly payload: PayloadInput<Payload>;
      readonly state?: StateValues<S, never> | undefined;
    };

type StateOption<Values> = {} extends Values
  ? { /** The values that the node reads. */ readonly state?: Values | undefined }
  : { /** The values that the node reads. */ readonly state: Values };

type StateValues<S extends AnySpec, Required> = {
  readonly [Key in keyof S["read"] & S["writable"] & Required]: Exclude<S["read"][Key], undefined>;
} & { readonly [Key in Exclude<keyof S["read"] & S["writable"], Required>]?: S["read"][Key] | undefined };

/** What `runNode` gives. */
export interface NodeRun<S extends AnySpec = AnySpec, Nodes = string, Question = unknown> {
  /** It is `"paused"` if the node has asked for an answer or for mail that it was not given. */
  readonly status: "done" | "paused";
  /** What it wrote, as its schemas have parsed it. It is empty if the node has paused. */
  readonly update: Partial<S["parsed"]>;
  /** The state after that, through the reducers. */
  readonly values: S["read"];
  /** Where its Commands and its routers go. Its edges are not listed. */
  readonly goto: readonly (Nodes | End | SendOf<Nodes & string, unknown>)[];
  /** What it asks of the graph around its own, if it has returned a Command with `Command.PARENT`. */
  readonly parent?: {
    readonly update: Readonly<Record<string, unknown>>;
    readonly goto: readonly (string | SendOf<string, unknown>)[];
  };
  /** What it has emitted. */
  readonly events: readonly S["events"][];
  /** The questions that are open. */
  readonly interrupts: readonly Interrupt<string, Question>[];
  /** The questions that were answered. */
  readonly answered: readonly (AnsweredInterrupt & Interrupt<string, Question>)[];
  /** What it passed to `sleep`: milliseconds, or a `Date`. Each returned at once. */
  readonly sleeps: readonly (number | Date)[];
}

/** What `runNode` gives for a node of a graph. */
export type NodeRunOf<G extends TypedGraph, Name> = NodeRun<
  SpecOf<G>,
  NodeNameOf<G>,
  OrElse<DeclaredOptions<G, Name>["ask"], unknown>
>;

/** The second argument of `withNodes`. Each function is the context for one that is written in place. */
export type StandIns<G extends TypedGraph> = {
  readonly [Name in NodeNameOf<G>]?:
    | InlineNodeWith<
        SpecOf<G>,
        AsBuilder<G>,
        DeclaredOptions<G, Name>["arg"],
        DeclaredOptions<G, Name>["need"],
        DeclaredOptions<G, Name>["ask"],
        DeclaredOptions<G, Name>["answer"]
      >
    | {};
};

/** Each stand-in that has a problem, with that problem. It is checked as `addNode` would check it, with the node's options. */
export type StandInProblems<G extends TypedGraph, Map, Name extends keyof Map = keyof Map> = Name extends string
  ? {} extends Map[Name]
    ? never
    : Keyed<
        Name,
        Name extends NameText<NodeNameOf<G>>
          ?
              | NodeProblem<Name, Map[Name], DeclaredOptions<G, Name>, SpecOf<G>, AsBuilder<G>>
              | UnknownQuestionProblem<Name, Map[Name], OrElse<Get<FactsOf<G, "asks">, "question">, unknown>>
              | UnknownTargetProblem<
                  Name,
                  NodeFacts<Name, Map[Name], DeclaredOptions<G, Name>, SpecOf<G>, AsBuilder<G>>,
                  AsBuilder<G>["~nodes"]
                >
          : UnknownNodeProblem<"withNodes replaces", Name, AsBuilder<G>["~nodes"]>
      >
  : never;

type Keyed<Key, Problem> = Problem extends unknown ? [Key, Problem] : never;

/** The copy has the graph's type, so a graph within it may ask only what the callers of that expect. */
type UnknownQuestionProblem<Name extends string, StandIn, Known> = StandIn extends TypedGraph
  ? unknown extends StandIn["~graph"]["facts"]
    ? never
    : [Get<FactsOf<StandIn, "asks">, "question">] extends [Known]
      ? never
      : `The stand-in for '${Name}' asks a question of a type that the graph does not ask`
  : never;

type UnknownTargetProblem<Name, Facts, Nodes> =
  Facts extends Route<unknown, unknown, infer To>
    ? UnknownNodeProblem<`${SourceLabel<Name>} goes to`, To, Nodes, End>
    : never;

/** What goes into a whole run, and what comes out. */
interface RunTypes<
  Input = unknown,
  Context = unknown,
  Question = Interrupt,
  Answer = unknown,
  Accepted = Mail,
  Result = Done | Paused,
> {
  input: Input;
  context: Context;
  question: Question;
  answer: Answer;
  mail: Accepted;
  result: Result;
}

/** The same for a compiled graph, an entrypoint, or a graph that is only named as a `Graph`. */
export type RunTypesOf<G> = G extends TypedGraph
  ? RunTypes<
      SpecOf<G>["input"] & { readonly [Key in SpecOf<G>["required"] & string]: unknown },
      SpecOf<G>["contextIn"],
      InterruptOf<G["~graph"]["facts"]>,
      OrElse<Get<FactsOf<G, "asks">, "answer">, unknown>,
      MailOf<G>,
      | Done<OutputOf<SpecOf<G>, G["~graph"]["facts"]>>
      | Paused<SpecOf<G>["output"], NodeNameOf<G>, InterruptOf<G["~graph"]["facts"]>>
    >
  : G extends Entrypoint<
        infer Input,
        infer Value,
        infer Context,
        infer _Events,
        infer Ask,
        infer Answer,
        infer _Stored,
        infer Inbox
      >
    ? RunTypes<
        Input,
        Context,
        Interrupt<string, Ask>,
        Answer,
        NamedMail<InboxData<Inbox, "input">>,
        Done<Value> | Paused<undefined, string, Interrupt<string, Ask>>
      >
    : G extends Graph<infer Input, infer Output, infer Context>
      ? RunTypes<Input, Context, Interrupt, unknown, Mail, Done<Output> | Paused>
      : RunTypes;

/** The third argument of `checkReplay`. */
export type ReplayOptions<
  G,
  Types extends RunTypes<unknown, unknown, unknown, unknown, unknown, unknown> = RunTypesOf<G>,
> = ContextOption<Types["context"]> & {
  /** The answers, in the order in which the questions come, or a function that gives each. `undefined` leaves one open. */
  readonly answers?:
    | readonly (Types["answer"] | Deadline)[]
    | ((question: Types["question"]) => Types["answer"] | Deadline | undefined)
    | undefined;
  /** Mail, of which each piece is delivered once the run waits for it. */
  readonly mail?: readonly Types["mail"][] | undefined;
  /** Where to keep the thread. By default it is kept in memory, with the codecs of the graph's own checkpointer. */
  readonly checkpointer?: AnyCheckpointer | undefined;
  /** Takes the place of the graph's own. */
  readonly store?: Store | undefined;
  /** The id of the thread, which must be new. By default, a random one. */
  readonly threadId?: string | undefined;
  /** How often the run may be stopped before it counts as endless. Default: 1,000. */
  readonly maxStops?: number | undefined;
};

/** What `checkReplay` gives: the run's result, and how often it was stopped on the way. */
export type ReplayResult<G> = RunTypesOf<G>["result"] & { readonly crashes: number; readonly pauses: number };
