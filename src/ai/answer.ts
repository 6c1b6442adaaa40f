// Turns the AI SDK's record of a model call into the messages that are stored.
import type { ToolCallPart, ToolSet } from "ai";
import type { Runtime } from "../index.js";
import { type AnswerPart, findTool, getAnswerParts, getToolCalls } from "./calls.js";
import { markValid, type NewMessage } from "./messages.js";
import { findRefusal, type Step } from "./model-call.js";
import { ToolReply } from "./reply.js";
import type { InputRecorder } from "./tool-input.js";
import { toUsage } from "./usage.js";
import { toErrorText } from "./version.js";

/** The model's own message. */
export function toAnswer(
  { response, toolCalls, finishReason, usage }: Step,
  inputs: InputRecorder,
  id: string,
): NewMessage {
  let index = 0;
  const ids = new Set<string>();
  const content = getAnswerParts(response.messages.find(({ role }) => role === "assistant")).flatMap(
    (part): AnswerPart[] => {
      if (part.type !== "tool-call") return [part];
      const call = toolCalls[index++];
      // Calls that share an id get one result.
      if (!part.providerExecuted && ids.has(part.toolCallId)) return [];
      ids.add(part.toolCallId);
      return [call && !call.invalid ? inputs.toStoredCall(part, call.input) : part];
    },
  );
  return markValid({ role: "assistant", content, id, finishReason, usage: toUsage(usage) });
}

/**
 * The results that are known with the answer: errors for the calls that the AI SDK could not read and for all in an
 * answer that was cut short, and what a tool search, which it runs itself, has found.
 */
export async function settleCalls(
  step: Step,
  answer: NewMessage,
  tools: ToolSet,
  runtime: Runtime,
): Promise<NewMessage[]> {
  const settled: NewMessage[] = [];
  for (const call of getToolCalls(answer)) {
    const message = await settleCall(step, call, tools, runtime);
    if (message) settled.push(message);
  }
  return settled;
}

function settleCall(step: Step, call: ToolCallPart, tools: ToolSet, runtime: Runtime): Promise<NewMessage> | undefined {
  const createReply = (): ToolReply => new ToolReply(call, findTool(tools, call), runtime);
  const refusal = findRefusal(step, call.toolCallId);
  if (refusal) return createReply().reject(refusal, new Error(refusal));
  for (const part of step.content) {
    if (!("toolCallId" in part) || part.toolCallId !== call.toolCallId) continue;
    if (part.type === "tool-call" && part.invalid) return createReply().reject(toErrorText(part.error), part.error);
    if (part.type === "tool-result") return createReply().succeed(part.output);
    if (part.type === "tool-error") return createReply().fail(toErrorText(part.error), part.error);
  }
  return undefined;
}
