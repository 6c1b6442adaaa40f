import type { Get, OrElse } from "../util/unions.js";
import type { ReadonlyCollection, SingleKind, Traits } from "./channel.js";
import type { InboxData } from "./inbox.js";
import type { EmptyKeys, KeysIgnoringUndefined, KeysOfKind, ReadValues, TraitTable, WriteValues } from "./state.js";

/**
 * All that follows from the arguments of `new StateGraph`. Each part is worked out once, when it is first used.
 *
 * @example
 * type Values = Spec<{ count: LastValue<number> }>["read"]; // { readonly count: number }
 */
export interface Spec<
  State,
  Input = never,
  Output = never,
  Context = undefined,
  ContextIn = Context,
  Events = never,
  EventsIn = Events,
  Inbox = {},
> extends StateTypes<
    TraitTable<WithKeysOf<WithKeysOf<State, Input>, Output>>,
    TraitTable<OrElse<Input, State>>,
    TraitTable<OrElse<Output, State>>
  > {
  /** The keys that `output` declares as required. A run does not end without them. */
  requiredOutput: [Output] extends [never] ? never : KeysOfKind<TraitTable<Output>, "required">;
  /** The keys whose writes show only once nothing else can run. */
  delayed: { [Key in keyof State]: State[Key] extends { readonly "~delayed": true } ? Key : never }[keyof State];
  context: Context;
  contextIn: ContextIn;
  events: Events;
  eventsIn: EventsIn;
  inbox: InboxData<Inbox>;
  inboxIn: InboxData<Inbox, "input">;
}

/** Keys of the input or the output that the state lacks are added to it. */
export type WithKeysOf<State, Side> = [Side] extends [never]
  ? State
  : keyof Side extends keyof State
    ? State
    : State & Omit<Side, keyof State>;

type KeysExcept<T, Kind> = Exclude<keyof T, KeysOfKind<T, Kind>>;

/** An input key without a schema of its own goes through the state's, so the two types may differ. */
interface StateTypes<All, In, Out> {
  /** What a node reads. */
  read: ReadValues<All, keyof All, EmptyKeys<All, In>>;
  /** What a node writes. */
  update: WriteValues<All, KeysExcept<All, "managed">>;
  /** The same, once a schema has parsed it. */
  parsed: {
    [Key in KeysExcept<All, "managed">]: All[Key] extends Traits<infer Value, unknown, SingleKind>
      ? ReadonlyCollection<Value>
      : Get<WriteValues<All, Key>, Key>;
  };
  /** What a caller passes. */
  input: WriteValues<In, KeysExcept<In, "managed">>;
  /** The output keys, as a node reads them. A finished run may have more of them. */
  output: ReadValues<All, KeysExcept<Out, "managed"> & keyof All, EmptyKeys<All, In>>;
  /** What a thread holds. */
  stored: ReadValues<All, KeysExcept<All, "managed" | "untracked">, EmptyKeys<All, In>>;
  /** The keys that a node may write. */
  writable: KeysExcept<All, "managed">;
  /** The input keys that a caller must pass. */
  required: Exclude<KeysOfKind<In, "required">, KeysOfKind<All, "default">>;
  /** The output keys that are neither optional nor filled by a default. */
  expectedOutput: KeysOfKind<Out, "required">;
  /** The keys that may be empty while a node runs. */
  empty: EmptyKeys<All, In>;
  /** The keys that hold a write for one step. */
  transient: KeysOfKind<All, "transient">;
  ignoresUndefined: KeysIgnoringUndefined<All>;
  /** The keys whose writes need no more than tsc's own check. */
  plain: Exclude<KeysExcept<All, "managed">, KeysIgnoringUndefined<All>>;
  /** The keys that take one write per step. */
  single: KeysOfKind<All, SingleKind>;
  reducers: KeysOfKind<All, "reducer">;
  managed: KeysOfKind<All, "managed">;
}

/** Any {@link Spec}. */
export type AnySpec = { [Part in keyof Spec<{}>]: unknown };
