import { Random } from "./random.js";
import {
  type Graph,
  LONGEST_SPAN,
  type Move,
  type Node,
  type Scenario,
  type Stage,
  type Statement,
  type StatementKind,
} from "./scenario.js";

/** Where in a program something is generated, which decides what may stand there. */
interface Place {
  readonly depth: number;
  /** Within a graph that stores nothing, which cannot pause, and repeats its work. */
  readonly isUnstored?: boolean;
  /** Within a `Send`, where the calls of a graph that remembers would come in no fixed order. */
  readonly isSent?: boolean;
  readonly isRaced?: boolean;
}

const MAX_DEPTH = 3;

/** The scenario of a seed. Each leaves out some features, so that the others meet more often. */
export function generate(seed: number): Scenario {
  const random = new Random(Math.imul(seed, 0x2c1b3c6d));
  const { sometimes, sends, createProgram } = createGenerator(random, false);
  const firsts = { edit: sometimes(4), fork: sometimes(2), prune: 1, migrate: sometimes(2), restart: 1 };
  const accidents = { crash: sometimes(5), partition: sometimes(1), abort: sometimes(4), failure: sometimes(4) };
  const createMove = (): Move => ({
    first: random.chance(0.4) && random.weigh(firsts),
    update: random.chance(0.1),
    twice: random.chance(0.15),
    rival: random.chance(0.4),
    waits: random.chance(0.6),
    refused: random.chance(0.1),
    streams: random.chance(0.2),
    accident: random.chance(0.6) && random.weigh({ ...accidents, misroute: sends * 6, drain: 1, prune: 0.5, click: 1 }),
    after: random.between(0, random.pick([5, 12, 30])),
  });

  return {
    timing: seed,
    program: createProgram(),
    moves: random.list(0, 6, createMove),
    twoTurns: random.chance(0.2),
    neighbour: random.chance(0.15),
    durability: random.chance(0.2) && random.pick(["async", "exit"] as const),
    maxConcurrency: random.chance(0.15) && random.between(1, 2),
    failFast: random.chance(0.1),
    slow: random.chance(0.5),
    lossy: random.chance(0.2),
  };
}

/** Chooses the features of a program. One that is `forRunners` sleeps, takes mail and has deadlines, but no breakpoints. */
export function createGenerator(random: Random, forRunners: boolean) {
  const sometimes = (weight: number): number => (random.chance(0.6) ? weight : 0);
  // No replay can repeat the order of two timers, so a program that has them must not rest on its order.
  const hasWaits = !forRunners && random.chance(0.15);
  const leaves = { effect: 4, ask: sometimes(4), spend: sometimes(2), whoami: sometimes(0.5), wait: hasWaits ? 3 : 0 };
  const [draw, race] = hasWaits ? [0, 0] : [sometimes(4), sometimes(2)];
  const nested = { task: sometimes(2), all: sometimes(4), catch: sometimes(2), invoke: sometimes(1.5) };
  const [subgraphs, breakpoints, sends] = [sometimes(0.35), sometimes(0.3), sometimes(0.35)];
  const waits = forRunners ? { sleep: sometimes(5), receive: 1 + sometimes(6) } : { sleep: 0, receive: 0 };
  let budget = random.between(3, 14);

  const createBody = (place: Place, least = 0): Statement[] =>
    random.list(least, budget > 0 ? 3 : least, () => createStatement(place));

  function createStatement(place: Place): Statement {
    const mayNest = budget-- > 0 && place.depth < MAX_DEPTH;
    const weights = { ...leaves, ...waits, draw, ...(mayNest && { ...nested, race }) };
    const kind = random.weigh({
      ...weights,
      ...(place.isUnstored && { ask: 0, sleep: 0, receive: 0, draw: 0, race: 0 }),
    });
    return { do: kind, ...createFields(kind, { ...place, depth: place.depth + 1 }) };
  }

  function createFields(kind: StatementKind, inner: Place): Omit<Statement, "do"> {
    const keyed = random.chance(0.15);
    if (kind === "effect")
      return { keyed, instant: random.chance(0.25), long: random.chance(0.1), abortable: random.chance(0.3) };
    if (kind === "draw") return { keyed, instant: random.chance(0.25) };
    if (kind === "ask") return { keyed, checked: random.chance(0.2), ...(forRunners && createTime(0.7)) };
    if (kind === "sleep") return { keyed, ...createTime(1) };
    if (kind === "receive") return { keyed, takes: random.pick([undefined, "b", "ab"] as const), ...createTime(0.6) };
    if (kind === "task") return { keyed, retry: random.chance(0.2), body: createBody(inner, 1) };
    if (kind === "catch") return { catchesAll: random.chance(0.5), body: createBody(inner) };
    if (kind === "invoke") return { keyed, bare: random.chance(0.4), graph: createSubgraph(inner) };
    if (kind !== "all" && kind !== "race") return {};
    const branch = { ...inner, isRaced: inner.isRaced || kind === "race" };
    return { branches: random.list(2, 3, () => createBody(branch, 1)) };
  }

  function createTime(probability: number): Pick<Statement, "span" | "dated"> {
    return random.chance(probability) ? { span: random.between(0, LONGEST_SPAN), dated: random.chance(0.15) } : {};
  }

  function createSubgraph(place: Place): Graph {
    const { isSent, isUnstored = false, isRaced } = place;
    const kind = random.weigh({ inherit: 4, thread: isSent || isUnstored ? 0 : 2, none: isRaced ? 0 : 1 });
    const graph = createGraph({ ...place, isUnstored: isUnstored || kind === "none" });
    return { ...graph, checkpointer: kind === "inherit" ? undefined : kind };
  }

  function createGraph(place: Place): Graph {
    return { stages: random.list(1, budget > 0 ? (place.depth > 0 ? 2 : 3) : 1, () => createStage(place)) };
  }

  function createStage(place: Place): Stage {
    const isSent = budget > 0 && random.chance(sends);
    const inner = { ...place, isSent: !!(place.isSent || isSent) };
    return {
      breakpoint: place.isUnstored || forRunners ? undefined : random.chance(breakpoints),
      ...(isSent && { sends: random.between(1, 3), keyed: random.chance(0.3) }),
      nodes: random.list(1, isSent || budget <= 0 ? 1 : 2, () => createNode(inner)),
    };
  }

  function createNode(place: Place): Node {
    const retry = random.chance(0.15);
    if (budget-- > 0 && place.depth < MAX_DEPTH && random.chance(subgraphs))
      return { retry, graph: createSubgraph({ ...place, depth: place.depth + 1 }) };
    return { retry, body: createBody(place) };
  }

  function createProgram(): Node {
    const root = { depth: 0 };
    return random.chance(0.3)
      ? { retry: random.chance(0.15), body: createBody(root, 2) }
      : { graph: createGraph(root) };
  }

  return { sometimes, sends, createProgram };
}
