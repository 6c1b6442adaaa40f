/** One timed piece of work. It throws if the result is wrong. */
export type Work = () => Promise<void>;

/** How each library does each workload. A workload builds its graph once, and is then timed many times. */
export interface Side<Saver> {
  open(storage: string, target: string): Promise<Saver>;
  loop(steps: number, saver?: Saver): Work;
  chain(nodes: number): Work;
  shortRuns(runs: number, atOnce: boolean): Work;
  manyRuns?(runs: number, saver?: Saver): Work;
  wideLoop(steps: number, keys: number): Work;
  sends(count: number, saver?: Saver): Work;
  subgraphs(count: number, nodes: number): Work;
  chunks(count: number): Work;
  chat(turns: number, saver: Saver): Work;
  approvals(threads: number, saver: Saver): Work;
}

/** One row of a table: its name, the ratio to reach on each storage, and the work. */
export interface Workload {
  readonly name: string;
  readonly targets: Readonly<Record<string, number>>;
  make<Saver>(side: Side<Saver>, saver: Saver): Work;
}

const stored = (memory: number, sqlite: number, postgres: number) => ({ memory, sqlite, postgres });

export const WORKLOADS: readonly Workload[] = [
  { name: "a loop of 500 steps", targets: { none: 200 }, make: (side) => side.loop(500) },
  { name: "a chain of 200 nodes", targets: { none: 80 }, make: (side) => side.chain(200) },
  { name: "200 runs of 3 nodes, in turn", targets: { none: 50 }, make: (side) => side.shortRuns(200, false) },
  { name: "200 runs of 3 nodes, at once", targets: { none: 50 }, make: (side) => side.shortRuns(200, true) },
  { name: "200 steps over 100 keys", targets: { none: 60 }, make: (side) => side.wideLoop(200, 100) },
  { name: "500 Sends into reducers", targets: { none: 50 }, make: (side) => side.sends(500) },
  { name: "20 subgraphs of 5 nodes", targets: { none: 40 }, make: (side) => side.subgraphs(20, 5) },
  { name: "10,000 custom chunks", targets: { none: 8 }, make: (side) => side.chunks(10_000) },
  { name: "a loop of 200 steps", targets: stored(20, 15, 4), make: (side, saver) => side.loop(200, saver) },
  { name: "a chat of 100 turns", targets: stored(20, 10, 10), make: (side, saver) => side.chat(100, saver) },
  {
    name: "50 threads paused and resumed",
    targets: stored(20, 10, 10),
    make: (side, saver) => side.approvals(50, saver),
  },
  { name: "200 Sends", targets: stored(10, 8, 8), make: (side, saver) => side.sends(200, saver) },
];

/** What stepgraph does beside Mastra, DBOS and XState. The goals are ratios to the fastest of those. */
export const ENGINE_WORKLOADS: readonly Workload[] = [
  {
    name: "100 runs of 3 steps at once",
    targets: { none: 5, memory: 5, postgres: 8 },
    make: (side, saver) => side.manyRuns!(100, saver),
  },
  {
    name: "a loop of 200 steps",
    targets: { none: 5, memory: 5, postgres: 3.6 },
    make: (side, saver) => side.loop(200, saver),
  },
];

/** Throws unless a result is what it should be. */
export function check(got: unknown, expected: unknown): void {
  if (got !== expected) throw new Error(`Expected ${expected}, got ${got}`);
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

let threads = 0;
export const newThreadId = (): string => `${process.pid}-${threads++}`;

const TEXTS = range(64).map(() =>
  range(100)
    .map(() => Math.random().toString(36).slice(2, 12).padEnd(10))
    .join(""),
);

/** A chat message of 1 kB. */
export const message = (role: string, index: number) => ({ role, content: TEXTS[index % TEXTS.length]! });
