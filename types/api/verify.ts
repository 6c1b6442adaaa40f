/** What keeps a thread from carrying on. */
export type CauseKind =
  | "node"
  | "join"
  | "write"
  | "key"
  | "value"
  | "payload"
  | "version"
  | "migration"
  | "codec"
  | "mail"
  | "input"
  | "graph"
  | "unreadable";

/** One reason why threads cannot carry on, with those threads. */
export interface StrandedThreads {
  readonly kind: CauseKind;
  /** The name under which their graph was given. Absent if it is not known which graph is theirs. */
  readonly graph?: string;
  /** The subgraph nodes that hold the cause, outermost first. */
  readonly path: readonly string[];
  /** The node, key, mail, version or graph that it is about, if it is about one. */
  readonly name?: string;
  /** What is wrong, in a sentence. */
  readonly problem: string;
  /** What would help. */
  readonly fix: string;
  /** The source of a step for `migrate`, if one would help. What only you can know stands in angle brackets. */
  readonly step?: string;
  /** The message of the error that a run on the first of the threads gets, if it gets one. */
  readonly error?: string;
  readonly count: number;
  /** The first `maxIds` of them. */
  readonly threadIds: readonly string[];
}

/** How far a check has got. */
export interface VerifyProgress {
  /** How many threads have been checked. */
  readonly checked: number;
  /** How many of those cannot carry on. */
  readonly stranded: number;
}

/**
 * What `verifyThreads` finds, and `stepgraph verify --json` prints.
 *
 * @example
 * const listFixes = (report: VerifyReport) => report.causes.map(({ fix }) => fix);
 */
export interface VerifyReport extends VerifyProgress {
  /** The commonest first. */
  readonly causes: readonly StrandedThreads[];
}

/** The second argument of `verifyThreads`. */
export interface VerifyOptions {
  /** Also checks the threads that are done, which a new turn would open. */
  readonly all?: boolean | undefined;
  /** Checks only the threads of these graphs, and passes over those that belong to none of the given ones. */
  readonly only?: readonly string[] | undefined;
  /** How many ids to keep for each cause. Default: 10,000. */
  readonly maxIds?: number | undefined;
  /** Is called after every few hundred threads at most. */
  readonly onProgress?: ((progress: VerifyProgress) => void) | undefined;
}
