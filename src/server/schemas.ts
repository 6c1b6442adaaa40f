import * as v from "valibot";
import { quoteNames } from "../core/errors.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { isStorableText } from "../integration/index.js";
import { InvalidRequestError, NotSupportedError } from "./errors.js";

// The valibot schemas that requests are made of. Each message continues a sentence that starts with the field's name.

/** The kinds of issue that mean "valid in the protocol, but not supported here". */
const UNSUPPORTED_ISSUES = ["never", "literal", "picklist", "strict_object"];

/** Validates a part of a request, or throws a 422 that names the field. A whole body or query has no `name`. */
export function parseField<T>(schema: v.GenericSchema<unknown, T>, value: unknown, name?: string): T {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [{ type, path = [], message }] = result.issues;
  const keys = [name, ...path.map(({ key }) => key)].filter((key) => typeof key === "string");
  const sentence = `${keys.join(".") || "The body"} ${message}`;
  throw UNSUPPORTED_ISSUES.includes(type) ? new NotSupportedError(sentence) : new InvalidRequestError(sentence);
}

/** Any value. Only for this schema is `null` a value, and not the field's absence. */
export const anyValue = v.unknown();

export const text = v.string("must be a string.");

export const anyObject = v.custom<Fields>(isPlainObject, "must be an object.");

/** Text that can be a key in any database, and a segment of a URL. */
export const identifier = v.custom<string>(
  (value) => typeof value === "string" && isStorableText(value) && /^(?!\.\.?$).{1,512}$/s.test(value),
  "must be a string of 1 to 512 characters, other than '.' and '..'.",
);

/** A boolean, also as a query spells it. */
export const flag = v.pipe(
  v.unknown(),
  v.parseBoolean({ truthy: [true, 1, "true", "1"], falsy: [false, 0, "false", "0"] }, "must be true or false."),
);

/** A whole number, also as a query spells it. */
export function integer(min: number, max = Infinity): v.GenericSchema<unknown, number> {
  const message = `must be a whole number from ${min} ${max === Infinity ? "up" : `to ${max}`}.`;
  return v.pipe(
    v.union([v.number(), v.pipe(v.string(), v.regex(/^-?\d+$/, message), v.toNumber())], message),
    v.integer(message),
    v.minValue(min, message),
    v.maxValue(max, message),
  );
}

/** One of the values that are supported. */
export function oneOf<const T extends string>(...choices: T[]): v.GenericSchema<unknown, T> {
  const fix = `Use ${choices.length > 1 ? "one of " : ""}${quoteNames(choices)}.`;
  return v.pipe(
    text,
    v.picklist(choices, ({ input }) => `'${input}' is not supported. ${fix}`),
  );
}

/** One item, or a list of them. */
export function oneOrMany<T>(item: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, T[]> {
  return v.pipe(
    v.unknown(),
    v.transform((value): unknown[] => (Array.isArray(value) ? value : [value])),
    v.array(item),
  );
}

/** A field that is not supported, with what to do instead. */
export function unsupported(fix?: string): v.NeverSchema<string> {
  return v.never(fix ? `is not supported. ${fix}` : "is not supported.");
}

/** What {@link partialObject} gives. */
export type PartialOutput<Entries extends v.ObjectEntries> = { [Key in keyof Entries]?: v.InferOutput<Entries[Key]> };

/**
 * An object whose fields are all optional. Any other field is refused, so that none is ever ignored. Clients send
 * `null` for a field that they leave out, and `false`, `""` or `[]` for a feature that they do not use: both are dropped.
 */
export function partialObject<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, PartialOutput<Entries>>;
export function partialObject(entries: v.ObjectEntries): v.GenericSchema<unknown, Fields> {
  const isSet = ([key, value]: [string, unknown]): boolean => {
    const schema = Object.hasOwn(entries, key) ? entries[key] : undefined;
    if (schema && schema.type !== "never") return value !== null || schema === anyValue;
    return Boolean(value) && (typeof value !== "object" || Object.keys(Object(value)).length > 0);
  };
  const known = Object.keys(entries).filter((key) => entries[key]?.type !== "never");
  const fix = known.length > 0 ? `The fields here are ${quoteNames(known)}.` : "Leave it out.";
  return v.pipe(
    anyObject,
    v.transform((fields) => Object.fromEntries(Object.entries(fields).filter(isSet))),
    v.partial(v.strictObject(entries, `is not supported. ${fix}`)),
  );
}

/** The protocol's address of a checkpoint, as that checkpoint's id. */
export const checkpointAddress = v.pipe(
  partialObject({
    thread_id: text,
    checkpoint_id: text,
    checkpoint_ns: unsupported("A subgraph has no checkpoints of its own."),
    checkpoint_map: unsupported("A subgraph has no checkpoints of its own."),
  }),
  v.transform(({ checkpoint_id }) => checkpoint_id),
);

/** A config's `configurable`: the address of a checkpoint, and in all its other fields, settings. */
export const configurable = v.pipe(
  anyObject,
  // CopilotKit copies some headers of its request to here. They are for `authorize`, which gets them as headers.
  v.transform(
    ({ thread_id, checkpoint_id, checkpoint_ns, checkpoint_map, copilotkit_forwarded_headers, ...settings }) => {
      const address = { thread_id, checkpoint_id, checkpoint_ns, checkpoint_map };
      return { checkpointId: parseField(checkpointAddress, address, "config.configurable"), settings };
    },
  ),
);

/** The checkpoint that a request names, in any of the places that the protocol has for it. */
export function resolveCheckpointId(...ids: (string | undefined)[]): string | undefined {
  const named = new Set(ids.filter((id) => id !== undefined));
  if (named.size > 1) throw new InvalidRequestError(`The request names several checkpoints: ${quoteNames(named)}.`);
  return [...named][0];
}
