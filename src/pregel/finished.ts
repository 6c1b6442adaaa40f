import { Overwrite } from "../core/overwrite.js";
import type { Key } from "./program.js";
import { byKey, type State } from "./state.js";
import type { Task, Write } from "./task.js";

/** The writes of those tasks that have finished, in order. */
export function writesOf(tasks: readonly Task[]): readonly Write[] {
  if (tasks.length === 1) return tasks[0]!.effects?.writes ?? [];
  const writes: Write[] = [];
  for (const { effects } of tasks) if (effects) for (const write of effects.writes) writes.push(write);
  return writes;
}

/** Applies the writes of an unfinished step as far as they go: a key whose writes conflict stays as it was. */
export function withFinished(start: State, writes: readonly Write[]): { state: State; applied: Set<Key> } {
  let state = start;
  const applied = new Set<Key>();
  for (const [key, values] of byKey(writes)) {
    try {
      state = state.with(values.map((value) => ({ key, value })));
      applied.add(key);
    } catch {
      // The run reports it, whenever it tries to end the step.
    }
  }
  return { state, applied };
}

/** Takes the writes to these keys from the tasks that have finished. */
function dropWrites(tasks: readonly Task[], keys: ReadonlySet<Key>): void {
  for (const { effects } of tasks) if (effects) effects.writes = effects.writes.filter(({ key }) => !keys.has(key));
}

/** The keys that these writes set outright. They come later than an unfinished step's own writes, and so replace them. */
function replacedKeys(writes: readonly Write[]): Set<Key> {
  return new Set(writes.filter(({ key, value }) => key.single || value instanceof Overwrite).map(({ key }) => key));
}

/**
 * Makes way for writes that come from outside while a step is unfinished. What its finished tasks wrote is dropped where
 * these replace it, and applied first for the keys in `first`. All else waits for the end of the step.
 */
export function beforeEdit(
  start: State,
  tasks: readonly Task[],
  writes: readonly Write[],
  first: ReadonlySet<Key>,
): State {
  dropWrites(tasks, replacedKeys(writes));
  const { state, applied } = withFinished(
    start,
    writesOf(tasks).filter(({ key }) => key.steady && first.has(key)),
  );
  dropWrites(tasks, applied);
  return state;
}
