import type { UnknownMailProblem } from "../checks/inbox.js";
import type { Guard, GuardObject } from "../checks/problem.js";
import type { DeadlineProblem, TimeProblem } from "../checks/times.js";
import type { AlsoInferred } from "../util/inference.js";
import type { NamedMail } from "./inbox.js";
import type { Schema } from "./schema.js";
import type { Time } from "./waits.js";

// The three ways in which a node pauses. Their signatures infer the time that was given, so that a wrong one gets words,
// and so that the result tells whether a deadline can pass.

/** The options that every pause has. */
export interface WaitOptions {
  /** Matches the call by this key when the node is replayed, so that its value may differ. */
  readonly key?: string | undefined;
}

/** The second argument of `interrupt`, for a question with no deadline. */
export interface InterruptOptions<Answer = unknown> extends WaitOptions {
  /** Parses the answer to this one question, synchronously. An answer that it refuses leaves the question open. */
  readonly answer?: Schema<unknown, Answer> | undefined;
}

/** The second argument of `interrupt`, for a question with a deadline. */
export interface DeadlineOptions<Answer = unknown, Otherwise = unknown, Deadline = Time>
  extends InterruptOptions<Answer> {
  /** How long the question stays open, or until when. A later answer is refused. */
  readonly deadline: Deadline | undefined;
  /** What the call returns if the deadline passes. */
  readonly otherwise: Otherwise;
}

interface NoDeadlineOptions<Answer> extends InterruptOptions<Answer> {
  readonly deadline?: undefined;
  readonly otherwise?: never;
}

/** The second argument of `receive`. */
export interface ReceiveOptions<Deadline = Time> extends WaitOptions {
  /** How long to wait, or until when. The call then returns `undefined`. With 0, it looks and does not wait. */
  readonly deadline?: Deadline | undefined;
}

type CheckedTime<Given> = Guard<TimeProblem<Given>, Given | NoInfer<Time>>;

/**
 * The first argument of `interrupt`, or what is wrong with its options, which have these keys.
 *
 * @example
 * type Refused = CheckedQuestion<string, "deadline", boolean, never>; // "A deadline needs otherwise: ..."
 */
export type CheckedQuestion<Ask, Keys, Own, Otherwise> = Guard<DeadlineProblem<Keys, Own, Otherwise>, Ask>;

/** Its second argument. Where the answer's type is written out, tsc infers nothing, and `otherwise` has to be of that type. */
export type QuestionOptions<Own, Otherwise, Deadline, Keys extends PropertyKey> = AlsoInferred<
  NoDeadlineOptions<Own> | DeadlineOptions<Own, Otherwise | NoInfer<Own>, CheckedTime<Deadline>>,
  Record<Keys, unknown>
>;

/** The type of `sleep`. */
export type Sleep = <Given extends Time | string = never>(time: CheckedTime<Given>, options?: WaitOptions) => Slept;

/** What `sleep` returns: nothing. The mark tells tsc that a node which returns it waits. */
export type Slept = void & { readonly "~slept": true };

/**
 * The type of `receive`. `Inbox` has the data of each name, and fits where one with fewer names is asked for. tsc cannot
 * see that through the checks, so they read it as `Known`, which is never inferred.
 */
export type Receive<out Inbox = unknown> = <
  Name extends string = never,
  Deadline extends Time | string | undefined = never,
  Known = Inbox,
>(
  names: GuardObject<ReceiveProblem<Name, Known>, OneOrMore<Name>> | KnownNames<keyof Known & string>,
  options?: ReceiveOptions<CheckedTime<Deadline>>,
) => NamedMail<Known, Name> | (Deadline extends undefined ? never : undefined);

type OneOrMore<Name> = Name | readonly Name[];

/** For the editor, and for a name that is generic. With the list in the open, tsc would report an item, without the words. */
type KnownNames<Name> = NoInfer<Name> | NoInfer<OneOrMore<Name>>;

type ReceiveProblem<Name, Inbox> = unknown extends Inbox
  ? never
  : UnknownMailProblem<"The node receives", Name, keyof Inbox>;
