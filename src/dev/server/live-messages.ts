import type { MessageEvent } from "../../../types/api/chunks.js";
import type { Json } from "../../core/json.js";
import { type ChatMessage, type ChatPart, type TokenUsage, toUsage } from "../chat.js";

/** The shortest time between two updates of a message. */
const INTERVAL_MS = 50;

interface GrowingMessage {
  readonly role: string;
  /** By the kind of each part, and its id in the stream. */
  readonly parts: Map<string, ChatPart>;
  usage?: TokenUsage | undefined;
}

/** Puts together the messages that one run streams, and publishes each as it grows. */
export class LiveMessages {
  private readonly messages = new Map<string, GrowingMessage>();
  private readonly unpublished = new Map<string, GrowingMessage>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly publish: (message: ChatMessage) => void,
    private readonly encode: (value: unknown) => Json,
  ) {}

  /** `source` names the message of an event that names none. */
  add(event: MessageEvent, source: string): void {
    const id = String(event?.messageId ?? source);
    const found = this.toPart(Object(event), this.messages.get(id));
    if (!found && event?.type !== "start-step" && event?.type !== "finish-step") return;
    // A retry starts its message over.
    const known = event.type === "start-step" ? undefined : this.messages.get(id);
    const message: GrowingMessage = known ?? {
      role: found?.[1].type === "result" ? "tool" : "assistant",
      parts: new Map(),
    };
    if (found) message.parts.set(...found);
    else message.usage = toUsage(Object(event.usage).inputTokens, Object(event.usage).outputTokens);
    this.messages.set(id, message);
    this.unpublished.set(id, message);
    this.timer ??= setTimeout(() => this.flush(), INTERVAL_MS);
  }

  private flush(): void {
    this.timer = undefined;
    for (const [id, message] of this.unpublished) this.publish({ ...message, id, parts: [...message.parts.values()] });
    this.unpublished.clear();
  }

  /** The part that an event starts or changes, under its key. */
  private toPart(event: MessageEvent, message: GrowingMessage | undefined): [string, ChatPart] | undefined {
    const callId = String(event.toolCallId ?? event.id);
    const call = { callId, name: String(event.toolName) };
    switch (event.type) {
      case "text-delta":
      case "reasoning-delta": {
        const [type, key] = [event.type === "text-delta" ? "text" : "reasoning", `${event.type} ${event.id}`] as const;
        const part = message?.parts.get(key);
        return [key, { type, text: `${part && "text" in part ? part.text : ""}${event.text ?? ""}` }];
      }
      case "tool-input-start":
        return [`call ${callId}`, { type: "call", ...call, value: "" }];
      case "tool-input-delta": {
        const part = message?.parts.get(`call ${callId}`);
        return part?.type === "call"
          ? [`call ${callId}`, { ...part, value: `${part.value}${event.delta}` }]
          : undefined;
      }
      case "tool-call":
        return [`call ${callId}`, { type: "call", ...call, value: this.encode(event.input) }];
      case "tool-result":
      case "tool-error":
      case "tool-output-denied": {
        const outcome = event.type === "tool-result" ? "done" : event.type === "tool-error" ? "failed" : "denied";
        const value = this.encode(event.output ?? event.error ?? null);
        return [`result ${callId}`, { type: "result", ...call, value, outcome }];
      }
      default:
        return undefined;
    }
  }
}
