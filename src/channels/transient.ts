import { brand } from "../core/brand.js";
import { Cell } from "./cell.js";

/** Holds a write for the next step only. Made by {@link ephemeral}. */
export class EphemeralValue<T> extends Cell<T> {
  override readonly "~kind" = "transient";

  override update(writes: readonly T[]): boolean {
    return super.update(writes) || this.clear();
  }

  checkpoint(): T | undefined {
    return this.value;
  }

  fromCheckpoint(checkpoint?: T): this {
    return this.copyWith(checkpoint);
  }
}

/** Hides its value until nothing else can run, and clears it one step later. Made by {@link lastValueAfterFinish}. */
export class LastValueAfterFinish<T> extends Cell<T, T, readonly [value: T, finished: boolean]> {
  override readonly "~kind" = "transient";
  /** For the compiler only. */
  declare readonly "~delayed": true;
  private finished = false;

  override update(writes: readonly T[]): boolean {
    const changed = super.update(writes);
    if (changed) this.finished = false;
    return changed;
  }

  override isAvailable(): boolean {
    return this.finished;
  }

  override finish(): boolean {
    if (this.finished || this.value === undefined) return false;
    this.finished = true;
    return true;
  }

  override consume(): boolean {
    if (!this.finished) return false;
    this.finished = false;
    return this.clear();
  }

  checkpoint(): readonly [value: T, finished: boolean] | undefined {
    return this.value === undefined ? undefined : [this.value, this.finished];
  }

  fromCheckpoint(checkpoint?: readonly [value: T, finished: boolean]): this {
    const copy = this.copyWith(checkpoint?.[0]);
    copy.finished = checkpoint?.[1] ?? false;
    return copy;
  }
}

/** Keeps the latest write for one run. It is never stored, copied or frozen. Made by {@link untracked}. */
export class UntrackedValue<T> extends Cell<T, T, never> {
  override readonly "~kind" = "untracked";

  checkpoint(): undefined {
    return undefined;
  }

  fromCheckpoint(): this {
    return this.copyWith(undefined);
  }
}
brand(UntrackedValue, "UntrackedValue");

/** A key that holds a write for the next step only. Nodes read `T | undefined`. */
export function ephemeral<T>(): EphemeralValue<T> {
  return new EphemeralValue();
}

/** A key whose value shows once nothing else can run, which is when deferred nodes start. Nodes read `T | undefined`. */
export function lastValueAfterFinish<T>(): LastValueAfterFinish<T> {
  return new LastValueAfterFinish();
}

/** A key that is never stored, such as a connection. It is empty again after a pause. Nodes read `T | undefined`. */
export function untracked<T>(): UntrackedValue<T> {
  return new UntrackedValue();
}
