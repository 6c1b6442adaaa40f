// The tool calls of an answer. LangChain keeps those that it could not parse in `invalid_tool_calls`, and each provider
// keeps a copy of all of them in a format of its own. What a provider is sent must agree with the results that follow.
import {
  AIMessage,
  AIMessageChunk,
  type BaseMessage,
  type InvalidToolCall,
  type ToolCall,
} from "@langchain/core/messages";
import type { Fields } from "../core/freeze.js";
import { isCutByLimit } from "./finish.js";

/** Each call that needs a result. One whose arguments could not be parsed has none, and comes last. */
export function listCalls(message: BaseMessage | undefined): ToolCall[] {
  if (!AIMessage.isInstance(message)) return [];
  const { tool_calls = [], invalid_tool_calls = [] } = message;
  // An entry with no id or name is a stray part of a stream, such as the input of a tool that the provider runs.
  const invalid = invalid_tool_calls.flatMap(({ id, name }): ToolCall[] =>
    id && name && !tool_calls.some((call) => call.id === id) ? [{ type: "tool_call", id, name, args: {} }] : [],
  );
  return [...tool_calls, ...invalid];
}

/** Why a call of this answer must not run, if its arguments are not whole. */
export function findCallProblem(answer: BaseMessage | undefined, callId: string): string | undefined {
  if (!AIMessage.isInstance(answer)) return undefined;
  const invalid = answer.invalid_tool_calls?.find(({ id }) => id === callId);
  if (invalid?.error === CUT_OFF || (isCutByLimit(answer) && listCalls(answer).at(-1)?.id === callId))
    return "The call's arguments were cut off, so it was not run.";
  return invalid && `The call's arguments are not valid JSON, so it was not run: ${invalid.args}`;
}

const CUT_OFF = "The arguments were cut off.";

/** LangChain completes the arguments of a call that its stream broke off, so `{"cents":10` of 1000 would look whole. */
export function markCutCalls(message: BaseMessage): { invalid_tool_calls: InvalidToolCall[] } | undefined {
  if (!AIMessageChunk.isInstance(message)) return undefined;
  const { tool_calls = [], tool_call_chunks = [], invalid_tool_calls = [] } = message;
  const cut = tool_calls.flatMap(({ id, name }): InvalidToolCall[] => {
    const first = tool_call_chunks.find((chunk) => chunk.id === id);
    const own = tool_call_chunks.filter((chunk) => (chunk.id ? chunk.id === id : chunk.index === first?.index));
    const args = own.map((chunk) => chunk.args).join("");
    // OpenAI's custom tools take any text.
    if (!args.trim() || own.some((chunk) => "isCustomTool" in chunk) || isJson(args)) return [];
    return [{ type: "invalid_tool_call", id, name, args, error: CUT_OFF }];
  });
  return cut.length > 0 ? { invalid_tool_calls: [...invalid_tool_calls, ...cut] } : undefined;
}

/**
 * An answer with its unparsed calls among its `tool_calls`, since providers are sent only those. A call is added only
 * once it `hasResult`, so that no code can run it with the empty arguments that it is given.
 */
export function addAnsweredCalls(answer: BaseMessage, hasResult: (callId: string) => boolean): BaseMessage {
  if (!AIMessage.isInstance(answer) || !answer.invalid_tool_calls?.length) return answer;
  const parsed = answer.tool_calls ?? [];
  const tool_calls = listCalls(answer).filter((call) => parsed.includes(call) || hasResult(call.id ?? ""));
  if (tool_calls.length === parsed.length) return answer;
  // The constructor adds a block for each call to content of the standard kind, in place.
  const content = Array.isArray(answer.content) ? [...answer.content] : answer.content;
  return new AIMessage({ ...answer, content, tool_calls });
}

/** The fields in which a provider's copies follow an edit that has removed calls, or changed their arguments. */
export function followEdit(before: BaseMessage | undefined, after: BaseMessage): Fields | undefined {
  const toArguments = (message?: BaseMessage) => new Map(listCalls(message).map(({ id, args }) => [id, args]));
  const [old, edited] = [toArguments(before), toArguments(after)];
  const isChanged = (id: string | undefined): boolean =>
    old.has(id) && JSON.stringify(old.get(id)) !== JSON.stringify(edited.get(id));
  if (![...old.keys()].some(isChanged)) return undefined;

  const follow = (copies: readonly unknown[]): unknown[] =>
    copies.flatMap((copy) => {
      const { call_id, id = call_id } = Object(copy);
      const args = edited.get(call_id ?? id);
      return isChanged(call_id ?? id) ? (args ? [setArguments(Object(copy), args)] : []) : [copy];
    });
  const { content, additional_kwargs, response_metadata } = after;
  const { tool_calls = [], ...kwargs } = additional_kwargs;
  const { output } = Object(response_metadata);
  const rawCalls = follow(tool_calls);
  return {
    content: Array.isArray(content) ? follow(content) : content,
    additional_kwargs: rawCalls.length > 0 ? { ...kwargs, tool_calls: rawCalls } : kwargs,
    response_metadata: Array.isArray(output) ? { ...response_metadata, output: follow(output) } : response_metadata,
  };
}

/** A copy in the format of OpenAI's two APIs, of Anthropic, or of LangChain's standard blocks. */
function setArguments(copy: Fields, args: Fields): Fields {
  if (copy.function) return { ...copy, function: { ...copy.function, arguments: JSON.stringify(args) } };
  if (copy.type === "function_call") return { ...copy, arguments: JSON.stringify(args) };
  if (copy.type === "tool_use") return { ...copy, input: args };
  return copy.type === "tool_call" ? { ...copy, args } : copy;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
