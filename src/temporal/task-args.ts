import type { UnmetJoin } from "../../types/api/results.js";
import type { GraphError } from "../core/errors.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import type { EffectsRecord, RootFrame, WorkRecord } from "../pregel/frame.js";
import type { RunArgs } from "./protocol.js";

/** One task of a step, with all that another worker needs in order to run it as the run's own worker would. */
export interface TaskArgs extends RunArgs {
  /** The workflow that waits for it. */
  readonly senderId: string;
  /** The subgraph nodes above its node. */
  readonly path: readonly string[];
  readonly node: string;
  readonly taskId: string;
  readonly step: number;
  /** The keys that were taken out of its input. */
  readonly untracked: readonly string[];
  /** A {@link ThreadExcerpt} as JSON, since it is encoded already. */
  readonly surroundings: string;
}

/** What a task finds in its thread. */
export type ThreadExcerpt = Pick<RootFrame, "nonce" | "mark" | "memories"> & {
  /** Its questions and calls so far. Absent within a subgraph that stores nothing. */
  readonly work?: WorkRecord | undefined;
};

/** How a task ended. */
export interface TaskReport {
  readonly status: "done" | "paused" | "failed" | "cancelled";
  readonly error?: unknown;
  /** An answer that a graph within the node refused. */
  readonly refusal: GraphError | undefined;
  /** Whether a graph within the node has stopped at a breakpoint. */
  readonly atBreakpoint: boolean;
  /** The joins that its subgraph left half filled. */
  readonly unmet: readonly UnmetJoin[];
  /** A {@link TaskChanges} as JSON. */
  readonly changes: string;
}

/** What a task leaves for its thread. */
export type TaskChanges = Pick<ThreadExcerpt, "work" | "memories"> & { readonly effects?: EffectsRecord | undefined };

const WORK = ["state", "asked", "calls", "misses"] as const;

/** A task's questions and calls, without the rest of its record. */
export function readWork(place: DocumentCursor<WorkRecord>): WorkRecord {
  return Object.fromEntries(WORK.map((field) => [field, place.get(field)]));
}

/** Replaces a task's questions and calls. */
export function writeWork(place: DocumentCursor<WorkRecord>, work: WorkRecord): void {
  for (const field of WORK) place.put(field, work[field]);
}

/** The memories of the subgraphs at this path or below it. */
export function readMemories(
  root: DocumentCursor<RootFrame>,
  path: readonly string[],
): NonNullable<RootFrame["memories"]> {
  const prefix = `${JSON.stringify(path).slice(0, -1)},`;
  return Object.fromEntries(Object.entries(root.get("memories") ?? {}).filter(([name]) => name.startsWith(prefix)));
}
