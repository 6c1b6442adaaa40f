import { BaseChannel } from "../channels/base.js";
import type { InputBinding, Key, StateShape } from "../channels/keys.js";
import { LastValue } from "../channels/last-value.js";
import { ManagedValue } from "../channels/managed.js";
import { isExactly } from "../core/brand.js";
import { describeType } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { isSchema, omitUnchecked, type Schema } from "../core/schema.js";
import type { Definition } from "./definition.js";

/** Only these exact classes are known to change on a write alone. A subclass may do anything. */
const STEADY = ["LastValue", "UntrackedValue", "BinaryOperatorAggregate", "ListValue"];
const MANY_WRITES = ["reducer", "topic", "custom"];

/** What is wrong with the keys of the state, the input and the output. */
export function findKeyProblems({ state, schemas }: Definition): string[] {
  const problems: string[] = [];
  const first = new Map<string, unknown>();
  for (const [place, channels] of Object.entries({ state, input: schemas.input ?? {}, output: schemas.output ?? {} })) {
    if (!isPlainObject(channels) || isSchema(channels)) {
      problems.push(
        `The ${place} must be a plain object of channels, not ${isSchema(channels) ? "one schema. For Zod, pass its .shape" : describeType(channels)}.`,
      );
      continue;
    }
    for (const [name, declared] of Object.entries(channels)) {
      const problem = findKeyProblem(place, name, declared, first.get(name));
      if (problem) problems.push(`'${name}' ${problem}.`);
      if (!first.has(name)) first.set(name, declared);
    }
  }
  for (const name of ["context", "events"] as const)
    if (schemas[name] && !isSchema(schemas[name])) problems.push(`The ${name} must be a schema.`);
  const { inbox = {} } = schemas;
  if (!isPlainObject(inbox) || !Object.entries(inbox).every(([name, one]) => isSchema(one) && /^[^~]/.test(name)))
    problems.push("The inbox must be a plain object of schemas, whose names do not start with '~'.");
  return problems;
}

function findKeyProblem(place: string, name: string, declared: unknown, earlier: unknown): string | undefined {
  if (name === "__proto__") return "cannot be a key";
  if (place !== "state" && (declared instanceof ManagedValue || earlier instanceof ManagedValue))
    return `is managed by the run, and cannot be ${place}`;
  if (declared instanceof ManagedValue || declared instanceof LastValue || isSchema(declared)) return undefined;
  if (!(declared instanceof BaseChannel))
    return `must be a channel or a schema, such as lastValue(), not ${describeType(declared)}`;
  if (!earlier || (earlier instanceof BaseChannel && earlier.equals(declared))) return undefined;
  return `has another channel in ${place}. Use the same one, or a last value there`;
}

/** Resolves the declared keys to the tables that a run uses. */
export function linkKeys({ state, schemas }: Definition): StateShape {
  const keys = new Map<string, Key>();
  const managed = new Map<string, ManagedValue<unknown>>();
  for (const [name, declared] of [state, schemas.input ?? {}, schemas.output ?? {}].flatMap(Object.entries)) {
    if (declared instanceof ManagedValue) managed.set(name, declared);
    else if (!keys.has(name))
      keys.set(name, createKey(name, keys.size, toChannel(declared), Object.hasOwn(schemas.output ?? state, name)));
  }
  const inputs = new Map<string, InputBinding>();
  for (const [name, declared] of Object.entries(schemas.input ?? state)) {
    const key = keys.get(name);
    if (!key) continue;
    const channel = !Object.hasOwn(state, name) || declared === state[name] ? key.channel : toChannel(declared);
    inputs.set(name, { key, channel, schema: findSchema(channel) ?? key.schema });
  }
  const keyList = [...keys.values()];
  return { keys, keyList, unsteadyKeys: keyList.filter(({ steady }) => !steady), managed, inputs };
}

function createKey(name: string, index: number, channel: BaseChannel, output: boolean): Key {
  const kind = channel["~kind"];
  const [single, steady] = [!MANY_WRITES.includes(kind), STEADY.some((type) => isExactly(channel, type))];
  return { name, index, kind, channel, schema: findSchema(channel), single, steady, output };
}

function toChannel(declared: unknown): BaseChannel {
  return declared instanceof BaseChannel ? declared : new LastValue(isSchema(declared) ? declared : undefined);
}

function findSchema(channel: BaseChannel): Schema | undefined {
  return channel instanceof LastValue ? omitUnchecked(channel.schema) : undefined;
}
