import type { MessageEvent } from "../../../types/api/chunks.js";
import type { Fields } from "../../core/freeze.js";
import { toJson } from "../json.js";
import { toToolMessage } from "../messages.js";
import type { Permissions } from "../options.js";

const MILESTONE_GROWTH = 1 / 256;

/** A tool call, as far as it has been streamed. */
export interface CallDraft {
  readonly id: unknown;
  readonly name: unknown;
  /** Its arguments, as the JSON text so far. */
  args: string;
  /** Its arguments, once they are complete. */
  input?: unknown;
}

/** A model's message, as far as it has been streamed. */
export class MessageDraft {
  text = "";
  reasoning = "";
  readonly calls: CallDraft[] = [];
  /** The length of all its text and arguments. */
  private size = 0;
  private milestone = 0;

  constructor(
    readonly id: unknown,
    readonly tags: unknown = [],
  ) {}

  /**
   * Counts a delta, and says whether it is a milestone. Events that repeat all that came before are sent only at those,
   * which keeps their total size linear. In a short message, every delta is one.
   */
  grow(delta: string): boolean {
    this.size += delta.length;
    const isMilestone = this.size - this.milestone >= this.size * MILESTONE_GROWTH;
    if (isMilestone) this.milestone = this.size;
    return isMilestone;
  }

  /** The message as the protocol carries it. */
  toMessage(): Fields {
    const { id, text, reasoning, calls } = this;
    return {
      type: "ai",
      id,
      content: text,
      tool_calls: calls.map(({ id, name, input = {} }) => ({ type: "tool_call", id, name, args: input })),
      tool_call_chunks: calls.map(({ id, name, args }, index) => ({ type: "tool_call_chunk", index, id, name, args })),
      ...(reasoning && { additional_kwargs: { reasoning_content: reasoning } }),
    };
  }
}

/** What one stream part means for a conversation. */
export type MessageChange =
  /** A model begins a message. If it `restarts`, clients have to drop what they have under its id. */
  | { readonly type: "start"; readonly draft: MessageDraft; readonly restarts: boolean }
  | (Growth & { readonly type: "text" | "reasoning" })
  | CallChange
  | { readonly type: "finish"; readonly draft: MessageDraft; readonly usage: Fields | undefined }
  | { readonly type: "tool-start"; readonly call: Fields; readonly input: unknown }
  | { readonly type: "tool-progress"; readonly call: Fields; readonly output: unknown }
  | ToolEnd;

/** More of a message. */
interface Growth {
  readonly draft: MessageDraft;
  readonly delta: string;
  readonly isMilestone: boolean;
}

/** More of a call's arguments. */
export interface CallChange extends Growth {
  readonly type: "call";
  readonly call: CallDraft;
  readonly isNew: boolean;
}

/** A call's outcome. That of a provider's own tool is part of the model's message, and is no `message` by itself. */
interface ToolEnd {
  readonly type: "tool-end";
  readonly call: Fields;
  readonly output: unknown;
  readonly message: Fields;
  readonly isOwnMessage: boolean;
}

/** Follows the stream parts of one run's models and tools. Every stream mode makes its events from the changes. */
export class MessageTracker {
  private readonly drafts = new Map<unknown, MessageDraft>();

  constructor(
    private readonly allow: Permissions,
    /** Whether an earlier attempt at the run may have streamed a part of its first messages. */
    private readonly isRepeat: boolean,
  ) {}

  read(part: MessageEvent): MessageChange[] {
    const { type, messageId: id } = part;
    if (type === "start-step") {
      const restarts = this.isRepeat || this.drafts.has(id);
      this.drafts.delete(id);
      return [{ type: "start", draft: this.openDraft(part), restarts }];
    }
    if (type === "finish-step") return [{ type: "finish", draft: this.openDraft(part), usage: toUsage(part.usage) }];
    if (type === "text-delta" || type === "reasoning-delta") return [this.addText(part)];
    if (type === "tool-input-start") return this.addArguments(part, part.id, "");
    if (type === "tool-input-delta") return this.addArguments(part, part.id, String(part.delta));
    const call = { toolCallId: part.toolCallId, name: part.toolName };
    if (type === "tool-call") return [...this.completeCall(part), { type: "tool-start", call, input: part.input }];
    if (type === "tool-result" && part.preliminary) return [{ type: "tool-progress", call, output: part.output }];
    const outputType = TOOL_OUTPUTS.get(type);
    if (!outputType) return [];
    const value = type === "tool-error" ? part.error : part.output;
    const message = toToolMessage(id, part, { type: outputType, value, reason: part.reason }, this.allow);
    return [{ type: "tool-end", call, output: part.output, message, isOwnMessage: !this.drafts.has(id) }];
  }

  private openDraft({ messageId: id, tags }: MessageEvent): MessageDraft {
    const draft = this.drafts.get(id) ?? new MessageDraft(id, tags);
    this.drafts.set(id, draft);
    return draft;
  }

  private addText(part: MessageEvent): MessageChange {
    const [draft, delta] = [this.openDraft(part), String(part.text)];
    const type = part.type === "text-delta" ? "text" : "reasoning";
    draft[type] += delta;
    return { type, draft, delta, isMilestone: draft.grow(delta) };
  }

  private addArguments(part: MessageEvent, id: unknown, delta: string): [CallChange] {
    const draft = this.openDraft(part);
    const known = draft.calls.find((call) => call.id === id);
    const call = known ?? { id, name: part.toolName, args: "" };
    if (!known) draft.calls.push(call);
    call.args += delta;
    return [{ type: "call", draft, call, isNew: !known, delta, isMilestone: draft.grow(delta) }];
  }

  /** Some providers send a call's arguments only with the whole call. */
  private completeCall(part: MessageEvent): CallChange[] {
    const known = this.openDraft(part).calls.find(({ id }) => id === part.toolCallId);
    const changes = known?.args ? [] : this.addArguments(part, part.toolCallId, toJson(part.input));
    const call = known ?? changes[0]?.call;
    if (call) call.input = part.input;
    return changes;
  }
}

const TOOL_OUTPUTS = new Map([
  ["tool-result", "json"],
  ["tool-error", "error-text"],
  ["tool-output-denied", "execution-denied"],
]);

function toUsage(usage: unknown): Fields | undefined {
  const { inputTokens: input_tokens, outputTokens: output_tokens } = Object(usage);
  const total_tokens = input_tokens + output_tokens;
  return total_tokens >= 0 ? { input_tokens, output_tokens, total_tokens } : undefined;
}

/** The chunk of a model's message for a change, which a client joins with the others of its id. */
export function toMessageChunk(change: MessageChange): Fields | undefined {
  if (change.type !== "text" && change.type !== "reasoning" && change.type !== "call") return undefined;
  const { draft, delta } = change;
  const chunk = { type: "AIMessageChunk", id: draft.id, content: change.type === "text" ? delta : "" };
  if (change.type === "reasoning") return { ...chunk, additional_kwargs: { reasoning_content: delta } };
  if (change.type !== "call") return chunk;
  const { call, isNew } = change;
  const index = draft.calls.indexOf(call);
  const names = isNew && { id: call.id, name: call.name };
  return { ...chunk, tool_call_chunks: [{ type: "tool_call_chunk", index, ...names, args: delta }] };
}
