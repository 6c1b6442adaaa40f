import { storedIn } from "../channels/base.js";
import { deepFreeze, type Fields } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import type { Json } from "../durable/codec/json.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import type { EffectsRecord, Frame, RootFrame, TaskRecord, ValueRecord } from "./frame.js";
import { countByNode } from "./plan.js";
import type { Key } from "./program.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";
import { type Effects, ROUTER, type Task } from "./task.js";

/**
 * Stores where a run stands, with the given state. Everything is encoded before anything is written, so a value that
 * is refused leaves the frame as it was.
 */
export function saveFrame(
  run: Run,
  slot: DocumentCursor<RootFrame>,
  state: State,
  written?: ReadonlyMap<Key, unknown[]>,
): void {
  const { plan } = run;
  const values = changedValues(slot, state, run.saved);
  const tasks = plan.tasks.map((task) => taskRecord(slot, run, task));
  const waiting = plan.waiting.map((task) => taskRecord(slot, run, task));
  const upward = run.upward && effectsRecord(slot, run.nesting!.parent, run.upward);
  const handed = Array.from(written ?? [], ([key, all]) => [key, storedWrites(slot, key, all)] as const);

  saveValues(slot, values);
  saveTasks(slot, tasks);
  slot.assign({
    waiting: orNothing(waiting),
    joins: plan.joins?.size
      ? Object.fromEntries(Array.from(plan.joins, ([{ id }, seen]) => [id, [...seen]]))
      : undefined,
    ran: ranNames(plan.ran),
    unmet: orNothing(run.unmet),
    upward,
    ids: plan.ids,
    step: run.step,
    status: run.status,
  });
  for (const [key, records] of handed) saveWritten(slot, key, records);
  run.saved = state;
  run.unsaved = [];
}

/** Stores the tasks that have finished while their step goes on. One that cannot be stored has failed after all. */
export function saveFinished(
  run: Run,
  slot: DocumentCursor<RootFrame>,
  fail: (task: Task, error: unknown) => void,
): void {
  for (const [task, index] of run.unsaved.splice(0)) {
    try {
      const effects = task.effects && effectsRecord(slot, run, task.effects);
      if (effects)
        slot
          .at<TaskRecord>("tasks", index)
          .assign({ effects, state: undefined, asked: undefined, calls: undefined, misses: undefined });
    } catch (error) {
      task.effects = undefined;
      fail(task, error);
    }
  }
}

function changedValues(
  slot: DocumentCursor,
  state: State,
  saved: State | undefined,
): [name: string, tree: Json | undefined][] {
  const changed: [string, Json | undefined][] = [];
  for (const { name, index, kind } of state.program.keyList) {
    const channel = state.channels[index]!;
    if (channel === saved?.channels[index]) continue;
    const value = kind === "custom" ? deepFreeze(storedIn(channel)) : storedIn(channel);
    changed.push([name, value === undefined && kind !== "reducer" ? undefined : slot.encode(value, name)]);
  }
  return changed;
}

function saveValues(slot: DocumentCursor<Frame>, changed: [string, Json | undefined][]): void {
  if (!slot.has("values"))
    return slot.set("values", Object.fromEntries(changed.filter(([, tree]) => tree !== undefined)));
  const values = slot.at("values");
  for (const [name, tree] of changed) values.put(name, tree);
}

function saveTasks(slot: DocumentCursor<Frame>, tasks: readonly TaskRecord[]): void {
  // Tasks that were carried over hold whole subgraphs, which a difference leaves alone.
  if (tasks.some((task) => task.calls || task.effects)) slot.put("tasks", tasks);
  else slot.set("tasks", tasks);
}

function saveWritten(slot: DocumentCursor<Frame>, key: Key, records: readonly ValueRecord[]): void {
  if (!slot.has("written")) slot.set("written", {});
  const written = slot.at("written");
  if (key.single || records[0]?.[1]) written.put(key.name, key.kind === "untracked" ? undefined : records);
  else written.append(key.name, records);
}

function storedWrites(slot: DocumentCursor, key: Key, values: readonly unknown[]): ValueRecord[] {
  return key.single && key.steady ? [] : values.map((value) => valueRecord(slot, key, value));
}

function ranNames(ran: readonly Task[]): string[] {
  if (ran.length === 1 && !ran[0]!.effects?.rescued) return [ran[0]!.node.name];
  const counts = countByNode(ran.filter((task) => !task.effects?.rescued));
  return [...counts].flatMap(([{ name }, count]) => (count > 1 ? [name, name] : [name]));
}

function taskRecord(
  slot: DocumentCursor,
  run: Run,
  { id, node, by, routers, sent, payload, stored, effects }: Task,
): TaskRecord {
  const record = { id: id || undefined, node: node.name, by, routers: by === ROUTER ? routers : undefined };
  if (!sent && !stored && !effects) return record;
  return {
    ...record,
    payload: sent
      ? slot.encode(node.input ? payload : tracked(run, payload as Fields), `the payload for '${node.name}'`)
      : undefined,
    ...(effects ? { effects: effectsRecord(slot, run, effects) } : stored),
  };
}

/** A payload that copies the state must not store what the state does not. */
function tracked({ program }: Run, payload: Fields): Fields {
  const isTracked = (name: string): boolean => program.keys.get(name)?.kind !== "untracked";
  return Object.keys(payload).every(isTracked)
    ? payload
    : Object.fromEntries(Object.entries(payload).filter(([name]) => isTracked(name)));
}

/** Effects as they are stored. */
export function effectsRecord(
  slot: DocumentCursor,
  run: Run,
  { writes, next, rescued, upward }: Effects,
): EffectsRecord {
  return {
    writes: writes
      .filter(({ key }) => key.kind !== "untracked")
      .map(({ key, value }) => [key.name, ...valueRecord(slot, key, value)]),
    next: next.map((task) => taskRecord(slot, run, task)),
    rescued: rescued || undefined,
    upward: upward && effectsRecord(slot, run.nesting!.parent, upward),
  };
}

function valueRecord(slot: DocumentCursor, { name }: Key, value: unknown): ValueRecord {
  return value instanceof Overwrite ? [slot.encode(value.value, name), 1] : [slot.encode(value, name)];
}

function orNothing<T>(items: readonly T[]): readonly T[] | undefined {
  return items.length > 0 ? items : undefined;
}
