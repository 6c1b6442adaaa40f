import { append, GrowingSet } from "../core/collections.js";
import { createTask, EDGE, type Frame, isFinished, type Outcomes, ROUTER, type Task } from "./frame.js";
import type { Barrier, Node, Program } from "./program.js";

/** What a graph has yet to run, and the nodes that led there. */
export type PendingWork = Pick<Frame, "tasks" | "deferred" | "joins" | "lastTaskId" | "ran">;

/** Pending work, and whether it was planned when nothing but deferred tasks could run. */
export type Schedule = PendingWork & { readonly idle: boolean };

/** Follows the edges, joins, routes and Commands of a finished step. `kept` are tasks that stay pending. */
export function followEdges(program: Program, frame: Frame, outcomes: Outcomes, kept: readonly Task[]): Schedule {
  let next: Task[] = kept.length > 0 ? kept.slice() : [];
  let ran: Node[] = [];
  const siblings = frame.tasks.length > 1 ? countTasks(frame.tasks) : undefined;
  let index = 0;
  for (const { node } of frame.tasks) {
    const outcome = outcomes[index++];
    if (outcome?.status !== "done") continue;
    for (const task of outcome.result.next) next = append(next, siblings ? noteRouter(task, node, siblings) : task);
    if (outcome.result.rescued) continue;
    ran = append(ran, node);
    for (const to of node.edges) next = append(next, createTask(to, EDGE));
  }
  const joins = program.joins.size > 0 ? fillJoins(program, frame.joins, ran, next) : frame.joins;
  // Only the last step's routers can be asked again, so what an earlier one deferred now stands.
  const deferred = frame.deferred.length > 0 ? frame.deferred.map(fixTrigger) : frame.deferred;
  return scheduleTasks({ tasks: next, deferred, joins, lastTaskId: frame.lastTaskId, ran });
}

/** Orders the pending tasks and gives the new ones ids. Those of deferred nodes wait, unless nothing else can run. */
export function scheduleTasks({ tasks, deferred, joins, lastTaskId, ran }: PendingWork): Schedule {
  if (tasks.some(mustWait)) {
    deferred = orderTasks([...deferred, ...tasks.filter(mustWait)]);
    tasks = tasks.filter((task) => !mustWait(task));
  }
  const idle = tasks.length === 0;
  if (idle && deferred.length > 0) {
    [tasks, deferred] = [deferred, []];
    joins = new Map([...joins].filter(([join, seen]) => seen.size < join.from.length));
  }
  tasks = (tasks.length > 1 ? orderTasks(tasks) : tasks).map((task) => (task.id ? task : setId(task, ++lastTaskId)));
  return { tasks, deferred, joins, lastTaskId, ran, idle };
}

/** A spread would take a tenth of a step's time. */
function setId({ node, trigger, send, routers, result, paused, work }: Task, id: number): Task {
  return { id, node, trigger, send, routers, result, paused, work };
}

/** How many tasks each node with a router has. */
function countTasks(tasks: readonly Task[]): Map<Node, number> {
  const counts = new Map<Node, number>();
  for (const { node } of tasks) if (node.routers.length > 0) counts.set(node, (counts.get(node) ?? 0) + 1);
  return counts;
}

/** Notes who asked for a routed task. A router that ran several times saw each task's own writes, so its tasks stand. */
function noteRouter(task: Task, from: Node, siblings: ReadonlyMap<Node, number>): Task {
  if (task.trigger !== ROUTER) return task;
  return siblings.get(from) === 1 ? { ...task, routers: [from.name] } : fixTrigger(task);
}

function fixTrigger(task: Task): Task {
  return task.trigger === ROUTER ? { ...task, trigger: EDGE } : task;
}

/** All of a step's arrivals count before any join fires, so that none of them counts towards its next round. */
function fillJoins(program: Program, before: Frame["joins"], ran: readonly Node[], next: Task[]): Frame["joins"] {
  const reached = new Map<Barrier, GrowingSet<string>>();
  for (const node of ran)
    for (const join of node.joins)
      reached.set(join, (reached.get(join) ?? before.get(join) ?? GrowingSet.from<string>([])).with(node.name));
  if (reached.size === 0) return before;
  const joins = new Map([...before, ...reached]);
  for (const [join, seen] of reached) {
    if (seen.size < join.from.length) continue;
    const to = program.nodes.get(join.to);
    if (to) next.push(createTask(to, EDGE));
    // The join of a deferred node stays full until that node runs, so later arrivals count towards the same run.
    if (!to?.defer) joins.delete(join);
  }
  return joins;
}

function mustWait(task: Task): boolean {
  return task.node.defer && task.id === 0;
}

/** Nodes that were started by name, once each and sorted, and then the `Send`s as they came. */
function orderTasks(tasks: readonly Task[]): Task[] {
  const named = new Map<Node | Task, Task>();
  for (const task of tasks) {
    if (task.send) continue;
    const same = isFinished(task) ? undefined : named.get(task.node);
    named.set(isFinished(task) ? task : task.node, same ? mergeTasks(same, task) : task);
  }
  return [...named.values()].sort((a, b) => a.node.rank - b.node.rank).concat(tasks.filter(({ send }) => send));
}

function mergeTasks(first: Task, other: Task): Task {
  const routers = first.routers && other.routers ? [...new Set([...first.routers, ...other.routers])] : first.routers;
  const { trigger } = other.trigger > first.trigger ? other : first;
  return { ...first, trigger, routers };
}
