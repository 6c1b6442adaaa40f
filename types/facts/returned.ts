import type { AnyCommand, CommandTypes, Completions, SendOf } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { LikelyWritten, UpdateProblem } from "../checks/update.js";
import type { End, LiteralName, NameText, SourceLabel, UnknownName } from "../util/names.js";
import type { Items, KeysOf } from "../util/unions.js";
import type { AnyPayloadNode, UnknownRoute, Upward, Writes, WritesOnRoute } from "./facts.js";
import type { CompileTimeFacts, NamedTargets, RouteFacts, SendTargets, TargetProblem } from "./targets.js";

/** Accepts every result. Its first members are the context that keeps literals and completes keys. */
export type AnyResult<S extends AnySpec> = S["update"] | S["update"][] | {} | null | undefined | void;

/** The ways of returning that are anything but a valid, plain update. Most nodes have none, and cost little. */
export type NonPlainResult<Result, S extends AnySpec> = Result extends S["update"] | void
  ? keyof Result extends S["writable"]
    ? never
    : Result
  : Result;

/**
 * What is wrong with what a node returns.
 *
 * @example
 * type Problem = ReturnProblem<"a", { count: string }, never, Spec<{ count: LastValue<number> }>, never, never>;
 * // ["Node 'a' writes the wrong type for 'count'", { expected: number; got: string }]
 */
export type ReturnProblem<
  Name,
  Result,
  Ends,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyPayloadNode,
> = unknown extends Result
  ? never
  :
      | UpdateProblem<`${SourceLabel<Name>} writes`, UpdatesIn<Items<Result>, S>, S["update"], S["managed"]>
      | CommandProblem<Name, CommandsIn<Items<Result>, "self">, Ends, S, Nodes, Payloads>;

/** What is wrong with where Commands go. */
export type CommandProblem<
  Name,
  Command,
  Ends,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyPayloadNode,
> = Command extends CommandTypes
  ?
      | (unknown extends Command["details"]["targets"]
          ? never
          : TargetProblem<Name, Command["details"]["targets"], S, Nodes, Payloads>)
      | (unknown extends Command["details"]["resume"]
          ? never
          : [Command["details"]["resume"]] extends [never]
            ? never
            : `${SourceLabel<Name>} returns resume, which only a run's input can have`)
      | ([Ends] extends [never]
          ? never
          : `${SourceLabel<Name>} goes to '${UnknownName<NameText<Command["goto"]>, Ends | End>}', which is not in its ends`)
  : never;

type CommandsIn<Result, Scope> = Result extends AnyCommand
  ? Result["~command"]["details"]["scope"] extends Scope
    ? Result["~command"]
    : never
  : never;

/** One update for each way of returning. A Command for the parent ends this graph, so it is no such way. */
type UpdatesIn<Result, S extends AnySpec> = Result extends AnyCommand
  ? UpdateIn<CommandsIn<Result, "self">, S>
  : Result extends void | null | Completions<unknown, unknown>
    ? {}
    : Result;

/** A Command's update. One that an annotation hides may be any. */
export type UpdateIn<Command, S extends AnySpec> =
  Command extends CommandTypes<unknown, infer Update>
    ? unknown extends Update
      ? S["update"]
      : Update extends undefined
        ? {}
        : Update
    : never;

/** The items of a list are applied together, so each key that one of them has is likely, but not certain. */
type UpdatePerReturn<Result, S extends AnySpec> = Result extends readonly unknown[]
  ? Record<KeysOf<UpdatesIn<Result[number], S>> & keyof S["update"], unknown>
  : [CommandsIn<Result, "parent">] extends [never]
    ? UpdatesIn<Result, S>
    : ParentExit;

/** A way that writes nothing, and that no node follows. Its index signature exempts it from `needs`. */
type ParentExit = Record<string, undefined>;

/** What is learnt from what a node returns. `Source` is the name under which it counts. */
export type ReturnFacts<Name, Result, Ends, S extends AnySpec, Nodes, Source = Name> = unknown extends Result
  ?
      | Writes<Source, S["update"]>
      | ([Ends] extends [never] ? UnknownRoute<"goto", Source> : GotoFacts<Name, never, Ends, S, Nodes, Source>)
  :
      | (UpdatePerReturn<Result, S> extends infer Update ? Writes<Source, Update> : never)
      | GotoFacts<Name, CommandsIn<Items<Result>, "self">, Ends, S, Nodes, Source>
      | ParentCommandFacts<CommandsIn<Items<Result>, "parent">>;

type ParentCommandFacts<Command> = Command extends unknown ? Upward<Command> : never;

/** What is learnt from where Commands go. `ends` stand for the names that cannot be seen. */
export type GotoFacts<Name, Command, Ends, S extends AnySpec, Nodes, Source = Name> = [Command | Ends] extends [never]
  ? never
  :
      | RouteFacts<
          "goto",
          Source,
          [Ends] extends [never]
            ? GotoNames<Command>
            : Exclude<Ends, SendTargets<VisibleTargets<Command>>> | LiteralName<GotoNames<Command>>
        >
      | RouteFacts<
          "send",
          Source,
          [Ends] extends [never]
            ? SendTargets<VisibleTargets<Command>>
            : LiteralName<SendTargets<VisibleTargets<Command>>>
        >
      | CompileTimeFacts<
          Name,
          VisibleTargets<Command> | AsSend<AnnotatedTargets<Command> | Ends>,
          FanOutTargets<Command>,
          Nodes
        >
      | RouteWriteFacts<Source, Command, S>;

/** An annotation hides whether a target is reached by name or by Send. */
type VisibleTargets<Command> = Command extends CommandTypes
  ? unknown extends Command["details"]["targets"]
    ? never
    : Command["details"]["targets"]
  : never;
type AnnotatedTargets<Command> = Command extends CommandTypes
  ? unknown extends Command["details"]["targets"]
    ? NameText<Command["goto"]>
    : never
  : never;
type GotoNames<Command> = NamedTargets<VisibleTargets<Command>> | AnnotatedTargets<Command>;
type FanOutTargets<Command> = Command extends CommandTypes ? LiteralName<Command["details"]["many"]> : never;
/** With a payload of `any`, it fits a node of either kind. */
type AsSend<Name> = Name extends string ? SendOf<Name> : never;

type RouteWriteFacts<Source, Command, S extends AnySpec, To = AllTargetNames<Command>> = To extends string
  ? LikelyWritten<
      UpdateIn<CommandsTo<Command, To>, S>,
      KeysOf<UpdateIn<CommandsTo<Command, To>, S>> & S["empty"],
      S["writable"]
    > extends infer Key
    ? Key extends string
      ? WritesOnRoute<Source, To, Key>
      : never
    : never
  : never;

type CommandsTo<Command, To> = Command extends CommandTypes
  ? To extends NameText<Command["goto"]>
    ? Command
    : never
  : never;
type AllTargetNames<Command> = Command extends CommandTypes ? LiteralName<NameText<Command["goto"]>> : never;
