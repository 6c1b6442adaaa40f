import type { ToolCallPart, ToolSet } from "ai";
import { getMessage } from "../core/errors.js";
import { isTransient, type RetryPolicy } from "../index.js";
import { findTool } from "./calls.js";

/** The AI SDK's errors that come from how it was called, or say that it has done its own retries. */
const FINAL =
  /^AI_(Load|Unsupported|NoSuch(Model|Provider)|Invalid(Argument|Prompt|MessageRole|DataContent)|MissingTool|Retry)/;

/**
 * The default retry policy, with all that the AI SDK would try again, such as a 409, and less the errors of a wrong
 * set-up, such as a missing API key.
 */
export const modelRetry: RetryPolicy = {
  retryOn(error) {
    const { isRetryable, name } = Object(error);
    return isRetryable === true || (isTransient(error) && !FINAL.test(String(name)));
  },
};

/** Names the wrapper of what a tool with `replay: "never"` has thrown. A retry could only say that it is not run again. */
const FINAL_TOOL_ERROR = "FinalToolError";

/** Gives the function that leaves a tool's error to its node's policies. */
export function createRethrow(tools: ToolSet): (error: unknown, call: ToolCallPart) => never {
  return (cause, call) => {
    if (Object(findTool(tools, call)).replay !== "never") throw cause;
    throw Object.assign(new Error(getMessage(cause), { cause }), { name: FINAL_TOOL_ERROR });
  };
}

/** What the tool itself threw. */
export function unwrapToolError(error: unknown): unknown {
  return Object(error).name === FINAL_TOOL_ERROR ? Object(error).cause : error;
}

/** A policy for tools that passes over those which never run twice. */
export function limitToolRetry(policy: RetryPolicy): RetryPolicy {
  const { retryOn = isTransient } = policy;
  // What is no policy is left for the graph to refuse.
  if (typeof policy !== "object" || typeof retryOn !== "function") return policy;
  return { ...policy, retryOn: (error) => Object(error).name !== FINAL_TOOL_ERROR && retryOn(error) };
}
