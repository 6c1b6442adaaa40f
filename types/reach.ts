/** A fact that leads from nodes to nodes. */
export interface Link {
  from: string;
  to: string;
}

/** The links of some kinds. */
export type Links<Facts, Kind> = Facts extends { kind: Kind; from: string; to: string } ? Facts : never;

/** From each source to its targets. Links with the same source merge into a union. */
export type Targets<All extends Link> = { [One in All as One["from"]]: One["to"] };

/** Looks names up in a table, at a cost that does not grow with it. The bound keeps "constructor" from finding Object's. */
export type Get<Table, Name, Bound = string> = Name extends string
  ? Table extends Record<Name, infer Found extends Bound>
    ? Found
    : never
  : never;

/**
 * Everything that can be reached from `Front`. tsc allows 1,000 tail calls, so each takes two hops.
 *
 * @example
 * type Reached = Reach<{ a: "b"; b: "c"; d: "a" }, "a">; // "a" | "b" | "c"
 */
export type Reach<Table, Front, Seen = never> = [Front] extends [never]
  ? Seen
  : Hop<Table, Front, Seen | Front> extends infer Second
    ? Reach<Table, Hop<Table, Second, Seen | Front | Second>, Seen | Front | Second>
    : never;

type Hop<Table, Front, Seen> = Exclude<Get<Table, Front>, Seen>;
