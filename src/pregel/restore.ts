import { GraphError } from "../core/errors.js";
import { Overwrite } from "../core/overwrite.js";
import { suggestName } from "../core/suggest.js";
import type { Json, JsonObject } from "../durable/codec/json.js";
import type { EffectsRecord, Frame, TaskRecord, ValueRecord } from "./frame.js";
import type { Key, Program } from "./program.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";
import { EDGE, Effects, Task } from "./task.js";

/** Makes the value that a tree stands for. */
export type Decode = (tree: Json) => unknown;

/** Takes over a frame's state, and its counts. A stored key that the graph no longer has stays in the frame, unread. */
export function restoreState(run: Run, frame: Frame, decode: Decode): void {
  run.state = withStored(run.state, frame.values ?? {}, decode);
  // A key that is new to the graph differs from what is stored, so it is stored with the next step.
  run.saved = run.state.without(run.program.keyList.filter(({ name }) => !Object.hasOwn(frame.values ?? {}, name)));
  run.step = frame.step ?? -1;
  run.plan.ids = frame.ids ?? 0;
}

/** A state with the stored values of the keys that it has. */
export function withStored(state: State, values: JsonObject, decode: Decode): State {
  const keys = state.program.keyList.filter(({ name, kind }) => Object.hasOwn(values, name) && kind !== "untracked");
  return state.holding(
    keys.map((key) => [key, decode(values[key.name]!)]),
    "stored",
  );
}

/** Takes over what a frame has yet to run. Throws if the graph has changed too much for that. */
export function restorePlan(run: Run, frame: Frame, decode: Decode): void {
  const { plan, program } = run;
  const reader = new RecordReader(run, decode);
  plan.tasks = (frame.tasks ?? []).map((record) => reader.task(record));
  plan.waiting = (frame.waiting ?? []).map((record) => reader.task(record));
  plan.joins = new Map(
    Object.entries(frame.joins ?? {}).map(([id, seen]) => [
      program.joins.get(id) ?? reader.gone("join", id),
      new Set(seen),
    ]),
  );
  plan.ran = (frame.ran ?? []).flatMap((name) => {
    const node = nodeOrStart(program, name);
    return node ? [new Task(node, EDGE)] : [];
  });
  run.status = frame.status ?? "pending";
  run.unmet = frame.unmet ?? [];
  run.upward = frame.upward && reader.parent().effects(frame.upward);
  for (const [name, records] of Object.entries(frame.written ?? {})) {
    const key = reader.key(name);
    run.written ??= new Map();
    run.written.set(key, records.length > 0 ? records.map((record) => reader.value(record)) : [run.state.values[name]]);
  }
}

/** A node, or the stand-in for `START`. */
export function nodeOrStart({ nodes, start }: Program, name: string): Program["start"] | undefined {
  return name === start.name ? start : nodes.get(name);
}

/** Resolves the names in stored tasks against the graph as it is now. */
export class RecordReader {
  constructor(
    private readonly run: Run,
    private readonly decode: Decode,
  ) {}

  task({ id, node: name, by, routers, payload, effects, ...stored }: TaskRecord): Task {
    const { nodes } = this.run.program;
    const node = nodes.get(name) ?? this.gone("node", name, nodes.keys());
    const task = new Task(node, by, payload !== undefined, payload === undefined ? undefined : this.decode(payload));
    task.id = id ?? 0;
    task.routers = routers;
    task.effects = effects && this.effects(effects);
    task.paused = stored.state === "paused";
    task.stored = stored;
    return task;
  }

  effects({ writes, next, rescued, upward }: EffectsRecord): Effects {
    const effects = new Effects();
    effects.writes = writes.map(([name, ...value]) => ({ key: this.key(name), value: this.value(value) }));
    effects.next = next.map((record) => this.task(record));
    effects.rescued = rescued ?? false;
    effects.upward = upward && this.parent().effects(upward);
    return effects;
  }

  value([tree, overwrite]: ValueRecord): unknown {
    return overwrite ? new Overwrite(this.decode(tree)) : this.decode(tree);
  }

  key(name: string): Key {
    const { keys } = this.run.program;
    return keys.get(name) ?? this.gone("write to", name, keys.keys());
  }

  parent(): RecordReader {
    return new RecordReader(this.run.nesting!.parent, this.decode);
  }

  gone(what: string, name: string, known: Iterable<string> = []): never {
    const problem = `Thread '${this.run.settings.threadId}' has a pending ${what} '${name}', which the graph no longer has.`;
    throw new GraphError(
      "MIGRATION_NEEDED",
      `${problem}${suggestName(name, known)} Repair it with compile({ migrate }).`,
    );
  }
}
