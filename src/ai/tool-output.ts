import { type JSONValue, type ToolCallPart, type ToolModelMessage, toolModelMessageSchema } from "ai";
import { MAX_DEPTH } from "../core/constants.js";
import { isInstance } from "../core/realm.js";
import { getErrorText } from "../tools/run-call.js";
import { createToolMessage, type ToolOutput } from "./calls.js";

// Turns what a tool returned into the message for the model. The tool has had its effect by then, so nothing here
// throws: a task that failed would run the tool again, and a model that was told of an error would call it again.

/** What stands for a result that cannot be converted. */
const UNAVAILABLE = "The tool ran to completion, but its result is not available. Do not repeat the call.";

/** Leaves room for the message and the checkpoint around a result. */
const MAX_RESULT_DEPTH = MAX_DEPTH - 20;

/** The message for a finished call. `toModelOutput` is the tool's own, bound to this call. */
export async function toResultMessage(
  call: ToolCallPart,
  result: unknown,
  toModelOutput?: () => ToolOutput | PromiseLike<ToolOutput> | undefined,
): Promise<ToolModelMessage> {
  try {
    const custom = await toModelOutput?.();
    if (custom !== undefined) return parseCustomOutput(call, custom);
    const value = toJsonValue(result);
    const output: ToolOutput = typeof result === "string" ? { type: "text", value: result } : { type: "json", value };
    return createToolMessage(call, output, call.providerOptions);
  } catch (error) {
    // The raw result is no fallback, since `toModelOutput` may be there to keep a part of it from the model.
    const message = createToolMessage(call, { type: "text", value: UNAVAILABLE }, call.providerOptions);
    return { ...message, providerOptions: { stepgraph: { conversionError: getErrorText(error) } } };
  }
}

/** A tool's result, or one of its preliminary results, as the `messages` stream mode carries it. */
export function toEventOutput(result: unknown): JSONValue {
  try {
    return toJsonValue(result);
  } catch {
    return UNAVAILABLE;
  }
}

/** Checks what `toModelOutput` gave. Only `content` may hold bytes and URLs, so all else is made JSON first. */
function parseCustomOutput(call: ToolCallPart, output: ToolOutput): ToolModelMessage {
  const message = createToolMessage(call, output, call.providerOptions);
  return toolModelMessageSchema.parse(output.type === "content" ? message : toJsonValue(message));
}

/** A value as the provider will get it. Unlike a class instance, that can always be stored. */
export function toJsonValue(value: unknown): JSONValue {
  if (typeof value === "string") return value;
  const ancestors: { original: unknown; written: unknown }[] = [];
  function replace(this: unknown, _: string, part: unknown): unknown {
    if (typeof part === "bigint") return String(part);
    if (typeof part !== "object" || part === null) return part;
    // JSON.stringify goes depth first, and passes the part's parent as `this`.
    ancestors.length = ancestors.findLastIndex(({ written }) => written === this) + 1;
    if (ancestors.some(({ original }) => original === part)) return "[Circular]";
    if (ancestors.length > MAX_RESULT_DEPTH) throw new RangeError(`It nests deeper than ${MAX_RESULT_DEPTH} levels.`);
    const written = isInstance(part, Map) || isInstance(part, Set) ? [...part] : part;
    ancestors.push({ original: part, written });
    return written;
  }
  return JSON.parse(JSON.stringify(value, replace) ?? "null");
}
