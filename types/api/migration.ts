/**
 * One step in a graph's history, for threads that an older version stored. Keep every step in the list for good.
 *
 * @example
 * const migrate: Migration[] = [
 *   { version: 1, renameNodes: { check: "review" } },
 *   { version: 2, state: ({ tag, ...rest }) => ({ ...rest, tags: [tag] }) },
 * ];
 */
export interface Migration {
  /** A whole number above the previous step's. Threads stored before the first step are at version 0. */
  readonly version: number;
  /** Old names to new ones. */
  readonly renameNodes?: Readonly<Record<string, string>> | undefined;
  /** Old keys to new ones: in the state, and wherever a step that has not ended holds them. */
  readonly renameKeys?: Readonly<Record<string, string>> | undefined;
  /** Gives the new state from the old, after `renameKeys`. A key that it leaves out is dropped. */
  readonly state?: ((values: Record<string, any>) => Record<string, unknown>) | undefined;
  /** Gives a `Send`'s new payload. Of one that stands in for the state, it gets only the fields of its own. */
  readonly payload?: ((payload: any, node: string) => unknown) | undefined;
  /** Gives the new form of what a finished task of an unfinished step wrote, where `state` cannot tell. */
  readonly update?: ((update: Record<string, any>, node: string) => Record<string, unknown>) | undefined;
}
