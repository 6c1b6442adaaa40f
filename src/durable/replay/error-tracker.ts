// Decides which stored errors are forgotten when an attempt fails, so that a retry makes those calls again.
//
//     await card().catch(() => invoice());   // the card's error led to a call, so it stays
//     await ship();                          // this error failed the caller, so it goes
import { isInstance } from "../../core/realm.js";
import type { WorkRecord } from "../format/records.js";
import type { DocumentCursor } from "../log/cursor.js";
import type { Position } from "./timeline.js";

/** A call or a question, and the event that it came to. */
interface CallOrQuestion extends Position {
  readonly claimed?: { readonly key: string } | undefined;
  readonly order?: number | undefined;
}

/** Follows what one attempt does in response to the errors of its calls. */
export class ErrorTracker {
  /** The errors in the order in which the code saw them, each with how many actions had come before. */
  private readonly errors: { key: string; order: number; error: unknown; actions: number; keepsPlace: boolean }[] = [];
  private readonly actions: CallOrQuestion[] = [];

  constructor(private readonly cursor: DocumentCursor<WorkRecord>) {}

  /** A call that runs on every replay `keepsPlace` when its error is forgotten, since stored calls may follow from it. */
  noteError(key: string, order: number, error: unknown, keepsPlace: boolean): void {
    this.errors.push({ key, order, error, keepsPlace, actions: this.actions.length });
  }

  /** Notes a call or a question when it is made. What comes before the first error cannot depend on one. */
  noteAction(action: CallOrQuestion): void {
    if (this.errors.length > 0) this.actions.push(action);
  }

  /** Forgets the errors that the attempt's own error is or wraps, and those that it did nothing about. */
  forget(failure: unknown): void {
    const causes = listCauses(failure);
    const [unseen, forgotten] = [new Set(causes), new Set<string | undefined>()];
    for (const { key, order, error, actions, keepsPlace } of this.errors.toReversed()) {
      // Several calls may throw the same object. The last got through. An earlier one goes if nothing rests on it.
      const isCause = unseen.delete(error);
      const responses = this.findResponses(order, actions, !causes.has(error));
      const isMoot = causes.has(error) && responses.every(({ claimed }) => forgotten.has(claimed?.key));
      if (responses.length > 0 && !isCause && !isMoot) continue;
      forgotten.add(key);
      this.cursor.at<WorkRecord>("calls", key).assign({ thrown: undefined, order: keepsPlace ? order : undefined });
      // A second try may go another way, in which the calls that answered the error are not made.
      for (const { claimed } of responses)
        if (claimed) this.cursor.at<WorkRecord>("calls", claimed.key).put("stale", true);
    }
  }

  /** The actions that followed from an event. One that came after a timer may have followed from any. */
  private findResponses(order: number, from: number, firstOnly: boolean): CallOrQuestion[] {
    const [events, responses]: [Set<number | undefined>, CallOrQuestion[]] = [new Set([order]), []];
    for (let index = from; index < this.actions.length && !(firstOnly && responses.length > 0); index++) {
      const action = this.actions[index];
      if (!action || (action.at === undefined && !events.has(Math.abs(action.after)))) continue;
      events.add(action.order);
      responses.push(action);
    }
    return responses;
  }
}

function listCauses(error: unknown): Set<unknown> {
  const causes = new Set([error]);
  for (const one of causes) {
    if (isInstance(one, Error) && "cause" in one) causes.add(one.cause);
    if (isInstance(one, AggregateError)) for (const part of one.errors) causes.add(part);
  }
  return causes;
}
