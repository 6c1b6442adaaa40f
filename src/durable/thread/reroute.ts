import type { Key, Write } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { groupBy } from "../../core/collections.js";
import { GraphError } from "../../core/errors.js";
import type { Fields } from "../../core/freeze.js";
import { type Frame, ROUTER, type Task } from "../../engine/frame.js";
import type { Node } from "../../engine/program.js";
import { askRouters } from "../../engine/start.js";
import { matchSends, type SendContext } from "./sends.js";

/** An edit of the state. */
export interface Change {
  readonly before: State;
  readonly keys: ReadonlySet<Key>;
  readonly writes: readonly Write[];
}

/** A graph whose routers are asked again. */
export interface RerouteContext extends SendContext {
  /** Only what `Send`s carry may change, and not which nodes run. */
  readonly keepsRoutes?: boolean;
}

/**
 * Asks the routers again that have had their say: those of the last step, and those of tasks that have finished since.
 * Gives the tasks that are pending or deferred after that.
 */
export async function reroute(
  context: RerouteContext,
  frame: Frame,
  change: Change,
  author: Node | undefined,
): Promise<Task[]> {
  const counts = groupBy(frame.tasks, ({ node }) => node);
  let tasks: Task[] = [];
  for (const task of frame.tasks) {
    const { node, result } = task;
    const isAsked = result && !result.rescued && !result.unrouted && counts.get(node)?.length === 1;
    const own = result?.next.filter(({ trigger }) => trigger === ROUTER) ?? [];
    const routed =
      isAsked && (await askAgain(context, frame, node, own, change, frame.state.applyValid(result.writes).state));
    tasks.push(
      routed
        ? {
            ...task,
            result: { ...result, next: [...result.next.filter(({ trigger }) => trigger !== ROUTER), ...routed] },
          }
        : task,
    );
  }
  tasks = [...tasks, ...frame.deferred];
  for (const [node, runs] of groupBy(frame.ran, (one) => one)) {
    const own = tasks.filter(({ trigger, routers }) => trigger === ROUTER && (routers?.includes(node.name) ?? true));
    const routed =
      (runs.length === 1 || node === author) &&
      (await askAgain(context, frame, node, own, change, frame.state, node === author));
    if (!routed) continue;
    const sends = matchSends(context, own.filter(isSent), routed.filter(isSent), change.before, frame.state);
    tasks = replaceRoutes(
      tasks,
      new Set(own),
      node.name,
      routed.filter((task) => !task.send),
      sends,
    );
  }
  return tasks;
}

/**
 * Gives nothing if the routers read no edited key. Their first answer then stands: it may rest on what is gone by now,
 * such as a topic, an untracked value, or the state without their siblings' writes.
 */
async function askAgain(
  context: RerouteContext,
  frame: Frame,
  node: Node,
  own: readonly Task[],
  change: Change,
  state: State,
  always = false,
): Promise<readonly Task[] | undefined> {
  if ((!always && change.keys.size === 0) || (context.keepsRoutes && !own.some(isSent))) return undefined;
  const names = new Set<unknown>();
  const watch = (values: Readonly<Fields>): Fields =>
    new Proxy(values, {
      get: (target, name) => names.add(name) && Reflect.get(target, name),
      has: (target, name) => names.add(name) && Reflect.has(target, name),
      ownKeys: (target) => {
        for (const { name } of change.keys) names.add(name);
        return Reflect.ownKeys(target);
      },
    });
  const matters = (): boolean => always || [...change.keys].some(({ name }) => names.has(name));
  try {
    const { next } = await askRouters(context.run, frame, node, state.values, watch);
    if (!matters() || (context.keepsRoutes && !next.some(isSent))) return undefined;
    return context.keepsRoutes ? [...own.filter((task) => !task.send), ...next.filter(isSent)] : next;
  } catch (error) {
    const hasAsked = error instanceof GraphError && error.code === "OUTSIDE_NODE";
    const readWhatIsGone = state.shape.keyList.some(
      ({ name, steady, kind }) => names.has(name) && (!steady || kind === "untracked"),
    );
    if (matters() || !(hasAsked || readWhatIsGone)) throw error;
    return undefined;
  }
}

/** Puts a router's new tasks in the place of its old ones. A node that is pending or has finished keeps its task. */
function replaceRoutes(
  tasks: readonly Task[],
  own: ReadonlySet<Task>,
  router: string,
  named: readonly Task[],
  sends: readonly Task[],
): Task[] {
  const withRouter = (task: Task): Task => ({ ...task, routers: [...new Set([...(task.routers ?? []), router])] });
  const unplaced = new Map(named.map((task) => [task.node, task]));
  const firstSend = tasks.find((task) => task.send && own.has(task));
  const replaced = tasks.flatMap((task) => {
    if (task.send) return task === firstSend ? sends.map(withRouter) : own.has(task) ? [] : [task];
    if (unplaced.delete(task.node)) return [withRouter(task)];
    const routers = task.routers?.filter((name) => name !== router);
    return !own.has(task) ? [task] : task.result || routers?.length ? [{ ...task, routers }] : [];
  });
  return [...replaced, ...[...unplaced.values(), ...(firstSend ? [] : sends)].map(withRouter)];
}

function isSent({ send }: Task): boolean {
  return send !== undefined;
}
