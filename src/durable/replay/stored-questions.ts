// Matches what an attempt asks with what its earlier attempts stored.
//
// A question is known by its value or its key, and never by its place, so an answer goes only to what was shown. A sleep
// shows nothing, and its time may be random or changed by a deploy, so it is looked for by the event that it followed.
//
// That event changes for a wait in a second branch, and then a call may be either of two:
//
//     Promise.all([first(), second()])    first run: first sleeps (1), and second sleeps behind that open wait (2)
//                                         replay: 1 returns, and a sleep is called at once. Is it first's, or 2?
//
// It is taken for 2, since branches seldom wait twice in a row. If they did, one more sleep follows that nothing is stored
// for, and the attempt is refused.
import { groupBy } from "../../core/collections.js";
import type { Json } from "../../core/json.js";
import type { Digester } from "../codec/digest.js";
import type { QuestionRecord, WorkRecord } from "../format/records.js";
import { listMailNames } from "../waiting/waits.js";
import { isOpen, isUntaken } from "./questions.js";
import type { Timeline } from "./timeline.js";

type QuestionIdentity = Pick<QuestionRecord, "key" | "value" | "wait">;

/** The stored questions of one attempt. */
export class StoredQuestions {
  /** Those that are not yet claimed, by what they ask. */
  private readonly unclaimed: Map<string, QuestionRecord[]>;
  /** The waits that have no key, by their kind and the event that each followed, and the sleeps behind an open question. */
  private readonly placed: Map<string, QuestionRecord[]>;
  private readonly sleepsBehind: QuestionRecord[];
  /** The kinds of wait of which this run of questions may have claimed another branch's. */
  private readonly doubtful = new Set<string>();

  constructor(
    private readonly stored: WorkRecord,
    private readonly timeline: Timeline,
    private readonly digester: Digester,
  ) {
    const isHandler = stored.rescue !== undefined;
    const asked = stored.asked?.filter(({ wait, inHandler = false }) => !wait || inHandler === isHandler) ?? [];
    this.unclaimed = groupBy(asked, (question) => (question.void ? "" : this.identify(question)));
    const waits = asked.filter(({ wait, key, void: isVoid }) => wait && key === undefined && !isVoid);
    this.placed = groupBy(waits, ({ wait, after = 0 }) => `${wait} ${after}`);
    this.sleepsBehind = waits.filter(({ wait, after = 0 }) => wait === "sleep" && after < 0);
  }

  /** The stored question that a call stands for, if there is one. */
  claim(asked: QuestionIdentity): QuestionRecord | undefined {
    if (this.unclaimed.size === 0) return undefined;
    const { after } = this.timeline.position;
    const followsQuestion = this.timeline.hasAsked(Math.abs(after));
    // Code that has awaited since, as it does behind `Promise.all`, is no branch that started beside that question.
    if (this.timeline.listRecentQuestions()[0]?.hops !== 0) this.doubtful.clear();
    const placed =
      isPlainSleep(asked) &&
      (this.take(this.placed.get(`sleep ${after}`)) ?? (followsQuestion && this.take(this.sleepsBehind)));
    const claimed = placed || this.claimEqual(asked) || this.claimWidened(asked, after) || this.claimImported(asked);
    if (after > 0 && Number(claimed?.after) < 0 && asked.key === undefined) this.doubtful.add(this.describeKind(asked));
    return claimed;
  }

  /** Whether a call for which nothing is stored may have lost its record to an earlier one. */
  isAmbiguous(asked: QuestionIdentity): boolean {
    return this.doubtful.size > 0 && this.doubtful.has(this.describeKind(asked));
  }

  listUnclaimed(): QuestionRecord[] {
    return [...this.unclaimed.values()].flat();
  }

  private claimEqual(asked: QuestionIdentity): QuestionRecord | undefined {
    const equal = this.unclaimed.get(this.identify(asked))?.shift();
    if (equal || asked.key === undefined) return equal;
    // A key that was added since may take the question with the same value, or the one that its thread is stuck on.
    const unkeyed = this.unclaimed.get(this.identify({ value: asked.value, wait: asked.wait }))?.shift();
    if (unkeyed || (this.stored.misses ?? 0) <= 0) return unkeyed;
    const isStuck = (one: QuestionRecord): boolean =>
      one.key === undefined && one.wait === asked.wait && (isOpen(one) || isUntaken(one));
    const stuck = this.listUnclaimed().filter(isStuck);
    return stuck.length === 1 ? this.take(stuck) : undefined;
  }

  /** A deploy may add a name to a receive, or drop one. The receive in that place keeps its mail and its deadline. */
  private claimWidened(asked: QuestionIdentity, after: number): QuestionRecord | undefined {
    const names = asked.key === undefined ? listMailNames(asked) : [];
    const fits = (stored: QuestionRecord): boolean =>
      (stored.answer ? [Object(stored.answer).name] : listMailNames(stored)).some((name) => names.includes(name));
    return names.length > 0 ? this.take(this.placed.get(`mail ${after}`)?.filter(fits)) : undefined;
  }

  /** The engine that an imported question comes from has stored its dates as text. Only such a question has no order. */
  private claimImported({ value, wait }: QuestionIdentity): QuestionRecord | undefined {
    const imported = wait ? [] : this.listUnclaimed().filter((one) => one.order === undefined && !one.void);
    if (imported.length === 0 || value === undefined) return undefined;
    const toText = (_: string, part: Json): Json =>
      Object(part).$Date ? new Date(Object(part).$Date[0]).toJSON() : part;
    const identity = this.identify({ value: JSON.parse(JSON.stringify(value), toText) });
    return this.take(imported.filter((one) => this.identify(one) === identity));
  }

  /** Claims the first of some questions that is not claimed yet. The list loses those up to it. */
  private take(questions: QuestionRecord[] = []): QuestionRecord | undefined {
    for (let question = questions.shift(); question; question = questions.shift()) {
      const equal = this.unclaimed.get(this.identify(question)) ?? [];
      if (equal.includes(question)) return equal.splice(equal.indexOf(question), 1)[0];
    }
    return undefined;
  }

  private describeKind(asked: QuestionIdentity): string {
    return isPlainSleep(asked) ? "sleep" : this.identify(asked);
  }

  private identify({ key, value, wait }: QuestionIdentity): string {
    return (wait ?? "") + (key === undefined ? this.digester.describe(value) : `key ${key}`);
  }
}

function isPlainSleep({ wait, key }: QuestionIdentity): boolean {
  return wait === "sleep" && key === undefined;
}
