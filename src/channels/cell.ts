import { EmptyChannelError, InvalidUpdateError } from "../core/errors.js";
import { BaseChannel, clone } from "./base.js";

/** What the channels that hold one value, written once per step, have in common. `undefined` stands for empty. */
export abstract class Cell<Value, Update = Value, Checkpoint = Value> extends BaseChannel<Value, Update, Checkpoint> {
  protected value: Value | undefined = undefined;

  update(writes: readonly Update[]): boolean {
    if (writes.length > 1) {
      const message = "A last value takes one write per step. Use a reducer or list() to combine several.";
      throw new InvalidUpdateError(message, { code: "INVALID_CONCURRENT_GRAPH_UPDATE" });
    }
    if (writes[0] === undefined) return false;
    // The run has already parsed the write, which turns an `Update` into a `Value`.
    this.value = writes[0] as Value;
    return true;
  }

  get(): Value {
    if (!this.isAvailable()) throw new EmptyChannelError();
    return this.value as Value;
  }

  override isAvailable(): boolean {
    return this.value !== undefined;
  }

  override copy(): this {
    return clone(this);
  }

  /** A copy that holds another value. */
  protected copyWith(value: Value | undefined): this {
    const copy = clone(this);
    copy.value = value;
    return copy;
  }

  /** Empties the channel, and tells whether that changed it. */
  protected clear(): boolean {
    const had = this.value !== undefined;
    this.value = undefined;
    return had;
  }
}
