import type { IsAny } from "type-fest";
import type { KeyIfKnownTrue } from "../util/generic.js";

/**
 * The keys of a state that hold a function, which no checkpointer can store.
 *
 * @example
 * type Problem = StorageProblem<{ run: () => void }>; // "'run' holds a function, which cannot be checkpointed. ..."
 */
export type StorageProblem<Stored, Key extends keyof Stored = keyof Stored> = Key extends string
  ? `'${KeyIfKnownTrue<Key, HoldsFunction<Stored[Key]>>}' holds a function, which cannot be checkpointed. Use untracked() or the context`
  : never;

/** Looks four levels into lists and plain object types. An interface or a class may have a codec, so it is left alone. */
type HoldsFunction<T, Depth extends 0[] = []> = T extends object
  ? IsAny<T> extends true
    ? never
    : T extends (...args: never) => unknown
      ? true
      : Depth["length"] extends 4
        ? never
        : T extends readonly (infer Item)[] | ReadonlyMap<unknown, infer Item> | ReadonlySet<infer Item>
          ? HoldsFunction<Item, [...Depth, 0]>
          : T extends Record<string, unknown>
            ? HoldsFunction<T[keyof T], [...Depth, 0]>
            : never
  : never;
