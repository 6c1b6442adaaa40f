import type { JSONValue, ToolCallPart, ToolResultPart } from "ai";
import type { Runtime } from "../index.js";
import { resultOf } from "./calls.js";
import { callOf, type EventBody } from "./events.js";
import { type NewMessage, wellFormed } from "./messages.js";

/** Makes the update that answers a call, and tells the `messages` stream mode. */
export class Reply {
  private readonly id: string;

  constructor(
    private readonly call: ToolCallPart,
    private readonly runtime: Pick<Runtime, "taskId" | "emitMessage">,
  ) {
    this.id = `${runtime.taskId}-${call.toolCallId}`;
  }

  progress(output: unknown): void | Promise<void> {
    return this.emit({ type: "tool-result", ...callOf(this.call), output: asJson(output), preliminary: true });
  }

  done(output: unknown, forModel?: ToolResultPart["output"]): Promise<{ messages: NewMessage[] }> {
    const value = asJson(output);
    const result = forModel ?? (typeof value === "string" ? { type: "text", value } : { type: "json", value });
    return this.update({ type: "tool-result", ...callOf(this.call), output: value }, result, forModel === undefined);
  }

  failed(error: string): Promise<{ messages: NewMessage[] }> {
    return this.update({ type: "tool-error", ...callOf(this.call), error }, { type: "error-text", value: error });
  }

  denied(): Promise<{ messages: NewMessage[] }> {
    const output = { type: "execution-denied", reason: "The user denied this call, so it was not run." } as const;
    return this.update({ type: "tool-output-denied", ...callOf(this.call) }, output);
  }

  private async update(
    event: EventBody,
    output: ToolResultPart["output"],
    isOwn = false,
  ): Promise<{ messages: NewMessage[] }> {
    await this.emit(event);
    const message = { ...resultOf(this.call, output), id: this.id };
    return { messages: [isOwn ? wellFormed(message) : message] };
  }

  private emit(event: EventBody): void | Promise<void> {
    return this.runtime.emitMessage({ ...event, messageId: this.id });
  }
}

/** A result as the provider will get it. Unlike a class instance, that can always be stored. */
function asJson(output: unknown): JSONValue {
  return typeof output === "string" ? output : JSON.parse(JSON.stringify(output, widen) ?? "null");
}

/** What JSON would refuse, or turn into `{}`. */
function widen(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  return value instanceof Map || value instanceof Set ? [...value] : value;
}
