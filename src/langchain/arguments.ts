import { ToolInputParsingException } from "@langchain/core/tools";
import { Validator } from "@langchain/core/utils/json_schema";
import { interopSafeParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { canonicalize } from "../core/canonical.js";
import { isPlainObject, mutableCopy } from "../core/freeze.js";
import { isInstance } from "../core/realm.js";
import { task } from "../index.js";
import type { AnyTool } from "./invoke-tool.js";

/** A call's arguments, as an approval shows them and as the tool's function gets them. */
export interface Arguments {
  /** The model's, with the schema's defaults. The tool is invoked with these. */
  readonly input: unknown;
  readonly parsed: unknown;
}

/** Parses a call's arguments ahead of its tool, which will parse `input` to the same value. */
export async function parseArguments(tool: AnyTool, given: unknown): Promise<Arguments | Error> {
  const first = await parse(tool, given);
  if (isInstance(first, Error)) return first;
  const filled: unknown = JSON.parse(JSON.stringify(addDefaults(given, first.parsed) ?? null));
  if (canonicalize(filled) === canonicalize(given)) return first;
  // A default that is not JSON, or that the schema transforms, would not come out the same a second time.
  const second = await parse(tool, filled);
  if (isInstance(second, Error) || canonicalize(second.parsed) !== canonicalize(first.parsed)) return first;
  // A default may be generated, as an id is. A task keeps the one that was shown for the replay that runs the tool.
  const keep = task("defaults", (_given: unknown) => filled, { repeatable: true });
  return parse(tool, await keep(given));
}

async function parse({ schema }: AnyTool, input: unknown): Promise<Arguments | Error> {
  const copy = mutableCopy(input);
  if (!isInteropZodSchema(schema)) {
    const { valid, errors } = new Validator(Object(schema)).validate(copy);
    return valid ? { input, parsed: copy } : createParsingError(errors.map(({ error }) => error).join("\n"));
  }
  const result = await interopSafeParseAsync(schema, copy);
  return result.success ? { input, parsed: result.data } : createParsingError(JSON.stringify(result.error.issues));
}

/** What was given, with the keys that only the parsed value has, at any depth. */
function addDefaults(given: unknown, parsed: unknown): unknown {
  if (Array.isArray(given) && Array.isArray(parsed)) return given.map((item, at) => addDefaults(item, parsed[at]));
  if (!isPlainObject(given) || !isPlainObject(parsed)) return given;
  const own = Object.entries(given).map(([key, value]) => [key, addDefaults(value, parsed[key])]);
  const added = Object.entries(parsed).filter(([key, value]) => !Object.hasOwn(given, key) && isJsonValue(value));
  return Object.fromEntries([...own, ...added]);
}

function isJsonValue(value: unknown): boolean {
  if (Array.isArray(value) || isPlainObject(value)) return Object.values(value).every(isJsonValue);
  return value === null || isInstance(value, Date) || /string|number|boolean/.test(typeof value);
}

function createParsingError(details: string): Error {
  return new ToolInputParsingException(`The arguments do not fit the tool's schema: ${details}`);
}
