// What one step of a migration makes of old values. `state` converts a whole state, so a part of one, such as a write or
// a payload, is laid over the state, converted with it, and read off again:
//
//     state { price: 0 }, write { price: 120 }    dollars to cents    state { price: 0 }, write { price: 12000 }
import type { Key } from "../../channels/keys.js";
import { State } from "../../channels/state.js";
import { quoteNames } from "../../core/errors.js";
import { deepFreeze, type Fields, isPlainObject, mutableCopy } from "../../core/freeze.js";
import { Overwrite } from "../../core/overwrite.js";
import { unshare } from "../../core/unshare.js";
import { Digester } from "../codec/digest.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { type MigrationStep, pickFields, renameFields, type StepSource } from "./migration-step.js";

/** A write, by the name of its key. */
export type NamedWrite = readonly [name: string, value: unknown];

/** One step of a migration, as it applies to one state. */
export class Conversion implements StepSource {
  /** The state after it. */
  readonly after: Fields;
  /** The keys of which it has changed some value so far, in the state or in a part. */
  readonly changed = new Set<string>();
  private outdated: ReadonlySet<string> | undefined;

  constructor(
    readonly step: MigrationStep,
    readonly before: Fields,
    private readonly codec: ValueCodec,
  ) {
    this.after = this.convert(before);
  }

  /** Whether a name was, or will be, that of a key. */
  isKey(name: string): boolean {
    return Object.hasOwn(this.before, name) || this.findKey(name) !== undefined;
  }

  /** The keys that a part of the state comes to: its own, those that it makes differ, and with `addsNew` all new ones. */
  convertPart(part: Fields, addsNew: boolean): Fields {
    const converted = Object.keys(part).length > 0 ? this.convert({ ...this.before, ...part }) : this.after;
    const [own, old] = [renameFields(part, this.step), renameFields(this.before, this.step)];
    const takesNew = addsNew || Object.keys(own).some((name) => !(name in converted));
    return pickFields(
      converted,
      (name) => name in own || (takesNew && !(name in old)) || this.isAffected(name, converted[name]),
    );
  }

  /**
   * A payload that stands in for the state. Its own fields are left to the step's `payload`: those that are no keys, and
   * those that fill a key which `state` leaves alone with something else than the state's value.
   */
  convertStatePayload(payload: Fields, node: string, willRun: boolean): Fields {
    const keys = pickFields(payload, (name) => this.isKey(name));
    const byState = this.convertPart(keys, true);
    // An item may happen to equal the state's value, and the function then has to see it like the other items.
    const isCopy = (name: string): boolean =>
      this.isSame(byState[name], this.after[name]) && !(this.step.payload && this.isOutdated(byState[name]));
    const own = {
      ...pickFields(payload, (name) => !(name in keys)),
      ...pickFields(renameFields(keys, this.step), (name) => !this.changed.has(name) && !isCopy(name)),
    };
    if (Object.keys(own).length === 0) return byState;
    const isOld = (): boolean => willRun && listParts(own).some((part) => this.isOutdated(part));
    const converted: Fields = Object(this.applyPayloadFunction(own, node, isOld));
    return { ...byState, ...pickFields(converted, (name) => name in own || !(name in byState)) };
  }

  /** Nothing says how a payload of a node's own was made from the state, so a step that changes values has to. */
  convertOwnPayload(payload: unknown, node: string, willRun: boolean): unknown {
    // The state's own values may be ones that the step leaves alone, such as 0.
    if (isPlainObject(payload))
      tryOrSkip(() =>
        this.convertPart(
          pickFields(payload, (name) => this.isKey(name)),
          false,
        ),
      );
    return this.applyPayloadFunction(payload, node, () => willRun && this.changed.size > 0);
  }

  /** What one task wrote. */
  convertWrites(writes: readonly NamedWrite[], node: string): NamedWrite[] {
    const { update, state, renameKey } = this.step;
    if (update)
      return groupUpdates(writes).flatMap((fields) => Object.entries(this.convertUpdate(update, fields, node)));
    if (!state) return writes.map(([name, value]) => [renameKey(name), value]);
    const folded = writes.filter((write) => this.isFolded(write));
    return [...this.convertSetWrites(writes, node), ...folded.map((write) => this.convertFoldedWrite(write, node))];
  }

  /** Refuses tasks whose writes, converted one by one, come to something else than they do together. */
  checkTogether(writesByTask: readonly (readonly NamedWrite[])[]): void {
    if (this.step.update || !this.step.state || writesByTask.length < 2) return;
    const parts = writesByTask.map((writes) => this.toPart(writes));
    const apart: Fields = Object.assign({ ...this.after }, ...parts.map((part) => this.convertPart(part, false)));
    const together = { ...this.after, ...this.convertPart(Object.assign({}, ...parts), false) };
    const wrong = Object.keys(together).filter((name) => !this.isSame(together[name], apart[name]));
    if (wrong.some((name) => this.isStable(name))) refuseWrite("several tasks", wrong);
  }

  private applyPayloadFunction(payload: unknown, node: string, isNeeded: () => boolean): unknown {
    if (this.step.payload) return this.step.payload(unshare(mutableCopy(payload)), node);
    if (!isNeeded()) return payload;
    const fix = "Add payload: (payload, node) => newPayload to the step";
    throw new Error(`a Send to '${node}' is pending, and may hold old values. ${fix}`);
  }

  /** Whether a value was a part of the state, such as an item of a list, and no longer is. */
  private isOutdated(value: unknown): boolean {
    if (this.changed.size === 0) return false;
    const digester = new Digester();
    const digest = (part: unknown): string => digester.digest(this.codec.encode(part, "a value"));
    if (!this.outdated) {
      const old = renameFields(this.before, this.step);
      const isChanged = (name: string): boolean => !this.isSame(old[name], this.after[name]);
      const listDigests = (values: Fields): string[] => listParts(pickFields(values, isChanged)).map(digest);
      const present = new Set(listDigests(this.after));
      this.outdated = new Set(listDigests(old).filter((one) => !present.has(one)));
    }
    return this.outdated.has(digest(value));
  }

  private convert(values: Fields): Fields {
    const old = renameFields(values, this.step);
    // The user's function may change a Map in place.
    const converted = this.step.state?.(unshare(values)) ?? old;
    this.noteChanges(old, converted);
    return converted;
  }

  private convertUpdate(update: NonNullable<MigrationStep["update"]>, fields: Fields, node: string): Fields {
    const converted = update(unshare(fields), node);
    this.noteChanges(renameFields(fields, this.step), converted);
    return converted;
  }

  private noteChanges(old: Fields, converted: Fields): void {
    const isSame = (name: string): unknown => tryOrSkip(() => this.isSame(old[name], converted[name]));
    for (const name of Object.keys(old)) if (!this.changed.has(name) && !isSame(name)) this.changed.add(name);
  }

  /** Each write has whole states compared, so plain data is walked, and only the rest is encoded. */
  private isSame(a: unknown, b: unknown): boolean {
    if (Object.is(a, b)) return true;
    if (Array.isArray(a) && Array.isArray(b))
      return a.length === b.length && a.findIndex((item, index) => !this.isSame(item, b[index])) < 0;
    if (!isPlainObject(a) || !isPlainObject(b)) return this.codec.isSame(a, b);
    const names = Object.keys(a);
    const hasSameNames = names.length === Object.keys(b).length && names.every((name) => Object.hasOwn(b, name));
    return hasSameNames ? names.every((name) => this.isSame(a[name], b[name])) : this.codec.isSame(a, b);
  }

  /** Whether a key has come to another value than in the state, and not by chance. */
  private isAffected(name: string, value: unknown): boolean {
    return !this.isSame(value, this.after[name]) && this.isStable(name);
  }

  /** A step may give a key a fresh id, or the time. */
  private isStable(name: string): boolean {
    return this.isSame(this.convert(this.before)[name], this.after[name]);
  }

  /** The key that an old name ends up as. */
  private findKey(name: string): Key | undefined {
    return this.step.findKey(this.step.renameKey(name));
  }

  /** Whether a write is folded into its key, and so is no value of it. */
  private isFolded([name, value]: NamedWrite): boolean {
    return this.findKey(name)?.single === false && !(value instanceof Overwrite);
  }

  /** The values of the writes that set their keys outright. */
  private toPart(writes: readonly NamedWrite[]): Fields {
    const set = writes.filter((write) => !this.isFolded(write));
    return Object.fromEntries(set.map(([name, value]) => [name, value instanceof Overwrite ? value.value : value]));
  }

  private convertSetWrites(writes: readonly NamedWrite[], node: string): NamedWrite[] {
    const part = this.toPart(writes);
    if (Object.keys(part).length === 0) return [];
    const [own, converted] = [renameFields(part, this.step), this.convertPart(part, false)];
    // A list whose key is gone may have been the items to append.
    const lists = Object.keys(part).filter((name) => !this.findKey(name) && Array.isArray(part[name]));
    const isUsed = (name: string): boolean => Object.keys(this.convertPart({ [name]: part[name] }, false)).length > 0;
    if (lists.some(isUsed)) refuseWrite(`'${node}'`, lists);
    const emptied = Object.keys(own).filter((name) => this.step.findKey(name)?.single && !(name in converted));
    const toWrite = ([name, value]: NamedWrite): NamedWrite => {
      if (this.step.findKey(name)?.single !== false) return [name, value];
      return name in own ? [name, new Overwrite(value)] : refuseWrite(`'${node}'`, Object.keys(part));
    };
    return [...Object.entries(converted).map(toWrite), ...emptied.map((name) => [name, undefined] as const)];
  }

  /** It stays as it is, or is converted like a value: whichever gives the state that converting the folded one would. */
  private convertFoldedWrite([name, value]: NamedWrite, node: string): NamedWrite {
    const newName = this.step.renameKey(name);
    const convertValue = (old: unknown): unknown => {
      const { [newName]: converted, ...others } = this.convertPart({ [name]: old }, false);
      return Object.keys(others).length === 0 ? converted : refuseWrite(`'${node}'`, [name]);
    };
    const expected = tryOrSkip(() => ({ value: convertValue(this.fold(name, this.before[name], value)) }));
    const fits = (write: unknown): boolean =>
      expected !== undefined && this.isSame(this.fold(name, this.after[newName], write), expected.value);
    if (tryOrSkip(() => fits(value))) return [newName, value];
    return tryOrSkip(() => fits(convertValue(value)))
      ? [newName, convertValue(value)]
      : refuseWrite(`'${node}'`, [name]);
  }

  private fold(name: string, stored: unknown, write: unknown): unknown {
    const key = this.findKey(name);
    if (!key) return write;
    const state = State.create(this.step.program).restore([[key, deepFreeze(stored)]]);
    return state
      .apply([{ key, value: deepFreeze(write) }])
      .getChannel(key)
      .checkpoint();
  }
}

/** All that lies within plain objects and arrays, at any depth. */
function listParts(value: unknown): unknown[] {
  const parts = isPlainObject(value) || Array.isArray(value) ? Object.values(value) : [];
  return parts.flatMap((part) => [part, ...listParts(part)]);
}

/** Writes as objects. A key that was written more than once starts another. */
function groupUpdates(writes: readonly NamedWrite[]): Fields[] {
  const updates: Fields[] = [];
  for (const [name, value] of writes) {
    const last = updates.at(-1);
    if (last && !Object.hasOwn(last, name)) last[name] = value;
    else updates.push({ [name]: value });
  }
  return updates;
}

function refuseWrite(who: string, names: readonly string[]): never {
  const fix = "Add update: (update, node) => newUpdate to the step";
  throw new Error(`it cannot tell what to make of ${quoteNames(names)} after the finished writes of ${who}. ${fix}`);
}

function tryOrSkip<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
