/** Where a run enters a graph: `addEdge(START, "first")`. */
export const START = "__start__";
/** The type of {@link START}. */
export type START = typeof START;

/** Where a branch stops: `addEdge("last", END)`, or a router's result. */
export const END = "__end__";
/** The type of {@link END}. */
export type END = typeof END;

/** How deep a value may nest. Far beyond real data, and well within the stack. */
export const MAX_DEPTH = 1_000;
