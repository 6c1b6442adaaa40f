// A subgraph hands back what it wrote, and not its state. So its parent's list never gets its own items again.
import { joinLists, ListValue } from "../../channels/aggregate.js";
import { groupWrites, type Key, type StateShape, type Write } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { Overwrite } from "../../core/overwrite.js";
import type { Frame, Outcomes, TaskResult, WriteChain } from "../frame.js";
import { ResultBuilder } from "../task/result-builder.js";

/** A subgraph's output with the writes of one more step. A last value or an `Overwrite` replaces those before it. */
export function addOutput(output: Frame["output"], parent: StateShape, writes: readonly Write[]): Frame["output"] {
  let next: Map<Key, WriteChain> | undefined;
  for (const [key, values] of groupWrites(writes)) {
    if (!key.output || !parent.keys.has(key.name)) continue;
    const overwrite = key.single ? undefined : values.find(isOverwrite);
    next ??= new Map(output);
    next.set(key, {
      values: overwrite ? [overwrite] : values,
      previous: key.single || overwrite ? undefined : next.get(key),
    });
  }
  return next ?? output;
}

/** The values of a chain, oldest first, back to the link `since`. */
export function listChain(chain: WriteChain | undefined, since?: WriteChain): unknown[] {
  const links: (readonly unknown[])[] = [];
  for (let link = chain; link && link !== since; link = link.previous) links.push(link.values);
  return links.reverse().flat();
}

/** Adds what a subgraph asks of its parent, whose state is given: its own writes, and after them its Commands. */
export function addSubgraphResult(result: ResultBuilder, state: State, node: string, child: Frame): void {
  const commanded = groupWrites(child.parentCommands?.writes ?? []);
  for (const [own, chain] of child.output ?? []) {
    const key = state.shape.keys.get(own.name);
    const later = (key && commanded.get(key)) ?? [];
    if (!key || (key.single && later.length > 0)) continue;
    commanded.delete(key);
    const values = key.single
      ? [own.single ? chain.values[0] : child.state.values[own.name]]
      : toOneStep(state, key, [...listChain(chain), ...later]);
    for (const value of values) {
      // What the subgraph's schema has parsed is not parsed again.
      if (value === undefined || (key.schema && !own.schema))
        result.addWrite(state, `Subgraph '${node}'`, key.name, value);
      else result.writes.push({ key, value });
    }
  }
  for (const [key, values] of commanded) for (const value of values) result.writes.push({ key, value });
  for (const task of child.parentCommands?.next ?? []) result.next.push(task);
}

/** All that the tasks of one step ask of the parent, if any does. */
export function mergeParentCommands(outcomes: Outcomes): TaskResult | undefined {
  let all: ResultBuilder | undefined;
  for (const outcome of outcomes) {
    const commands = outcome?.status === "done" && outcome.result.parentCommands;
    if (commands) all = (all ?? new ResultBuilder()).addResult(commands);
  }
  return all;
}

/** Writes that came one after another, in a form that gives the same value when they are applied in one step. */
function toOneStep(state: State, key: Key, values: unknown[]): unknown[] {
  const overwrite = values.findLast(isOverwrite);
  if (!overwrite) return key.channel instanceof ListValue ? [joinLists([], values)] : values;
  const rest = values.slice(values.lastIndexOf(overwrite) + 1);
  if (key.kind !== "reducer") return [overwrite.value, ...rest];
  const folded = state.apply([{ key, value: overwrite }]).apply(rest.map((value) => ({ key, value })));
  return [new Overwrite(folded.values[key.name])];
}

function isOverwrite(value: unknown): value is Overwrite {
  return value instanceof Overwrite;
}
