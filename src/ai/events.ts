import type { FinishReason, LanguageModelUsage, ProviderMetadata, TextStreamPart, Tool, ToolSet } from "ai";
import { findTool } from "./calls.js";
import { toEventOutput } from "./tool-output.js";

type StreamPart<Type> = Extract<TextStreamPart<ToolSet>, { type: Type }>;

/** The fields that describe a tool call in an event. */
export type CallFields = {
  toolCallId: string;
  toolName: string;
  providerExecuted?: boolean | undefined;
  /** The tool is not known by type: it is a `dynamicTool`, as those of an MCP server are, or there is none. */
  dynamic?: boolean | undefined;
  /** Tells the call from one with the same id, within whose tool its agent runs. */
  scope?: string | undefined;
  title?: string | undefined;
  toolMetadata?: ProviderMetadata[string] | undefined;
  providerMetadata?: ProviderMetadata | undefined;
};

/** A piece of a message, without the message's id. */
export type EventBody =
  | { type: "start-step" }
  | StreamPart<`${"text" | "reasoning" | "tool-input"}-${"start" | "delta" | "end"}` | "source" | "custom">
  | {
      type: "file" | "reasoning-file";
      file: { mediaType: string; base64: string };
      providerMetadata?: ProviderMetadata | undefined;
    }
  | ({
      type: "tool-call";
      input: unknown;
      /** It will not run, and a `tool-error` says why. */
      invalid?: true | undefined;
    } & CallFields)
  | ({ type: "tool-result"; output: unknown; preliminary?: boolean | undefined } & CallFields)
  | ({
      type: "tool-error";
      /** What the model is told. */
      error: string;
      /** What was thrown. It is not enumerable, so no copy and no JSON has it. */
      cause?: unknown;
      /** The error is someone's answer to a `result` question, and nothing was thrown. */
      answered?: true | undefined;
    } & CallFields)
  | ({ type: "tool-output-denied" } & CallFields)
  | { type: "finish-step"; finishReason: FinishReason; usage: LanguageModelUsage };

/**
 * What the model node and the tool node send to the `messages` stream mode: the AI SDK's stream parts, as plain data,
 * with the id that the finished message has in the state. A second `start-step` for an id means that a retry starts
 * the message over.
 */
export type AgentEvent = EventBody & { messageId: string };

/** The parts that are plain data already. */
const PLAIN = /^(text-|reasoning-(?!file)|tool-input-(?!start)|source$|custom$)/;

/**
 * The event for one of the AI SDK's parts of an answer, if it has one. Requests and headers stay out, since they hold the
 * system prompt. So do the results of our own tools, which are messages of their own.
 */
export function toEventBody(part: TextStreamPart<ToolSet>, tools: ToolSet): EventBody | undefined {
  if (PLAIN.test(part.type)) return part as EventBody;
  if ("file" in part) {
    const { mediaType, base64 } = part.file;
    return omitUndefined({ type: part.type, file: { mediaType, base64 }, providerMetadata: part.providerMetadata });
  }
  switch (part.type) {
    case "start-step":
      return { type: part.type };
    case "tool-input-start": {
      const { toolCallId, ...fields } = pickCallFields({ ...part, toolCallId: part.id }, findTool(tools, part));
      return omitUndefined({ ...part, dynamic: undefined, ...fields });
    }
    case "tool-call": {
      const fields = pickCallFields(part, findTool(tools, part));
      return { type: part.type, ...fields, input: toEventOutput(part.input), ...(part.invalid && { invalid: true }) };
    }
    case "tool-result":
      if (!part.providerExecuted) return undefined;
      return omitUndefined({
        type: part.type,
        ...pickCallFields(part, findTool(tools, part)),
        output: part.output ?? null,
        preliminary: part.preliminary,
      });
    case "tool-error": {
      if (!part.providerExecuted) return undefined;
      const error = typeof part.error === "string" ? part.error : JSON.stringify(part.error);
      return { type: part.type, ...pickCallFields(part, findTool(tools, part)), error };
    }
    default:
      return undefined;
  }
}

/** The fields that describe a call, and no others. As in the AI SDK, a known tool decides whether a call is dynamic. */
export function pickCallFields(call: CallFields, tool: Tool | undefined): CallFields {
  const { toolCallId, toolName, providerExecuted, providerMetadata } = call;
  const dynamic = (tool ? tool.type === "dynamic" : call.dynamic) || undefined;
  const [title, toolMetadata] = [call.title ?? tool?.title, call.toolMetadata ?? tool?.metadata];
  return omitUndefined({ toolCallId, toolName, providerExecuted, dynamic, title, toolMetadata, providerMetadata });
}

function omitUndefined<Fields extends object>(fields: Fields): Fields {
  const defined: Partial<Fields> = {};
  for (const key in fields) if (fields[key] !== undefined) defined[key] = fields[key];
  return defined as Fields;
}
