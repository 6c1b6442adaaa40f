/**
 * A time from now, as milliseconds or as a text with one of the units `ms`, `s`, `m`, `h`, `d` and `w`. Or a `Date`.
 *
 * @example
 * const times: Time[] = [1_500, "90s", "3d", new Date("2030-01-01")];
 */
export type Time = number | `${number}${"ms" | "s" | "m" | "h" | "d" | "w"}` | Date;

/** One piece of mail: the name of an entry in the graph's `inbox`, and what was sent. */
export interface Mail<Name = string, Data = unknown> {
  readonly name: Name;
  readonly data: Data;
}

/** Something that a run waits for, other than a person. */
export interface Wait {
  /** Names it in `endWait`. The deadline of a question has that question's id. */
  readonly id: string;
  /** Whether it is a `sleep`, a `receive`, or the deadline of an `interrupt`. */
  readonly kind: "sleep" | "mail" | "deadline";
  /** The node that waits. */
  readonly node: string;
  /** The subgraph nodes that hold that node, outermost first. */
  readonly path: readonly string[];
  /** When it ends. Absent for a `receive` with no deadline. */
  readonly until?: Date;
  /** The names of the mail that ends it. Present for a `receive`. */
  readonly names?: readonly string[];
}

/** The second argument of `deliver`. */
export interface DeliverOptions {
  /** The thread that the mail is for. It need not exist yet. */
  readonly threadId: string;
  /** Makes the call safe to repeat: a thread gets the mail of one id once. */
  readonly requestId?: string | undefined;
}

/** The waits that `endWait` ends. */
export interface WaitAddress {
  readonly threadId: string;
  /** One of the snapshot's `waits`. By default, all that have a time. */
  readonly id?: string | undefined;
}
