// What a graph's migrations make of old values. `state` converts a whole state, so a part of one, such as a write or a
// payload, is laid over the state, converted with it, and read off again:
//
//     state { price: 0 }, write { price: 120 }    dollars to cents    state { price: 0 }, write { price: 12000 }
import type { Migration } from "../../../types/api/migration.js";
import type { StateShape } from "../../channels/keys.js";
import { State } from "../../channels/state.js";
import { deepFreeze, type Fields, isPlainObject, mutableCopy } from "../../core/freeze.js";
import { Overwrite } from "../../core/overwrite.js";
import type { ValueCodec } from "../codec/value-codec.js";

/** A write, by the name of its key. */
export type NamedWrite = readonly [name: string, value: unknown];

/** Some steps of a migration, as they apply to one state. */
export class Conversion {
  /** The state after them. */
  readonly after: Fields;

  constructor(
    private readonly steps: readonly Migration[],
    private readonly shape: StateShape,
    readonly before: Fields,
    private readonly codec: ValueCodec,
    /** Converts a state of this graph. */
    private readonly convert = (values: Fields): Fields => steps.reduce(applyStep, values),
  ) {
    this.after = this.convert(before);
  }

  /** The same steps for a subgraph's state. They reach the keys that it shares with its parent, apart from `except`. */
  forSubgraph(shape: StateShape, values: Fields, except: ReadonlySet<string>): Conversion {
    const isShared = (name: string): boolean =>
      !except.has(name) && (name in this.before || this.shape.keys.has(this.renameKey(name)));
    const convert = (own: Fields): Fields => {
      const shared = pick(own, isShared);
      const taken = pick(
        this.convertPart(shared, true),
        (name) => shape.keys.has(name) && this.shape.keys.has(name) && !except.has(name),
      );
      return {
        ...pick(own, (name) => !isShared(name) || (shape.keys.has(name) && !this.shape.keys.has(name))),
        ...taken,
      };
    };
    const renameKeys = Object.fromEntries(
      Object.keys(values)
        .concat(Object.keys(this.before))
        .filter((name) => isShared(name) && !shape.keys.has(name))
        .map((name) => [name, this.renameKey(name)]),
    );
    return new Conversion(
      [{ version: 0, renameKeys, state: this.steps.some(({ state }) => state) ? convert : undefined }],
      shape,
      values,
      this.codec,
      convert,
    );
  }

  renameKey(name: string): string {
    return this.steps.reduce((old, { renameKeys }) => rename(renameKeys, old), name);
  }

  /** A payload that stands in for the state. What it holds beside the state's keys stays. */
  convertStatePayload(payload: Fields): Fields {
    const isKey = (name: string): boolean => name in this.before || this.shape.keys.has(this.renameKey(name));
    return { ...pick(payload, (name) => !isKey(name)), ...this.convertPart(pick(payload, isKey), true) };
  }

  /** Nothing says how a payload of a node's own was made from the state, so a step that changes values has to. */
  convertOwnPayload(payload: unknown, node: string): unknown {
    if (this.changesValues() && this.steps.some((step) => step.state && !step.payload))
      throw new Error(
        `a Send to '${node}' is pending, and may hold old values. Add payload: (payload, node) => newPayload to the step`,
      );
    return this.steps.reduce((old, step) => (step.payload ? step.payload(mutableCopy(old), node) : old), payload);
  }

  /** What one task wrote. */
  convertWrites(writes: readonly NamedWrite[], node: string): NamedWrite[] {
    if (this.steps.every((step) => !step.state || step.update))
      return writes.flatMap((write) =>
        Object.entries(
          this.steps.reduce((update, step) => applyUpdateStep(update, step, node), Object.fromEntries([write])),
        ),
      );
    const folded = writes.map((write) => this.convertFoldedWrite(write, node));
    const set = writes
      .filter((_, index) => !folded[index])
      .map(([name, value]) => [name, value instanceof Overwrite ? value.value : value] as const);
    const converted = Object.entries(set.length > 0 ? this.convertPart(Object.fromEntries(set), false) : {});
    const emptied = set
      .map(([name]) => this.renameKey(name))
      .filter((name) => this.shape.keys.get(name)?.single && !converted.some(([key]) => key === name));
    const toWrite = ([name, value]: NamedWrite): NamedWrite => [
      name,
      this.shape.keys.get(name)?.kind === "reducer" ? new Overwrite(value) : value,
    ];
    return [
      ...converted.map(toWrite),
      ...emptied.map((name) => [name, undefined] as const),
      ...folded.flatMap((write) => (write ? [write] : [])),
    ];
  }

  /** The keys that a part of the state comes to: its own, those that it makes differ, and with `addsNew` all new ones. */
  private convertPart(part: Fields, addsNew: boolean): Fields {
    const converted = this.convert({ ...this.before, ...part });
    const [own, old] = [part, this.before].map(
      (fields) => new Set(Object.keys(fields).map((name) => this.renameKey(name))),
    );
    const hasMoved = [...(own ?? [])].some((name) => !(name in converted));
    const isNew = (name: string): boolean => (addsNew || hasMoved) && !old?.has(name);
    return pick(
      converted,
      (name) => own?.has(name) || isNew(name) || !this.codec.isSame(converted[name], this.after[name]),
    );
  }

  /**
   * A write to a reducer is no value of its key. It stays as it is, or is converted like one, whichever gives the state
   * that converting the folded one would. Gives nothing for a write that sets its key outright.
   */
  private convertFoldedWrite([name, value]: NamedWrite, node: string): NamedWrite | undefined {
    const key = this.shape.keys.get(this.renameKey(name));
    const refuse = (): never => {
      throw new Error(
        `it cannot tell what to make of the finished write of '${node}' to '${name}'. Add update: (update, node) => newUpdate to the step`,
      );
    };
    if (!key && Array.isArray(value) && Object.keys(this.convertPart({ [name]: value }, false)).length > 0) refuse();
    if (!key || key.single || value instanceof Overwrite) return undefined;
    const fold = (stored: unknown, write: unknown): unknown =>
      State.create(this.shape)
        .restore([[key, deepFreeze(stored)]])
        .apply([{ key, value: deepFreeze(write) }])
        .getChannel(key)
        .checkpoint();
    const folded = attempt(() => ({ value: fold(this.before[name], value) }));
    if (!folded) return key.kind === "reducer" ? undefined : refuse();
    const { [key.name]: expected, ...others } = this.convertPart({ [name]: folded.value }, false);
    const candidates = [() => value, () => this.convertPart({ [name]: value }, false)[key.name]];
    const fitting = candidates.find((make) =>
      attempt(() => this.codec.isSame(fold(this.after[key.name], make()), expected)),
    );
    return fitting && Object.keys(others).length === 0 ? [key.name, fitting()] : refuse();
  }

  private changesValues(): boolean {
    return Object.entries(this.before).some(
      ([name, value]) => !this.codec.isSame(value, this.after[this.renameKey(name)]),
    );
  }
}

/** A name as a table renames it. */
export function rename(names: Readonly<Record<string, string>> | undefined, name: string): string {
  return (names && Object.hasOwn(names, name) ? names[name] : undefined) ?? name;
}

function renameFields(fields: Fields, { renameKeys }: Migration): Fields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [rename(renameKeys, name), value]));
}

function applyStep(values: Fields, step: Migration): Fields {
  const renamed = renameFields(values, step);
  const result = step.state ? step.state(renamed) : renamed;
  if (!isPlainObject(result)) throw new Error("its state function must return the new values");
  return pick(result, (name) => result[name] !== undefined);
}

function applyUpdateStep(update: Fields, step: Migration, node: string): Fields {
  const renamed = renameFields(update, step);
  return step.update ? step.update(renamed, node) : renamed;
}

function pick(fields: Fields, isWanted: (name: string) => unknown): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => isWanted(name)));
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
