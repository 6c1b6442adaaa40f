import type { ToolCallPart, ToolSet } from "ai";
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

/** What tools with `replay: "never"` have thrown. A retry could only say that the call is not run again. */
const finalErrors = new WeakSet<object>();

/** Gives the function that leaves a tool's error to its node's policies. */
export function createRethrow(tools: ToolSet): (error: unknown, call: ToolCallPart) => never {
  return (error, call) => {
    if (Object(findTool(tools, call)).replay !== "never") throw error;
    const thrown = typeof error === "object" && error !== null ? error : new Error(String(error));
    finalErrors.add(thrown);
    throw thrown;
  };
}

/** A policy for tools that passes over those which never run twice. */
export function limitToolRetry(policy: RetryPolicy): RetryPolicy {
  const { retryOn = isTransient } = policy;
  // What is no policy is left for the graph to refuse.
  if (typeof policy !== "object" || typeof retryOn !== "function") return policy;
  return { ...policy, retryOn: (error) => !finalErrors.delete(Object(error)) && retryOn(error) };
}
