import type {
  AnnotatedDetails,
  AnyDetails,
  AsObject,
  CommandDetails,
  CommandTypes,
  CommandUpdate,
  Completions,
  RepeatedTargets,
  Target,
  TargetNames,
} from "../../types/api/command.js";
import type { Literal } from "../../types/util/literal.js";
import type { End } from "../../types/util/names.js";
import type { Items, KeysOf } from "../../types/util/unions.js";
import { brand } from "./brand.js";
import type { Send } from "./send.js";
import { checkKeys } from "./suggest.js";

/**
 * Tells a run where to go and what to write. A node returns one; a caller passes one to answer a pause.
 *
 * @typeParam Goto - the nodes that it may go to. `Command<"a" | "b">` is a valid return type.
 * @typeParam Update - what it writes
 */
export interface Command<
  Goto extends string = string,
  Update = unknown,
  Details extends AnyDetails = AnnotatedDetails<Update, "self">,
> {
  /** For the compiler only. */
  readonly "~command": CommandTypes<Goto, Update, Details>;
  /** Where to go next, beside the node's edges. */
  readonly goto: readonly (string | Send)[];
  /** What to write. */
  readonly update: unknown;
  /** The answer, or the answers by interrupt id. */
  readonly resume: unknown;
  /** `Command.PARENT`, if it is meant for the graph that holds this one. */
  readonly graph: "__parent__" | undefined;
}

export declare namespace Command {
  /** The return type of a node whose Command has `graph: Command.PARENT`. */
  type Parent<Goto extends string = string, Update = unknown> = Command<
    Goto,
    Update,
    AnnotatedDetails<Update, "parent">
  >;
}

/** What `new Command()` takes. */
export interface CommandFields<Goto, Update, Resume, Graph> {
  /** A node's name, `END`, a `Send`, or a list of them. It adds to the node's edges. */
  readonly goto?: Goto | undefined;
  /** An object of state keys, or a list of `[key, value]` pairs. */
  readonly update?: Update | undefined;
  /** The answer to the one open question, or `{ [interruptId]: answer }`. Only for a run's input. */
  readonly resume?: Resume;
  /** `Command.PARENT` addresses the graph that holds this one as a node. */
  readonly graph?: Graph;
}

type OneOrList<T> = T | readonly T[];

type Built<Goto, Update, Resume, Scope> = Scope extends unknown
  ? Command<
      TargetNames<Items<Goto>>,
      Update,
      CommandDetails<Scope, Items<Goto>, RepeatedTargets<Goto>, KeysOf<Update>, Resume>
    >
  : never;

/**
 * The type of the `Command` class. A call's defaults (nothing) differ from an annotation's (anything).
 * The result is never `Completions`: that branch only infers what to complete from the type that is expected.
 */
export interface CommandConstructor {
  new <
    const Goto extends Target | readonly Target[] = never,
    const Update extends CommandUpdate = {},
    const Resume extends Literal = never,
    Graph extends "__parent__" = never,
    Names = never,
    S extends { update: unknown } = never,
    Payloads = never,
  >(
    fields: CommandFields<
      Goto | OneOrList<NoInfer<Names> | ([S] extends [never] ? never : End) | NoInfer<Completions<Names, S, Payloads>>>,
      Update | NoInfer<S["update"]>,
      Resume,
      Graph
    >,
  ): [Names] extends [unknown]
    ? NoInfer<Built<Goto, AsObject<Update>, Resume, [Graph] extends [never] ? "self" : "parent">>
    : Completions<Names, S, Payloads> | { "~command": { goto: Names } };
  /** As `graph`, addresses the graph that holds this one as a node. */
  readonly PARENT: "__parent__";
  readonly prototype: Command;
}

const FIELDS = ["goto", "update", "resume", "graph"];

/**
 * Tells a run where to go and what to write. A node returns one; a caller passes one to answer a pause.
 *
 * @example
 * builder.addNode("review", (s) => new Command({ goto: s.ok ? "publish" : END, update: { reviewed: true } }));
 * await graph.invoke(new Command({ resume: true }), { threadId });
 */
export const Command = class Command {
  static readonly PARENT = "__parent__";
  readonly goto: readonly unknown[];
  readonly update: unknown;
  readonly resume: unknown;
  readonly graph: unknown;

  constructor(fields: CommandFields<unknown, unknown, unknown, unknown> = {}) {
    checkKeys("A Command", fields, FIELDS);
    const { goto } = fields;
    this.goto = Array.isArray(goto) ? goto : goto === undefined ? [] : [goto];
    this.update = fields.update;
    this.resume = fields.resume;
    this.graph = fields.graph;
  }
} as unknown as CommandConstructor;
brand(Command, "Command");
// LangChain turns what a tool returns into text, unless it has this mark.
Object.defineProperty(Command.prototype, "lc_direct_tool_output", { value: true });
