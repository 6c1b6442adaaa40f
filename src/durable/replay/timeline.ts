import { now } from "../../core/timers.js";
import type { WorkRecord } from "../format/records.js";

/** When a call was made or a question asked, as its record keeps it. */
export type Position = { readonly after: number; readonly at: number | undefined };

/** A question that the code has asked since its last outcome, and how many rounds of microtasks have run since. */
export type RecentQuestion = { readonly event: number; readonly era: number; hops: number };

/** How many questions are looked back on, and how many rounds are counted after each. */
const [MAX_RECENT, MAX_HOPS] = [8, 16];

/**
 * Numbers the events that one attempt's code sees: the outcomes of its calls, and its questions. What the code does
 * before the event loop's next turn is its direct response to the last event.
 */
export class Timeline {
  /** The last event that the code has seen. A question that has no answer counts as the negative of its number. */
  private last = 0;
  private highest = 0;
  private isResponding = true;
  private asked: Set<number> | undefined;
  private recent: RecentQuestion[] = [];
  private readonly start = now();
  /** Whether the code is responding to a call that has paused, and so has no outcome to respond to. */
  isUnwinding = false;

  /** How many events the earlier attempts had. It tells which attempt first made a call or asked a question. */
  readonly era: number;

  constructor(
    { calls, asked = [] }: WorkRecord,
    private readonly attempt: { readonly ended: boolean },
  ) {
    const events = calls ? [...Object.values(calls), ...asked] : asked;
    for (const { order = 0 } of events) this.highest = Math.max(this.highest, order);
    this.era = this.highest;
  }

  get position(): Position {
    return { after: this.last, at: this.isResponding ? undefined : Math.round(now() - this.start) };
  }

  /** The questions since the last outcome, latest first. */
  listRecentQuestions(): RecentQuestion[] {
    return this.recent.map((question) => ({ ...question }));
  }

  /** Whether the code has asked the question with this number. */
  hasAsked(event: number): boolean {
    return this.asked?.has(event) ?? false;
  }

  /** The number of a new event. */
  addEvent(): number {
    return ++this.highest;
  }

  /** Notes that the code is about to see an event. */
  observe(event: number): void {
    [this.last, this.isResponding, this.recent] = [event, true, []];
  }

  /**
   * The same for a question. An answer comes at once, and not in a turn of its own, so the calls that respond to it mingle
   * with those of other branches. Each of those comes as many microtasks after the question as it did before.
   */
  observeQuestion(event: number, era: number): void {
    const question = { event, era, hops: 0 };
    const recent = [question, ...this.recent.slice(0, MAX_RECENT - 1)];
    const count = (): void => void (++question.hops < MAX_HOPS && !this.attempt.ended && Promise.resolve().then(count));
    this.observe(event);
    this.recent = recent;
    this.asked = (this.asked ?? new Set<number>()).add(Math.abs(event));
    void Promise.resolve().then(count);
  }

  /** Notes that the event loop has had a turn. */
  endTurn(): void {
    this.isResponding = this.isUnwinding = false;
  }
}
