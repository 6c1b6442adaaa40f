import type { FinishReason, LanguageModelUsage, TextStreamPart, ToolSet } from "ai";
import { getErrorText } from "../tools/run-call.js";

type StreamPart<Type> = Extract<TextStreamPart<ToolSet>, { type: Type }>;

/** The fields that name a tool call in an event. */
export type CallFields = { toolCallId: string; toolName: string; providerExecuted?: boolean | undefined };

/** A piece of a message, without the message's id. */
export type EventBody =
  | { type: "start-step" }
  | StreamPart<`${"text" | "reasoning" | "tool-input"}-${"start" | "delta" | "end"}` | "source">
  | { type: "file"; file: { mediaType: string; base64: string } }
  | ({ type: "tool-call"; input: unknown } & CallFields)
  | ({ type: "tool-result"; output: unknown; preliminary?: boolean | undefined } & CallFields)
  | ({ type: "tool-error"; error: string } & CallFields)
  | ({ type: "tool-output-denied" } & CallFields)
  | { type: "finish-step"; finishReason: FinishReason; usage: LanguageModelUsage };

/**
 * What the model node and the tool node send to the `messages` stream mode: the AI SDK's stream parts, as plain data,
 * with the id that the finished message has in the state. A second `start-step` for an id means that a retry starts
 * the message over.
 */
export type AgentEvent = EventBody & { messageId: string };

/** The event for one of the AI SDK's parts, if it has one. Requests and headers stay out: they hold the system prompt. */
export function toEventBody(part: TextStreamPart<ToolSet>): EventBody | undefined {
  switch (part.type) {
    case "start-step":
      return { type: part.type };
    case "file":
      return { type: part.type, file: { mediaType: part.file.mediaType, base64: part.file.base64 } };
    case "tool-call":
      return { type: part.type, ...pickCallFields(part), input: part.input };
    case "tool-result":
      return { type: part.type, ...pickCallFields(part), output: part.output };
    case "tool-error":
      return part.providerExecuted
        ? { type: part.type, ...pickCallFields(part), error: getErrorText(part.error) }
        : undefined;
    default:
      return /^(text-|reasoning-(?!file)|tool-input-|source$)/.test(part.type) ? (part as EventBody) : undefined;
  }
}

/** Copies the fields that name a tool call, and no others. */
export function pickCallFields({ toolCallId, toolName, providerExecuted }: CallFields): CallFields {
  return providerExecuted ? { toolCallId, toolName, providerExecuted } : { toolCallId, toolName };
}
