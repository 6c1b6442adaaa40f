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

/** What any channel is to the compiler. */
export interface Channel<Value = unknown, Update = unknown, Kind = ChannelKind | "managed"> {
  readonly "~channel": ChannelTypes<Value, Update>;
  readonly "~kind": Kind;
}

/**
 * A schema that accepts `undefined` is not required input. One that also never gives it has a default. A schema that
 * takes `unknown`, as `z.coerce.number()` does, says nothing by its input, so only a declared default counts there.
 */
export type PresenceOf<In, Out, Declared = unknown> = undefined extends In
  ? undefined extends Out
    ? "optional"
    : unknown extends In
      ? Declared extends DeclaresDefault
        ? "default"
        : "required"
      : "default"
  : "required";

/** How Zod 4, Zod 3 and Valibot show a default or a fallback. Standard Schema has no word for it. */
type DeclaresDefault =
  | { readonly _zod: { readonly optin: "optional" } }
  | { readonly _def: { readonly defaultValue: unknown } | { readonly catchValue: unknown } }
  | { readonly wrapped: unknown; readonly default: {} | null }
  | { readonly fallback: unknown };

/** One key of a state, whichever way it was declared. */
export interface Traits<Value = unknown, Update = unknown, Kind = unknown> {
  value: Value;
  update: Update;
  kind: Kind;
}

/** The traits of a channel or a schema. A channel of the user's own has not narrowed its kind.
 * Anything else has been refused, and causes no further errors. */
export type TraitsOf<Declared> = Declared extends {
  readonly "~channel": { value: infer Value; update: infer Update };
  readonly "~kind": infer Kind;
}
  ? Traits<Value, Update, ChannelKind extends Kind ? "custom" : Kind>
  : Declared extends {
        readonly "~standard": { readonly types?: { readonly input: infer In; readonly output: infer Out } | undefined };
      }
    ? Traits<Out, In, PresenceOf<In, Out, Declared>>
    : Declared extends () => infer Made
      ? TraitsOf<Made>
      : Traits<any, any, "default">;

/** What may be written where a `T` is due. The run copies a list, so a read-only one will do. */
export type WriteType<T> = T | ReadonlyCollection<T>;

/** The read-only form of an array, a `Map` or a `Set`. */
export type ReadonlyCollection<T> = T extends object
  ? IsAny<T> extends true
    ? T
    : T extends readonly (infer Item)[]
      ? Item[] extends T
        ? readonly Item[]
        : Readonly<T>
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
