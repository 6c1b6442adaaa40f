import type { ChannelKind } from "../../types/api/channel.js";
import type { Schema } from "../core/schema.js";
import type { BaseChannel } from "./base.js";
import type { ManagedValue } from "./managed.js";

/** One key of the state. */
export interface Key {
  readonly name: string;
  readonly index: number;
  readonly kind: ChannelKind;
  /** The channel as it was declared. */
  readonly channel: BaseChannel;
  readonly schema: Schema | undefined;
  /** It takes one write per step. */
  readonly single: boolean;
  /** It changes only when it is written, so other steps can pass it by. */
  readonly steady: boolean;
  readonly output: boolean;
}

/** A key as the input declares it, which may be with another channel and schema than the state's. */
export interface InputBinding {
  readonly key: Key;
  readonly channel: BaseChannel;
  readonly schema: Schema | undefined;
}

/** The keys of one graph, as tables. */
export interface StateShape {
  readonly keys: ReadonlyMap<string, Key>;
  /** The same keys, by their index. */
  readonly keyList: readonly Key[];
  /** The keys that are not steady. */
  readonly unsteadyKeys: readonly Key[];
  readonly managed: ReadonlyMap<string, ManagedValue<unknown>>;
  readonly inputs: ReadonlyMap<string, InputBinding>;
}

/** One value for one key: parsed, and frozen. */
export interface Write {
  readonly key: Key;
  readonly value: unknown;
  /** The value before its channel prepared it, if the channel does that. */
  readonly given?: unknown;
}

/** The values of writes by their key, in order. */
export function groupWrites(writes: readonly Write[]): Map<Key, unknown[]> {
  const groups = new Map<Key, unknown[]>();
  for (const { key, value } of writes) if (!groups.get(key)?.push(value)) groups.set(key, [value]);
  return groups;
}

/** A state or an update without its untracked keys, which must not leave the process. */
export function omitUntracked<Values>({ keys }: StateShape, values: Values): Values {
  const isTracked = (name: string): boolean => keys.get(name)?.kind !== "untracked";
  if (typeof values !== "object" || values === null || Object.keys(values).every(isTracked)) return values;
  return Object.fromEntries(Object.entries(values).filter(([name]) => isTracked(name))) as Values;
}
