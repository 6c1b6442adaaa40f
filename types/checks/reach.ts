/** A fact that leads from nodes to something. */
export interface Link<To = string> {
  from: string;
  to: To;
}

/** The facts that are links. */
export type Links<Facts> = Facts extends Link ? Facts : never;

/** A lookup by name. */
export type Lookup<To = string> = Record<string, To>;

/**
 * From each of `Keys` to its targets. Links with the same source merge into a union. Since every key is there, a
 * lookup is a plain index, whose cost does not grow with the table.
 */
export type Adjacency<All extends Link<unknown>, Keys extends string> = {
  [One in All | EmptyLink<Keys> as One["from"]]: One["to"];
};

interface EmptyLink<Keys> {
  from: Keys;
  to: never;
}

/**
 * Everything that can be reached from `Front`. tsc allows 1,000 tail calls, so each takes two hops.
 *
 * @example
 * type Reached = Reachable<{ a: "b"; b: "c"; c: never; d: "a" }, "a">; // "a" | "b" | "c"
 */
export type Reachable<
  Table extends Lookup,
  Front extends string,
  Seen = never,
  Second extends string = Exclude<Table[Front], Seen | Front>,
> = [Front] extends [never]
  ? Seen
  : Reachable<Table, Exclude<Table[Second], Seen | Front | Second>, Seen | Front | Second>;

/** The same, where `Table` has no joins, and a join leads on only once all its sources have been reached. */
export type ReachableThroughJoins<Table extends Lookup, Joins extends Link, Front extends string, Seen = never> = [
  Front,
] extends [never]
  ? Seen
  : Reachable<Table, Front, Seen> extends infer Reached
    ? ReachableThroughJoins<Table, Joins, Exclude<FilledJoins<Joins, Reached>, Reached>, Reached>
    : never;

/** The targets of the joins whose sources are all among `Done`. */
export type FilledJoins<Join, Done> = Join extends Link ? ([Join["from"]] extends [Done] ? Join["to"] : never) : never;
