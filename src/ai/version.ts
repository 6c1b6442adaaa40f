// Where versions 6 and 7 of the AI SDK differ.

import { assistantModelMessageSchema } from "ai";
import { isInstance } from "../core/realm.js";

let known: boolean | undefined;

/** The SDK does not export its version, but only 7 has `custom` parts. */
export function isVersion7(): boolean {
  known ??= assistantModelMessageSchema.safeParse({
    role: "assistant",
    content: [{ type: "custom", kind: "a.b" }],
  }).success;
  return known;
}

/** What the SDK's own loop tells a model of something that was thrown. Version 7 puts an error's name first. */
export function toErrorText(error: unknown): string {
  if (error === undefined || error === null) return "unknown error";
  if (isInstance(error, Error)) return isVersion7() ? String(error) : error.message;
  try {
    return typeof error === "string" ? error : (JSON.stringify(error) ?? "unknown error");
  } catch {
    return "unknown error";
  }
}
