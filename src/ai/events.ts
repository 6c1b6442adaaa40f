import type { FinishReason, LanguageModelUsage, TextStreamPart, ToolSet } from "ai";

type Part<Type> = Extract<TextStreamPart<ToolSet>, { type: Type }>;
type Call = { toolCallId: string; toolName: string; providerExecuted?: boolean | undefined };

/** A piece of a message, without the message's id. */
export type EventBody =
  | { type: "start-step" }
  | Part<`${"text" | "reasoning" | "tool-input"}-${"start" | "delta" | "end"}` | "source">
  | { type: "file"; file: { mediaType: string; base64: string } }
  | ({ type: "tool-call"; input: unknown } & Call)
  | ({ type: "tool-result"; output: unknown; preliminary?: boolean | undefined } & Call)
  | ({ type: "tool-error"; error: string } & Call)
  | ({ type: "tool-output-denied" } & Call)
  | { type: "finish-step"; finishReason: FinishReason; usage: LanguageModelUsage };

/**
 * What the model node and the tool node send to the `messages` stream mode: the AI SDK's stream parts, as plain data,
 * with the id that the finished message has in the state. A second `start-step` for an id means that a retry starts
 * the message over.
 */
export type AgentEvent = EventBody & { messageId: string };

/** The event for one of the AI SDK's parts, if it has one. Requests and headers stay out: they hold the system prompt. */
export function eventOf(part: TextStreamPart<ToolSet>): EventBody | undefined {
  switch (part.type) {
    case "start-step":
      return { type: part.type };
    case "file":
      return { type: part.type, file: { mediaType: part.file.mediaType, base64: part.file.base64 } };
    case "tool-call":
      return { type: part.type, ...callOf(part), input: part.input };
    case "tool-result":
      return { type: part.type, ...callOf(part), output: part.output };
    case "tool-error":
      return part.providerExecuted ? { type: part.type, ...callOf(part), error: errorText(part.error) } : undefined;
    default:
      return /^(text-|reasoning-(?!file)|tool-input-|source$)/.test(part.type) ? (part as EventBody) : undefined;
  }
}

/** What names a call in an event. */
export function callOf({ toolCallId, toolName, providerExecuted }: Call): Call {
  return providerExecuted ? { toolCallId, toolName, providerExecuted } : { toolCallId, toolName };
}

/** What a model is told of something that was thrown. */
export function errorText(error: unknown): string {
  const message = typeof error === "string" ? error : (error as Error | undefined)?.message;
  return typeof message === "string" ? message : (JSON.stringify(error) ?? "Unknown error");
}
