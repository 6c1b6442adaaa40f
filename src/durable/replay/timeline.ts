import { now } from "../../core/timers.js";
import type { WorkRecord } from "../format/records.js";

/** When a call was made or a question asked, as its record keeps it. */
export type Position = { readonly after: number; readonly at: number | undefined };

/**
 * Numbers the events that one attempt's code sees: the outcomes of its calls, and its questions. What the code does
 * before the event loop's next turn is its direct response to the last event.
 */
export class Timeline {
  /** The last event that the code has seen. A question that has no answer counts as the negative of its number. */
  private last = 0;
  private highest = 0;
  private isResponding = true;
  private readonly start = now();
  /** Whether the code is responding to a call that has paused, and so has no outcome to respond to. */
  isUnwinding = false;

  constructor({ calls = {}, asked = [] }: WorkRecord) {
    for (const { order = 0 } of [...Object.values(calls), ...asked]) this.highest = Math.max(this.highest, order);
  }

  get position(): Position {
    return { after: this.last, at: this.isResponding ? undefined : Math.round(now() - this.start) };
  }

  /** The number of a new event. */
  addEvent(): number {
    return ++this.highest;
  }

  /** Notes that the code is about to see an event. */
  observe(event: number): void {
    [this.last, this.isResponding] = [event, true];
  }

  /** Notes that the event loop has had a turn. */
  endTurn(): void {
    this.isResponding = this.isUnwinding = false;
  }
}
