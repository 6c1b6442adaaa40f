import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { Schema } from "../../types/api/schema.js";
import { type ErrorCode, GraphError, getMessage, InvalidUpdateError } from "./errors.js";
import { isPromise, type MaybePromise, markHandled } from "./promise.js";

export type { Schema };

/** Marks the schema that checks nothing, in every copy of the library. */
const UNCHECKED_MARK = Symbol.for("stepgraph.unchecked");
const UNCHECKED: Schema & { [UNCHECKED_MARK]?: true } = {
  "~standard": { version: 1, vendor: "stepgraph", validate: (value) => ({ value }) },
  [UNCHECKED_MARK]: true,
};

/**
 * Stands wherever a schema can. It gives the compiler a type, and checks nothing at run time.
 *
 * @example
 * builder.addNode("read", ({ url }) => fetchPage(url), { input: typed<{ url: string }>() });
 */
export function typed<T>(): Schema<T> {
  return UNCHECKED as Schema<T>;
}

/** Whether a value is a Standard Schema. */
export function isSchema(value: unknown): value is Schema {
  return typeof (value as Partial<Schema> | undefined)?.["~standard"]?.validate === "function";
}

/** The schema, unless it checks nothing. */
export function omitUnchecked(schema: Schema | undefined): Schema | undefined {
  return schema && UNCHECKED_MARK in schema ? undefined : schema;
}

/** Gives the schema's output for a value, or throws an error that opens with `culprit` and lists the issues. */
export function parse(schema: Schema, value: unknown, code: ErrorCode, culprit: () => string): MaybePromise<unknown> {
  const refuse = (why: string, cause: unknown): never => {
    const message = `${culprit()}: ${why}`;
    const isWrite = code === "INVALID_UPDATE" || code === "INVALID_INPUT";
    throw isWrite ? new InvalidUpdateError(message, { code, cause }) : new GraphError(code, message, { cause });
  };
  const read = (result: StandardSchemaV1.Result<unknown>): unknown =>
    result.issues
      ? refuse(Array.from(result.issues).slice(0, 5).map(formatIssue).join("; "), result.issues)
      : result.value;
  const refuseThrown = (thrown: unknown): never => refuse(getMessage(thrown), thrown);

  let result: MaybePromise<StandardSchemaV1.Result<unknown>>;
  try {
    result = schema["~standard"].validate(value);
  } catch (thrown) {
    return refuseThrown(thrown);
  }
  return isPromise(result) ? result.then(read, refuseThrown) : read(result);
}

/** The same, where the caller cannot wait. With no schema, it gives the value. */
export function parseSync(schema: Schema | undefined, value: unknown, code: ErrorCode, culprit: () => string): unknown {
  if (!schema) return value;
  const parsed = parse(schema, value, code, culprit);
  if (!isPromise(parsed)) return parsed;
  markHandled(parsed);
  throw new GraphError(code, `${culprit()}: its schema is asynchronous. Use a synchronous one here.`);
}

/** A schema as JSON Schema, if it can describe itself. A part that has no such form allows any value. */
export function toJsonSchema(
  schema: Schema | undefined,
  side: "input" | "output",
  libraryOptions?: object,
): Record<string, unknown> | undefined {
  const standard: Partial<StandardJSONSchemaV1.Props> | undefined = schema?.["~standard"];
  try {
    return standard?.jsonSchema?.[side]({
      target: "draft-2020-12",
      libraryOptions: { unrepresentable: "any", ...libraryOptions },
    });
  } catch {
    return undefined;
  }
}

/** One thing that a schema found wrong, with its path. */
export function formatIssue({ message, path }: StandardSchemaV1.Issue): string {
  const keys = Array.from(path ?? [], (part) => String(typeof part === "object" ? part.key : part));
  return keys.length > 0 ? `${message} (at ${keys.join(".")})` : message;
}
