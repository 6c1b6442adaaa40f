import type { StreamMode } from "../../../types/api/stream-mode.js";

/** The protocol's stream modes. */
export const PROTOCOL_MODES = [
  "values",
  "updates",
  "tasks",
  "checkpoints",
  "custom",
  "messages-tuple",
  "messages",
  "tools",
  "events",
] as const;

export type ProtocolMode = (typeof PROTOCOL_MODES)[number];

/** What a background run records by default. */
export const BACKGROUND_MODES: readonly ProtocolMode[] = ["values", "updates", "messages-tuple", "custom"];

/** What a run can record: those modes, and the events of its thread's stream. */
export type RecordedMode = ProtocolMode | "thread";

/** For each of them, the graph's modes that its events are made from. */
export const GRAPH_MODES: Record<RecordedMode, readonly StreamMode[]> = {
  values: ["values"],
  updates: ["tasks"],
  tasks: ["tasks"],
  checkpoints: ["checkpoints"],
  custom: ["custom"],
  "messages-tuple": ["messages"],
  messages: ["messages"],
  tools: ["messages"],
  events: ["tasks", "messages", "custom"],
  thread: ["values", "checkpoints", "tasks", "messages", "custom"],
};
