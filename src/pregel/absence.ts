import { LastValue } from "../channels/last-value.js";
import { InvalidUpdateError, quoteNames } from "../core/errors.js";
import { deepFreeze } from "../core/freeze.js";
import { andThen, isPromise, type MaybePromise } from "../core/promise.js";
import { omitUnchecked, type Schema } from "../core/schema.js";
import type { Entrance } from "./program.js";
import type { State } from "./state.js";

/** What it means for a key to have no value: it is refused, it is fine, nothing is known, or a default fills it. */
export type Absence = "required" | "optional" | "unchecked" | (() => unknown);

const verdicts = new WeakMap<Schema, "required" | "optional">();

/** Standard Schema cannot be asked whether a value is optional or has a default, so it is given `undefined` to parse. */
export function absenceOf({ channel }: Pick<Entrance, "channel">): MaybePromise<Absence> {
  if (!(channel instanceof LastValue)) return "unchecked";
  if (channel.fallback) return channel.fallback;
  const { schema } = channel;
  if (!schema || channel["~kind"] === "optional") return channel["~kind"] as "required" | "optional";
  if (!omitUnchecked(schema)) return "unchecked";
  const remember = (verdict: "required" | "optional"): Absence => verdicts.set(schema, verdict) && verdict;
  const judge = (result: { issues?: unknown; value?: unknown }): Absence =>
    result.issues ? remember("required") : result.value === undefined ? remember("optional") : () => result.value;
  try {
    const known = verdicts.get(schema);
    if (known) return known;
    const result = schema["~standard"].validate(undefined);
    return isPromise(result) ? result.then(judge, () => remember("required")) : judge(result);
  } catch {
    return remember("required");
  }
}

/** Fills the empty keys that have a default. With `who`, it also refuses a state that lacks required input. */
export function withDefaults(state: State, who?: string): MaybePromise<State> {
  const { keyList, inputs } = state.program;
  const empty = keyList.filter(
    (key) => key.channel instanceof LastValue && state.channels[key.index]!.checkpoint() === undefined,
  );
  if (empty.length === 0) return state;
  const asked = empty.flatMap((key) => {
    const [input, own] = [inputs.get(key.name), absenceOf(key)];
    return [input?.channel === key.channel ? own : input ? absenceOf(input) : "unchecked", own];
  });
  return andThen(asked.some(isPromise) ? Promise.all(asked) : (asked as Absence[]), (absences) => {
    const fills = empty.map((_, index) =>
      absences.slice(2 * index, 2 * index + 2).find((one) => typeof one === "function"),
    );
    const missing = empty
      .filter((_, index) => !fills[index] && absences[2 * index] === "required")
      .map(({ name }) => name);
    if (who && missing.length > 0)
      throw new InvalidUpdateError(`${who} lacks ${quoteNames(missing)}, which is required.`, {
        code: "INVALID_INPUT",
      });
    return state.with(
      empty.flatMap((key, index) => (fills[index] ? [{ key, value: deepFreeze(fills[index]()) }] : [])),
    );
  });
}
