import type { AnyCommand, CommandTypes, Offered, SendOf } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { LikelyWritten, UpdateProblem } from "../checks/update.js";
import type { End, Exact, Stranger, Text, Who } from "../util/names.js";
import type { Items, KeysOf } from "../util/unions.js";
import type { AnyTakes, Carries, Opaque, Upward, Writes } from "./facts.js";
import type { LaterFacts, Named, RouteFacts, Sent, TargetProblem } from "./targets.js";

/** Accepts every result. Its first members are the context that keeps literals and completes keys. */
export type AnyResult<S extends AnySpec> = S["update"] | S["update"][] | {} | null | undefined | void;

/** The ways of returning that are anything but a valid, plain update. Most nodes have none, and cost little. */
export type Unusual<Result, S extends AnySpec> = Result extends S["update"] | void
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
  Payloads extends AnyTakes,
> = unknown extends Result
  ? never
  :
      | UpdateProblem<`${Who<Name>} writes`, UpdatesIn<Items<Result>, S>, S["update"], S["managed"]>
      | CommandProblem<Name, CommandsIn<Items<Result>, "self">, Ends, S, Nodes, Payloads>;

/** What is wrong with where Commands go. */
export type CommandProblem<
  Name,
  Command,
  Ends,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyTakes,
> = Command extends CommandTypes
  ?
      | (unknown extends Command["details"]["targets"]
          ? never
          : TargetProblem<Name, Command["details"]["targets"], S, Nodes, Payloads>)
      | (unknown extends Command["details"]["resume"]
          ? never
          : [Command["details"]["resume"]] extends [never]
            ? never
            : `${Who<Name>} returns resume, which only a run's input can have`)
      | ([Ends] extends [never]
          ? never
          : `${Who<Name>} goes to '${Stranger<Text<Command["goto"]>, Ends | End>}', which is not in its ends`)
  : never;

type CommandsIn<Result, Scope> = Result extends AnyCommand
  ? Result["~command"]["details"]["scope"] extends Scope
    ? Result["~command"]
    : never
  : never;

/** One update for each way of returning. A Command for the parent ends this graph, so it is no such way. */
type UpdatesIn<Result, S extends AnySpec> = Result extends AnyCommand
  ? UpdateIn<CommandsIn<Result, "self">, S>
  : Result extends void | null | Offered<unknown, unknown>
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
type WaysIn<Result, S extends AnySpec> = Result extends readonly unknown[]
  ? Record<KeysOf<UpdatesIn<Result[number], S>> & keyof S["update"], unknown>
  : [CommandsIn<Result, "parent">] extends [never]
    ? UpdatesIn<Result, S>
    : Leaves;

/** A way that writes nothing, and that no node follows. Its index signature exempts it from `needs`. */
type Leaves = Record<string, undefined>;

/** What is learnt from what a node returns. `Source` is the name under which it counts. */
export type ReturnFacts<Name, Result, Ends, S extends AnySpec, Nodes, Source = Name> = unknown extends Result
  ?
      | Writes<Source, S["update"]>
      | ([Ends] extends [never] ? Opaque<"goto", Source> : GotoFacts<Name, never, Ends, S, Nodes, Source>)
  :
      | (WaysIn<Result, S> extends infer Update ? Writes<Source, Update> : never)
      | GotoFacts<Name, CommandsIn<Items<Result>, "self">, Ends, S, Nodes, Source>
      | UpwardFacts<CommandsIn<Items<Result>, "parent">>;

type UpwardFacts<Command> = Command extends unknown ? Upward<Command> : never;

/** What is learnt from where Commands go. `ends` stand for the names that cannot be seen. */
export type GotoFacts<Name, Command, Ends, S extends AnySpec, Nodes, Source = Name> = [Command | Ends] extends [never]
  ? never
  :
      | RouteFacts<
          "goto",
          Source,
          [Ends] extends [never] ? Gotos<Command> : Exclude<Ends, Sent<Shown<Command>>> | Exact<Gotos<Command>>
        >
      | RouteFacts<"send", Source, [Ends] extends [never] ? Sent<Shown<Command>> : Exact<Sent<Shown<Command>>>>
      | LaterFacts<Name, Shown<Command> | AsSend<Hidden<Command> | Ends>, Many<Command>, Nodes>
      | CarryFacts<Source, Command, S>;

/** An annotation hides whether a target is reached by name or by Send. */
type Shown<Command> = Command extends CommandTypes
  ? unknown extends Command["details"]["targets"]
    ? never
    : Command["details"]["targets"]
  : never;
type Hidden<Command> = Command extends CommandTypes
  ? unknown extends Command["details"]["targets"]
    ? Text<Command["goto"]>
    : never
  : never;
type Gotos<Command> = Named<Shown<Command>> | Hidden<Command>;
type Many<Command> = Command extends CommandTypes ? Exact<Command["details"]["many"]> : never;
/** With a payload of `any`, it fits a node of either kind. */
type AsSend<Name> = Name extends string ? SendOf<Name> : never;

type CarryFacts<Source, Command, S extends AnySpec, To = AllGotos<Command>> = To extends string
  ? LikelyWritten<
      UpdateIn<GoingTo<Command, To>, S>,
      KeysOf<UpdateIn<GoingTo<Command, To>, S>> & S["empty"],
      S["writable"]
    > extends infer Key
    ? Key extends string
      ? Carries<Source, To, Key>
      : never
    : never
  : never;

type GoingTo<Command, To> = Command extends CommandTypes ? (To extends Text<Command["goto"]> ? Command : never) : never;
type AllGotos<Command> = Command extends CommandTypes ? Exact<Text<Command["goto"]>> : never;
