// Turns the events of the `messages` stream mode into the chunks that `useChat` reads.
import type { FinishReason, UIMessageChunk } from "ai";
import { canonicalize } from "../core/canonical.js";
import type { Interrupt } from "../index.js";
import type { ToolQuestion } from "../tools/questions.js";
import { toChatCallId } from "./call-scope.js";
import type { AgentEvent, CallFields } from "./events.js";

/** What a client is shown in the place of an error. */
export const HIDDEN_ERROR = "An error occurred.";

/** Takes back the current step. Version 6 of the AI SDK has no such chunk. */
export const RESET = { type: "reset-step" } as unknown as UIMessageChunk;

/** Maps one response's events. `useChat` knows one step at a time, so answers that overlap share a step. */
export class ChatEventMapper {
  canReset = false;
  /** That of the latest answer. */
  finishReason: FinishReason | undefined;
  /** The answers of the current step, and whether each is still being written. */
  private readonly answers = new Map<string, boolean>();
  /** The input that this response has shown for each call. */
  private readonly inputs = new Map<string, string>();

  /** `describeError` gives the text that is shown for a tool's error. */
  constructor(private readonly describeError: (error: unknown) => string) {}

  map(event: AgentEvent): UIMessageChunk[] {
    const { answers } = this;
    if (event.type === "start-step") {
      const isRetry = answers.has(event.messageId);
      answers.set(event.messageId, true);
      if (answers.size > 1) return [];
      return isRetry && this.canReset ? [RESET] : [{ type: "start-step" }];
    }
    // Version 7 has chunks and fields that the types of version 6 lack.
    if (event.type !== "finish-step") return [this.toChunk(event) ?? []].flat() as UIMessageChunk[];
    this.finishReason = event.finishReason;
    answers.set(event.messageId, false);
    if ([...answers.values()].includes(true)) return [];
    answers.clear();
    return [{ type: "finish-step" }];
  }

  /** An approval must apply to what the user sees. If this response has not shown its input, an edit may have changed it. */
  mapQuestion(interrupt: Interrupt): UIMessageChunk[] {
    const question: ToolQuestion = Object(interrupt.value);
    const { type, toolName = "", input, dynamic } = question;
    const toolCallId = toChatCallId(question);
    if (type !== "approval" || toolCallId === undefined)
      return [{ type: "data-interrupt", id: interrupt.id, data: interrupt }];
    const request = { type: "tool-approval-request", approvalId: interrupt.id, toolCallId } as const;
    const isShown = this.inputs.get(toolCallId) === canonicalize(input);
    return isShown ? [request] : [{ type: "tool-input-available", toolCallId, toolName, input, dynamic }, request];
  }

  private toChunk(event: AgentEvent): object | undefined {
    const { type, messageId } = event;
    const { providerMetadata, citations, inputEncoding, kind, scope } = Object(event);
    switch (type) {
      case "text-start":
      case "text-end":
      case "reasoning-start":
      case "reasoning-end":
        return { type, id: `${messageId}:${event.id}`, citations, providerMetadata };
      case "text-delta":
      case "reasoning-delta":
        return { type, id: `${messageId}:${event.id}`, delta: event.text, providerMetadata };
      case "tool-input-start": {
        const { id, toolName, title } = event;
        return { type, ...pickCall({ ...event, toolCallId: id }), toolName, title, inputEncoding };
      }
      case "tool-input-delta":
        return { type, toolCallId: toChatCallId({ toolCallId: event.id, scope }), inputTextDelta: event.delta };
      case "tool-call": {
        const { toolName, title, input } = event;
        this.inputs.set(toChatCallId(event), canonicalize(input));
        const call = { ...pickCall(event), toolName, title, input };
        return event.invalid
          ? { type: "tool-input-error", ...call, errorText: HIDDEN_ERROR }
          : { type: "tool-input-available", ...call };
      }
      case "tool-result":
        return {
          type: "tool-output-available",
          ...pickCall(event),
          output: event.output,
          preliminary: event.preliminary,
        };
      case "tool-error": {
        const isThrown = !event.providerExecuted && !event.answered;
        const errorText = isThrown ? this.describeError(event.cause ?? new Error(event.error)) : event.error;
        return { type: "tool-output-error", ...pickCall(event), errorText };
      }
      case "tool-output-denied":
        return { type, toolCallId: toChatCallId(event) };
      case "file":
      case "reasoning-file": {
        const { mediaType, base64 } = event.file;
        return { type, mediaType, url: `data:${mediaType};base64,${base64}`, providerMetadata };
      }
      case "source": {
        const source = { sourceId: event.id, title: event.title, providerMetadata };
        if (event.sourceType === "url") return { type: "source-url", ...source, url: event.url };
        return { type: "source-document", ...source, mediaType: event.mediaType, filename: event.filename };
      }
      default:
        return String(type) === "custom" && kind ? { type, kind, providerMetadata } : undefined;
    }
  }
}

function pickCall(call: CallFields): object {
  const { providerExecuted, dynamic, toolMetadata, providerMetadata } = call;
  return { toolCallId: toChatCallId(call), providerExecuted, dynamic, toolMetadata, providerMetadata };
}
