import type { GraphDescription, Routes } from "../../types/api/description.js";
import type { StateShape } from "../channels/keys.js";
import { END, START } from "../core/constants.js";
import { GraphError } from "../core/errors.js";
import { compareCodePoints } from "../core/order.js";
import { noop } from "../core/promise.js";
import { omitUnchecked } from "../core/schema.js";
import {
  type Barrier,
  formatJoinId,
  type Node,
  type Policy,
  type Program,
  type Router,
  type ValueMapper,
} from "../engine/program.js";
import { createSubgraphAction } from "../engine/subgraph/run.js";
import { currentAttempt } from "../engine/task/attempt.js";
import {
  type AnyCompileOptions,
  type BranchDefinition,
  type Definition,
  getNodeRoutes,
  isCheckpointer,
  type NodeDefinition,
} from "./definition.js";
import { linkKeys } from "./keys.js";

/** The callers of a graph pass and get the keys of its state. */
const KEYS: ValueMapper = {
  showsKeys: true,
  toInput: (value) => value,
  toUpdate: (value) => value,
  toOutput: (values) => values,
};

/** Resolves the names of a valid graph, so that a step looks nothing up that it need not. */
export function link(definition: Definition, options: AnyCompileOptions, description: GraphDescription): Program {
  const { checkpointer, routes } = options;
  const breakpoints = { before: new Set(options.interruptBefore), after: new Set(options.interruptAfter) };
  const sorted = definition.nodes.toSorted((a, b) => compareCodePoints(a.name, b.name));
  const nodes = new Map(
    sorted.map((node, rank) => [node.name, linkNode(node, rank, definition.defaults, breakpoints, routes)]),
  );
  const start = { ...linkNode({ name: START, body: noop, options: {} }, -1, {}, breakpoints, routes), who: "START" };
  const getSource = (name: string): Node => nodes.get(name) ?? start;

  const joins = new Map<string, Barrier>();
  for (const { from, to, required = false } of definition.edges) {
    if (typeof from !== "string") {
      const id = formatJoinId(from, to);
      joins.set(id, { id, from, to, required: required || (joins.get(id)?.required ?? false) });
    } else if (to !== END) {
      getSource(from).edges.push(getSource(to));
    }
  }
  for (const join of joins.values()) for (const name of join.from) getSource(name).joins.push(join);
  for (const branch of definition.branches) getSource(branch.from).routers.push(linkRouter(branch, routes));

  const shape = linkKeys(definition);
  for (const node of nodes.values()) checkSharedKeys(shape, node);
  return {
    name: options.name,
    ...shape,
    declaredOutputs: definition.schemas.output ? shape.keyList.filter(({ output }) => output) : [],
    nodes,
    start,
    joins,
    context: omitUnchecked(definition.schemas.context),
    events: omitUnchecked(definition.schemas.events),
    inbox: new Map([
      ...[...nodes.values()].flatMap(({ subgraph }) => [...(subgraph?.inbox ?? [])]),
      ...Object.entries(definition.schemas.inbox ?? {}),
    ]),
    pausesAt: [...nodes.values()].find(
      (node) => node.ask || node.answer || node.pauseBefore || node.pauseAfter || node.subgraph?.pausesAt !== undefined,
    )?.name,
    checkpointer: isCheckpointer(checkpointer) ? checkpointer : undefined,
    nesting: checkpointer === "thread" || checkpointer === "none" ? checkpointer : "inherit",
    leaseMs: options.leaseMs,
    migrations: [...(options.migrate ?? [])],
    store: options.store,
    cache: options.cache,
    hooks: [...(options.hooks ?? []), ...shape.keyList.flatMap(({ channel }) => channel["~hooks"] ?? [])],
    io: KEYS,
    isCompiledInNode: currentAttempt.get() !== undefined,
    description,
  };
}

function linkNode(
  { name, body, options }: NodeDefinition,
  rank: number,
  defaults: Policy,
  breakpoints: { before: Set<string>; after: Set<string> },
  routes: Routes | undefined,
): Node {
  const {
    retry = defaults.retry,
    timeout = defaults.timeout,
    cache = defaults.cache,
    onError = defaults.onError,
  } = options;
  const { goto, send } = getNodeRoutes(routes ?? {}, name);
  const ends = options.ends && new Set([...options.ends, END]);
  const isFunction = typeof body === "function";
  return {
    name,
    who: `Node '${name}'`,
    rank,
    action: isFunction ? body : createSubgraphAction(body),
    subgraph: isFunction ? undefined : body,
    edges: [],
    joins: [],
    routers: [],
    ends: ends ?? toTargets(goto, send),
    // Types cannot see the handoff of a graph that the node's code invokes, so routes do not list it.
    parentEnds: isFunction ? ends : (ends ?? toTargets(goto, send)),
    input: options.input,
    needs: [...(options.needs ?? [])],
    ask: options.ask,
    answer: options.answer,
    defer: options.defer ?? false,
    pauseBefore: breakpoints.before.has(name),
    pauseAfter: breakpoints.after.has(name),
    policy: retry || timeout || cache || onError ? { retry, timeout, cache, onError } : undefined,
    taskQueue: options.taskQueue,
  };
}

function linkRouter({ from, router, targets, map }: BranchDefinition, routes: Routes | undefined): Router {
  const { branch, send } = getNodeRoutes(routes ?? {}, from);
  const listed = targets && !map ? new Set([...targets, END]) : undefined;
  return { action: router, map, targets: targets ? listed : toTargets(branch, send) };
}

/** The targets that routes allow. They hold only where the user has listed none, and where they list any. */
function toTargets(named: readonly string[] = [], sent: readonly string[] = []): Set<string> | undefined {
  return named.length + sent.length > 0 ? new Set([...named, ...sent]) : undefined;
}

/** A last value hands back its whole content, which its parent's reducer would add to what it has already. */
function checkSharedKeys({ keys }: StateShape, { name: node, subgraph }: Node): void {
  const own = subgraph?.keyList.find(
    ({ name, single, output }) => single && output && keys.get(name)?.kind === "reducer",
  );
  if (!own) return;
  const problem = `Subgraph '${node}' keeps '${own.name}' as a last value, and its parent folds writes into it.`;
  throw new GraphError(
    "INVALID_GRAPH",
    `${problem} Give both the same channel, or leave the key out of the subgraph's output.`,
  );
}
