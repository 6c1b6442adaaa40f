import type { Mismatch } from "../checks/mismatch.js";
import type { GuardObject } from "../checks/problem.js";
import type { GraphBuilder } from "./builder.js";
import type { Channels, ChannelsIn, Traits, TraitsOf } from "./channel.js";
import type { InboxSchemas } from "./inbox.js";
import type { Schema } from "./schema.js";
import type { Spec, WithKeysOf } from "./spec.js";

/**
 * The type of the `StateGraph` class.
 *
 * @example
 * const state = { question: z.string(), answer: z.string() };
 * new StateGraph(state, { input: { question: state.question }, output: { answer: state.answer } });
 */
export interface StateGraphConstructor {
  /** Starts a graph over a state: a plain object of channels and schemas. */
  new <
    State extends {},
    Input extends Channels = never,
    Output extends Channels = never,
    Context = undefined,
    ContextIn = undefined,
    Events = never,
    EventsIn = never,
    Inbox extends InboxSchemas = {},
  >(
    state: StateArgument<State>,
    schemas?: GraphSchemas<State, Input, Output, Context, ContextIn, Events, EventsIn, Inbox>,
  ): GraphBuilder<Spec<State, Input, Output, Context, ContextIn, Events, EventsIn, Inbox>>;

  /**
   * The same builder for a graph that is made in a loop, from data, or statement by statement. Node names are `string`,
   * state and updates stay typed, and `compile()` checks the structure at run time.
   */
  dynamic<
    State extends {},
    Input extends Channels = never,
    Output extends Channels = never,
    Context = undefined,
    ContextIn = undefined,
    Events = never,
    EventsIn = never,
    Inbox extends InboxSchemas = {},
  >(
    state: StateArgument<State>,
    schemas?: GraphSchemas<State, Input, Output, Context, ContextIn, Events, EventsIn, Inbox>,
  ): GraphBuilder<Spec<State, Input, Output, Context, ContextIn, Events, EventsIn, Inbox>, string, never, unknown>;
}

/** The first argument of `new StateGraph`. */
export type StateArgument<State> = GuardObject<StateProblem<State>, State>;

type StateProblem<State> = [State] extends [ChannelsIn<State>]
  ? never
  : State extends Schema
    ? "The state is an object of channels, not one schema. For Zod, pass its .shape"
    : { [Key in keyof State & string]: ChannelProblem<Key, State[Key]> }[keyof State & string];

type ChannelProblem<Key extends string, Declared> = [Declared] extends [Channels[string]]
  ? never
  : Declared extends (...args: never) => Channels[string]
    ? `'${Key}' is a function that makes a channel. Call it, as in list<string>()`
    : `'${Key}' must be a channel or a schema, such as lastValue()`;

/** The second argument of `new StateGraph`. */
export interface GraphSchemas<State, Input, Output, Context, ContextIn, Events, EventsIn, Inbox = {}> {
  /** The keys that a caller passes. Default: the state. */
  readonly input?: GuardObject<InputOutputProblem<"input", Input, State>, Input>;
  /** The keys that a caller gets. Default: the state. */
  readonly output?: GuardObject<InputOutputProblem<"output", Output, WithKeysOf<State, Input>>, Output>;
  /** Values for one run that are never stored, such as a user id or a client. */
  readonly context?: Schema<ContextIn, Context>;
  /** What nodes pass to `runtime.emit`. */
  readonly events?: Schema<EventsIn, Events>;
  /** The mail that `deliver` takes and `runtime.receive` gives: a schema for each name. */
  readonly inbox?: Inbox;
}

/** Judges the keys of `input` or `output` against those that were declared before. */
type InputOutputProblem<Side extends string, Own, Earlier> = [Own] extends [never]
  ? never
  : {
      [Key in keyof Own & string]: RedeclaredKeyProblem<
        Side,
        Key,
        TraitsOf<Own[Key]>,
        Key extends keyof Earlier ? TraitsOf<Earlier[Key]> : TraitsOf<Own[Key]>
      >;
    }[keyof Own & string];

type RedeclaredKeyProblem<
  Side extends string,
  Key extends string,
  Own extends Traits,
  Earlier extends Traits,
> = "managed" extends Own["kind"] | Earlier["kind"]
  ? `'${Key}' is managed by the run, and cannot be ${Side}`
  : IsSameType<Own["value"], Earlier["value"]> extends true
    ? never
    : [Side, IsSameType<Own["value"], Earlier["update"]>] extends ["input", true]
      ? never
      : Mismatch<`'${Key}' has another type in ${Side}`, Earlier["value"], Own["value"]>;

type IsSameType<A, B> = [A | undefined, B | undefined] extends [B | undefined, A | undefined] ? true : false;
