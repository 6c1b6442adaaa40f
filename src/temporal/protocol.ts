// What passes through Temporal. The workflow imports this file, so it holds only types.
import type { RunOptions } from "../../types/api/run-options.js";

/** A text on its way to another machine: the text itself if it is short, and otherwise where it lies in scratch. */
export type Parcel = string | { readonly log: string; readonly pieces: number };

/** One job for a worker. It is one workflow, with one activity. */
export interface Call {
  readonly kind: "run" | "update" | "task";
  readonly graph: string;
  readonly order: Parcel;
}

/** How a call ended. */
export interface Outcome {
  /** Its value, or its error if it failed. */
  readonly parcel: Parcel;
  /** What Temporal's own tools show of that error. */
  readonly failure?: { readonly code: string; readonly message: string } | undefined;
}

/** What a client needs from the database, which only workers can reach. Each is safe to repeat. */
export type Errand = { readonly graph: string } & (
  | { readonly op: "write"; readonly log: string; readonly pieces: readonly string[]; readonly after?: number }
  | { readonly op: "read"; readonly log: string; readonly after: number }
  | { readonly op: "clear"; readonly callId: string }
  | { readonly op: "getState" | "getStateHistory"; readonly callId: string; readonly query: string }
);

/** What an errand gave, or its encoded error. */
export type Reply = { readonly value?: unknown; readonly error?: string };

/** The options that a run takes from its caller as they are. */
export type PlainOptions = Omit<RunOptions, "context" | "signal" | "drain" | "hooks">;

/** Where a streamed run's chunks go, and which are wanted. */
export interface StreamOrder {
  readonly log: string;
  readonly modes: readonly string[];
  readonly subgraphs: boolean;
}

/** The order of a run, or of an edit. */
export interface RunOrder {
  readonly input: unknown;
  readonly options: PlainOptions & { readonly threadId: string; readonly asNode?: string | undefined };
  readonly seed: unknown;
  readonly stream?: StreamOrder | undefined;
}
