import type { DevProject } from "./project.js";

/** What a worker is started with. */
export interface WorkerConfig {
  readonly project: DevProject;
  readonly recursionLimit: number;
  /** The origins of other pages that may call the server. */
  readonly origins: readonly string[];
  /** Why the last worker ended. This one then loads nothing, and only shows that. */
  readonly problem?: string | undefined;
}

/** What a worker sends to its supervisor. The key `stepgraph` sets these apart from messages of the user's code. */
export type WorkerMessage =
  | { readonly stepgraph: "imported"; readonly file: string }
  | { readonly stepgraph: "loaded"; readonly graphs: readonly string[] }
  | { readonly stepgraph: "failed"; readonly problem: string; readonly missing: boolean }
  | { readonly stepgraph: "reload" };

/** Comes with each socket that a worker is to serve. */
export const CONNECTION = "stepgraph:connection";
