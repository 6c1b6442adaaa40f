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
