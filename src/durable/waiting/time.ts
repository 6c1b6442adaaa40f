import { describeType, GraphError } from "../../core/errors.js";
import { isInstance } from "../../core/realm.js";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
/** A longer time is more likely a timestamp that was meant as a date. */
const MAX_DELAY_MS = 3_653 * 86_400_000;

/** A time that has been checked: a moment, or else so many milliseconds from now. */
export interface ParsedTime {
  readonly at?: number;
  readonly delayMs: number;
}

/** Reads milliseconds, a text such as "3d", or a `Date`. `name` says in an error what it is. */
export function parseTime(name: string, time: unknown): ParsedTime {
  if (isInstance(time, Date) && !Number.isNaN(time.getTime())) return { at: time.getTime(), delayMs: 0 };
  const [, count, unit = ""] = (typeof time === "string" && /^(\d*\.?\d+(?:e[+-]?\d+)?)([a-z]+)$/.exec(time)) || [];
  const ms = typeof time === "number" ? time : Number(count) * Number(UNIT_MS[unit]);
  if (ms >= 0 && ms <= MAX_DELAY_MS) return { delayMs: Math.ceil(ms) };
  const expected =
    ms > MAX_DELAY_MS && ms < Infinity
      ? "at most ten years from now. For a moment in time, pass a Date"
      : 'milliseconds from 0 up, a text such as "90s" or "3d" (in ms, s, m, h, d or w), or a Date';
  throw new GraphError("INVALID_OPTION", `${name} is ${describeTime(time)}, but must be ${expected}.`);
}

function describeTime(time: unknown): string {
  if (isInstance(time, Date)) return "an invalid Date";
  if (typeof time === "string") return JSON.stringify(time.slice(0, 40));
  return typeof time === "number" ? String(time) : describeType(time);
}
