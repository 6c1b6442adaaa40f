import { joinLists, ListValue } from "../channels/aggregate.js";
import { Overwrite } from "../core/overwrite.js";
import type { Key } from "./program.js";
import type { Run } from "./run.js";
import { byKey } from "./state.js";
import { Effects, type Write } from "./task.js";
import { addWrite } from "./writes.js";

/** Notes those of a subgraph's writes that are meant for its parent. Returns them by key, as they count. */
export function noteWritten(run: Run, writes: readonly Write[]): Map<Key, unknown[]> {
  const { keys } = run.nesting!.parent.program;
  const groups = byKey(writes.filter(({ key }) => key.output && keys.has(key.name)));
  for (const [key, values] of groups) {
    run.written ??= new Map();
    const overwrite = values.find(isOverwrite);
    const earlier = key.single || overwrite ? undefined : run.written.get(key);
    if (overwrite) groups.set(key, [overwrite]);
    if (earlier) for (const value of values) earlier.push(value);
    else run.written.set(key, overwrite ? [overwrite] : [...values]);
  }
  return groups;
}

/** What a subgraph that has ended asks of its parent: its own writes, and after them its Commands. */
export function addHandback(effects: Effects, child: Run): void {
  const { parent, node } = child.nesting!;
  const commanded = byKey(child.upward?.writes ?? []);
  for (const [own, written] of child.written ?? []) {
    const key = parent.program.keys.get(own.name)!;
    const later = commanded.get(key) ?? [];
    if (key.single && later.length > 0) continue;
    commanded.delete(key);
    const values = key.single
      ? [own.single ? written[0] : child.state.values[own.name]]
      : inOrder(parent, key, [...written, ...later]);
    for (const value of values) {
      // What the subgraph's schema has parsed is not parsed again.
      if (value === undefined || (key.schema && !own.schema))
        addWrite(effects, parent.state, `Subgraph '${node}'`, key.name, value);
      else effects.writes.push({ key, value });
    }
  }
  for (const [key, values] of commanded) for (const value of values) effects.writes.push({ key, value });
  for (const task of child.upward?.next ?? []) effects.next.push(task);
}

/** Writes that came one after another, in a form that gives the same value when they are applied in one step. */
function inOrder(parent: Run, key: Key, values: unknown[]): unknown[] {
  const from = values.findLastIndex(isOverwrite);
  if (from < 0) return key.channel instanceof ListValue ? [joinLists([], values as unknown[][])] : values;
  const [overwrite, ...rest] = values.slice(from) as [Overwrite, ...unknown[]];
  if (key.kind !== "reducer") return [overwrite.value, ...rest];
  const folded = parent.state.with([{ key, value: overwrite }]).with(rest.map((value) => ({ key, value })));
  return [new Overwrite(folded.values[key.name])];
}

function isOverwrite(value: unknown): value is Overwrite {
  return value instanceof Overwrite;
}

/** All that the tasks of one step ask of the parent, if any does. */
export function upwardOf(effects: readonly (Effects | undefined)[]): Effects | undefined {
  let all: Effects | undefined;
  for (const one of effects) if (one?.upward) all = (all ?? new Effects()).add(one.upward);
  return all;
}
