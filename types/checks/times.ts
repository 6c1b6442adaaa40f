import type { Time } from "../api/waits.js";
import type { KeyIfKnownTrue } from "../util/generic.js";

/**
 * What is wrong with a text that is given as a time. To tsc, `${number}` may have a sign or spaces.
 *
 * @example
 * type Problem = TimeProblem<"3 days">; // "'3 days' is not a time. Write a number and one of ms, s, m, h, d or w, ..."
 */
export type TimeProblem<Given> = Given extends string
  ? unknown extends Given
    ? never
    : string extends Given
      ? "A string may not be a time. Give it the type Time"
      : Given extends Exclude<Given, `${string}${" " | "-" | "+"}${string}`> & Time
        ? never
        : `'${Given}' is not a time. Write a number and one of ms, s, m, h, d or w, as in '3d'`
  : never;

/** What is wrong with the options of `interrupt`, which have these keys. */
export type DeadlineProblem<Keys, Answer, Otherwise> = "deadline" extends Keys
  ? "otherwise" extends Keys
    ? KeyIfKnownTrue<
        // The text has to depend on a type parameter, or tsc would decide here.
        Keys extends "otherwise"
          ? `${Keys} could be an answer too, so a timeout would pass for one. Use a value of another type, such as null`
          : never,
        IsAbsorbed<Otherwise, Answer>
      >
    : "A deadline needs otherwise: what interrupt returns when it passes"
  : "otherwise" extends Keys
    ? "otherwise is returned when a deadline passes, but there is no deadline"
    : never;

/** `string | "late"` is `string`. A value that the answer's type names, such as `false`, is a case that the node has anyway. */
type IsAbsorbed<Otherwise, Answer> = Otherwise extends string | number
  ? (Otherwise extends string ? string : number) extends infer Wide
    ? Wide extends Otherwise
      ? false
      : unknown extends Answer
        ? false
        : Wide extends Answer
          ? true
          : false
    : never
  : false;
