// Turns the AI SDK's record of a model call into the messages that are stored.
import type { ToolCallPart } from "ai";
import type { Runtime } from "../index.js";
import { type AnswerPart, findTool, getAnswerParts, getToolCalls } from "./calls.js";
import { markValid, type NewMessage } from "./messages.js";
import { findRefusal, type Step, type StreamTarget } from "./model-call.js";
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
  { messageId, tools, hidesCalls }: StreamTarget,
  runtime: Runtime,
): Promise<NewMessage[]> {
  const settled: NewMessage[] = [];
  for (const call of getToolCalls(answer)) {
    const known = findOutcome(step, call);
    if (!known) continue;
    const reply = new ToolReply(call, findTool(tools, call), runtime);
    if (hidesCalls) await reply.announce(messageId, known.type === "rejected");
    if (known.type === "result") settled.push(await reply.succeed(known.output));
    else if (known.type === "failed") settled.push(await reply.fail(known.text, known.error));
    else settled.push(await reply.reject(known.text, known.error));
  }
  return settled;
}

type KnownOutcome = { type: "result"; output: unknown } | { type: "failed" | "rejected"; text: string; error: unknown };

function findOutcome(step: Step, { toolCallId }: ToolCallPart): KnownOutcome | undefined {
  const refusal = findRefusal(step, toolCallId);
  if (refusal) return { type: "rejected", text: refusal, error: new Error(refusal) };
  for (const part of step.content) {
    if (!("toolCallId" in part) || part.toolCallId !== toolCallId) continue;
    if (part.type === "tool-call" && part.invalid)
      return { type: "rejected", text: toErrorText(part.error), error: part.error };
    if (part.type === "tool-result") return { type: "result", output: part.output };
    if (part.type === "tool-error") return { type: "failed", text: toErrorText(part.error), error: part.error };
  }
  return undefined;
}
