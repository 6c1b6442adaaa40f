// What one thread's sleeps, deadlines and receives have been given, as its code saw it.
//
// A wait's time is fixed by its first call that is stored. A crash may or may not have lost a call, so the model knows
// that time only within bounds:
//
//   called at 0 by a process that dies, and at 10 by one that lets go    sleep(60) ends at 60 or at 70
//   called again at 40, in a replay                                      it must not end at 100
import type { Wait } from "stepgraph";
import { EXPIRED, type WaitCall } from "../interpret.js";
import type { Property } from "../ledger.js";
import type { World } from "../world.js";
import { mayBeStored, type Step, type Tenure } from "./tenure.js";

/** One statement that waits, in one turn. */
interface Site extends WaitCall {
  readonly address: string;
  readonly calls: [Step, ...Step[]];
  readonly outcomes: Outcome[];
}

/** A piece of mail, an answer, or `EXPIRED`. */
type Outcome = Step & { readonly value: string };

/** A call of `endWait`. With `until`, it is for the wait that ends then. */
interface Ending {
  readonly from: number;
  to: number;
  readonly until: number | undefined;
}

/** An answer that a caller has sent. */
export interface Answer {
  readonly address: string;
  readonly text: string;
  readonly sentAt: number;
  /** When `start` returned, if it was queued. */
  queuedAt?: number;
  runId?: string;
  verdict?: "accepted" | "refused" | undefined;
}

export class Waits {
  readonly answers: Answer[] = [];
  readonly endings: Ending[] = [];
  /** When each piece of mail was stored, in that order. A piece is a text that starts with its name. */
  readonly mail = new Map<string, number>();
  private readonly sites = new Map<string, Site>();
  /** The time that each wait last showed, by its id. */
  private readonly shown = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly threadId: string,
  ) {}

  /** Makes a call, which may pause by throwing. */
  observe(address: string, wait: WaitCall, by: Tenure, call: () => string): string {
    const step = { date: this.world.clock.stamp(), by };
    const site = this.sites.get(address) ?? { ...wait, address, calls: [step], outcomes: [] };
    if (this.sites.has(address)) site.calls.push(step);
    this.sites.set(address, site);
    this.world.trace(() => `${this.threadId} ${address} waits: ${wait.kind} ${wait.ms ?? ""}`);
    const value = call();
    this.world.trace(() => `${this.threadId} ${address} gets ${value}`);
    if (value === EXPIRED && step.date < this.getEarliestEnd(site)) this.report("waits", `${address} has ended early`);
    if (!by.isLost) this.checkAgainstEarlier(site, { ...step, value });
    site.outcomes.push({ ...step, value });
    return value;
  }

  noteMail(piece: string): void {
    if (this.mail.has(piece)) this.report("mail", `${piece} was stored twice`);
    this.mail.set(piece, this.world.clock.date);
    this.world.trace(() => `${this.threadId} has the mail ${piece}`);
  }

  /** Checks the times that a snapshot shows. */
  checkShown(waits: readonly Wait[]): void {
    for (const { id, kind, until: date } of waits) {
      const until = date?.getTime() ?? Infinity;
      const before = this.shown.get(id) ?? until;
      const isEnded = this.endings.some(({ from, to }) => from <= until && until <= to);
      const isOwn = [...this.sites.values()].some((site) => site.kind === kind && this.listEnds(site).includes(until));
      if (until > before || (!isEnded && (until < before || !isOwn))) this.report("waits", `a ${kind} has been moved`);
      this.shown.set(id, until);
    }
  }

  /** Checks all outcomes, once the thread has come to rest. `isWhole` tells whether a turn has run to its end. */
  verify(unread: readonly string[], isWhole: (address: string) => boolean, mayLoseMail: boolean): void {
    const finals = [...this.sites.values()].flatMap((site) => {
      const outcome = findFinal(site, isWhole(site.address));
      return outcome ? [{ site, outcome }] : [];
    });
    const takers = new Map<string, Site>();
    for (const { site, outcome } of finals) {
      if (site.kind === "deadline") this.checkAnswer(site, outcome);
      if (site.kind !== "mail" || outcome.value === EXPIRED) continue;
      if (takers.has(outcome.value) || unread.includes(outcome.value))
        this.report("mail", `${outcome.value} went to ${site.address}, and is also used elsewhere or unread`);
      takers.set(outcome.value, site);
    }
    const pieces = [...this.mail.keys()];
    const lost = pieces.filter((piece) => !takers.has(piece) && !unread.includes(piece));
    if (lost.length > 0 && !mayLoseMail) this.report("mail", `${lost} is neither used nor unread`);
    if (unread.join() !== pieces.filter((piece) => unread.includes(piece)).join())
      this.report("mail", `the unread mail is ${unread}, which is out of order`);
    for (const { site, outcome } of finals) {
      const isLeft = (piece: string) =>
        unread.includes(piece) || (takers.get(piece)?.calls[0].date ?? 0) > outcome.date;
      if (site.kind === "mail") this.checkReceive(site, outcome, pieces.filter(isLeft));
    }
  }

  /** Every replay gives a wait the same outcome, and no other wait gets its mail. */
  private checkAgainstEarlier(site: Site, { value, by }: Outcome): void {
    for (const other of this.sites.values())
      for (const earlier of other.outcomes.filter((one) => one.by === by || one.by.isKept)) {
        const isCorrected =
          site.kind === "deadline" && earlier.by.hasFailed && ![earlier.value, value].includes(EXPIRED);
        if (other === site && earlier.value !== value && !isCorrected)
          this.report("waits", `${site.address} got ${earlier.value}, and then ${value}`);
        if (other !== site && earlier.value === value && value !== EXPIRED)
          this.report("mail", `${value} went to ${other.address}, and then to ${site.address}`);
      }
  }

  /** `left` is the mail that nothing had taken when the receive got its outcome. */
  private checkReceive(site: Site, { value }: Outcome, left: readonly string[]): void {
    const { address, names = [], ms, calls } = site;
    const pieces = [...this.mail.keys()];
    const oldest = left.find((piece) => names.includes(piece.charAt(0)));
    if (value === EXPIRED) {
      // A look that does not wait sees the mail that its run has fetched, which is at least what it began with.
      const inTime = ms === 0 ? calls[0].by.acquiredAt : this.getEarliestEnd(site);
      if (oldest && (this.mail.get(oldest) ?? 0) < inTime) this.report("mail", `${address} timed out beside ${oldest}`);
    } else if (!names.includes(value.charAt(0))) this.report("mail", `${address} got ${value}, and takes ${names}`);
    else if ((this.mail.get(value) ?? Infinity) > Math.max(...this.listEnds(site)))
      this.report("mail", `${address} got ${value}, which came after its deadline`);
    else if (oldest && pieces.indexOf(oldest) < pieces.indexOf(value))
      this.report("mail", `${address} got ${value} before ${oldest}`);
  }

  private checkAnswer(site: Site, { value }: Outcome): void {
    for (const { address, text, verdict, sentAt, queuedAt = Infinity } of this.answers) {
      if (address !== site.address) continue;
      if (value === EXPIRED && verdict === "accepted")
        this.report("approvals", `an answer to ${address} was accepted, and its deadline won`);
      if (value === EXPIRED && verdict === "refused" && queuedAt < this.getEarliestEnd(site))
        this.report("approvals", `an answer to ${address} was queued in time, and its deadline won`);
      if (value === text && verdict === "refused")
        this.report("approvals", `${address} got an answer that was refused`);
      if (value === text && sentAt > Math.max(...this.listEnds(site)))
        this.report("approvals", `${address} got an answer that was sent after its deadline`);
    }
  }

  /** The times at which a wait may rightly end by itself. */
  private listEnds({ calls, ms = Infinity }: Site): number[] {
    const kept = calls.findIndex(({ by }) => by.isKept);
    return calls.slice(0, kept < 0 ? undefined : kept + 1).map(({ date }) => date + ms);
  }

  private getEarliestEnd(site: Site): number {
    const ends = this.listEnds(site);
    const isFor = ({ to, until }: Ending) => to >= site.calls[0].date && (until === undefined || ends.includes(until));
    return Math.min(...ends, ...(site.ms === undefined ? [] : this.endings.filter(isFor).map(({ from }) => from)));
  }

  private report(property: Property, message: string): void {
    this.world.report(property, `${this.threadId}: ${message}`);
  }
}

/** The outcome that is surely stored. In a turn that ran to its end, every wait has one. */
function findFinal({ outcomes }: Site, isWhole: boolean): Outcome | undefined {
  const stored = outcomes.filter(mayBeStored).sort((a, b) => a.by.committedAt - b.by.committedAt);
  return stored.find(({ by }) => by.isKept) ?? (isWhole ? stored.at(-1) : undefined);
}
