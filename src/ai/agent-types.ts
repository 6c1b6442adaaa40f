// What tsc knows of an agent: its options, its state, and the facts of its graph.
import type { ToolSet } from "ai";
import type { GuardObject } from "../../types/checks/problem.js";
import type { WaitOptionsProblem } from "../../types/checks/waits.js";
import type { MaybePromise } from "../core/promise.js";
import type {
  Asks,
  Command,
  CommandTypes,
  CompiledGraph,
  CompileOptions,
  Edge,
  END,
  InboxData,
  LastValue,
  ParentCommand,
  Parses,
  RetryPolicy,
  Runtime,
  Schema,
  Spec,
  START,
  StateOf,
  StorageOf,
  TimeoutPolicy,
  UpdateOf,
  Writes,
} from "../index.js";
import type { Approval, ToolQuestion } from "../tools/questions.js";
import type { Limits, Spent } from "./limits.js";
import type { MessagesValue } from "./messages.js";
import type { CallOptions } from "./model-node.js";
import type { Absent, ToolSettings } from "./options.js";
import type { SummaryOptions } from "./summarize.js";
import type { CommandsOf, ToolNodeOptions } from "./tool-node.js";
import type { ToolRequest } from "./tool-router.js";
import type { ToolState } from "./tool-state.js";

/** An agent without further keys. */
export type NoKeys = Record<never, never>;

/** An agent's state: its messages, the keys of its `state` option, and `output` if it has that option. */
export type AgentState<Value = never, Keys = NoKeys> = [Value] extends [never]
  ? AgentInput<Keys>
  : AgentInput<Keys> & { output: LastValue<Value, "optional"> };

type AgentInput<Keys> = [keyof Keys] extends [never] ? { messages: MessagesValue } : { messages: MessagesValue } & Keys;

/** The key that an agent with `limits` has. */
export type SpentKey<Limited> = Limited extends Limits ? { spent: LastValue<Spent, "default"> } : unknown;

/**
 * A step before or after the model. It may return an update, or a Command that also goes to `END` or to one of `To`.
 *
 * @example
 * const stamp: AgentStep<typeof state> = (s) => ({ turns: s.turns + 1 });
 */
export type AgentStep<
  Keys = NoKeys,
  Context = unknown,
  To extends string = never,
  Ask = unknown,
  Answer = unknown,
  Value = never,
  Inbox = unknown,
> = (
  state: StateOf<AgentState<Value, Keys>>,
  runtime: Runtime<Context, unknown, Ask, Answer, Inbox>,
  // biome-ignore lint/suspicious/noConfusingVoidType: a step may return nothing
) => MaybePromise<StepResult<UpdateOf<AgentState<Value, Keys>>, To> | void>;

type StepResult<Update, To extends string> = Update | Command<typeof END | To, Update> | Command.Parent | undefined;

/** The steps of `beforeModel` or `afterModel`. tsc infers their names at once, and `Given` only once it has read them. */
type Steps<Given, Names extends string, Step> =
  (Given & { readonly [Name in Names]?: NoInfer<Step> | undefined }) | undefined;

/** All that these steps return. */
type ReturnedBy<ByName> = {
  [Name in keyof ByName]-?: NonNullable<ByName[Name]> extends (...args: never) => infer Result
    ? Awaited<Result>
    : never;
}[keyof ByName];

/** A returned object may have more keys than its declared type, so tsc is told to look at each. */
type WriteProblem<Subject extends string, Returned, Allowed> = Returned extends {
  readonly "~command": infer Types extends CommandTypes;
}
  ? Types["details"]["scope"] extends "parent"
    ? never
    : WriteProblem<Subject, Types["update"], Allowed>
  : Returned extends object
    ? { [Key in keyof Returned & string]-?: WrongKey<Subject, Key, Returned[Key], Allowed> }[keyof Returned & string]
    : never;

/** A step's declared type lets it go to any node of the parent, so that does not check where else it goes. */
type RouteProblem<Returned, Targets> = Returned extends { readonly "~command": infer Types extends CommandTypes }
  ? Types["details"]["scope"] extends "parent"
    ? never
    : `A step cannot go to '${Exclude<Types["goto"], Targets | typeof END> & string}'`
  : never;

type WrongKey<Subject extends string, Key extends string, Value, Allowed> = Key extends keyof Allowed
  ? [Value] extends [Allowed[Key]]
    ? never
    : `${Subject} writes the wrong type to '${Key}'`
  : [Value] extends [undefined]
    ? never
    : `${Subject} writes '${Key}', which is not a key of the agent's state`;

/** The options of {@link createAgent}: those of the AI SDK, those of `compile`, and the nodes' policies. */
export type AgentOptions<
  Tools extends ToolSet,
  Given,
  Context,
  ContextIn,
  Value,
  Ask,
  Answer,
  Keys = NoKeys,
  Before = NoKeys,
  After = NoKeys,
  Limited = undefined,
  Names extends string = never,
  Inbox = NoKeys,
  Name extends string | undefined = string | undefined,
> = OwnOptions<Tools, Given, Context, ContextIn, Value, Ask, Answer, Keys, Before, After, Limited, Names, Inbox> & {
  readonly name?: Name;
} & NoInfer<ToolSettings<Tools>> &
  GuardObject<
    | WaitOptionsProblem<[keyof Inbox] extends [never] ? never : "The agent has an inbox", Given, Name>
    | RouteProblem<ReturnedBy<Before>, "model">
    | RouteProblem<ReturnedBy<After>, "model" | "tools">
    | WriteProblem<"A tool", CommandsOf<Tools>, UpdateOf<AgentState<Value, Keys>>>
    | WriteProblem<"A step", ReturnedBy<Before> | ReturnedBy<After>, UpdateOf<AgentState<Value, Keys>>>,
    unknown
  >;

interface OwnOptions<
  Tools,
  Given,
  Context,
  ContextIn,
  Value,
  Ask,
  Answer,
  Keys,
  Before,
  After,
  Limited,
  Names extends string,
  Inbox,
> extends CallOptions<NoInfer<StateOf<AgentInput<Keys>>>, NoInfer<Context>, Value>,
    ToolNodeOptions,
    Omit<CompileOptions<Given, NoInfer<"model" | "tools" | Names>, NoInfer<"model" | "tools" | Names>>, "routes"> {
  /** The tools that the model may call, by name, or a function that makes them from the way to the state. */
  readonly tools?: Tools | ((state: ToolState<NoInfer<AgentInput<Keys>>>) => Tools) | undefined;
  /** Further keys of the state. */
  readonly state?: (Keys & Absent<"messages" | "output" | "spent">) | undefined;
  /** Steps that run in this order before each model call. One may go to `END`, or skip the others with `"model"`. */
  readonly beforeModel?: Steps<Before, Names, AgentStep<Keys, Context, "model", Ask, Answer, Value, InboxData<Inbox>>>;
  /** Steps that run after each answer. One may go to `END`, back to `"model"`, or skip the others with `"tools"`. */
  readonly afterModel?: Steps<
    After,
    Names,
    AgentStep<Keys, Context, "model" | "tools", Ask, Answer, Value, InboxData<Inbox>>
  >;
  /** Limits the model calls, tool calls and tokens of a turn or a thread. */
  readonly limits?: (Limited & Limits & Absent<Exclude<keyof Limited, keyof Limits>>) | undefined;
  /** Summarises the older messages when the conversation grows too long, and stores the summary. */
  readonly summarize?: SummaryOptions | undefined;
  /** Per-run values, which `system`, `prepare`, the steps and the tools receive. */
  readonly context?: Schema<ContextIn, Context> | undefined;
  /** The mail that steps and tools can `receive`: a schema for each name. */
  readonly inbox?: Inbox | undefined;
  /** When a model call is tried again. Default: three attempts. */
  readonly retry?: RetryPolicy | undefined;
  /** How long one attempt at a model call may take. Default: no limit. */
  readonly timeout?: number | TimeoutPolicy | undefined;
  /** When a tool that threw is tried again. Default: never, since it may have had its effect. */
  readonly toolRetry?: RetryPolicy | undefined;
  /** How long one attempt at a tool call may take. The model is told of a timeout, as of any error. */
  readonly toolTimeout?: number | TimeoutPolicy | undefined;
  /** All that the tools and the steps may ask, where some call `interrupt` themselves. */
  readonly ask?: Schema<Ask, unknown> | undefined;
  /** All that they take as an answer, where that is not only an approval. */
  readonly answer?: Schema<Answer, unknown> | undefined;
}

type StepName<ByName> = keyof ByName & string;

/** What {@link createAgent} gives: an ordinary compiled graph. `Added` are the keys that are not input. */
export type Agent<
  Tools extends ToolSet = NoKeys,
  Given = undefined,
  Context = undefined,
  ContextIn = Context,
  Value = never,
  Ask = ToolQuestion,
  Answer = Approval,
  Keys = NoKeys,
  AllSteps = NoKeys,
  Added = unknown,
  Inbox = NoKeys,
> = CompiledGraph<
  Spec<AgentState<Value, Keys> & Added, AgentInput<Keys>, never, Context, ContextIn, never, never, Inbox>,
  "model" | "tools" | StepName<AllSteps>,
  | Edge<typeof START, "model">
  | Writes<"model", [Value] extends [never] ? { messages: true } : { messages: true; output?: true }>
  | Writes<
      "tools",
      [keyof (Keys & Added)] extends [never]
        ? { messages?: true }
        : { [Key in "messages" | keyof (Keys & Added)]?: true }
    >
  | Parses<"tools", ToolRequest, ToolRequest, Answer>
  | Handoffs<CommandsOf<Tools> | ReturnedBy<AllSteps>>
  | ([Given] extends [undefined | "none"] ? never : Asks<"tools" | StepName<AllSteps>, Ask, Answer>),
  StorageOf<Given>
>;

type Handoffs<Returned> = Returned extends { readonly "~command": infer Types extends CommandTypes }
  ? Types["details"]["scope"] extends "parent"
    ? ParentCommand<Types>
    : never
  : never;
