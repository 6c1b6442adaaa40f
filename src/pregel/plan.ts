import type { UnmetJoin } from "../../types/api/results.js";
import type { Join, Node, Program } from "./program.js";
import { EDGE, ROUTER, Task } from "./task.js";

/** What a graph has yet to run. It decides from finished tasks alone, and has no other effect. */
export class Plan {
  /** The tasks of the next step, in the order in which their writes are applied. */
  tasks: Task[] = [];
  /** The tasks of deferred nodes. */
  waiting: Task[] = [];
  /** For each open join, the sources that have run. */
  joins: Map<Join, Set<string>> | undefined = undefined;
  /** The tasks of the last step. */
  ran: readonly Task[] = [];
  /** The last task id that was given out. */
  ids = 0;

  constructor(private readonly program: Program) {}

  /** Plans the step after these tasks. `next` holds tasks that stay pending. Returns whether nothing else could run. */
  follow(ran: readonly Task[], next: Task[] = []): boolean {
    for (const { node, effects } of ran) {
      for (const task of effects!.next) next.push(task);
      if (effects!.rescued) continue;
      for (const to of node.edges) next.push(new Task(to, EDGE));
      for (const join of node.joins) this.arrive(join, node.name);
    }
    if (this.joins?.size) this.fireJoins(ran, next);
    // Only the last step's routers can be asked again, so what an earlier one deferred now stands.
    for (const task of this.waiting) if (task.by === ROUTER) task.by = EDGE;
    if (ran.length > 1) noteRouters(ran);
    this.ran = ran;
    return this.schedule(next);
  }

  /** Makes these the next step's tasks, holding back those of deferred nodes. Returns whether nothing else could run. */
  schedule(candidates: Task[]): boolean {
    let tasks = candidates;
    if (tasks.some(mustWait)) {
      this.waiting = ordered([...this.waiting, ...tasks.filter(mustWait)]);
      tasks = tasks.filter((task) => !mustWait(task));
    }
    const idle = tasks.length === 0;
    if (idle && this.waiting.length > 0) tasks = this.release();
    this.tasks = tasks.length > 1 ? ordered(tasks) : tasks;
    for (const task of this.tasks) task.id ||= ++this.ids;
    return idle;
  }

  /** Drops all that is pending. */
  clear(): void {
    this.tasks = [];
    this.waiting = [];
    this.joins = undefined;
  }

  /** The joins that some of their sources have reached, but not all. */
  unmet(path: readonly string[]): (UnmetJoin & { required: boolean })[] {
    return Array.from(this.joins ?? [], ([{ from, to, required }, seen]) => ({
      from,
      to,
      missing: from.filter((name) => !seen.has(name)),
      path,
      required,
    }));
  }

  private arrive(join: Join, source: string): void {
    this.joins ??= new Map();
    this.joins.set(join, (this.joins.get(join) ?? new Set<string>()).add(source));
  }

  /** Comes after all of a step's arrivals, so that none of them counts towards the join's next round. */
  private fireJoins(ran: readonly Task[], next: Task[]): void {
    for (const join of new Set(ran.flatMap(({ node }) => node.joins))) {
      if (this.joins?.get(join)?.size !== join.from.length) continue;
      const to = this.program.nodes.get(join.to);
      if (to) next.push(new Task(to, EDGE));
      // The join of a deferred node stays full until that node runs, so later arrivals count towards the same run.
      if (!to?.defer) this.joins.delete(join);
    }
  }

  private release(): Task[] {
    for (const [join, seen] of this.joins ?? []) if (seen.size === join.from.length) this.joins?.delete(join);
    return this.waiting.splice(0);
  }
}

function mustWait(task: Task): boolean {
  return task.node.defer && task.id === 0;
}

/** Notes who asked for each routed task. A router that ran several times saw each task's own writes, so its tasks stand. */
function noteRouters(ran: readonly Task[]): void {
  const counts = countByNode(ran);
  for (const { node, effects } of ran) {
    for (const task of effects!.next) {
      if (counts.get(node)! > 1) task.by ||= EDGE;
      else if (task.by === ROUTER) task.routers = [node.name];
    }
  }
}

/** How many of these tasks each node has. */
export function countByNode(tasks: readonly Task[]): Map<Node, number> {
  const counts = new Map<Node, number>();
  for (const { node } of tasks) counts.set(node, (counts.get(node) ?? 0) + 1);
  return counts;
}

/** Nodes that were started by name, once each and sorted, and then the `Send`s as they came. */
function ordered(tasks: readonly Task[]): Task[] {
  const named: Task[] = [];
  const pending = new Map<Node, Task>();
  for (const task of tasks) {
    if (task.sent) continue;
    const same = task.effects ? undefined : pending.get(task.node);
    if (same && same.by < task.by) same.by = task.by;
    if (same?.by === ROUTER && same.routers && task.routers)
      same.routers = [...new Set([...same.routers, ...task.routers])];
    if (same) continue;
    named.push(task);
    if (!task.effects) pending.set(task.node, task);
  }
  return named.sort((a, b) => a.node.rank - b.node.rank).concat(tasks.filter((task) => task.sent));
}
