import { canonicalize } from "../core/fingerprint.js";
import type { Fields } from "../core/freeze.js";
import { forbidden, invalid } from "./errors.js";
import { anything, type Check, id, many, object, oneOf, shape, text } from "./fields.js";
import { toJson } from "./json.js";
import { type Part, type StoredMessage, toWire } from "./messages.js";

const ROLES = new Map([
  ["human", "user"],
  ["ai", "assistant"],
]);

const block = shape({
  type: oneOf("text", "image_url", "image", "file"),
  text,
  image_url: (value, name) => (typeof value === "string" ? value : shape({ url: text })(value, name).url),
  image: text,
  data: text,
  url: text,
  filename: text,
  mediaType: text,
  mimeType: text,
  mime_type: text,
  source_type: oneOf("base64", "url"),
});

const common = { type: text, role: text, id, content: anything };
const fromUser = shape(common);
const fromAnyone = shape({
  ...common,
  name: text,
  tool_call_id: text,
  status: oneOf("success", "error"),
  tool_calls: many(shape({ type: text, id: text, name: text, args: anything })),
  additional_kwargs: shape({ reasoning_content: text }),
});

/**
 * The messages that a client sent, as the state takes them. One that `known` has, and that came back as it was shown,
 * is the stored one. Unless the client is `trusted`, the rest can only be new messages of the user.
 */
export function fromWire(
  sent: unknown,
  name: string,
  known: readonly StoredMessage[],
  trusted: boolean,
): StoredMessage[] {
  const shown = new Map(known.flatMap((stored) => toWire(stored).map((wire) => [wire.id, { stored, wire }] as const)));
  const taken = new Set(known.map((message) => message.id));
  const read: Check<StoredMessage> = (item) => {
    const message = typeof item === "string" ? { role: "user", content: item } : object(item, `A message of ${name}`);
    const { stored, wire } = shown.get(message.id) ?? {};
    if (stored && gistOf(message) === gistOf(wire!)) return stored;
    if (trusted) return anyMessage(message, name);
    if (stored || taken.has(message.id as string)) throw forbidden(`Replacing message '${message.id}'`, "messages");
    return userMessage(message, name);
  };
  return [...new Set(many(read)(sent, name))];
}

function roleOf({ type, role = type }: Fields): unknown {
  return ROLES.get(role as string) ?? role;
}

function gistOf(message: Fields): string {
  const calls = (Array.isArray(message.tool_calls) ? message.tool_calls : []).map((call) => [call?.id, call?.args]);
  return canonicalize(JSON.parse(toJson([roleOf(message), message.content, calls])));
}

function userMessage(message: Fields, name: string): StoredMessage {
  if (roleOf(message) === undefined && !("remove" in message))
    throw invalid(`A message of ${name} needs a type, as in { type: "human", content: "Hi" }.`);
  if (roleOf(message) !== "user") throw forbidden("A message that is not the user's", "messages");
  const { id, content } = fromUser(message, name);
  const parts = contentOf(content, name);
  // The AI SDK would fetch the link from the server's side of the firewall.
  const isLink = ({ image, data = image }: Part): boolean =>
    URL.canParse(String(data)) && !String(data).startsWith("data:");
  if (typeof parts !== "string" && parts.some(isLink)) throw forbidden("A link in place of a data: URL", "messages");
  return { role: "user", content: parts, ...(id && { id }) };
}

function anyMessage(message: Fields, name: string): StoredMessage {
  if (message.type === undefined) return message;
  const { id, content = "", tool_calls = [], additional_kwargs, ...tool } = fromAnyone(message, name);
  const role = String(roleOf(message));
  if (role === "remove") return { remove: text(id, `${name}.id`) };
  const withContent = (parts: string | Part[]): StoredMessage => ({ role, content: parts, ...(id && { id }) });
  if (role === "tool") {
    const output = { type: tool.status === "error" ? "error-text" : "text", value: content };
    return withContent([{ type: "tool-result", toolCallId: tool.tool_call_id, toolName: tool.name ?? "", output }]);
  }
  const said = contentOf(content, name);
  if (role !== "assistant") return withContent(said);
  const reasoning = additional_kwargs?.reasoning_content;
  return withContent([
    ...(reasoning ? [{ type: "reasoning", text: reasoning }] : []),
    ...(typeof said !== "string" ? said : said ? [{ type: "text", text: said }] : []),
    ...tool_calls.map((call) => ({ type: "tool-call", toolCallId: call.id, toolName: call.name, input: call.args })),
  ]);
}

function contentOf(content: unknown, name: string): string | Part[] {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) throw invalid(`${name}.content must be a string, or a list of parts.`);
  return content.map((item) => {
    const { type, filename, ...part } = block(item, `${name}.content`);
    if (type === "text") return { type, text: text(part.text, `${name}.content.text`) };
    const data = part.image_url ?? part.image ?? part.data ?? part.url;
    if (!type || !data) throw invalid(`A part of ${name}.content needs a type, and its text or data.`);
    const mediaType = part.mediaType ?? part.mimeType ?? part.mime_type;
    if (type === "file") return { type, data, mediaType, ...(filename && { filename }) };
    return { type: "image", image: data, ...(mediaType && { mediaType }) };
  });
}
