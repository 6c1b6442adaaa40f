import type { Project } from "./project.js";

/** What a worker is started with. */
export interface Orders {
  readonly project: Project;
  readonly recursionLimit: number;
  /** The origins of other pages that may call the server. */
  readonly origins: readonly string[];
  /** Why the last worker ended. This one then loads nothing, and only shows that. */
  readonly problem?: string | undefined;
}

/** What a worker tells its supervisor. */
export type Report =
  | { readonly stepgraph: "imported"; readonly file: string }
  | { readonly stepgraph: "loaded"; readonly graphs: readonly string[] }
  | { readonly stepgraph: "failed"; readonly problem: string; readonly missing: boolean }
  | { readonly stepgraph: "reload" };

/** Comes with each socket that a worker is to serve. */
export const CONNECTION = "stepgraph:connection";
