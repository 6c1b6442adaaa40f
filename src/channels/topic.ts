import { brand } from "../core/brand.js";
import { deepFreeze } from "../core/freeze.js";
import { joinLists } from "./aggregate.js";
import { BaseChannel, clone } from "./base.js";

const NOTHING: readonly never[] = /* @__PURE__ */ deepFreeze([]);

/** Holds what the previous step published, and nothing older. Made by {@link topic}. */
export class Topic<T> extends BaseChannel<readonly T[]> {
  override readonly "~kind" = "topic";
  private items: readonly T[] = NOTHING;

  update(writes: readonly (readonly T[])[]): boolean {
    const had = this.items.length > 0;
    this.items = writes.length === 0 ? NOTHING : joinLists(NOTHING, writes);
    return had || this.items.length > 0;
  }

  get(): readonly T[] {
    return this.items;
  }

  checkpoint(): readonly T[] {
    return this.items;
  }

  fromCheckpoint(checkpoint: readonly T[] = NOTHING): this {
    const copy = clone(this);
    copy.items = checkpoint;
    return copy;
  }

  override copy(): this {
    return clone(this);
  }
}
brand(Topic, "Topic");

/** A key that nodes publish lists of items to. Each step reads what the step before it published. */
export function topic<T>(): Topic<T> {
  return new Topic();
}
