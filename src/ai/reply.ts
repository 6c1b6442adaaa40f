import type { ToolCallPart, ToolModelMessage } from "ai";
import type { Runtime } from "../index.js";
import { peekTaskId } from "../integration/index.js";
import { createToolMessage } from "./calls.js";
import { type EventBody, pickCallFields } from "./events.js";
import { markValid, type NewMessage } from "./messages.js";
import { toEventOutput, toResultMessage } from "./tool-output.js";

type ReplyUpdate = Promise<{ messages: NewMessage[] }>;

/** Makes the update that answers a tool call, and emits the same outcome to the `messages` stream mode. */
export class ToolReply {
  private readonly id: string;

  constructor(
    private readonly call: ToolCallPart,
    private readonly runtime: Pick<Runtime, "taskId" | "emitMessage" | "isStreamed">,
  ) {
    this.id = `${peekTaskId(runtime)}-${call.toolCallId}`;
  }

  reportProgress(result: unknown): void | Promise<void> {
    const output = toEventOutput(result);
    return this.emit({ type: "tool-result", ...pickCallFields(this.call), output, preliminary: true });
  }

  async succeed(result: unknown, toModelOutput?: Parameters<typeof toResultMessage>[2]): ReplyUpdate {
    const message = await toResultMessage(this.call, result, toModelOutput);
    if (this.runtime.isStreamed("messages"))
      await this.emit({ type: "tool-result", ...pickCallFields(this.call), output: toEventOutput(result) });
    return { messages: [markValid({ ...message, id: this.id })] };
  }

  fail(error: string): ReplyUpdate {
    const message = createToolMessage(this.call, { type: "error-text", value: error });
    return this.finish({ type: "tool-error", ...pickCallFields(this.call), error }, message);
  }

  deny(reason: string): ReplyUpdate {
    const message = createToolMessage(this.call, { type: "execution-denied", reason });
    return this.finish({ type: "tool-output-denied", ...pickCallFields(this.call) }, message);
  }

  private async finish(event: EventBody, message: ToolModelMessage): ReplyUpdate {
    await this.emit(event);
    return { messages: [{ ...message, id: this.id }] };
  }

  private emit(event: EventBody): void | Promise<void> {
    return this.runtime.emitMessage({ ...event, messageId: this.id });
  }
}
