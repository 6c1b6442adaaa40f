import { GraphError } from "../core/errors.js";
import { canonicalize } from "../core/fingerprint.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { askRouters } from "./perform.js";
import { countByNode } from "./plan.js";
import type { Key, Node } from "./program.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";
import { EDGE, Effects, ROUTER, Task } from "./task.js";

/** An edit of the state. */
export interface Edit {
  readonly before: State;
  readonly after: State;
  readonly keys: ReadonlySet<Key>;
}

/** What a node's routers say now, and which edited keys they read for that. */
interface Verdict {
  readonly tasks: Task[];
  readonly read: readonly Key[];
}

/** Asks the routers again that have had their say: those of the last step, and those of tasks that have finished since. */
export async function reroute(run: Run, edit: Edit, author: Node | undefined): Promise<void> {
  const { plan } = run;
  const counts = countByNode(plan.tasks);
  for (const { effects, node } of plan.tasks) {
    if (!effects || effects.rescued || counts.get(node) !== 1) continue;
    const verdict = await verdictOf(run, node, edit, edit.after.with(effects.writes));
    if (verdict) effects.next = [...effects.next.filter(({ by }) => by !== ROUTER), ...verdict.tasks];
  }
  let tasks = [...plan.tasks, ...plan.waiting.splice(0)];
  for (const [node, count] of countByNode(plan.ran)) {
    const verdict = (count === 1 || node === author) && (await verdictOf(run, node, edit, edit.after, node === author));
    if (verdict) tasks = replaced(tasks, node.name, verdict, edit);
  }
  run.state = plan.schedule(tasks) ? edit.after.finished() : edit.after;
}

/**
 * Gives nothing if the routers read no edited key. Their first answer then stands: it may rest on what is gone by now,
 * such as a topic, an untracked value, or the state without their siblings' writes.
 */
async function verdictOf(run: Run, node: Node, edit: Edit, state: State, always = false): Promise<Verdict | undefined> {
  if (!always && edit.keys.size === 0) return undefined;
  const names = new Set<unknown>();
  const watch = (values: Readonly<Fields>): Fields =>
    new Proxy(values, {
      get: (target, name) => names.add(name) && Reflect.get(target, name),
      has: (target, name) => names.add(name) && Reflect.has(target, name),
      ownKeys: (target) => {
        for (const { name } of edit.keys) names.add(name);
        return Reflect.ownKeys(target);
      },
    });
  const readOf = (keys: Iterable<Key>): Key[] => [...keys].filter(({ name }) => names.has(name));
  const matters = (): boolean => always || readOf(edit.keys).length > 0;
  try {
    const { next } = await askRouters(run, new Task(node, EDGE), state, new Effects(), watch);
    return matters() ? { tasks: next, read: readOf(edit.keys) } : undefined;
  } catch (error) {
    const asked = error instanceof GraphError && error.code === "OUTSIDE_NODE";
    if (
      matters() ||
      !(asked || readOf(run.program.keyList).some(({ steady, kind }) => !steady || kind === "untracked"))
    )
      throw error;
    return undefined;
  }
}

/** Puts a router's new tasks in the place of its old ones. No task that has finished is lost. */
function replaced(tasks: Task[], router: string, verdict: Verdict, edit: Edit): Task[] {
  const isOwn = ({ by, routers }: Task): boolean => by === ROUTER && (routers?.includes(router) ?? true);
  const old = tasks.filter(isOwn);
  const finished = new Map(tasks.filter((task) => task.effects && !task.sent).map((task) => [task.node, task]));
  for (const task of old) task.routers = task.routers?.filter((name) => name !== router);
  const fresh = new Set(
    // A node that has already run in this step does not run again because a router names it.
    matched(verdict, old, edit).map((task) => (!task.sent && finished.get(task.node)) || task),
  );
  for (const task of fresh) task.routers = [...(task.routers ?? []), router];
  const own = new Set(old);
  const stays = (task: Task): boolean =>
    !fresh.has(task) && (!own.has(task) || !!task.effects || !!task.routers?.length);
  const place = tasks.findIndex((task) => task.sent && own.has(task));
  const at = place < 0 ? tasks.length : place;
  return [...tasks.slice(0, at).filter(stays), ...fresh, ...tasks.slice(at).filter(stays)];
}

/** The new tasks, each replaced by the old one that does the same piece of work. */
function matched({ tasks: fresh, read }: Verdict, old: readonly Task[], { before, after }: Edit): Task[] {
  const known = new Map<string, Task[]>();
  for (const task of old.toReversed()) {
    const gist = gistOf(task, before);
    if (!known.get(gist)?.push(task)) known.set(gist, [task]);
  }
  const same = fresh.map((task) => known.get(gistOf(task, after))?.pop());
  const taken = new Set(same);
  // If no list was edited and the count is the same, the router went over the same items, and each keeps its place.
  const [oldSends, sends] = [old.filter(({ sent }) => sent), fresh.filter(({ sent }) => sent)];
  const sameItems =
    oldSends.length === sends.length && read.every(({ name }) => typeof after.values[name] !== "object");
  let position = 0;
  return fresh.map((task, index) => {
    const inPlace = task.sent ? oldSends[position++] : undefined;
    const fits = inPlace?.node === task.node && !taken.has(inPlace) && (sameItems || !inPlace.effects);
    const earlier = same[index] ?? (fits ? inPlace : undefined);
    return earlier ? successor(earlier, task) : task;
  });
}

/** What tells one Send from another: its payload, without the fields that only copy the state. */
function gistOf({ node, sent, payload }: Task, { values }: State): string {
  const isOwn = ([name, value]: [string, unknown]): boolean =>
    value !== values[name] && canonicalize(value) !== canonicalize(values[name]);
  return canonicalize([
    node.name,
    sent,
    isPlainObject(payload) ? Object.fromEntries(Object.entries(payload).filter(isOwn)) : payload,
  ]);
}

/** An unfinished task whose payload was corrected is a new one. Its question stays open, but a subgraph starts again. */
function successor(earlier: Task, task: Task): Task {
  const inputs = task.node.subgraph?.inputs;
  const given = ({ payload }: Task): unknown =>
    inputs ? [...inputs.keys()].map((name) => (payload as Fields | undefined)?.[name]) : payload;
  if (earlier.effects || earlier.payload === task.payload || canonicalize(given(earlier)) === canonicalize(given(task)))
    return earlier;
  return inputs ? task : Object.assign(task, { stored: earlier.stored, paused: earlier.paused });
}
