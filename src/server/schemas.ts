import { quoteNames } from "../core/errors.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import { isStorableText } from "../durable/log/checks.js";
import { invalid, unsupported } from "./errors.js";

/** Reads one field of a request, or refuses it by its name. */
export type Check<T> = (value: unknown, name: string) => T;

/** What a {@link shape} gives. */
export type Shaped<Checks> = { [Name in keyof Checks]?: Checks[Name] extends Check<infer T> ? T : never };

function check<T>(
  expected: string,
  fits: (value: unknown) => boolean,
  read = (value: unknown) => value as T,
): Check<T> {
  return (value, name) => {
    if (!fits(value)) throw invalid(`${name} must be ${expected}.`);
    return read(value);
  };
}

/** Any value. Only for this check is `null` a value, and not the field's absence. */
export const anything: Check<unknown> = (value) => value;

export const text = check<string>("a string", (value) => typeof value === "string");

export const object = check<Fields>("an object", isPlainObject);

/** Text that can be a key in any database, and a segment of a URL. */
export const id = check<string>(
  "a string of 1 to 512 characters, other than '.' and '..'",
  (value) => isStorableText(value) && /^(?!\.\.?$).{1,512}$/s.test(value as string),
);

/** A boolean, also as a query spells it. */
export const flag = check(
  "true or false",
  (value) => typeof value !== "object" && /^(true|false|1|0)$/.test(String(value)),
  (value) => /true|1/.test(String(value)),
);

/** A whole number, also as a query spells it. */
export function count(least: number, most = Infinity): Check<number> {
  const fits = (value: unknown): boolean =>
    typeof value !== "object" && /^-?\d+$/.test(String(value)) && Number(value) >= least && Number(value) <= most;
  return check(`a whole number from ${least} ${most === Infinity ? "up" : `to ${most}`}`, fits, Number);
}

/** One of the values that are supported. */
export function oneOf<const T extends string>(...choices: T[]): Check<T> {
  return (value, name) => {
    if (choices.includes(text(value, name) as T)) return value as T;
    throw unsupported(`${name} '${value}'`, `Use ${choices.length > 1 ? "one of " : ""}${quoteNames(choices)}.`);
  };
}

/** One item, or a list of them. */
export function many<T>(item: Check<T>): Check<T[]> {
  return (value, name) => (Array.isArray(value) ? value : [value]).map((one) => item(one, name));
}

/** An option that is not supported, with what to do instead. It passes only if it asks for nothing. */
export function absent(fix = ""): Check<undefined> {
  return (value, name) => {
    if (!value || (typeof value === "object" && Object.keys(value).length === 0)) return undefined;
    throw unsupported(name, fix);
  };
}

/** An object whose fields are all optional. Any other field is refused, so that none is ever ignored. */
export function shape<Checks extends Record<string, Check<unknown>>>(checks: Checks): Check<Shaped<Checks>> {
  return (value, name) => {
    const fields: Fields = {};
    for (const [key, field] of Object.entries(object(value, name || "The body"))) {
      const read = Object.hasOwn(checks, key) ? checks[key]! : absent();
      const result = field === null && read !== anything ? undefined : read(field, name ? `${name}.${key}` : key);
      if (result !== undefined) fields[key] = result;
    }
    return fields as Shaped<Checks>;
  };
}

/** The fields of every search. */
export const paging = { limit: count(1, 1_000), offset: count(0) };

/** One page of a list. */
export function pageOf<T>(items: readonly T[], { limit = 10, offset = 0 }: Shaped<typeof paging>): T[] {
  return items.slice(offset, offset + limit);
}

/** The fields of a record that `select` names, or all. */
export function selected(record: Fields, select: readonly string[] | undefined): Fields {
  if (!select?.length) return record;
  const unknown = select.filter((name) => !Object.hasOwn(record, name));
  if (unknown.length > 0)
    throw unsupported(`select ${quoteNames(unknown)}`, `Choose from ${quoteNames(Object.keys(record))}.`);
  return Object.fromEntries(select.map((name) => [name, record[name]]));
}

const address = shape({
  thread_id: text,
  checkpoint_id: text,
  checkpoint_ns: absent("A subgraph has no checkpoints of its own."),
  checkpoint_map: absent("A subgraph has no checkpoints of its own."),
});

/** The protocol's address of a checkpoint, as that checkpoint's id. */
export const checkpoint: Check<string | undefined> = (value, name) => address(value, name).checkpoint_id;

/** The checkpoint that a request names, in any of the places that the protocol has for it. */
export function oneCheckpoint(...ids: (string | undefined)[]): string | undefined {
  const named = new Set(ids.filter((one) => one !== undefined));
  if (named.size > 1) throw invalid(`The request names several checkpoints: ${quoteNames(named)}.`);
  return [...named][0];
}
