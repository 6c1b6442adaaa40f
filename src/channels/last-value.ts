import type { IsNever } from "type-fest";
import type { Presence, PresenceOf } from "../../types/api/channel.js";
import type { KeyIfKnownTrue } from "../../types/util/generic.js";
import { brand } from "../core/brand.js";
import { describeType, GraphError } from "../core/errors.js";
import { deepFreeze } from "../core/freeze.js";
import type { Schema } from "../core/schema.js";
import { unshare } from "../core/unshare.js";
import { clone } from "./base.js";
import { Cell } from "./cell.js";

/**
 * Keeps the latest write. Two writes in one step are an error. Made by {@link lastValue}, or from a bare schema.
 *
 * @typeParam T - what a node reads
 * @typeParam Kind - whether the key is required, optional, or has a default
 * @typeParam Input - what a node writes, before the schema has parsed it
 */
export class LastValue<T, Kind extends Presence = "required", Input = T> extends Cell<T, Input> {
  override readonly "~kind" = "required" as Kind;

  /** Makes the value that fills the channel when it is empty. */
  readonly fallback: (() => T) | undefined = undefined;

  constructor(
    /** Parses every write, before it reaches `update`. */
    readonly schema?: Schema<Input, T>,
  ) {
    super();
  }

  /** The same channel, but nodes read `T | undefined`, the input may leave it out, and `undefined` empties it. */
  optional(): LastValue<T, "optional", Input> {
    return this.variant("optional", undefined);
  }

  /**
   * The same channel, filled with this value, or with what this function returns, while nothing has been written. A
   * default of `undefined` makes it optional.
   */
  default<Value extends T, Later = 0>(value: Value | (() => Value)): WithDefault<T, Value, Input, Later> {
    if (value === undefined) return this.variant("optional", undefined);
    if (typeof value === "function") return this.variant("default", () => unshare(Reflect.apply(value, undefined, [])));
    const frozen = deepFreeze(value);
    // Each run gets a copy of what could change, such as a Set.
    unshare(frozen, (instance) => {
      const problem = `A default that holds ${describeType(instance)} would be shared by all runs.`;
      throw new GraphError("INVALID_GRAPH", `${problem} Pass a function that makes it: .default(() => value).`);
    });
    return this.variant("default", () => unshare(frozen));
  }

  override update(writes: readonly Input[]): boolean {
    const empties = writes.length === 1 && writes[0] === undefined && this["~kind"] === "optional";
    return empties ? this.clear() : super.update(writes);
  }

  override get(): T {
    return this.value === undefined && this.fallback ? this.fallback() : super.get();
  }

  override isAvailable(): boolean {
    return super.isAvailable() || this.fallback?.() !== undefined;
  }

  checkpoint(): T | undefined {
    return this.value;
  }

  fromCheckpoint(checkpoint?: T): this {
    return this.copyWith(checkpoint === undefined ? this.fallback?.() : checkpoint);
  }

  private variant<Variant>(kind: Presence, fallback: unknown): Variant {
    return Object.assign(clone(this), { "~kind": kind, fallback }) as Variant;
  }
}
brand(LastValue, "LastValue");

/**
 * A default of `undefined` fills nothing, so the key is optional. One that may be `undefined` leaves it in the type.
 * `Later` keeps tsc from deciding before the call.
 */
type WithDefault<T, Value, Input, Later> =
  IsNever<KeyIfKnownTrue<Later, IsUndefined<Value>>> extends true
    ? LastValue<Exclude<T, undefined> | (unknown extends Value ? never : Value & undefined), "default", Input>
    : LastValue<Exclude<T, undefined>, "optional", Input>;

type IsUndefined<T> = unknown extends T ? false : [T] extends [undefined] ? true : false;

/**
 * A key that keeps its latest write, and is required input unless you add `.optional()` or `.default(value)`.
 * With a schema, every write is parsed.
 *
 * @example
 * const state = { topic: lastValue<string>(), tries: lastValue(z.number().int()).default(0) };
 */
export function lastValue<T>(): LastValue<T>;
export function lastValue<In, Out, Declared>(
  schema: Schema<In, Out> & Declared,
): LastValue<Out, PresenceOf<In, Out, Declared>, In>;
export function lastValue(schema?: Schema): LastValue<unknown, Presence> {
  return new LastValue(schema);
}
