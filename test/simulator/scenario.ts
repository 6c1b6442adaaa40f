// All that one simulation does, as plain data. It stays valid when an item of a list or an optional field is removed,
// which is how it shrinks.

export type Optional<T> = { readonly [Key in keyof T]?: T[Key] | undefined };

/** The lengths of time that a scenario can name. It names one by its index, so that it shrinks in a few steps. */
const SPANS = [0, 3, 25, 300, 1_500, 6_000, 15_000];

export const LONGEST_SPAN = SPANS.length - 1;

export function toMs(span = 0): number {
  return SPANS[span] ?? 0;
}

/** One statement of a node, a task or an entrypoint. Each takes the value of the one before it. */
export type Statement = { readonly do: StatementKind } & Optional<{
  /** Of a `task` or a `catch`. */
  body: readonly Statement[];
  /** Of an `all` or a `race`. */
  branches: readonly (readonly Statement[])[];
  /** Of an `invoke`. */
  graph: Graph;
  /** The call or the question has a `key`. */
  keyed: true;
  /** The effect does its work at once. */
  instant: true;
  /** The effect takes longer than a lease. */
  long: true;
  /** The effect stops when its signal aborts. */
  abortable: true;
  /** The question has a schema of its own for its answer. */
  checked: true;
  /** The `catch` takes whatever is thrown, be it a pause. */
  catchesAll: true;
  /** The graph is called by its own `invoke`, and not by the runtime's. */
  bare: true;
  retry: true;
  /** The length of a `sleep`, or the deadline of an `ask` or a `receive`. */
  span: number;
  /** That time is given as a date, which is another on each replay. */
  dated: true;
  /** The mail that a `receive` takes. By default, "a". */
  takes: "b" | "ab";
}>;

export type StatementKind =
  /** A task with a side effect. */
  | "effect"
  /** A task without arguments that gives a new id, so that all its calls are equal. */
  | "draw"
  | "ask"
  | "sleep"
  | "receive"
  /** Makes what follows depend on the state's amount, which edits change. */
  | "spend"
  /** Waits for something that is not a task. */
  | "wait"
  /** A cached task whose result rests on its thread. */
  | "whoami"
  | "task"
  | "all"
  | "race"
  /** A task that runs the body and is then declined, and a fallback. */
  | "catch"
  | "invoke";

/** A node runs its body and ends with a side effect, or else is a subgraph. */
export type Node = Optional<{ body: readonly Statement[]; graph: Graph; retry: true }>;

/** The nodes of one step. With `sends`, each runs that many times. */
export type Stage = { readonly nodes: readonly Node[] } & Optional<{ breakpoint: true; sends: number; keyed: true }>;

export type Graph = { readonly stages: readonly Stage[] } & Optional<{ checkpointer: "thread" | "none" }>;

/** What befalls a call while it runs. */
type Accident = "crash" | "partition" | "abort" | "drain" | "failure" | "misroute" | "prune" | "click";

/** What the user does for one call, beside carrying on. */
export type Move = Optional<{
  /** Is done before the call. */
  first: "edit" | "fork" | "prune" | "migrate" | "restart";
  /** The call's Command also corrects the amount. */
  update: true;
  /** The call is made twice at once. */
  twice: true;
  /** A second call comes from another process. */
  rival: true;
  /** A second call waits for the thread. */
  waits: true;
  /** One of the answers is one that its question refuses. */
  refused: true;
  streams: true;
  accident: Accident;
  /** How many storage requests, storage replies, and starts and ends of effects come before the accident. */
  after: number;
}>;

/** What every kind of scenario has. */
export type Setting = {
  /** Decides how long everything takes, and the user's small choices. */
  readonly timing: number;
  /** A graph, or the body of an entrypoint. */
  readonly program: Node;
} & Optional<{
  /** The thread has a second turn. */
  twoTurns: true;
  /** Another thread runs on the same graph meanwhile. */
  neighbour: true;
  hasInbox: true;
  durability: "async" | "exit";
  maxConcurrency: number;
  failFast: true;
  /** Storage takes time to answer. */
  slow: true;
  /** Storage loses and repeats requests, and loses replies. */
  lossy: true;
}>;

export type Scenario = Setting & {
  /** One for each call. When they run out, the user just carries on. */
  readonly moves: readonly Move[];
};
