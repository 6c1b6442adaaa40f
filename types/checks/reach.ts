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
export type Targets<All extends Link<unknown>, Keys extends string> = {
  [One in All | Nowhere<Keys> as One["from"]]: One["to"];
};

interface Nowhere<Keys> {
  from: Keys;
  to: never;
}

/**
 * Everything that can be reached from `Front`. tsc allows 1,000 tail calls, so each takes two hops.
 *
 * @example
 * type Reached = Reach<{ a: "b"; b: "c"; c: never; d: "a" }, "a">; // "a" | "b" | "c"
 */
export type Reach<
  Table extends Lookup,
  Front extends string,
  Seen = never,
  Second extends string = Exclude<Table[Front], Seen | Front>,
> = [Front] extends [never] ? Seen : Reach<Table, Exclude<Table[Second], Seen | Front | Second>, Seen | Front | Second>;
