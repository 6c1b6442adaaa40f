import * as v from "valibot";
import { canonicalize } from "../core/canonical.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import type { KeyInfo } from "../integration/index.js";
import { ForbiddenError, InvalidRequestError } from "./errors.js";
import { toJson } from "./json.js";
import { type ContentPart, holdsLangChainMessages, type StoredMessage, toProtocolMessages } from "./messages.js";
import type { Permissions } from "./options.js";
import { anyObject, anyValue, identifier, oneOf, oneOrMany, parseField, partialObject, text } from "./schemas.js";

const ROLES = new Map<unknown, string>([
  ["human", "user"],
  ["ai", "assistant"],
]);

/** The results that agent-chat-ui and assistant-ui make up for open calls, when the user types and does not answer. */
const PLACEHOLDER_RESULTS: unknown[] = ["Successfully handled tool call.", '{"cancelled":true}'];

const imageObject = v.pipe(
  partialObject({ url: text }),
  v.transform(({ url }) => url),
);

const contentBlock = partialObject({
  type: oneOf("text", "image_url", "image", "file", "audio", "video"),
  text,
  image_url: v.lazy((value) => (typeof value === "string" ? text : imageObject)),
  image: text,
  data: text,
  base64: text,
  url: text,
  filename: text,
  mediaType: text,
  mimeType: text,
  mime_type: text,
  source_type: oneOf("base64", "url"),
  metadata: partialObject({ name: text, filename: text }),
});

const commonFields = { type: text, role: text, id: identifier, content: anyValue };
/** CopilotKit names its pictures under `ag-ui`. No model is shown a picture's name. */
const userKwargs = { "ag-ui": anyObject };
const userMessageSchema = partialObject({ ...commonFields, additional_kwargs: partialObject(userKwargs) });
const anyMessageSchema = partialObject({
  ...commonFields,
  name: text,
  tool_call_id: text,
  status: oneOf("success", "error"),
  tool_calls: oneOrMany(partialObject({ type: text, id: text, name: text, args: anyValue })),
  additional_kwargs: partialObject({ ...userKwargs, reasoning_content: text }),
});

/** The conversation that a client writes to. */
export interface Conversation {
  readonly key: KeyInfo;
  readonly allow: Permissions;
  /** The messages that it has. */
  readonly known: readonly StoredMessage[];
  /** The ids of the tasks that a stop has cut short. The ids of their messages start with these. */
  readonly unfinished: readonly string[];
}

/**
 * Converts the messages that a client sent to those that the state takes. A known message that came back unchanged is
 * returned as the stored object. Unless the client is `trusted`, the rest must be new messages of the user.
 */
export function fromProtocolMessages(sent: unknown, conversation: Conversation, trusted: boolean): StoredMessage[] {
  const { key, allow, known, unfinished } = conversation;
  const shown = known.flatMap((stored) => toProtocolMessages(stored, allow).map((wire) => ({ stored, wire })));
  const byId = new Map(shown.map((one) => [one.wire.id, one]));
  const byCall = new Map(shown.flatMap((one) => (one.wire.type === "tool" ? [[one.wire.tool_call_id, one]] : [])));
  const takenIds = new Set<unknown>([...known.map(({ id }) => id), ...byId.keys()]);

  const convert = (item: unknown): StoredMessage[] => {
    const message = toMessageFields(item, key.name);
    const role = getRole(message);
    // CopilotKit gives a result that it has streamed an id of its own.
    const match = byId.get(message.id) ?? (role === "tool" && !trusted ? byCall.get(message.tool_call_id) : undefined);
    if (match && toComparisonKey(message) === toComparisonKey(match.wire)) return [match.stored];
    if (role === "tool" && PLACEHOLDER_RESULTS.includes(message.content) && !takenIds.has(message.id)) return [];
    if (trusted) return [holdsLangChainMessages(key) ? message : parseAnyMessage(message, key.name)];
    if (takenIds.has(message.id)) throw new ForbiddenError(`Replacing message '${message.id}'`, "messages");
    // It also keeps the beginning of an answer that was stopped, which the thread never stored.
    // LangChain's have their provider's id.
    const isPartOf = (taskId: string): boolean =>
      holdsLangChainMessages(key) || String(message.id).startsWith(`${taskId}-`);
    if (role === "assistant" && unfinished.some(isPartOf)) return [];
    return [parseUserMessage(message, key)];
  };
  return [...new Set([sent].flat().flatMap(convert))];
}

/** Puts what a channel asks for before the user's first message. LangChain's then closes the tool calls that are open. */
export function beginTurn({ channel }: KeyInfo, messages: readonly StoredMessage[]): readonly StoredMessage[] {
  const opening: StoredMessage | undefined = Reflect.get(channel, "~beforeTurn");
  const index = messages.findIndex((message) => getRole({ ...message }) === "user");
  return opening && index >= 0 ? messages.toSpliced(index, 0, opening) : messages;
}

/** A message as an object. The SDK's `Client` sends an instance of LangChain's as `{ lc, id: [..., class], kwargs }`. */
function toMessageFields(item: unknown, name: string): Fields {
  if (typeof item === "string") return { role: "user", content: item };
  const message = parseField(anyObject, item, `A message of ${name}`);
  if (message.lc !== 1 || !Array.isArray(message.id) || !isPlainObject(message.kwargs)) return message;
  return {
    ...message.kwargs,
    type: String(message.id.at(-1))
      .replace(/Message(Chunk)?$/, "")
      .toLowerCase(),
  };
}

function getRole({ type, role = type }: Fields): unknown {
  return ROLES.get(role) ?? role;
}

/** What must be equal for two messages to count as the same: role, content and tool calls. */
function toComparisonKey(message: Fields): string {
  const calls = (Array.isArray(message.tool_calls) ? message.tool_calls : []).map((call) => [call?.id, call?.args]);
  return canonicalize(JSON.parse(toJson([getRole(message), message.content, calls])));
}

function parseUserMessage(message: Fields, key: KeyInfo): StoredMessage {
  const { name } = key;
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
  // LangChain's messages take the blocks as they came, now that they have been checked.
  return { role: "user", content: holdsLangChainMessages(key) ? (content as typeof parts) : parts, ...(id && { id }) };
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
    const {
      type,
      metadata,
      filename = metadata?.filename,
      ...part
    } = parseField(contentBlock, item, `${name}.content`);
    const sources = [part.image_url, part.image, part.data, part.base64, part.url].filter((one) => one !== undefined);
    const [data] = sources;
    if (!type || (type === "text" ? sources.length > 0 : sources.length !== 1 || !data))
      throw new InvalidRequestError(`A part of ${name}.content needs a type, and either its text or its data.`);
    if (type === "text") return { type, text: parseField(text, part.text, `${name}.content.text`) };
    // A file that cannot be decoded would fail every later turn of its thread.
    if (!isReadable(String(data))) throw new InvalidRequestError(`A file in ${name}.content is not valid base64.`);
    const mediaType = part.mediaType ?? part.mimeType ?? part.mime_type;
    const kept = metadata && { providerOptions: { stepgraph: { metadata } } };
    if (type.startsWith("image")) return { type: "image", image: data, ...(mediaType && { mediaType }), ...kept };
    return { type: "file", data, mediaType, ...(filename && { filename }), ...kept };
  });
}

/** Whether a file is a link, or base64 with or without the start of a `data:` URL. */
function isReadable(source: string): boolean {
  const isDataUrl = /^data:/i.test(source);
  if (!isDataUrl && URL.canParse(source)) return true;
  const digits = source.slice(isDataUrl ? source.indexOf(",") + 1 : 0).replace(/\s/g, "");
  const unpadded = digits.length % 4 === 0 ? digits.replace(/==?$/, "") : digits;
  return !/[^\w+/-]/.test(unpadded) && unpadded.length % 4 !== 1;
}
