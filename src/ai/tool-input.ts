// A tool's schema may change the arguments: it fills defaults, drops unknown keys and transforms. The AI SDK's loop
// keeps only the outcome, which cannot always be parsed again. A stored call keeps what the model wrote, and beside it
// the outcome, if that differs:
//
//     { input: { city: "oslo" }, parsed: { input: { city: "OSLO", days: 1 }, from: "<hash of input>", isWhole: true } }
//
// The model, the client and the approval are shown `parsed.input`, and the tool gets it too. An edit of `input` no longer
// matches `from`, and is parsed anew.

import { asSchema, InvalidToolInputError, jsonSchema, type Tool, type ToolCallPart } from "ai";
import { canonicalize } from "../core/canonical.js";
import { isContainer, shallowCopy } from "../core/freeze.js";
import { hashText } from "../core/ids.js";
import { isSameJson, type Json } from "../core/json.js";
import { isInstance } from "../core/realm.js";
import { toJsonValue } from "./tool-output.js";

interface ParsedInput {
  readonly input: unknown;
  readonly from: string;
  /** Whether JSON holds all of it. If not, as with a `Date`, the tool's input is parsed again. */
  readonly isWhole: boolean;
}

/** A call in a stored answer. */
export type StoredCall = ToolCallPart & { readonly parsed?: ParsedInput | undefined };

/** One tool's entry in `experimental_refineToolInput`. */
export type RefineInput = (input: unknown) => unknown;

/** Watches the AI SDK parse the calls of one answer, and so knows what each outcome came from. */
export class InputRecorder {
  private readonly origins = new Map<unknown, { readonly written: unknown; readonly parsed: unknown }>();

  watchSchema(schema: ReturnType<typeof asSchema>): ReturnType<typeof asSchema> {
    return jsonSchema(() => schema.jsonSchema, {
      validate: async (value) => {
        const written = structuredClone(value);
        const result = (await schema.validate?.(value)) ?? { success: true, value };
        return result.success ? { success: true, value: this.note(written, result.value) } : result;
      },
    });
  }

  watchRefinement(refine: RefineInput): RefineInput {
    return async (input) => {
      const { written, parsed } = this.origins.get(input) ?? { written: input, parsed: input };
      return this.note(written, await refine(parsed));
    };
  }

  /** A call as it is stored. `input` is the one that the AI SDK gave for it. */
  toStoredCall(call: ToolCallPart, input: unknown): StoredCall {
    const origin = this.origins.get(input);
    if (!origin) return call;
    const { written, parsed } = origin;
    return call.providerExecuted
      ? { ...call, input: toJsonValue(parsed) }
      : addParsedInput({ ...call, input: written }, parsed);
  }

  /** The AI SDK clones an input. One that cannot be cloned, such as a `URL`, is handed to it as JSON. */
  private note(written: unknown, parsed: unknown): unknown {
    let given = parsed;
    try {
      if (!isSameJson(written as Json, parsed as Json)) structuredClone(parsed);
    } catch {
      given = toJsonValue(parsed);
    }
    this.origins.set(given, { written, parsed });
    return given;
  }
}

/** A call with what its arguments were parsed to. */
export function addParsedInput({ parsed: _outdated, ...call }: StoredCall, parsed: unknown): StoredCall {
  const input = toJsonValue(parsed);
  if (isSameJson(call.input as Json, input)) return call;
  return {
    ...call,
    parsed: { input, from: hashInput(call.input), isWhole: canonicalize(input) === canonicalize(parsed) },
  };
}

/** A call with its arguments as they are shown. */
export function toShownCall(call: StoredCall): ToolCallPart {
  if (!call.parsed) return call;
  const { parsed, ...rest } = call;
  return isCurrent(call) ? { ...rest, input: parsed.input } : rest;
}

/** A call's input as its tool gets it. That is a copy, since the state is frozen. */
export async function parseToolInput(
  tool: Tool,
  call: StoredCall,
  refine: RefineInput | undefined,
): Promise<{ input: unknown } | { error: Error }> {
  const value = structuredClone(call.input);
  try {
    const result = (await asSchema(tool.inputSchema).validate?.(value)) ?? { success: true, value };
    if (!result.success) throw result.error;
    const stored = isCurrent(call) ? call.parsed : undefined;
    const input = await (stored?.isWhole
      ? structuredClone(stored.input)
      : refine
        ? refine(result.value)
        : result.value);
    return { input: stored && !stored.isWhole ? restoreValues(input, stored.input) : input };
  } catch (cause) {
    return { error: new InvalidToolInputError({ toolName: call.toolName, toolInput: JSON.stringify(value), cause }) };
  }
}

/**
 * A schema may give other values on each parse, such as a new id. This puts those that were shown into a fresh outcome,
 * which supplies only what JSON could not hold.
 */
function restoreValues(fresh: unknown, shown: unknown): unknown {
  if (isSameJson(toJsonValue(fresh), (shown ?? null) as Json)) return fresh;
  if (isInstance(fresh, Date) && typeof shown === "string") return new Date(shown);
  if (
    isContainer(fresh) &&
    isContainer(shown) &&
    isSameJson(Object.keys(Object(toJsonValue(fresh))), Object.keys(shown))
  ) {
    const copy = shallowCopy(fresh);
    for (const key of Object.keys(shown)) copy[key] = restoreValues(fresh[key], shown[key]);
    return copy;
  }
  if (canonicalize(toJsonValue(fresh)) === canonicalize(fresh)) return structuredClone(shown);
  throw new Error("The schema gives another value each time, and that value cannot be stored.");
}

/** Whether a call has its parsed arguments, and has not been edited since. */
export function isCurrent({ input, parsed }: StoredCall): boolean {
  return parsed?.from === hashInput(input);
}

function hashInput(input: unknown): string {
  return hashText(canonicalize(input));
}
