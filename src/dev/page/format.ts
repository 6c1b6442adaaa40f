import type { JsonPath } from "../../core/json.js";
import type { TokenUsage } from "../chat.js";
import type { NodePath, StepRow } from "../protocol.js";

const KIND_LABELS = { input: "Input", edit: "Edit", fork: "Fork" };
const STOPS = {
  paused: "Paused in",
  failed: "Failed in",
  cancelled: "Cancelled in",
  pending: "Part of",
  done: "Ended in",
};

export function formatStepTitle({ kind, status, nodes, endsWait }: StepRow): string {
  if (endsWait) return "Wait ended";
  if (kind !== "step" && kind !== "stop") return KIND_LABELS[kind];
  const names = nodes.map(([name, count]) => (count > 1 ? `${name} ×${count}` : name)).join(", ") || "End";
  return kind === "stop" ? `${STOPS[status]} ${names}` : names;
}

export function formatNodePath(path: NodePath): string {
  return path.join(" › ");
}

export function formatJsonPath(path: JsonPath): string {
  return path.map((key, index) => (typeof key === "number" ? `[${key}]` : index > 0 ? `.${key}` : key)).join("");
}

export function formatUsage({ input, output }: TokenUsage): string {
  return `${formatCount(input, "token")} in, ${output.toLocaleString()} out`;
}

export function formatDuration(ms: number): string {
  if (ms < 0.1) return "<0.1 ms";
  if (ms < 10) return `${ms.toFixed(1)} ms`;
  if (ms < 1_000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1_000);
  return seconds < 60 ? `${(ms / 1_000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** A time span in its two largest units, such as "2 d 3 h". */
export function formatTimeLeft(ms: number): string {
  const seconds = Math.ceil(ms / 1_000);
  const counts = { d: seconds / 86_400, h: (seconds / 3_600) % 24, min: (seconds / 60) % 60, s: seconds % 60 };
  const parts = Object.entries(counts).map(([unit, count]) => (count >= 1 ? `${Math.floor(count)} ${unit}` : ""));
  const first = parts.findIndex(Boolean);
  return parts
    .slice(first, first + 2)
    .filter(Boolean)
    .join(" ");
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** The time of day for today, and otherwise the date. */
export function formatTime(time: number): string {
  return (new Date(time).toDateString() === new Date().toDateString() ? TIME : DAY).format(time);
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}
