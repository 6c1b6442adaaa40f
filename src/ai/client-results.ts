// A user may type before the chat has sent what its tools gave. Their message discards the pause, and brings those
// outputs along as `toolOutputs`. Here they become the results that the tool node would have written.
import type { ToolSet } from "ai";
import { canonicalize } from "../core/canonical.js";
import { omitUnchecked, parse } from "../core/schema.js";
import type { Schema } from "../index.js";
import type { ToolCall } from "../tools/questions.js";
import { createToolMessage, findResult, findTool, getToolCalls } from "./calls.js";
import type { Message } from "./messages.js";
import { toShownCall } from "./tool-input.js";
import { toResultMessage } from "./tool-output.js";

/** The answer to a `result` question with which the call fails. The model is told the text. */
export interface ToolErrorAnswer {
  readonly toolError: string;
}

/** Whether the answer to a `result` question says that the call has failed. */
export function isErrorAnswer(answer: unknown): answer is ToolErrorAnswer {
  return typeof Object(answer).toolError === "string" && Object.keys(Object(answer)).length === 1;
}

/** The conversation with those results behind the user's message, from where `repairConversation` moves them. */
export async function addClientResults(
  messages: readonly Message[],
  tools: ToolSet,
  answerSchema: Schema | undefined,
): Promise<readonly Message[]> {
  // The results before a whole answer have been stored with it.
  const index = messages.findLastIndex(({ toolOutputs, finishReason }) => toolOutputs || finishReason);
  const outputs = messages[index]?.toolOutputs;
  if (!Array.isArray(outputs)) return messages;
  const start = messages.findLastIndex(({ role }, at) => at < index && role === "assistant");
  const [answer, ...later] = messages.slice(start);
  const results: Message[] = [];
  for (const call of getToolCalls(answer).map(toShownCall)) {
    const { toolCallId, input } = call;
    const tool = findTool(tools, call);
    // Some models use an id again, and the chat may have missed the answer that did.
    const given = outputs.find((one) => identifyCall(Object(one)) === identifyCall(call));
    // A client has no say in the result of a tool that runs here.
    if (!tool || tool.execute || !given || findResult(later, call)) continue;
    const output = await parseOutput(answerSchema, given.output);
    const result = isErrorAnswer(output)
      ? createToolMessage(call, { type: "error-text", value: output.toolError }, call.providerOptions)
      : await toResultMessage(call, output, () => tool.toModelOutput?.({ toolCallId, input, output }));
    results.push({ ...result, id: `${answer?.id}:${toolCallId}` });
  }
  return messages.toSpliced(index + 1, 0, ...results);
}

function identifyCall({ toolCallId, toolName, input }: ToolCall): string {
  return canonicalize([toolCallId, toolName, input]);
}

/** An output that the schema refuses cannot be asked for again, so the call fails. */
async function parseOutput(answerSchema: Schema | undefined, output: unknown): Promise<unknown> {
  const schema = omitUnchecked(answerSchema);
  try {
    return schema ? await parse(schema, output, "INVALID_ANSWER", () => "The output") : output;
  } catch {
    return { toolError: "The tool ran, but its output is not valid." };
  }
}
