import { getMessage } from "../../core/errors.js";
import type { Json } from "../../core/json.js";
import type { FormSchema } from "../protocol.js";

/** What has been typed into a form, by field. */
export type FormDraft = ReadonlyMap<string, string>;

/** One control of a form. */
export interface FormField {
  readonly name: string;
  readonly schema: FormSchema;
  readonly required: boolean;
  readonly kind: "choice" | "text" | "number" | "chat" | "json" | "any";
  readonly choices: readonly Json[] | undefined;
}

/** A field for each of an object's keys. Any other value is one field, under the name `whole`. */
export function toFormFields(schema: FormSchema, whole: string): FormField[] {
  const { properties, required = [] } = schema;
  if (!properties) return [toFormField(whole, schema, schema.type !== undefined)];
  return Object.entries(properties).map(([name, property]) => toFormField(name, property, required.includes(name)));
}

function toFormField(name: string, schema: FormSchema, required: boolean): FormField {
  const choices = getChoices(schema);
  return { name, schema, required, choices, kind: choices ? "choice" : getFieldKind(schema) };
}

function getChoices(schema: FormSchema): readonly Json[] | undefined {
  if (schema.const !== undefined) return [schema.const];
  if (schema.type === "null") return [null];
  const options = schema.anyOf?.map(getChoices);
  if (options?.every((one) => one !== undefined)) return options.flat();
  return schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);
}

function getFieldKind({ type, format }: FormSchema): FormField["kind"] {
  if (format === "chat") return "chat";
  if (type === "string") return "text";
  if (type === "number" || type === "integer") return "number";
  return type === "object" || type === "array" ? "json" : "any";
}

/** The value that a form stands for. A field that was left empty is left out, so that its default applies. */
export function readForm(draft: FormDraft, schema: FormSchema, whole: string): Json | undefined {
  const entries = toFormFields(schema, whole).map(
    (field) => [field.name, parseFieldText(field, draft.get(field.name) ?? "")] as const,
  );
  if (schema.properties) return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  return entries[0]?.[1];
}

function parseFieldText({ name, kind }: FormField, text: string): Json | undefined {
  if (text === "") return undefined;
  if (kind === "text") return text;
  if (kind === "number") return Number(text);
  if (kind === "chat" && !/^\s*\[?\s*\{/.test(text)) return [{ role: "user", content: text }];
  const isWords = kind === "any" && !/^\s*([[{"]|(true|false|null|-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?)\s*$)/.test(text);
  return isWords ? text : parseJsonField(name, text);
}

/** Parses a field's JSON, or says which field is at fault. */
export function parseJsonField(name: string, text: string): Json {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`'${name}' is not valid JSON. ${getMessage(error)}`);
  }
}

/** A value of the right shape, to show what a field expects. */
export function createExample(schema: FormSchema): Json {
  const { type, properties = {}, items } = schema;
  if (schema.default !== undefined) return schema.default;
  if (type === "array") return items ? [createExample(items)] : [];
  if (type === "object")
    return Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, createExample(one)]));
  return getChoices(schema)?.[0] ?? (type === "string" ? "" : getFieldKind(schema) === "number" ? 0 : null);
}
