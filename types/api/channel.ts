import type { IsAny } from "type-fest";
import type { Schema } from "./schema.js";

/** What a last value does while nothing has been written to it. */
export type Presence = "required" | "optional" | "default";

/** The kinds of channel that take one write per step. */
export type SingleKind = Presence | "transient" | "untracked";

/** Which rules hold for a channel, at run time and for the compiler. */
export type ChannelKind = SingleKind | "reducer" | "topic" | "custom";

/** What a node reads from a channel, and what it writes. Each channel's class declares it. */
export interface ChannelTypes<Value, Update> {
  readonly value: Value;
  readonly update: Update;
}

/**
 * A state: an object of channels, in which a bare schema stands for a last value.
 *
 * @example
 * const state = { topic: z.string(), notes: list<string>() } satisfies Channels;
 */
export type Channels = Record<string, Channel | Schema>;

/** The same as a bound, which an interface also meets. */
export type ChannelsIn<State> = { readonly [Key in keyof State]: Channel | Schema };

interface Channel<Value = unknown, Update = unknown, Kind = ChannelKind | "managed"> {
  readonly "~channel": ChannelTypes<Value, Update>;
  readonly "~kind": Kind;
}

/** A schema that accepts `undefined` is not required input. One that also never gives it has a default. */
export type PresenceOf<In, Out> = undefined extends In ? (undefined extends Out ? "optional" : "default") : "required";

/** One key of a state, whichever way it was declared. */
export interface Traits<Value = unknown, Update = unknown, Kind = unknown> {
  value: Value;
  update: Update;
  kind: Kind;
}

/** The traits of a channel or a schema. A channel of the user's own has not narrowed its kind. */
export type TraitsOf<Declared> = Declared extends {
  readonly "~channel": { value: infer Value; update: infer Update };
  readonly "~kind": infer Kind;
}
  ? Traits<ReadonlyCollection<Value>, ReadonlyCollection<Update> | Update, ChannelKind extends Kind ? "custom" : Kind>
  : Declared extends {
        readonly "~standard": { readonly types?: { readonly input: infer In; readonly output: infer Out } | undefined };
      }
    ? Traits<ReadonlyCollection<Out>, ReadonlyCollection<In>, PresenceOf<In, Out>>
    : never;

/** Read-only at the value's own array, `Map` or `Set`. Nothing deeper changes, so values still fit other libraries. */
export type ReadonlyCollection<T> = T extends object
  ? IsAny<T> extends true
    ? T
    : T extends readonly unknown[]
      ? Readonly<T>
      : T extends Map<infer K, infer V>
        ? ReadonlyMap<K, V>
        : T extends Set<infer V>
          ? ReadonlySet<V>
          : T
  : T;

/** What `new Overwrite(value)` is to the compiler. */
export interface OverwriteOf<Value> {
  readonly "~overwrite": true;
  readonly value: Value;
}
