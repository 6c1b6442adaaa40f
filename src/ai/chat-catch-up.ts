// Shows a client what it has missed of a turn. Its message is laid beside the stored ones, step by step:
//
//     client    call A (open)
//     thread    call A   result A   "Done"        sent: result A, "Done"
//
// A call without a result is sent only once the run gets to it. A step may yet block it, and a client runs what it sees.
import { isToolUIPart, type ToolCallPart, type ToolResultPart, type UIMessage } from "ai";
import type { Interrupt } from "../index.js";
import type { ToolQuestion } from "../tools/questions.js";
import { toChatCallId } from "./call-scope.js";
import { type AnswerPart, findResult, getAnswerParts, getLastExchange } from "./calls.js";
import type { AgentEvent, EventBody } from "./events.js";
import { type Message, textOf } from "./messages.js";
import { NO_USAGE } from "./steps.js";
import { toShownCall } from "./tool-input.js";

/** What tells one step of a client's message from another. */
interface ShownStep {
  text: string;
  readonly callIds: string[];
}

/** Knows what a client has of a turn, and gives the events that it lacks. */
export class CatchUp {
  private readonly steps: ShownStep[] = [];
  /** The calls that the client has, and whether each has ended. */
  private readonly calls = new Map<string, boolean>();
  private readonly questionIds = new Set<string>();
  /** The answers that this response has sent. */
  private readonly answerIds = new Set<string>();
  private turn: readonly Message[] = [];
  private hasReplayed = false;

  /** `message` is the client's last. */
  constructor(message: UIMessage | undefined) {
    for (const part of message?.role === "assistant" ? message.parts : []) {
      if (part.type === "step-start") this.steps.push({ text: "", callIds: [] });
      const step = this.steps.at(-1);
      if (part.type === "text" && step) step.text += part.text;
      if (part.type === "data-interrupt" && part.id) this.questionIds.add(part.id);
      if (!isToolUIPart(part) || part.state === "input-streaming") continue;
      step?.callIds.push(part.toolCallId);
      this.calls.set(part.toolCallId, part.state.startsWith("output-") && !Object(part).preliminary);
      if (part.approval) this.questionIds.add(part.approval.id);
    }
  }

  /**
   * The events for the turn's stored messages, from the last answer which the client has. Once the run is under way it
   * streams its answers itself, so a later call gives only results: those that had waited for their step to end.
   */
  *replay(turn: readonly Message[]): Generator<AgentEvent> {
    const isFirst = !this.hasReplayed;
    [this.turn, this.hasReplayed] = [turn, true];
    const last = this.findLastShown();
    for (let index = Math.max(last, 0); index < (isFirst ? turn.length : last + 1); index++) {
      const message = turn[index];
      if (message?.role !== "assistant" || message.incomplete) continue;
      const end = findAfter(turn, index, ({ role }) => role === "assistant");
      const results = turn.slice(index + 1, end < 0 ? undefined : end);
      for (const event of this.describeAnswer(message, results, index > last))
        yield this.note({ ...event, messageId: message.id });
    }
  }

  /** The events to send for one of the run's. A client fails on a result whose call it lacks. */
  *follow(event: AgentEvent): Generator<AgentEvent> {
    if (isEnding(event) && !this.calls.has(toChatCallId(event))) {
      const call = listCalls(getLastExchange(this.turn)[0]).find((one) => one.toolCallId === toChatCallId(event));
      if (!call) return;
      yield this.note({ ...toCallEvent(call, true), dynamic: event.dynamic, messageId: event.messageId });
    }
    yield this.note(event);
  }

  /** The call that a question is about, if the client lacks it. An approval brings its own. */
  *introduce({ id, value }: Interrupt): Generator<AgentEvent> {
    const question: ToolQuestion = Object(value);
    if (question.type === "result" && !this.calls.has(toChatCallId(question)))
      yield this.note({ ...question, type: "tool-call", messageId: id });
  }

  hasQuestion({ id }: Interrupt): boolean {
    return this.questionIds.has(id);
  }

  private note(event: AgentEvent): AgentEvent {
    if (event.type === "start-step") this.answerIds.add(event.messageId);
    if (event.type === "tool-call") this.calls.set(toChatCallId(event), false);
    if (isEnding(event)) this.calls.set(toChatCallId(event), !Object(event).preliminary);
    return event;
  }

  private findLastShown(): number {
    // What this response has sent comes after all that the client had.
    let last = this.answerIds.size > 0 ? this.turn.findLastIndex(({ id }) => this.answerIds.has(id)) : -1;
    if (last >= 0) return last;
    for (const step of this.steps)
      last = Math.max(
        last,
        findAfter(this.turn, last, (message) => isShownAs(message, step)),
      );
    return last;
  }

  private *describeAnswer(answer: Message, results: readonly Message[], isNew: boolean): Generator<EventBody> {
    const parts = typeof answer.content === "string" ? [toTextPart(answer.content)] : getAnswerParts(answer);
    if (isNew) yield { type: "start-step" };
    for (const [index, part] of parts.entries()) {
      if (isNew) yield* describeContent(part, String(index));
      if (part.type !== "tool-call") continue;
      if (isNew) this.calls.delete(part.toolCallId);
      const result = part.providerExecuted ? findProviderResult(this.turn, part) : findResult(results, part);
      if (this.calls.get(part.toolCallId) || !(result || part.providerExecuted)) continue;
      const ending = result && toEndingEvent(part, result);
      if (!this.calls.has(part.toolCallId)) yield toCallEvent(part, ending?.type !== "tool-error");
      if (ending) yield ending;
    }
    if (isNew) yield { type: "finish-step", finishReason: answer.finishReason ?? "stop", usage: NO_USAGE };
  }
}

function findAfter(messages: readonly Message[], start: number, matches: (message: Message) => boolean): number {
  for (let index = start + 1, message = messages[index]; message; message = messages[++index])
    if (matches(message)) return index;
  return -1;
}

function isShownAs(message: Message, { text, callIds }: ShownStep): boolean {
  if (message.role !== "assistant" || message.incomplete) return false;
  const calls = listCalls(message);
  if (calls.some(({ toolCallId }) => callIds.includes(toolCallId))) return true;
  return callIds.length === 0 && textOf(message) === text && (text !== "" || calls.length === 0);
}

function isEnding(
  event: AgentEvent,
): event is Extract<AgentEvent, { type: `tool-${"result" | "error" | "output-denied"}` }> {
  return event.type === "tool-result" || event.type === "tool-error" || event.type === "tool-output-denied";
}

function listCalls(message: Message | undefined): ToolCallPart[] {
  return getAnswerParts(message).filter((part) => part.type === "tool-call");
}

function findProviderResult(turn: readonly Message[], { toolCallId }: ToolCallPart): ToolResultPart | undefined {
  for (const message of turn)
    for (const part of getAnswerParts(message))
      if (part.type === "tool-result" && part.toolCallId === toolCallId) return part;
  return undefined;
}

function toTextPart(text: string): AnswerPart {
  return { type: "text", text };
}

function* describeContent(part: AnswerPart, id: string): Generator<EventBody> {
  if (part.type === "file" && typeof part.data === "string")
    yield { type: "file", file: { mediaType: part.mediaType, base64: part.data } };
  if (part.type !== "text" && part.type !== "reasoning") return;
  yield { type: `${part.type}-start`, id };
  yield { type: `${part.type}-delta`, id, text: part.text };
  yield { type: `${part.type}-end`, id };
}

function toCallEvent(call: ToolCallPart, isValid: boolean): Extract<EventBody, { type: "tool-call" }> {
  const { toolCallId, toolName, input, providerExecuted } = toShownCall(call);
  return { type: "tool-call", toolCallId, toolName, input, providerExecuted, ...(!isValid && { invalid: true }) };
}

function toEndingEvent(
  { toolCallId, toolName, providerExecuted }: ToolCallPart,
  { output }: ToolResultPart,
): EventBody {
  const call = { toolCallId, toolName, providerExecuted };
  if (output.type === "execution-denied") return { type: "tool-output-denied", ...call };
  if (output.type === "error-text") return { type: "tool-error", ...call, error: output.value };
  if (output.type === "error-json") return { type: "tool-error", ...call, error: JSON.stringify(output.value) };
  return { type: "tool-result", ...call, output: output.value };
}
