import type { ChannelKind, ChannelTypes } from "../../types/api/channel.js";
import type { Hooks } from "../../types/api/hooks.js";
import { brand } from "../core/brand.js";
import { EmptyChannelError } from "../core/errors.js";
import { share } from "../core/shared.js";

/**
 * Holds one key of the state, and decides what a step's writes make of it. Extend it for a rule of your own.
 *
 * The instance in a state declaration is only a pattern: the run works on copies. Values that reach `update` are
 * frozen.
 *
 * @typeParam Value - what a node reads
 * @typeParam Update - what a node writes
 * @typeParam Checkpoint - what is stored
 */
export abstract class BaseChannel<Value = unknown, Update = Value, Checkpoint = Value> {
  /** For the compiler only. */
  declare readonly "~channel": ChannelTypes<Value, Update>;

  /** Tells the run and the compiler which rules hold for this channel. A channel of your own leaves it alone. */
  readonly "~kind": ChannelKind = "custom";

  /** For the library only: hooks that every graph with this channel gets. */
  declare readonly "~hooks"?: Hooks;

  /** Takes all of one step's writes, in order: none, if the step wrote nothing. Returns whether the channel changed. */
  abstract update(writes: readonly Update[]): boolean;

  /** The value that nodes read. Throws `EmptyChannelError` if there is none. */
  abstract get(): Value;

  /** What to store, or `undefined` for nothing. */
  abstract checkpoint(): Checkpoint | undefined;

  /** A new channel like this one, which holds what was stored, or starts afresh. */
  abstract fromCheckpoint(checkpoint?: Checkpoint): BaseChannel<Value, Update, Checkpoint>;

  /**
   * Checks or completes one write (or an `Overwrite`'s value) as it enters the run. Unlike `update`, it is called once
   * for each, so it is the place to make an id.
   */
  prepare?(write: Update): Update;

  /** Whether `get` has a value to give. */
  isAvailable(): boolean {
    try {
      this.get();
      return true;
    } catch (error) {
      if (error instanceof EmptyChannelError) return false;
      throw error;
    }
  }

  /** Called after each step, before `update`. Returns whether the channel changed. */
  consume(): boolean {
    return false;
  }

  /** Called when nothing else can run. Returns whether the channel changed. */
  finish(): boolean {
    return false;
  }

  /** A new channel that shares this one's value. */
  copy(): BaseChannel<Value, Update, Checkpoint> {
    return this.fromCheckpoint(readCheckpoint(this));
  }

  /** Whether the other is the same kind of channel. Values are not compared. */
  equals(other: object): boolean {
    return this.constructor === other.constructor;
  }
}
brand(BaseChannel, "BaseChannel");
// The state tells by this function whether a subclass has a `copy` of its own, whichever copy of the library it extends.
BaseChannel.prototype.copy = share("copyChannel", () => BaseChannel.prototype.copy);

/** What a channel stores. One that is empty may say so by throwing. */
export function readCheckpoint<Checkpoint>(channel: { checkpoint(): Checkpoint | undefined }): Checkpoint | undefined {
  try {
    return channel.checkpoint();
  } catch (error) {
    if (error instanceof EmptyChannelError) return undefined;
    throw error;
  }
}

/** A new instance with the same fields, whatever arguments its class's constructor takes. */
export function clone<Channel extends object>(channel: Channel): Channel {
  return Object.assign(Object.create(Object.getPrototypeOf(channel)), channel);
}
