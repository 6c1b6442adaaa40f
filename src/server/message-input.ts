import * as v from "valibot";
import { canonicalize } from "../core/canonical.js";
import type { Fields } from "../core/freeze.js";
import { ForbiddenError, InvalidRequestError } from "./errors.js";
import { toJson } from "./json.js";
import { type ContentPart, type StoredMessage, toProtocolMessages } from "./messages.js";
import { anyObject, anyValue, identifier, oneOf, oneOrMany, parseField, partialObject, text } from "./schemas.js";

const ROLES = new Map<unknown, string>([
  ["human", "user"],
  ["ai", "assistant"],
]);

const imageObject = v.pipe(
  partialObject({ url: text }),
  v.transform(({ url }) => url),
);

const contentBlock = partialObject({
  type: oneOf("text", "image_url", "image", "file"),
  text,
  image_url: v.lazy((value) => (typeof value === "string" ? text : imageObject)),
  image: text,
  data: text,
  url: text,
  filename: text,
  mediaType: text,
  mimeType: text,
  mime_type: text,
  source_type: oneOf("base64", "url"),
});

const commonFields = { type: text, role: text, id: identifier, content: anyValue };
const userMessageSchema = partialObject(commonFields);
const anyMessageSchema = partialObject({
  ...commonFields,
  name: text,
  tool_call_id: text,
  status: oneOf("success", "error"),
  tool_calls: oneOrMany(partialObject({ type: text, id: text, name: text, args: anyValue })),
  additional_kwargs: partialObject({ reasoning_content: text }),
});

/**
 * Converts the messages that a client sent to those that the state takes. A message of `known` that came back
 * unchanged is returned as the stored object. Unless the client is `trusted`, the rest must be new messages of the user.
 */
export function fromProtocolMessages(
  sent: unknown,
  name: string,
  known: readonly StoredMessage[],
  trusted: boolean,
): StoredMessage[] {
  const shown = new Map(
    known.flatMap((stored) => toProtocolMessages(stored).map((wire) => [wire.id, { stored, wire }] as const)),
  );
  const takenIds = new Set<unknown>(known.map((message) => message.id));
  const convert = (item: unknown): StoredMessage => {
    const message =
      typeof item === "string" ? { role: "user", content: item } : parseField(anyObject, item, `A message of ${name}`);
    const match = shown.get(message.id);
    if (match && toComparisonKey(message) === toComparisonKey(match.wire)) return match.stored;
    if (trusted) return parseAnyMessage(message, name);
    if (match || takenIds.has(message.id)) throw new ForbiddenError(`Replacing message '${message.id}'`, "messages");
    return parseUserMessage(message, name);
  };
  return [...new Set([sent].flat().map(convert))];
}

function getRole({ type, role = type }: Fields): unknown {
  return ROLES.get(role) ?? role;
}

/** What must be equal for two messages to count as the same: role, content and tool calls. */
function toComparisonKey(message: Fields): string {
  const calls = (Array.isArray(message.tool_calls) ? message.tool_calls : []).map((call) => [call?.id, call?.args]);
  return canonicalize(JSON.parse(toJson([getRole(message), message.content, calls])));
}

function parseUserMessage(message: Fields, name: string): StoredMessage {
  if (getRole(message) === undefined && !("remove" in message))
    throw new InvalidRequestError(`A message of ${name} needs a type, as in { type: "human", content: "Hi" }.`);
  if (getRole(message) !== "user") throw new ForbiddenError("A message that is not the user's", "messages");
  const { id, content } = parseField(userMessageSchema, message, name);
  const parts = parseContent(content, name);
  // The AI SDK would fetch the link from the server's side of the firewall.
  const isLink = ({ image, data = image }: ContentPart): boolean =>
    URL.canParse(String(data)) && !String(data).startsWith("data:");
  if (typeof parts !== "string" && parts.some(isLink))
    throw new ForbiddenError("A link in place of a data: URL", "messages");
  return { role: "user", content: parts, ...(id && { id }) };
}

function parseAnyMessage(message: Fields, name: string): StoredMessage {
  if (message.type === undefined) return message;
  const { id, content = "", tool_calls = [], additional_kwargs, ...tool } = parseField(anyMessageSchema, message, name);
  const role = String(getRole(message));
  if (role === "remove") return { remove: parseField(text, id, `${name}.id`) };
  const withContent = (parts: string | ContentPart[]): StoredMessage => ({ role, content: parts, ...(id && { id }) });
  if (role === "tool") {
    const output = { type: tool.status === "error" ? "error-text" : "text", value: content };
    return withContent([{ type: "tool-result", toolCallId: tool.tool_call_id, toolName: tool.name ?? "", output }]);
  }
  const parts = parseContent(content, name);
  if (role !== "assistant") return withContent(parts);
  const reasoning = additional_kwargs?.reasoning_content;
  return withContent([
    ...(reasoning ? [{ type: "reasoning", text: reasoning }] : []),
    ...(typeof parts !== "string" ? parts : parts ? [{ type: "text", text: parts }] : []),
    ...tool_calls.map((call) => ({ type: "tool-call", toolCallId: call.id, toolName: call.name, input: call.args })),
  ]);
}

function parseContent(content: unknown, name: string): string | ContentPart[] {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) throw new InvalidRequestError(`${name}.content must be a string, or a list of parts.`);
  return content.map((item) => {
    const { type, filename, ...part } = parseField(contentBlock, item, `${name}.content`);
    if (type === "text") return { type, text: parseField(text, part.text, `${name}.content.text`) };
    const data = part.image_url ?? part.image ?? part.data ?? part.url;
    if (!type || !data) throw new InvalidRequestError(`A part of ${name}.content needs a type, and its text or data.`);
    const mediaType = part.mediaType ?? part.mimeType ?? part.mime_type;
    if (type === "file") return { type, data, mediaType, ...(filename && { filename }) };
    return { type: "image", image: data, ...(mediaType && { mediaType }) };
  });
}
