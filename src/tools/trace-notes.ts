// How the nodes of an agent tell tracing what only they know. Neither side imports the other's library.
import type { Hooks } from "../index.js";
import { tellHooks } from "../integration/index.js";

/** Something that a task adds to its trace. */
export type TraceNote =
  | { readonly type: "agent"; readonly provider: string | undefined; readonly modelId: string }
  | {
      readonly type: "answer";
      readonly finishReason: string;
      readonly inputTokens: number;
      readonly outputTokens: number;
    }
  | { readonly type: "tool-error"; readonly error: unknown };

/** The key under which hooks take notes. */
export const TAKE_NOTE: unique symbol = Symbol.for("stepgraph.takeNote");

/** Hooks that may take notes. */
export interface NotingHooks extends Hooks {
  [TAKE_NOTE]?(taskId: string, note: TraceNote): void;
}

/** Hands a note on a node's task to the hooks that take notes. */
export function addTraceNote(runtime: object, note: TraceNote): void {
  tellHooks(runtime, (hooks: NotingHooks, taskId) => hooks[TAKE_NOTE]?.(taskId, note));
}
