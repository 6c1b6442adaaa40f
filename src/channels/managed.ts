import type { ChannelTypes } from "../../types/api/channel.js";
import { brand } from "../core/brand.js";

/** A key that the run works out for each step. Nodes read it, and cannot write it. */
export class ManagedValue<T> {
  /** For the compiler only. */
  declare readonly "~channel": ChannelTypes<T, never>;

  /** Tells the run and the compiler which rules hold for this key. */
  readonly "~kind" = "managed";

  constructor(
    /** Gives the value, from the number of steps that the run may still take. */
    readonly read: (remainingSteps: number) => T,
  ) {}
}
brand(ManagedValue, "ManagedValue");

/** How many steps `recursionLimit` still allows, this one included. */
export function remainingSteps(): ManagedValue<number> {
  return new ManagedValue((remaining) => remaining);
}

/** Whether this is the last step that `recursionLimit` allows. */
export function isLastStep(): ManagedValue<boolean> {
  return new ManagedValue((remaining) => remaining === 1);
}
