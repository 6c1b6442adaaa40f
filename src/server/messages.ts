import { type Fields, isPlainObject } from "../core/freeze.js";
import { isInstance } from "../core/realm.js";
import type { KeyInfo } from "../integration/index.js";
import { NO_RESULT } from "../tools/questions.js";
import { encodeBytes, isLangChainMessage, toJson, toLangChainFields } from "./json.js";
import type { Permissions } from "./options.js";

// The protocol carries LangChain's messages. The state holds either those or the AI SDK's. The server imports neither
// library, so it has loose types of its own for them.

/** What a client sees in place of a tool's error, which may hold anything that the tool's code threw. */
const HIDDEN_ERROR = "The tool call failed.";

/** One part of a message's content. */
export type ContentPart = Fields & {
  readonly type: string;
  readonly output?: ContentPart;
  readonly providerOptions?: { readonly stepgraph?: { readonly metadata?: Fields } };
};

/** A message as the state holds it, or its removal. */
export interface StoredMessage {
  readonly id?: string | undefined;
  readonly role?: string;
  readonly content?: string | readonly ContentPart[];
  readonly remove?: string;
}

/** Whether a key is a `messages()` channel, of `stepgraph/ai` or of `stepgraph/langchain`. */
export function isConversation(key: KeyInfo | undefined): boolean {
  return key !== undefined && "~messages" in key.channel;
}

/** Whether a conversation holds LangChain's messages, and not the AI SDK's. */
export function holdsLangChainMessages({ channel }: KeyInfo): boolean {
  return Reflect.get(channel, "~messages") === "langchain";
}

/** A message as the protocol carries it. There each tool result is a message of its own. */
export function toProtocolMessages(stored: StoredMessage, allow: Permissions): Fields[] {
  if (isLangChainMessage(stored)) return [hideToolError(toLangChainFields(stored), allow)];
  const { id, role, content = "", remove } = stored;
  if (remove !== undefined) return [{ type: "remove", id: remove, content: "" }];
  const type = role === "user" ? "human" : role === "assistant" ? "ai" : role;
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const findParts = (...types: string[]): ContentPart[] => parts.filter((part) => types.includes(part.type));
  const results = findParts("tool-result").map((part, index) =>
    toToolMessage(role === "tool" && index === 0 ? id : `${id}:${index}`, part, part.output ?? { type: "json" }, allow),
  );
  if (role === "tool") return results;

  const shown = findParts("text", "image", "file");
  const message: Fields = {
    type,
    id,
    content: findParts("image", "file").length > 0 ? shown.map(toContentBlock) : joinText(shown),
  };
  if (role !== "assistant") return [message];
  message.tool_calls = findParts("tool-call").map((part) => ({
    type: "tool_call",
    id: part.toolCallId,
    name: part.toolName,
    args: part.input,
  }));
  const reasoning = joinText(findParts("reasoning"));
  if (reasoning) message.additional_kwargs = { reasoning_content: reasoning };
  return [message, ...results];
}

function joinText(parts: readonly ContentPart[]): string {
  return parts.map((part) => part.text).join("");
}

/** A file that came as a block with `metadata` is shown as one again, since its front end draws no other form. */
function toContentBlock(part: ContentPart): Fields {
  const { type, text, image, data = image, mediaType, filename } = part;
  if (type === "text") return { type, text };
  const source = toSource(data);
  const metadata = part.providerOptions?.stepgraph?.metadata;
  if (metadata && !URL.canParse(source))
    return { type, source_type: "base64", data: source, mimeType: mediaType, mime_type: mediaType, metadata };
  const url = URL.canParse(source) ? source : `data:${toFullMediaType(mediaType)};base64,${source}`;
  const isImage = type === "image" || /^image(\/|$)/.test(String(mediaType));
  return isImage ? { type: "image_url", image_url: { url } } : { type, url, mimeType: mediaType, filename };
}

/** A file's data as a URL, or as base64. Version 7 of the AI SDK wraps it in an object that says which it is. */
function toSource(data: unknown): string {
  if (isInstance(data, ArrayBuffer) || ArrayBuffer.isView(data)) return encodeBytes(data);
  if (!isPlainObject(data)) return String(data);
  if (typeof data.text === "string") return encodeBytes(new TextEncoder().encode(data.text));
  // What is left is a reference to a file that only the provider has.
  return toSource(data.url ?? data.data ?? "");
}

function toFullMediaType(mediaType: unknown = "image"): string {
  return String(mediaType).includes("/") ? String(mediaType) : `${mediaType}/*`;
}

/** The message for the output of a tool call. */
export function toToolMessage(
  id: unknown,
  call: Fields,
  { type, value, reason }: ContentPart,
  allow: Permissions,
): Fields {
  const isDenied = type === "execution-denied";
  const output = isDenied ? (reason ?? "The call was denied.") : value;
  const message = {
    type: "tool",
    id,
    name: call.toolName,
    tool_call_id: call.toolCallId,
    content: typeof output === "string" ? output : toJson(output),
    status: isDenied || type.startsWith("error") ? "error" : "success",
  };
  return isDenied ? message : hideToolError(message, allow);
}

function hideToolError(message: Fields, allow: Permissions): Fields {
  if (
    allow.errors ||
    message.content === NO_RESULT ||
    message.type !== "tool" ||
    message.status !== "error" ||
    Object(message.metadata).denied
  )
    return message;
  const { type, id, name, tool_call_id, status } = message;
  return { type, id, name, tool_call_id, content: HIDDEN_ERROR, status };
}
