// One request to a model through the AI SDK, streamed or not, up to the point where its answer is known to be whole.

import { generateText, type StepResult, streamText, type TextStreamPart, type ToolSet } from "ai";
import type { Runtime } from "../index.js";
import { setDraft } from "../integration/index.js";
import { findScope } from "./call-scope.js";
import { findTool } from "./calls.js";
import { type EventBody, toEventBody } from "./events.js";
import { markValid } from "./messages.js";
import type { GenerateOptions } from "./options.js";
import { notify } from "./step-log.js";
import { isVersion7 } from "./version.js";

/** The AI SDK's record of one model call. */
export type Step = StepResult<ToolSet>;

type Part = TextStreamPart<ToolSet>;

/** Calls the model, and waits for its whole answer. */
export async function generateAnswer(call: GenerateOptions): Promise<Step> {
  return checkStep((await generateText(call)).steps.at(-1), false);
}

/** Where a streamed answer goes. */
export interface StreamTarget {
  readonly messageId: string;
  readonly tools: ToolSet;
  /** Steps may yet change or block the calls of our own tools, so no event tells of those. */
  readonly hidesCalls: boolean;
}

/** Calls the model, and emits its answer as it comes. If the run is stopped, the text so far stays in the thread. */
export async function streamAnswer(
  call: GenerateOptions,
  { messageId, tools, hidesCalls }: StreamTarget,
  runtime: Runtime,
): Promise<Step> {
  const isHidden = hidesCalls ? createCallFilter() : () => false;
  const texts = new Map<string, string>();
  setDraft(runtime, () => toDraft(texts, messageId));
  const emit = (event: EventBody): void | Promise<void> => {
    const callId = event.type.startsWith("tool-") && (Object(event).toolCallId ?? Object(event).id);
    return runtime.emitMessage({ ...event, ...(callId && findScope(runtime, callId)), messageId });
  };
  // A client runs a tool without `execute` as soon as it sees the call. So that call, and all after it, wait for the end.
  const held: EventBody[] = [];
  const { reader, getStep } = startStream(call);
  // A provider may ignore the signal.
  const cancel = (): void => void reader.cancel().catch(() => {});
  const { signal } = runtime;
  signal.addEventListener("abort", cancel);
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const part = "type" in next.value ? next.value : next.value.part;
      if (part.type === "error") throw part.error;
      if (part.type === "abort") throw new Error("The model call timed out.");
      const event = toEventBody(part, tools);
      if (!event) continue;
      const hides = isHidden(event);
      if (hides || held.length > 0 || isClientCall(event, tools)) {
        if (!hides) held.push(event);
        runtime.heartbeat();
        continue;
      }
      if (event.type === "text-delta") texts.set(event.id, (texts.get(event.id) ?? "") + event.text);
      const waiting = emit(event);
      if (waiting) await waiting;
    }
  } finally {
    signal.removeEventListener("abort", cancel);
    signal.throwIfAborted();
  }
  const step = checkStep(getStep(), true);
  for (const event of held)
    await emit(isClientCall(event, tools) && findRefusal(step, event.toolCallId) ? { ...event, invalid: true } : event);
  return step;
}

/** Why a call must not run, whatever its input is, if there is such a reason. */
export function findRefusal({ finishReason, toolCalls }: Step, toolCallId: string): string | undefined {
  if (finishReason === "length" || finishReason === "content-filter" || finishReason === "other")
    return `Not run, since the answer was cut short (${finishReason}).`;
  // Neither the AI SDK, a client nor the model could tell such calls and their results apart.
  const isShared = toolCalls.filter((call) => call.toolCallId === toolCallId && !call.providerExecuted).length > 1;
  return isShared ? "Not run, since several calls had this id. Make them one at a time." : undefined;
}

/** The result's own `steps` would read the stream a second time, so the step is taken from the callback. */
function startStream(call: GenerateOptions) {
  let step: Step | undefined;
  const { onStepEnd, onStepFinish } = Object(call);
  const callbacks = {
    onStepEnd: undefined,
    onStepFinish(finished: Step) {
      step = finished;
      return notify(onStepEnd ?? onStepFinish, finished);
    },
    // Errors come as parts. Without a handler the AI SDK would print them too.
    onError() {},
  };
  const result = streamText({ ...(call as Parameters<typeof streamText<ToolSet>>[0]), ...callbacks });
  // Version 6 makes `fullStream` from this private one through four more streams, which take a fifth of a call's time.
  const base: unknown = !isVersion7() && Reflect.get(result, "baseStream");
  const stream: ReadableStream<Part | { part: Part }> = base instanceof ReadableStream ? base : result.fullStream;
  return { reader: stream.getReader(), getStep: () => step };
}

/** A stream that just closes leaves the reason `other` with no word from the provider, or `interrupted` in version 7. */
function checkStep(step: Step | undefined, isStreamed: boolean): Step {
  if (!step) throw new Error("The model gave no answer.");
  const { finishReason, rawFinishReason } = step;
  const isUnfinished = isStreamed && finishReason === "other" && !rawFinishReason;
  if (isUnfinished || ["error", "interrupted"].includes(finishReason))
    throw new Error(`The model broke off its answer (${rawFinishReason ?? "it gave no reason"}).`);
  return step;
}

/** Tells the events of our own tools' calls from all others. */
function createCallFilter(): (event: EventBody) => boolean {
  const own = new Set<string>();
  return (event) => {
    if (event.type === "tool-input-start" && !event.providerExecuted) own.add(event.id);
    if (event.type === "tool-call") return !event.providerExecuted;
    return event.type.startsWith("tool-input-") && "id" in event && own.has(event.id);
  };
}

function isClientCall(event: EventBody, tools: ToolSet): event is Extract<EventBody, { type: "tool-call" }> {
  return event.type === "tool-call" && !event.providerExecuted && !event.invalid && !findTool(tools, event)?.execute;
}

/** Only text is kept. Half a call must not run, and providers refuse reasoning that lacks its signature. */
function toDraft(texts: ReadonlyMap<string, string>, id: string): { messages: unknown } | undefined {
  const content = [...texts.values()].filter((text) => text.trim()).map((text) => ({ type: "text" as const, text }));
  return content.length > 0
    ? { messages: [markValid({ role: "assistant", content, id, incomplete: true })] }
    : undefined;
}
