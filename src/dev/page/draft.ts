// Turns what has been typed into a form into the value that it stands for, as that is stored.
import { getMessage } from "../../core/errors.js";
import { getChild, isJsonArray, isJsonObject, type Json } from "../../core/json.js";
import { formatLiteral } from "../glimpse.js";
import { type FieldProblem, type FormSchema, isAnySchema } from "../protocol.js";
import { findMismatch } from "./shape.js";

/** What has been typed into a form, by field. */
export type FormDraft = Readonly<Record<string, string>>;

/** One control of a form. */
export interface FormField {
  readonly name: string;
  readonly schema: FormSchema;
  readonly required: boolean;
  /** It holds the form's whole value, and not one key of it. */
  readonly isWhole?: boolean;
  readonly kind: "choice" | "text" | "number" | "bigint" | "date" | "chat" | "json" | "any";
  readonly choices?: readonly Json[] | undefined;
  readonly nullable?: boolean;
}

/** A form's value without its faulty fields, and what is wrong with those. */
export interface FormValue<T = Json | undefined> {
  readonly value: T;
  readonly problems: readonly FieldProblem[];
}

const ISO_DATE = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** Nobody starts a sentence so, as they may with `[draft]`. */
const MEANT_AS_JSON = /^\s*(\{\s*"|\[\s*["{[])/;

/** A field for each of an object's keys. Any other value is one field, under the name `whole`. */
export function toFormFields(schema: FormSchema, whole: string, isRequired = false): FormField[] {
  const { properties, required = [] } = schema;
  if (!properties) return [{ ...toFormField(whole, schema, isRequired), isWhole: true }];
  return Object.entries(properties).map(([name, property]) => toFormField(name, property, required.includes(name)));
}

/** The text in one field. */
export function getText(draft: FormDraft | undefined, name: string): string | undefined {
  return draft && Object.hasOwn(draft, name) ? draft[name] : undefined;
}

/** The value that a form stands for. A field that was left empty is left out, so that its default applies. */
export function readForm(fields: readonly FormField[], draft: FormDraft | undefined): FormValue {
  const read = fields.map((field) => ({ field, ...readField(field, getText(draft, field.name) ?? "") }));
  const problems = read.flatMap((one) => one.problems);
  if (fields[0]?.isWhole) return { value: read[0]?.value, problems };
  const entries = read.flatMap(({ field, value }) => (value === undefined ? [] : [[field.name, value]]));
  return { value: Object.fromEntries(entries), problems };
}

/** The same, where nothing else fills in a required field. A value that is only `typed` has no other check. */
export function readCompleteForm(fields: readonly FormField[], draft: FormDraft | undefined): FormValue {
  const { value, problems } = readForm(fields, draft);
  const missing = fields.filter((field) => {
    const read = readField(field, getText(draft, field.name) ?? "");
    const isNeeded = field.required && !isAnySchema(field.schema) && field.schema.default === undefined;
    return isNeeded && read.value === undefined && read.problems.length === 0;
  });
  const more = missing.map(({ name, isWhole }) => ({ path: isWhole ? [] : [name], message: "It is required." }));
  return { value, problems: [...problems, ...more] };
}

export function readField(field: FormField, text: string): FormValue {
  const path = field.isWhole ? [] : [field.name];
  try {
    const value = parseText(field, text);
    const mismatch = field.kind === "json" ? findMismatch(value, field.schema, path) : undefined;
    return mismatch ? { value: undefined, problems: [mismatch] } : { value, problems: [] };
  } catch (error) {
    return { value: undefined, problems: [{ path, message: getMessage(error) }] };
  }
}

/** The texts that stand for a value. */
export function toDraft(fields: readonly FormField[], value: Json | undefined): FormDraft {
  const format = (field: FormField, part: Json | undefined): string => {
    if (part === undefined) return "";
    if (field.kind === "date" || field.kind === "bigint") return formatLiteral(part) ?? String(part);
    return typeof part === "string" && readField(field, part).value === part ? part : JSON.stringify(part);
  };
  return Object.fromEntries(
    fields.map((one) => [one.name, format(one, one.isWhole ? value : getChild(value, one.name))]),
  );
}

/** Whether a form has text in a field of unknown type. */
export function hasUntypedText(fields: readonly FormField[], draft: FormDraft | undefined): boolean {
  return fields.some(({ kind, name }) => kind === "any" && getText(draft, name));
}

/** A value of the right shape, to show what a field expects. */
export function createExample(schema: FormSchema): Json {
  const { type, properties = {}, items } = schema;
  if (schema.default !== undefined) return schema.default;
  if (type === "array") return items ? [createExample(items)] : [];
  if (type === "object")
    return Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, createExample(one)]));
  const { kind, choices } = toFormField("", schema, false);
  return choices?.[0] ?? (kind === "text" ? "" : kind === "date" ? "2024-05-01" : kind === "number" ? 0 : null);
}

function toFormField(name: string, schema: FormSchema, required: boolean): FormField {
  const choices = getChoices(schema);
  if (choices) return { name, schema, required, choices, kind: "choice" };
  const { anyOf, type } = schema;
  const options = anyOf ?? (Array.isArray(type) ? type.map((one) => ({ ...schema, type: one })) : [schema]);
  const others = options.filter((one) => one.type !== "null");
  // Literals beside `string` or `number` add nothing to those.
  const kinds = new Set(others.map((one) => getKind(one.const === undefined ? one : { type: typeof one.const })));
  const [kind = "any"] = kinds.size === 1 ? kinds : [];
  return { name, schema, required, kind, nullable: others.length < options.length };
}

function getChoices(schema: FormSchema): readonly Json[] | undefined {
  if (schema.const !== undefined) return [schema.const];
  if (schema.type === "null") return [null];
  const types = Array.isArray(schema.type) ? schema.type.map((type) => ({ type })) : undefined;
  const options = (schema.anyOf ?? types)?.map(getChoices);
  if (options?.every((one) => one !== undefined)) return options.flat();
  return schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);
}

function getKind({ type, "x-type": special }: FormSchema): FormField["kind"] {
  if (special && special !== "approval") return special;
  if (type === "string") return "text";
  if (type === "number" || type === "integer") return "number";
  return type === "object" || type === "array" ? "json" : "any";
}

function parseText({ kind, schema, nullable }: FormField, text: string): Json | undefined {
  const trimmed = text.trim();
  if ((kind === "text" ? text : trimmed) === "") return undefined;
  if (nullable && trimmed === "null") return null;
  switch (kind) {
    case "text":
      return text;
    case "number":
      if (/^[+-]?\d+$/.test(trimmed) && !Number.isSafeInteger(Number(trimmed)))
        throw new Error("A number cannot hold so many digits exactly. Use fewer.");
      if (DECIMAL.test(trimmed) && Number.isFinite(Number(trimmed))) return Number(trimmed);
      throw new Error("It takes a number.");
    case "bigint":
      if (/^-?\d+n?$/.test(trimmed)) return { $bigint: trimmed.replace("n", "") };
      throw new Error("It takes a whole number.");
    case "date":
      return parseDate(trimmed);
    case "chat":
      return /^\[?\s*\{\s*"(role|type|\$class)"/.test(trimmed) ? parseJson(text) : [{ role: "user", content: text }];
    case "any": {
      const value = parseJsonOrText(text);
      return findMismatch(value, schema) ? text : value;
    }
    default:
      return convertDates(parseJson(text), schema);
  }
}

function parseJson(text: string): Json {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`It is not valid JSON. ${getMessage(error)}`);
  }
}

function parseJsonOrText(text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    if (MEANT_AS_JSON.test(text)) throw error;
    return text;
  }
}

function parseDate(text: string): Json {
  const [, day] = ISO_DATE.exec(text) ?? [];
  const time = Date.parse(text.replace(" ", "T"));
  // Some browsers take 31 February for a day in March.
  if (day && !Number.isNaN(time) && new Date(day).toJSON()?.startsWith(day)) return { $Date: [time] };
  throw new Error("It takes a date such as 2024-05-01, or 2024-05-01 14:30.");
}

/** JSON has no dates, so a text stands for one wherever the schema asks for it. */
function convertDates(tree: Json, schema: FormSchema | undefined): Json {
  if (!schema) return tree;
  if (typeof tree === "string") return toFormField("", schema, false).kind === "date" ? parseDate(tree) : tree;
  // In a union of several types, a text may be just that.
  const options = schema.anyOf?.filter(({ type }) => type !== "null") ?? [schema];
  const { items, properties = {} } = (options.length === 1 && options[0]) || {};
  if (isJsonArray(tree)) return tree.map((item) => convertDates(item, items));
  if (!isJsonObject(tree)) return tree;
  const schemas = new Map(Object.entries(properties));
  return Object.fromEntries(
    Object.entries(tree).map(([key, one = null]) => [key, convertDates(one, schemas.get(key))]),
  );
}
