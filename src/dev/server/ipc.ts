import type { NodePath, PageEvents } from "../protocol.js";
import type { DevProject } from "./project.js";

/** What a worker is started with. */
export interface WorkerConfig {
  readonly project: DevProject;
  readonly recursionLimit: number;
  /** The origins of other pages that may call the server. */
  readonly origins: readonly string[];
  /** It shows the threads of the graphs' own checkpointers, and runs nothing. */
  readonly readOnly: boolean;
  /** Why the last worker ended. This one then loads nothing, and only says that. */
  readonly problem?: string | undefined;
}

/** What a worker sends to its supervisor. The key `stepgraph` sets these apart from messages of the user's code. */
export type WorkerMessage =
  | { readonly stepgraph: "listening"; readonly port: number }
  | { readonly stepgraph: "imported"; readonly file: string }
  | { readonly stepgraph: "loaded"; readonly graphs: readonly string[] }
  | { readonly stepgraph: "failed"; readonly problem: string; readonly missing: boolean }
  /** Without `nodes`, the thread has no run any more. */
  | { readonly stepgraph: "activity"; readonly thread: string; readonly nodes: readonly NodePath[] | undefined }
  | { readonly stepgraph: "changed" | "source" }
  | ({ readonly stepgraph: "tokens" } & PageEvents["tokens"]);

/** The message is written before this returns, so it arrives even if the user's code then keeps the worker busy. */
export function sendToSupervisor(message: WorkerMessage): void {
  if (process.connected) process.send?.(message);
}
