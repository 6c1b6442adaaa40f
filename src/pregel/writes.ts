import { describeType, type ErrorCode, getMessage, InvalidUpdateError } from "../core/errors.js";
import { deepFreeze, type Fields, isPlainObject } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import { andThen, isPromise, type MaybePromise, markHandled } from "../core/promise.js";
import { parse, type Schema } from "../core/schema.js";
import { Send } from "../core/send.js";
import { suggestName } from "../core/suggest.js";
import { managed } from "../core/wording.js";
import { absenceOf } from "./absence.js";
import type { Entrance, Key } from "./program.js";
import type { State } from "./state.js";
import type { Effects, Write } from "./task.js";

/** Stands in for a write that a schema is still parsing, or that turned out to be none. */
const NO_WRITE = Symbol();

/** Who a run's input comes from, in a message. It alone goes through the `input` keys. */
export const INPUT = "The input";

/** Checks, parses and seals an update: an object of keys, or a list of `[key, value]` pairs. */
export function addUpdate(effects: Effects, state: State, who: string, update: unknown): void {
  if (isPlainObject(update) || isRecordLike(update)) {
    for (const name of Object.keys(update)) addWrite(effects, state, who, name, update[name]);
  } else if (
    Array.isArray(update) &&
    who !== INPUT &&
    update.every((pair) => Array.isArray(pair) && pair.length === 2)
  ) {
    for (const [name, value] of update) addWrite(effects, state, who, name, value);
  } else {
    const fix = update instanceof Send ? " Put a Send in new Command({ goto })." : "";
    throw refusal(who, `${describeType(update)}, which is not an object of keys.${fix}`);
  }
}

/** An instance of a class that only holds data. */
function isRecordLike(value: unknown): value is Fields {
  return (
    Object.prototype.toString.call(value) === "[object Object]" &&
    !(value instanceof Send || value instanceof Overwrite)
  );
}

/** Checks, parses and seals one write. */
export function addWrite(effects: Effects, state: State, who: string, name: string, value: unknown): void {
  const entrances: ReadonlyMap<string, Entrance> = who === INPUT ? state.program.inputs : state.program.keys;
  const entrance = entrances.get(name);
  if (!entrance) {
    if (state.program.managed.has(name)) throw refusal(who, `${managed(name)}.`);
    throw refusal(
      who,
      `'${name}', which is not ${who === INPUT ? "an input" : "a state"} key.${suggestName(String(name), entrances.keys())}`,
    );
  }
  const { key } = entrance;
  const result = prepared(entrance, state, who, value);
  if (result === NO_WRITE) return;
  const write: Write = { key, value: result, given: key.channel.prepare && deepFreeze(value) };
  effects.writes.push(write);
  // Only a schema makes a promise that is meant to be awaited. Any other is somebody's value.
  if (result !== value && isPromise(result))
    fillLater(effects, result, (output) => Object.assign(write, { value: output }));
}

function prepared({ key, schema }: Entrance, state: State, who: string, value: unknown): MaybePromise<unknown> {
  if (value === undefined) return andThen(absenceOf(key), (absence) => (absence === "optional" ? undefined : NO_WRITE));
  if (value instanceof Overwrite) {
    if (key.kind !== "reducer") throw refusal(who, `an Overwrite for '${key.name}', which has no reducer.`);
    return andThen(parsed(key, schema, who, value.value), (inner) => new Overwrite(inner));
  }
  // An object that was read and is written back has been parsed already.
  const writtenBack = schema && typeof value === "object" && value !== null && value === state.values[key.name];
  return parsed(key, writtenBack ? undefined : schema, who, value);
}

function parsed(key: Key, schema: Schema | undefined, who: string, value: unknown): MaybePromise<unknown> {
  if (!schema) return sealed(key, who, value);
  const result = parse(schema, value, codeFor(who), () => `${subject(who)} an invalid '${key.name}'`);
  return andThen(result, (output) => sealed(key, who, output));
}

function sealed(key: Key, who: string, value: unknown): unknown {
  try {
    const write = key.channel.prepare ? key.channel.prepare(value) : value;
    return key.kind === "untracked" ? write : deepFreeze(write);
  } catch (cause) {
    throw refusal(who, `an invalid '${key.name}'. ${getMessage(cause)}`, cause);
  }
}

/** A write that a cache gives again is a new one, so its channel prepares it anew. */
export function repeated(who: string, write: Write): Write {
  const { key, given } = write;
  if (given === undefined) return write;
  return {
    key,
    value: given instanceof Overwrite ? new Overwrite(sealed(key, who, given.value)) : sealed(key, who, given),
  };
}

/** Notes that a part of the effects has to wait for an asynchronous schema. */
export function fillLater(effects: Effects, parsing: Promise<unknown>, fill: (value: unknown) => unknown): void {
  effects.parsing ??= [];
  effects.parsing.push(markHandled(parsing.then(fill)));
}

/** The effects, once all their schemas have answered. */
export function whenParsed(effects: Effects): MaybePromise<Effects> {
  const parsing = effects.upward?.parsing ? [...(effects.parsing ?? []), whenParsed(effects.upward)] : effects.parsing;
  if (!parsing) return effects;
  effects.parsing = undefined;
  return Promise.all(parsing).then(() => {
    effects.writes = effects.writes.filter(({ value }) => value !== NO_WRITE);
    return effects;
  });
}

function subject(who: string): string {
  return who === INPUT ? `${who} has` : `${who} writes`;
}

function codeFor(who: string): ErrorCode {
  return who === INPUT ? "INVALID_INPUT" : "INVALID_UPDATE";
}

function refusal(who: string, what: string, cause?: unknown): InvalidUpdateError {
  return new InvalidUpdateError(`${subject(who)} ${what}`, { code: codeFor(who), cause });
}
