import type { IsAny } from "type-fest";
import type { AnyCommand, CommandDetails, CommandTypes, Completions, RepeatedTargets, SendOf } from "../api/command.js";
import type { Slept } from "../api/pauses.js";
import type { AnySpec } from "../api/spec.js";
import type { StateUpdateProblem } from "../checks/update.js";
import type { End, LiteralName, NameText, SourceLabel, UnknownName } from "../util/names.js";
import type { Items, KeysOf } from "../util/unions.js";
import type { AnyBuilder } from "./builder-types.js";
import type { ParentCommand, UnknownRoute, Waits, Writes, WritesFact, WritesOnRoute } from "./facts.js";
import type { GraphTypes, ParentCommands, SubgraphFacts, SubgraphUpdate } from "./subgraph.js";
import type { CompileTimeFacts, NamedTargets, RouteFacts, SendTargets, TargetProblem } from "./targets.js";
import type { LikelyWritten, UpdateIn } from "./written.js";

// A node's result is a union of updates, Commands, Sends, lists of those, and nothing. It is split into what the node
// writes, with one update for each way of returning, and where it goes:
//
//   { n: 1 } | Command<"b", { text: string }> | undefined
//   Writes<"a", { n: 1 } | { text: string } | {}>  |  Route<"goto", "a", "b">  |  WritesOnRoute<"a", "b", "text">

/**
 * What is wrong with what a node returns.
 *
 * @example
 * type Problem = ReturnProblem<"a", { count: string }, never, Spec<{ count: LastValue<number> }>, AnyBuilder>;
 * // ["Node 'a' writes the wrong type for 'count'", { expected: number; got: string }]
 */
export type ReturnProblem<Name, Result, Ends, S extends AnySpec, B extends AnyBuilder> = [Result] extends [never]
  ? never
  : IsAny<Result> extends true
    ? never
    :
        | StateUpdateProblem<`${SourceLabel<Name>} writes`, UpdatesIn<Items<Result>>, S>
        | CommandProblem<Name, OwnCommands<Result>, Ends, S, B>;

/** What is wrong with where Commands go. */
export type CommandProblem<Name, Command, Ends, S extends AnySpec, B extends AnyBuilder> = Command extends CommandTypes
  ?
      | TargetProblem<Name, VisibleTargets<Command>, S, B>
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

/** The Commands for this graph: the node's own, and those that a subgraph hands up. A bare Send counts as one. */
type OwnCommands<Result> = Result extends GraphTypes
  ? ParentCommands<Result["facts"]>
  : CommandsIn<Items<Result>, "self"> | SendCommand<Extract<Items<Result>, SendOf>, RepeatedTargets<Result>>;

type SendCommand<Sends extends SendOf, Many> = [Sends] extends [never]
  ? never
  : CommandTypes<Sends["node"], {}, CommandDetails<"self", Sends, Many, never, never>>;

/** The updates among these results. One that an annotation hides is `{}`, since there is nothing to check. */
export type UpdatesIn<Result, Hidden = {}> = Result extends AnyCommand
  ? UpdateIn<CommandsIn<Result, "self">, Hidden>
  : Result extends void | null | SendOf | Completions<unknown, unknown, unknown>
    ? {}
    : Result;

/** The items of a list are applied together, so each key that one of them has is likely, but not certain. */
export type UpdatePerReturn<Result, S extends AnySpec> = Result extends GraphTypes
  ? SubgraphUpdate<Result, S>
  : Result extends readonly unknown[]
    ? Record<KeysOf<UpdatesIn<Result[number], S["update"]>> & keyof S["update"], unknown>
    : [CommandsIn<Result, "parent">] extends [never]
      ? UpdatesIn<Result, S["update"]>
      : ParentExit;

/** A Command for the parent writes nothing here, and no node follows it. The index signature exempts it from `needs`. */
type ParentExit = Record<string, undefined>;

/** What is learnt from what a node returns. `Source` is the name under which it counts. */
export type ReturnFacts<
  Name,
  Result,
  Ends,
  S extends AnySpec,
  B extends AnyBuilder,
  Source = Name,
> = unknown extends Result
  ?
      | Writes<Source, S["update"]>
      | ([Ends] extends [never] ? UnknownRoute<"goto", Source> : GotoFacts<Name, never, Ends, S, B, Source>)
  :
      | WritesFact<Source, UpdatePerReturn<Result, S>>
      | GotoFacts<Name, OwnCommands<Result>, Ends, S, B, Source>
      | ParentCommandFacts<CommandsIn<Items<Result>, "parent">>
      | SubgraphFacts<Name, Result, Ends>
      | (Result extends Slept ? Waits<Name> : never);

type ParentCommandFacts<Command> = Command extends unknown ? ParentCommand<Command> : never;

/** What is learnt from where Commands go. `ends` stand for the names that cannot be seen. */
type GotoFacts<Name, Command, Ends, S extends AnySpec, B extends AnyBuilder, Source> = [Command | Ends] extends [never]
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
          S,
          B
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
      UpdateIn<CommandsTo<Command, To>, S["update"]>,
      KeysOf<UpdateIn<CommandsTo<Command, To>, S["update"]>> & S["empty"],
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
