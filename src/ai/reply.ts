import type { Tool, ToolCallPart, ToolModelMessage } from "ai";
import type { Runtime } from "../index.js";
import { peekTaskId } from "../integration/index.js";
import type { ApprovalDecision } from "../tools/questions.js";
import { findScope } from "./call-scope.js";
import { createToolMessage } from "./calls.js";
import { type AgentEvent, type CallFields, pickCallFields } from "./events.js";
import { markValid, type NewMessage } from "./messages.js";
import { toEventOutput, toResultMessage } from "./tool-output.js";

/** Makes the message that answers a tool call, and emits the same outcome to the `messages` stream mode. */
export class ToolReply {
  private readonly id: string;

  constructor(
    private readonly call: ToolCallPart,
    private readonly tool: Tool | undefined,
    private readonly runtime: Pick<Runtime, "taskId" | "emitMessage" | "isStreamed">,
  ) {
    // Some models number their calls, and the answer's own id ends in a dash and a number.
    this.id = `${peekTaskId(runtime)}:${call.toolCallId}`;
  }

  /** Emits the call itself, as a part of the answer with this id, where the model node has not. */
  announce(messageId: string, isInvalid: boolean): void | Promise<void> {
    const { call, tool } = this;
    const fields = pickCallFields({ ...call, dynamic: true, providerMetadata: call.providerOptions }, tool);
    return this.runtime.emitMessage({
      type: "tool-call",
      ...fields,
      ...findScope(this.runtime, call.toolCallId),
      input: call.input,
      ...(isInvalid && { invalid: true }),
      messageId,
    });
  }

  reportProgress(result: unknown): void | Promise<void> {
    const fields = this.describe(true);
    return this.runtime.emitMessage({
      type: "tool-result",
      ...fields,
      output: toEventOutput(result),
      preliminary: true,
    });
  }

  /** The call has given a result. `toModelOutput` is the tool's own, bound to this call. */
  async succeed(result: unknown, toModelOutput?: Parameters<typeof toResultMessage>[2]): Promise<NewMessage> {
    const message = await toResultMessage(this.call, result, toModelOutput);
    if (this.runtime.isStreamed("messages"))
      await this.runtime.emitMessage({ type: "tool-result", ...this.describe(true), output: toEventOutput(result) });
    return markValid({ ...message, id: this.id });
  }

  /** The call has run, and thrown `cause`. */
  fail(error: string, cause: unknown): Promise<NewMessage> {
    return this.finishWithError({ type: "tool-error", ...this.describe(true), error }, cause);
  }

  /** The call cannot run. */
  reject(error: string, cause: unknown): Promise<NewMessage> {
    return this.finishWithError({ type: "tool-error", ...this.describe(false), error }, cause);
  }

  /** Whoever was asked for the call's result has answered with an error. */
  relayError(error: string): Promise<NewMessage> {
    const message = createToolMessage(this.call, { type: "error-text", value: error }, this.call.providerOptions);
    return this.finish({ type: "tool-error", ...this.describe(false), error, answered: true }, message);
  }

  deny(reason: string | undefined): Promise<NewMessage> {
    const message = createToolMessage(this.call, { type: "execution-denied", ...(reason !== undefined && { reason }) });
    return this.finish({ type: "tool-output-denied", ...this.describe(false) }, message);
  }

  /** Answers the provider, which has asked whether it may run the call. */
  async answerProvider(approvalId: string, { approved, reason }: ApprovalDecision): Promise<NewMessage> {
    const response = { type: "tool-approval-response", approvalId, approved, reason, providerExecuted: true } as const;
    if (approved) return { role: "tool", content: [response], id: this.id };
    // The AI SDK adds this result too, and OpenAI's provider knows by the id that it is not to be sent.
    const output = { type: "execution-denied", reason, providerOptions: { openai: { approvalId } } } as const;
    const content = [response, ...createToolMessage(this.call, output).content];
    return this.finish({ type: "tool-output-denied", ...this.describe(false) }, { role: "tool", content });
  }

  private describe(hasRun: boolean): CallFields & { messageId: string } {
    const { call, tool } = this;
    const providerMetadata = hasRun && tool?.execute ? call.providerOptions : undefined;
    return {
      ...pickCallFields({ ...call, dynamic: true, providerMetadata }, tool),
      ...findScope(this.runtime, call.toolCallId),
      messageId: this.id,
    };
  }

  private finishWithError(event: Extract<AgentEvent, { type: "tool-error" }>, cause: unknown): Promise<NewMessage> {
    const message = createToolMessage(this.call, { type: "error-text", value: event.error }, event.providerMetadata);
    return this.finish(Object.defineProperty(event, "cause", { value: cause }), message);
  }

  private async finish(event: AgentEvent, message: ToolModelMessage): Promise<NewMessage> {
    await this.runtime.emitMessage(event);
    return { ...message, id: this.id };
  }
}
