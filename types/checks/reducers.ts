import type { AnySpec } from "../api/spec.js";

/**
 * What is wrong with writing these keys from code that was written for a state whose reducers are `Reducers`. The types
 * of a list and of a last value that holds an array agree, but one is given the new items, and the other all of them.
 *
 * @example
 * type Problem = ReducerProblem<"It", "notes", never, Spec<{ notes: ReturnType<typeof list<string>> }>>;
 * // "It expects no reducer for 'notes', but the graph has one. Use the same channel in both"
 */
export type ReducerProblem<Subject extends string, Key, Reducers, S extends AnySpec> =
  | `${Subject} expects no reducer for '${Exclude<Key & S["reducers"], Reducers> & string}', but the graph has one. Use the same channel in both`
  | `${Subject} expects a reducer for '${Key & Reducers & S["single"] & string}', but the graph has none. Use the same channel in both`;
