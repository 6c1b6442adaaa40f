// Asks routers again after an edit, so that the pending tasks are those that the edited state leads to.
import type { Key, Write } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { groupBy } from "../../core/collections.js";
import { GraphError } from "../../core/errors.js";
import type { Fields } from "../../core/freeze.js";
import { type Frame, ROUTER, type Task, type TaskResult } from "../../engine/frame.js";
import type { Node, Router } from "../../engine/program.js";
import { askRouters } from "../../engine/start.js";
import { isKeptSend, matchSends, type SendContext } from "./sends.js";

/** An edit of the state. */
export interface StateEdit {
  readonly keys: ReadonlySet<Key>;
  readonly writes: readonly Write[];
  /** The values before it: at the start of the step, and with what the step has written so far. */
  readonly previous: readonly Fields[];
  /** The node that it counts as. Its routers are asked again whatever they read. */
  readonly author?: Node | undefined;
}

/**
 * Asks the routers again that have had their say: those of the last step, and those of tasks that have finished since.
 * A node that ran several times saw each task's own writes, so its routes stand. Gives the pending and deferred tasks.
 */
export async function reroute(context: SendContext, frame: Frame, change: StateEdit): Promise<Task[]> {
  const siblings = groupBy(frame.tasks, ({ node }) => node);
  let tasks: Task[] = [];
  for (const task of frame.tasks) {
    const { node, result } = task;
    const hasRouted = result && !result.rescued && !result.unrouted && siblings.get(node)?.length === 1;
    tasks.push(hasRouted ? { ...task, result: await rerouteResult(context, frame, node, result, change) } : task);
  }
  tasks.push(...frame.deferred);
  for (const node of listReroutedNodes(frame, change)) tasks = await rerouteTasks(context, frame, node, tasks, change);
  return tasks;
}

/** The nodes of the last step whose routers an edit asks again. */
export function listReroutedNodes({ ran }: Frame, { author }: StateEdit): Node[] {
  return [...groupBy(ran, (node) => node)].flatMap(([node, runs]) =>
    runs.length === 1 || node === author ? [node] : [],
  );
}

/** Nothing that a task of the unfinished step has asked for has begun, so its routes are simply replaced. */
async function rerouteResult(
  context: SendContext,
  frame: Frame,
  node: Node,
  result: TaskResult,
  change: StateEdit,
): Promise<TaskResult> {
  const seen = { ...frame, state: frame.state.applyValid(result.writes).state };
  const routed = await askAgain(context, seen, node, result.next.filter(isRouted), { ...change, author: undefined });
  return routed ? { ...result, next: [...result.next.filter((task) => !isRouted(task)), ...routed] } : result;
}

/** Puts the new tasks of a node's routers in the place of their old ones. */
async function rerouteTasks(
  context: SendContext,
  frame: Frame,
  node: Node,
  tasks: Task[],
  change: StateEdit,
): Promise<Task[]> {
  const own = tasks.filter(
    (task) => isRouted(task) && (isKeptSend(task) || (task.routers?.includes(node.name) ?? true)),
  );
  const routed = await askAgain(context, frame, node, own, change);
  if (!routed) return tasks;
  const { kept, sent } = matchSends(context, own.filter(isSent), routed.filter(isSent), frame.state, change.keys);
  const sends = [...kept, ...sent.map((task) => addRouter(task, node))];
  const owned = new Set(own);
  const firstSend = own.find(isSent);
  const others = tasks.filter(isSent).flatMap((task) => (task === firstSend ? sends : owned.has(task) ? [] : [task]));
  return [...replaceNamed(tasks, routed, owned, node), ...others, ...(firstSend ? [] : sends)];
}

/** The tasks that were started by name. One that has finished, or that something else asks for too, stays. */
function replaceNamed(tasks: readonly Task[], routed: readonly Task[], own: ReadonlySet<Task>, router: Node): Task[] {
  const unplaced = new Map(routed.filter((task) => !task.send).map((task) => [task.node, task]));
  const staying = tasks.flatMap((task) => {
    if (task.send) return [];
    if (unplaced.delete(task.node)) return [addRouter(task, router)];
    if (!own.has(task)) return [task];
    const routers = task.routers?.filter((name) => name !== router.name);
    return task.result || routers?.length ? [{ ...task, routers }] : [];
  });
  return [...staying, ...Array.from(unplaced.values(), (task) => addRouter(task, router))];
}

/**
 * Gives nothing if the routers read no edited key. Their first answer then stands: it may rest on what is gone by now,
 * such as a topic, an untracked value, or the state without their siblings' writes.
 */
async function askAgain(
  { run, isCommand }: SendContext,
  frame: Frame,
  node: Node,
  own: readonly Task[],
  { keys, author }: StateEdit,
): Promise<readonly Task[] | undefined> {
  if ((node !== author && keys.size === 0) || (isCommand && !own.some(isSent))) return undefined;
  const [read, routes]: [Set<unknown>, unknown[]] = [new Set(), []];
  const isAffected = (): boolean => node === author || [...keys].some(({ name }) => read.has(name));
  try {
    const watched = isCommand ? watchRoutes(node, routes) : node;
    const { next } = await askRouters(run, frame, watched, frame.state.values, (values) =>
      watchReads(values, keys, read),
    );
    if (!isAffected()) return undefined;
    if (!isCommand) return next;
    // A router that now ends or names nodes has taken another route, which a Command does not follow.
    const stillSends = next.some(isSent) || routes.some((one) => Array.isArray(one) && one.length === 0);
    return stillSends ? [...own.filter((task) => !task.send), ...next.filter(isSent)] : undefined;
  } catch (error) {
    const hasAsked = error instanceof GraphError && error.code === "OUTSIDE_NODE";
    if (isAffected() || !(hasAsked || hasReadTransient(frame.state, read))) throw error;
    return undefined;
  }
}

/** The node, with routers that note what they return. Their tasks do not tell an empty list from `END`. */
function watchRoutes(node: Node, routes: unknown[]): Node {
  const watch = (router: Router): Router => ({
    ...router,
    async action(values, runtime) {
      routes.push(await router.action(values, runtime));
      return routes.at(-1);
    },
  });
  return { ...node, routers: node.routers.map(watch) };
}

/** Notes the keys that code reads. To list them, as a spread does, is to read all that were edited. */
function watchReads(values: Readonly<Fields>, edited: ReadonlySet<Key>, read: Set<unknown>): Fields {
  return new Proxy(values, {
    get: (target, name) => read.add(name) && Reflect.get(target, name),
    has: (target, name) => read.add(name) && Reflect.has(target, name),
    ownKeys(target) {
      for (const { name } of edited) read.add(name);
      return Reflect.ownKeys(target);
    },
  });
}

function hasReadTransient({ shape }: State, read: ReadonlySet<unknown>): boolean {
  return shape.keyList.some(({ name, steady, kind }) => read.has(name) && (!steady || kind === "untracked"));
}

function addRouter(task: Task, { name }: Node): Task {
  return { ...task, routers: [...new Set([...(task.routers ?? []), name])] };
}

function isRouted({ trigger }: Task): boolean {
  return trigger === ROUTER;
}

function isSent({ send }: Task): boolean {
  return send !== undefined;
}
