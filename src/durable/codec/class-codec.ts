/**
 * Lets a checkpointer store instances of a class. Stored data names the codec, never code to load.
 *
 * @example
 * const money: ClassCodec<Money, number> = { name: "Money", type: Money, encode: (m) => m.cents, decode: (cents) => new Money(cents) };
 * new MemoryCheckpointer({ codecs: [money] });
 */
export interface ClassCodec<Instance = unknown, Stored = unknown> {
  /** Stored with each instance, so it must not change. */
  readonly name: string;
  /** The class. Instances of its subclasses need their own codec, or `test`. */
  readonly type?: abstract new (
    ...args: never
  ) => Instance;
  /** Picks the instances, where one class does not. */
  test?(value: object): boolean;
  /** Gives anything that can be stored. */
  encode(instance: Instance): Stored;
  /** Makes the instance again. */
  decode(stored: Stored): Instance;
}

/** Every copy of the library finds the shared codecs under this key of `globalThis`. */
const SHARED = Symbol.for("stepgraph.codecs");

/**
 * Makes a codec known to all that stores values in this process. It is for a channel that holds instances, which also
 * reach the store, other processes, and the checkpointer of a parent graph that has no such channel.
 */
export function shareCodec(codec: ClassCodec): void {
  if (!listShared().some(({ name }) => name === codec.name)) Reflect.set(globalThis, SHARED, [...listShared(), codec]);
}

/** The first of the given codecs that fits, or else a shared one. A shared codec replaces a given one of its name. */
export function findCodec(codecs: readonly ClassCodec[], fits: (codec: ClassCodec) => unknown): ClassCodec | undefined {
  const given = codecs.find(fits);
  return listShared().find(given ? ({ name }) => name === given.name : fits) ?? given;
}

function listShared(): readonly ClassCodec[] {
  return Reflect.get(globalThis, SHARED) ?? [];
}
