import type { Deadline } from "../../types/api/testing.js";
import { GraphError } from "../core/errors.js";

/** In the place of an answer, it lets the question's deadline pass. */
export const DEADLINE: Deadline = Object.freeze({ "~deadline": true });

/** The error for a `DEADLINE` that has met a question without one. */
export function createNoDeadlineError(node: string): GraphError {
  return new GraphError(
    "INVALID_RESUME",
    `The answer is DEADLINE, but the question of node '${node}' has no deadline. Give it an answer.`,
  );
}

/** Refuses a test that has given answers which nothing asked for, since it expects another run than it got. */
export function checkAllUsed(who: string, left: number): void {
  if (left > 0)
    throw new GraphError(
      "INVALID_RESUME",
      `${who} has ended, and never asked for ${left === 1 ? "the last answer" : `the last ${left} answers`}. Pass fewer answers.`,
    );
}
