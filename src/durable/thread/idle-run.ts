// Stand-ins for a graph that is edited, or of which one task runs here, while the code around it is not running.
import type { State } from "../../channels/state.js";
import { createPlaceholder } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import type { Node } from "../../engine/program.js";
import type { Run, RunOwner } from "../../engine/run.js";

/** The context of an edit that was given none. */
export const NO_CONTEXT = createPlaceholder(
  "INVALID_CONTEXT",
  "A router reads the context, so updateState needs it: pass { context }.",
);

/** Stands for the task of such a subgraph. */
export function createIdleOwner(run: Run, node: Node, state: State): RunOwner {
  return {
    run,
    node,
    state,
    ended: false,
    isCached: false,
    isWithin: () => false,
    reportProgress: noop,
    restrictCaching: noop,
  };
}
