/**
 * Always `T`. tsc infers from both branches of a condition, so `Whole` also gets the argument's own type.
 *
 * @example
 * declare function run<Fn>(fn: AlsoInferred<(n: number) => unknown, Fn>): Fn;
 * const double: (n: number) => number = run((n) => n * 2);
 */
export type AlsoInferred<T, Whole> = [Whole] extends [unknown] ? T : Whole;

/** The same type, which tsc does not search for type parameters. Unlike `NoInfer`, it leaves no trace in a hover. */
export type HiddenFromInference<T> = [T] extends [infer Same] ? Same : never;
