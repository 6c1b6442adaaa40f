// The words for each structural mistake. `compile()` uses the same, through functions that have these as their types.
// A template with `never` in it is `never`, so a mistake that is not made needs no test of its own.

/** @example type Problem = Reserved<"__end__">; // "'__end__' is reserved, and cannot name a node" */
export type Reserved<Name extends string> = `'${Name}' is reserved, and cannot name a node`;
export type AddedTwice<Name extends string> = `Node '${Name}' is added twice`;
export type LeavesEnd = "An edge cannot leave END";
export type EntersStart = "An edge cannot enter START";
export type NoEntry = "The graph has no edge from START";
export type Unreachable<Name extends string> = `Node '${Name}' cannot be reached from START`;
export type ManagedKey<Key extends string> = `'${Key}', which is managed by the run`;
export type NotANode<Subject extends string, Name extends string> = `${Subject} '${Name}', which is not a node`;
export type TakesPayload<
  Subject extends string,
  Name extends string,
> = `${Subject} '${Name}' by name, but that node takes a Send payload`;
export type NeedsCheckpointer<Name extends string> = `The graph pauses at '${Name}', so it needs a checkpointer`;
export type JoinNeverFills<
  To extends string,
  From extends string,
> = `The join into '${To}' waits for '${From}', which cannot run before it`;
