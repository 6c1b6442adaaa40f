import { type InferToolOutput, NoSuchToolError, type Tool, type ToolCallPart, type ToolSet } from "ai";
import { checkKeys } from "../core/suggest.js";
import type { CommandTypes, Runtime } from "../index.js";
import { askResult } from "../tools/questions.js";
import { checkToolRequest } from "../tools/route.js";
import { getErrorText, runToolCall } from "../tools/run-call.js";
import { getLastExchange, hasResult } from "./calls.js";
import type { NewMessage } from "./messages.js";
import { ToolReply } from "./reply.js";
import { createToolOptions, findTool, parseToolInput, type ToolRequest } from "./tool-router.js";

/** The options of {@link toolNode}. */
export interface ToolNodeOptions {
  /**
   * Gives the text that the model gets when a tool throws. Default: the error's message. If it throws, the task fails,
   * and the node's own `retry` and `onError` apply.
   */
  readonly onToolError?: ((error: unknown, call: ToolCallPart) => string | Promise<string>) | undefined;
}

/** The Commands that these tools return. */
export type CommandsOf<Tools extends ToolSet> = {
  [Name in keyof Tools]: Tools[Name] extends Tool ? OnlyCommands<InferToolOutput<Tools[Name]>> : never;
}[keyof Tools];

type OnlyCommands<Output> = unknown extends Output ? never : Extract<Output, { readonly "~command": CommandTypes }>;

/** What a tool node returns. */
export type ToolUpdate<Commands> = [Commands] extends [never]
  ? { messages: NewMessage[] }
  : ({ messages: NewMessage[] } | Commands)[];

/**
 * A node that runs one tool call, which {@link toolRouter} sends to it, and appends the result. An unknown tool, bad
 * arguments, a refusal and an error are results too, so the model can react.
 *
 * @example
 * builder.addNode("tools", toolNode(tools), { input: toolRequest });
 */
export function toolNode<Tools extends ToolSet>(
  tools: Tools,
  options: ToolNodeOptions = {},
): (request: ToolRequest, runtime: Runtime<unknown, never, never>) => Promise<ToolUpdate<CommandsOf<Tools>>> {
  checkKeys("toolNode", options, ["onToolError"]);
  const { onToolError = getErrorText } = options;
  const node = async (request: ToolRequest, runtime: Runtime): Promise<unknown> => {
    checkToolRequest(request, runtime);
    const { call, messages, needsApproval } = request;
    const { toolCallId, toolName } = call;
    // The model node has refused this call. Its task still leads back to the model.
    if (getLastExchange(messages).some((message) => hasResult(message, call))) return undefined;
    const reply = new ToolReply(call, runtime);
    const tool = findTool(tools, call);
    if (!tool) return reply.fail(new NoSuchToolError({ toolName, availableTools: Object.keys(tools) }).message);
    const parsed = await parseToolInput(tool, call);
    if ("error" in parsed) return reply.fail(parsed.error.message);
    const outcome = await runToolCall(
      {
        call,
        needsApproval,
        isApprovalComputed: typeof tool.needsApproval === "function",
        execute: () =>
          tool.execute
            ? readFinalOutput(tool.execute(parsed.input, createToolOptions(call, messages, runtime)), reply)
            : askResult(call, runtime),
        describeError: (error) => onToolError(error, call),
      },
      runtime,
    );
    if (outcome.type === "denied") return reply.deny(outcome.text);
    if (outcome.type === "error") return reply.fail(outcome.text);
    if (outcome.type === "command") return [await reply.succeed(outcome.text), outcome.command];
    const { output } = outcome;
    return reply.succeed(output, () => tool.toModelOutput?.({ toolCallId, input: parsed.input, output }));
  };
  return node as never;
}

/** A tool that is an async generator reports its progress, and its last value is its result. */
async function readFinalOutput(output: unknown, reply: ToolReply): Promise<unknown> {
  if (!isAsyncIterable(output)) return output;
  let last: unknown;
  for await (last of output) await reply.reportProgress(last);
  return last;
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}
