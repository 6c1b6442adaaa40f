// The times of a cron text in a time zone. croner gives them, but for the hours around a change of the clocks:
//
//   the clocks go forward at 02:00    "30 2 * * *" fires at 03:30, also when asked at 03:10
//   the clocks go back at 03:00       "30 2 * * *" fires at the first 02:30 only; "30 * * * *" fires at both
import { Cron, CronPattern } from "croner";
import { checkOption, GraphError, getMessage } from "../core/errors.js";

/** No zone moves its clocks by more. */
const MAX_SHIFT_MS = 7_200_000;

/** A cron text that has been checked. All times are milliseconds since 1970. */
export class CronTimes {
  private readonly cron: Cron;
  private readonly zone: Intl.DateTimeFormat;

  /** `name` says in an error whose text it is. */
  constructor(
    name: string,
    readonly text: string,
    readonly timeZone = "UTC",
  ) {
    // croner takes a text with a colon for a date.
    const isText = typeof text === "string" && !text.includes(":");
    checkOption(`The cron of ${name}`, text ?? null, isText, 'a text such as "0 3 * * *"');
    try {
      this.zone = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
    } catch (cause) {
      const problem = `The timeZone of ${name} is ${JSON.stringify(timeZone)}, which is no time zone.`;
      throw new GraphError("INVALID_OPTION", `${problem} Give a name such as "Europe/Oslo".`, { cause });
    }
    const refuse = (why: string, cause?: unknown): GraphError =>
      new GraphError("INVALID_OPTION", `The cron of ${name} is ${JSON.stringify(text)}: ${why}`, { cause });
    try {
      this.cron = new Cron(text, { timezone: timeZone });
    } catch (cause) {
      throw refuse(getMessage(cause).replace("CronPattern: ", ""), cause);
    }
    // One whose years are over is no mistake, and must not keep its runner from starting.
    if (this.findNext(Date.now()) === undefined && this.findNext(0) === undefined)
      throw refuse("no date fits it. Check its day and month.");
  }

  /** The first time after this one. */
  findNext(after: number): number | undefined {
    const [before, current, later] = [
      this.getOffset(after - MAX_SHIFT_MS),
      this.getOffset(after),
      this.getOffset(after + MAX_SHIFT_MS),
    ];
    const times: number[] = [];
    if (current > before) {
      const skipped = this.findNextAt(before, after);
      if (this.getOffset(skipped - (current - before) * 60_000) === before) times.push(skipped);
    } else if (later < before && this.isHourly()) {
      for (const offset of [before, later]) {
        const time = this.findNextAt(offset, after);
        if (time <= after + MAX_SHIFT_MS && this.getOffset(time) === offset) times.push(time);
      }
      if (times.length > 0) return Math.min(...times);
    }
    let next = this.cron.nextRun(new Date(after));
    // Within the repeated hour, it answers with the first of the two.
    while (next && next.getTime() <= after) next = this.cron.nextRun(next);
    return next ? Math.min(next.getTime(), ...times) : times[0];
  }

  /** The last time after the first of these, and up to the second. It looks back ever further, so a long gap costs little. */
  findLatest(after: number, until: number): number | undefined {
    for (let span = 1_000; ; span *= 4) {
      const from = Math.max(until - span, after);
      let latest: number | undefined;
      for (let time = this.findNext(from); time !== undefined && time <= until; time = this.findNext(time))
        latest = time;
      if (latest !== undefined || from === after) return latest;
    }
  }

  private isHourly(): boolean {
    return new CronPattern(this.text).hour.every(Boolean);
  }

  /** The next time if the zone kept this offset, or else one long after. */
  private findNextAt(utcOffset: number, after: number): number {
    return new Cron(this.text, { utcOffset }).nextRun(new Date(after))?.getTime() ?? after + 2 * MAX_SHIFT_MS;
  }

  /** The zone's minutes ahead of UTC. */
  private getOffset(time: number): number {
    const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(this.zone.format(time)) ?? [];
    return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes));
  }
}
