import type { StandardSchemaV1 } from "@standard-schema/spec";
import { InvalidUpdateError, quoteNames } from "../core/errors.js";
import { deepFreeze, type Fields } from "../core/freeze.js";
import { andThen, awaitAll, isPromise, type MaybePromise } from "../core/promise.js";
import { omitUnchecked, type Schema } from "../core/schema.js";
import { unshare } from "../core/unshare.js";
import type { BaseChannel } from "./base.js";
import { LastValue } from "./last-value.js";
import type { State } from "./state.js";

/** What it means for a key to have no value: it is refused, it is fine, nothing is known, or a default fills it. */
export type EmptyRule = "required" | "optional" | "unchecked" | (() => unknown);

const knownRules = new WeakMap<Schema, EmptyRule>();

/** Standard Schema cannot be asked whether a value is optional or has a default, so it is given `undefined` to parse. */
export function getEmptyRule(channel: BaseChannel): MaybePromise<EmptyRule> {
  if (!(channel instanceof LastValue)) return "unchecked";
  const { schema, fallback, "~kind": kind } = channel;
  if (fallback) return fallback;
  if (!schema || kind === "optional") return kind === "optional" ? "optional" : "required";
  return omitUnchecked(schema) ? (knownRules.get(schema) ?? probeSchema(schema)) : "unchecked";
}

/** Whether a key is optional. A default of `undefined` fills nothing, so it makes a key optional too. */
export function canBeEmpty(rule: EmptyRule): boolean {
  return rule === "optional" || (typeof rule === "function" && rule() === undefined);
}

function probeSchema(schema: Schema): MaybePromise<EmptyRule> {
  const remember = (rule: EmptyRule): EmptyRule => {
    knownRules.set(schema, rule);
    return rule;
  };
  const read = (result: StandardSchemaV1.Result<unknown>): EmptyRule => {
    if (result.issues) return remember("required");
    return result.value === undefined ? remember("optional") : () => unshare(result.value);
  };
  try {
    const result = schema["~standard"].validate(undefined);
    return isPromise(result) ? result.then(read, () => remember("required")) : read(result);
  } catch {
    return remember("required");
  }
}

/** Fills the empty keys that have a default. With `who`, it also refuses a state that lacks required input. */
export function fillDefaults(state: State, who?: string): MaybePromise<State> {
  const { keyList, inputs } = state.shape;
  const empty = keyList.filter(
    (key) => key.single && state.getChannel(key).checkpoint() === undefined && key.channel instanceof LastValue,
  );
  if (empty.length === 0) return state;
  // Two rules for each key: as the input declares it, and as the state does.
  const rules = empty.flatMap((key) => {
    const [input, own] = [inputs.get(key.name), getEmptyRule(key.channel)];
    return [input?.channel === key.channel ? own : input ? getEmptyRule(input.channel) : "unchecked", own];
  });
  return andThen(awaitAll<EmptyRule>(rules), (known) => {
    const defaults = empty.map((_, index) =>
      known.slice(2 * index, 2 * index + 2).find((rule) => typeof rule === "function"),
    );
    const missing = empty
      .filter((_, index) => !defaults[index] && known[2 * index] === "required")
      .map(({ name }) => name);
    if (who && missing.length > 0)
      throw new InvalidUpdateError(
        `${who} lacks ${quoteNames(missing)}, which is required. Pass it, or make it optional.`,
        {
          code: "INVALID_INPUT",
        },
      );
    return state.apply(
      empty.flatMap((key, index) => (defaults[index] ? [{ key, value: deepFreeze(defaults[index]()) }] : [])),
    );
  });
}

/**
 * The state that a node reads from a `Send`. Where the payload leaves out a key that cannot be empty, the graph's own
 * value stands in, since the node's types promise one.
 */
export function completePayload(state: State, payload: Readonly<Fields>): Readonly<Fields> {
  let completed: Fields | undefined;
  for (const key of state.shape.keyList) {
    const value = payload[key.name] === undefined ? state.values[key.name] : undefined;
    if (value === undefined || key.kind === "transient" || key.kind === "untracked") continue;
    if (getEmptyRule(key.channel) === "optional") continue;
    completed ??= { ...payload };
    completed[key.name] = value;
  }
  return completed ? Object.freeze(completed) : payload;
}
