import { brand } from "./brand.js";
import type { Schema } from "./schema.js";
import { share } from "./shared.js";

/** Thrown through a node's code to leave it early. Catching it changes nothing, since the run has already taken note. */
class InterruptSignal extends Error {
  override name = "Interrupt";
}
brand(InterruptSignal, "InterruptSignal");

/** Leaves a node that has to wait. */
export const PAUSE: Error = share(
  "pause",
  () => new InterruptSignal("The node pauses here. Let this pass, or rethrow it."),
);
/** Leaves a node because a graph that it invoked returned a Command for the parent. */
export const HANDOFF: Error = share(
  "handoff",
  () => new InterruptSignal("A subgraph hands over to its parent. Let this pass, or rethrow it."),
);

/** Whether something that was thrown is no failure, but a pause or a handoff on its way out of a node. */
export function isInterrupt(thrown: unknown): boolean {
  return thrown instanceof InterruptSignal;
}

/** Starts every interrupt id, so that a map of ids cannot be mistaken for an ordinary answer. */
export const INTERRUPT_ID_PREFIX = "interrupt_";

/** Whether a text has the form of an interrupt id. */
export function isInterruptId(text: string): boolean {
  return text.startsWith(INTERRUPT_ID_PREFIX) && /\d/.test(text) && text.length > 24;
}

/**
 * A key among answers by id, which says that a client may be sending them again, since the run that took them did not end
 * well. Those whose questions are no longer open are passed over. It has the form of an id, so it is never an answer.
 */
export const RESENT = "interrupt_0_may_be_resent";

const ANSWER_SCHEMA = Symbol.for("stepgraph.answerSchema");

/** Attaches the schema of its answer to a question that is being asked. Only the asking code knows it, and it is not stored. */
export function withAnswerSchema<Question extends object>(question: Question, schema: Schema | undefined): Question {
  return Object.defineProperty(question, ANSWER_SCHEMA, { value: schema });
}

/** The schema of the answer to a question that the `interrupts` stream mode gave. */
export function getAnswerSchema(question: object): Schema | undefined {
  return Reflect.get(question, ANSWER_SCHEMA);
}
