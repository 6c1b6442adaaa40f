// The times at which the schedule has fired. A runner fires it under the lease of a hidden thread, whose commit says
// when it is next due, so each commit must account for the latest time that it passes over.
import type { Cluster } from "./cluster.js";
import type { Host } from "./host.js";
import type { Schedule } from "./scenario.js";
import type { Tenure } from "./tenure.js";

/** The hidden thread of the schedule. */
export const ALARM = '~stepgraph/alarm/["job","job"]';

/** A runner that is well fires a time within the first of these, and its run ends within the second. */
const [LATE_MS, RUN_MS] = [3_000, 40_000];

export function toCron(schedule: Schedule): string {
  return `*/${getPeriod(schedule) / 1000} * * * * *`;
}

function getPeriod({ rare }: Schedule): number {
  return rare ? 20_000 : 5_000;
}

interface Firing {
  readonly runId: string;
  readonly threadId: string;
  readonly isLate: boolean;
}

export class Firings {
  /** The run of each time that has fired. */
  readonly runs = new Map<number, Firing>();
  private readonly period: number;
  /** All times before this one have fired, or were passed over. */
  private nextAt: number | undefined;
  /** The tenures of the alarm that began while a firing was under way. */
  private readonly overlapping = new Set<Tenure>();

  constructor(
    private readonly cluster: Cluster,
    schedule: Schedule,
  ) {
    this.period = getPeriod(schedule);
  }

  noteAcquire(threadId: string, tenure: Tenure): void {
    if (threadId === ALARM && this.isUnderWay()) this.overlapping.add(tenure);
  }

  notePost(host: Host, { id, threadId, text }: { id: string; threadId: string; text: string }): void {
    const { cluster } = this;
    const time = Date.parse(/\d{4}-[\d-]+T[\d:.]+Z/.exec(text)?.[0] ?? "");
    const report = (problem: string) => cluster.report("schedules", `${new Date(time).toISOString()} ${problem}`);
    const tenure = host.acquired.get(ALARM);
    cluster.trace(() => `${host.name} fires ${new Date(time).toISOString()}`);
    if (this.runs.has(time)) report("has fired twice");
    if (time % this.period !== 0 || time > cluster.clock.date) report("has fired, and is no time that has come");
    if (time < this.findLatest(tenure?.acquiredAt ?? Infinity)) report("has fired, and a later time was missed");
    // A post needs no lease, so a runner that was frozen past its own may still fire the time that it had chosen.
    const isLate = !!tenure?.isOusted;
    if (!isLate && this.isUnderWay((firing) => !firing.isLate)) report("has fired while another firing was under way");
    this.runs.set(time, { runId: id, threadId, isLate });
  }

  noteCommit(threadId: string, tenure: Tenure, nextAt = Infinity): void {
    if (threadId !== ALARM) return;
    const latest = nextAt - this.period;
    if (latest >= (this.nextAt ?? Infinity) && !this.runs.has(latest) && !this.overlapping.has(tenure))
      this.cluster.report("schedules", "the latest time was passed over, and no firing was under way");
    this.nextAt = nextAt;
  }

  /** Checks, long after the last fault, that the schedule is up to date and its runs are whole. */
  verify(): void {
    const { cluster } = this;
    if ((this.nextAt ?? 0) < cluster.clock.date - LATE_MS) cluster.report("schedules", "the schedule has stopped");
    for (const [time, { runId, threadId }] of this.runs) {
      const address = `job ${new Date(time).toISOString()}`;
      const effects = cluster
        .getThread(threadId)
        .ledger.listDone()
        .filter((one) => one.startsWith(address));
      const isDone = cluster.findMessage(runId)?.state === "done";
      const isRecent = time > cluster.clock.date - RUN_MS;
      if (isDone ? effects.length !== 2 : !isRecent) cluster.report("schedules", `${address} has not run to its end`);
    }
  }

  private findLatest(date: number): number {
    return date - (date % this.period);
  }

  private isUnderWay(counts = (_: Firing) => true): boolean {
    const states = [...this.runs.values()]
      .filter(counts)
      .map(({ runId }) => this.cluster.findMessage(runId)?.state ?? "");
    return states.some((state) => ["queued", "running", "paused"].includes(state));
  }
}
