import { append } from "../core/collections.js";
import { describeType, type ErrorCode, getMessage, InvalidUpdateError } from "../core/errors.js";
import { deepFreeze, type Fields, isPlainObject } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import { andThen, isPromise, type MaybePromise, markHandled } from "../core/promise.js";
import { parse, type Schema } from "../core/schema.js";
import { Send } from "../core/send.js";
import { suggestName } from "../core/suggest.js";
import { formatManagedKey } from "../core/wording.js";
import { BinaryOperatorAggregate } from "./aggregate.js";
import { canBeEmpty, getEmptyRule } from "./defaults.js";
import type { Key, Write } from "./keys.js";
import type { State } from "./state.js";

/** Stands in for a write that turned out to be none. */
const NO_WRITE = Symbol();

/** Who a run's input comes from, in a message. It alone goes through the `input` keys. */
export const INPUT = "The input";

/** Collects the writes of one author: checked, parsed and frozen. `who` names the author in an error. */
export class WriteBuffer {
  writes: Write[] = [];
  /** Asynchronous schemas that are still at work. */
  private parsing: Promise<unknown>[] | undefined = undefined;

  /** Adds an object of keys, or a list of `[key, value]` pairs. */
  addUpdate(state: State, who: string, update: unknown): void {
    if (isPlainObject(update) || isRecordLike(update)) {
      let hasReadObject = false;
      for (const name of Object.keys(update)) {
        const value = update[name];
        const isSame = who !== INPUT && value !== undefined && value === state.values[name];
        const wasRead = isSame && typeof value === "object" && value !== null;
        hasReadObject ||= wasRead;
        // `{ ...state, draft }` hands each reducer its own value, which a list would append to itself, and each schema its
        // own output, which a transform would change again.
        if (wasRead && state.shape.keys.get(name)?.kind === "reducer") continue;
        const isParsed = isSame && !!state.shape.keys.get(name)?.schema && hasEveryKey(state, update);
        this.addWrite(state, who, name, value, isParsed);
      }
      if (hasReadObject) checkSpreadState(state, who, update);
    } else if (who !== INPUT && isPairList(update)) {
      for (const [name, value] of update) this.addWrite(state, who, name, value);
    } else {
      throw createRefusal(who, `${describeType(update)}, which is not an object of keys.`);
    }
  }

  /** Adds one write. */
  addWrite(state: State, who: string, name: string, value: unknown, isParsed = false): void {
    const binding = who === INPUT ? state.shape.inputs.get(name) : undefined;
    const key = who === INPUT ? binding?.key : state.shape.keys.get(name);
    if (!key) throw explainUnknownKey(state, who, name);
    const result = prepareWrite(key, isParsed ? undefined : (binding ?? key).schema, state, who, value);
    if (result === NO_WRITE) return;
    const write = { key, value: result, given: key.channel.prepare && deepFreeze(value) };
    this.writes = append(this.writes, write);
    // Only a schema makes a promise that is meant to be awaited. Any other is somebody's value.
    if (result !== value && isPromise(result)) this.waitFor(result.then((output) => (write.value = output)));
  }

  /** Notes that a part of what was added has to wait for a schema. */
  waitFor(parsing: Promise<unknown>): void {
    this.parsing ??= [];
    this.parsing.push(markHandled(parsing));
  }

  /** The buffer itself, once all schemas have answered. */
  settle(): MaybePromise<this> {
    const { parsing } = this;
    if (!parsing) return this;
    this.parsing = undefined;
    return Promise.all(parsing).then(() => {
      this.writes = this.writes.filter(({ value }) => value !== NO_WRITE);
      return this;
    });
  }
}

/** A write that a cache gives again is a new one, so its channel prepares it anew. */
export function repeatWrite(who: string, write: Write): Write {
  const { key, given } = write;
  if (given === undefined) return write;
  const isOverwrite = given instanceof Overwrite;
  const value = isOverwrite ? new Overwrite(freezeWrite(key, who, given.value)) : freezeWrite(key, who, given);
  return { key, value, given };
}

/**
 * A number has no identity, so in a spread state nothing tells a sum that was read from one that is meant to be added.
 * Where the two would give different results, the update is refused.
 */
function checkSpreadState(state: State, who: string, update: Fields): void {
  if (!hasEveryKey(state, update)) return;
  const { shape, values } = state;
  for (const { name, channel } of shape.keyList) {
    const value = values[name];
    const isAmbiguous = typeof value !== "object" && value !== undefined && value === update[name];
    if (isAmbiguous && channel instanceof BinaryOperatorAggregate && !isIdempotent(channel, value)) {
      const problem = `the whole state, so the reducer of '${name}' would take in its own value.`;
      throw createRefusal(who, `${problem} Return only the keys that change.`);
    }
  }
}

function hasEveryKey({ values }: State, update: Fields): boolean {
  return Object.keys(values).every((name) => Object.hasOwn(update, name));
}

function isIdempotent({ reduce }: BinaryOperatorAggregate<unknown>, value: unknown): boolean {
  try {
    return reduce(value, value) === value;
  } catch {
    return false;
  }
}

/** An instance of a class that only holds data. */
function isRecordLike(value: unknown): value is Fields {
  const isObject = Object.prototype.toString.call(value) === "[object Object]";
  return isObject && !(value instanceof Send || value instanceof Overwrite || "lg_name" in Object(value));
}

function isPairList(value: unknown): value is [string, unknown][] {
  return Array.isArray(value) && value.every((pair) => Array.isArray(pair) && pair.length === 2);
}

function prepareWrite(key: Key, schema: Schema | undefined, state: State, who: string, value: unknown): unknown {
  if (value === undefined)
    return andThen(getEmptyRule(key.channel), (rule) => (canBeEmpty(rule) ? undefined : NO_WRITE));
  if (typeof value !== "object") return parseWrite(key, schema, who, value);
  if (value instanceof Overwrite) {
    if (key.kind !== "reducer")
      throw createRefusal(who, `an Overwrite for '${key.name}', which has no reducer. Write the plain value.`);
    return andThen(parseWrite(key, schema, who, value.value), (inner) => new Overwrite(inner));
  }
  // An object that was read and is written back has been parsed already.
  const isWrittenBack = schema && value !== null && value === state.values[key.name];
  return parseWrite(key, isWrittenBack ? undefined : schema, who, value);
}

function parseWrite(key: Key, schema: Schema | undefined, who: string, value: unknown): unknown {
  if (!schema) return freezeWrite(key, who, value);
  const result = parse(schema, value, getErrorCode(who), () => `${describeAuthor(who)} an invalid '${key.name}'`);
  return andThen(result, (output) => freezeWrite(key, who, output));
}

function freezeWrite(key: Key, who: string, value: unknown): unknown {
  try {
    const write = key.channel.prepare ? key.channel.prepare(value) : value;
    return key.kind === "untracked" ? write : deepFreeze(write);
  } catch (cause) {
    throw createRefusal(who, `an invalid '${key.name}'. ${getMessage(cause)}`, cause);
  }
}

function explainUnknownKey({ shape }: State, who: string, name: string): InvalidUpdateError {
  if (shape.managed.has(name)) return createRefusal(who, `${formatManagedKey(name)}. Leave it out.`);
  const [kind, known] = who === INPUT ? ["an input", shape.inputs.keys()] : ["a state", shape.keys.keys()];
  return createRefusal(who, `'${name}', which is not ${kind} key.${suggestName(String(name), known)}`);
}

function describeAuthor(who: string): string {
  return who === INPUT ? `${who} has` : `${who} writes`;
}

function getErrorCode(who: string): ErrorCode {
  return who === INPUT ? "INVALID_INPUT" : "INVALID_UPDATE";
}

function createRefusal(who: string, what: string, cause?: unknown): InvalidUpdateError {
  return new InvalidUpdateError(`${describeAuthor(who)} ${what}`, { code: getErrorCode(who), cause });
}
