import { tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { type ScriptedReply, scriptedModel } from "stepgraph/testing";
import { z } from "zod";

export const user = (content: string) => ({ messages: [{ role: "user" as const, content }] });
export const thread = { threadId: "t" };

/** A model that gives these replies in turn, and throws those that are errors. */
export function replying(...replies: ScriptedReply[]) {
  return scriptedModel(() => {
    const reply = replies.shift() ?? new Error("The script has run out.");
    if (reply instanceof Error) throw reply;
    return reply;
  });
}

/** A tool that notes each input that it is run with. */
export function spy(options: object = {}) {
  const inputs: any[] = [];
  const execute = (input: unknown) => `ran ${inputs.push(input)}`;
  return Object.assign(tool({ inputSchema: z.object({ n: z.number().default(0) }), execute, ...options }), { inputs });
}

/** A conversation in short: texts, `name()` for calls, and `name: output` for results. */
export function brief(messages: readonly any[]): string[] {
  const short = ({ type, text, toolName, output }: any) =>
    type === "text"
      ? text
      : output
        ? `${toolName}: ${output.type === "text" ? output.value : output.type}`
        : `${toolName}()`;
  return messages.map(({ content }) => (typeof content === "string" ? content : content.map(short).join(" ")));
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** One answer as a provider gives it. With `finish: null` its stream just closes, and with `hangs` it never does. */
interface Played {
  content: readonly any[];
  finish?: string | null;
  hangs?: boolean;
}

/** A model that gives these answers in turn, each for 10 tokens of input and 5 of output. A text is a whole answer. */
export function playing(...answers: (Played | string)[]) {
  const usage: any = { inputTokens: { total: 10, cacheRead: 4 }, outputTokens: { total: 5, reasoning: 1 } };
  const next = (): any => {
    const answer = answers.shift() ?? "Unscripted";
    const {
      content,
      finish = "stop",
      hangs,
    }: Played = typeof answer === "string" ? { content: [{ type: "text", text: answer }] } : answer;
    return { content, finishReason: finish && { unified: finish, raw: finish }, usage, warnings: [], hangs };
  };
  const split = (part: any) =>
    part.type === "text"
      ? ["start", "delta", "end"].map((name) => ({ type: `text-${name}`, id: "0", delta: part.text }))
      : [part];
  return new MockLanguageModelV3({
    doGenerate: async () => next(),
    doStream: async () => {
      const { content, finishReason, hangs } = next();
      const start = (controller: ReadableStreamDefaultController) => {
        for (const part of content.flatMap(split)) controller.enqueue(part);
        if (finishReason && !hangs) controller.enqueue({ type: "finish", finishReason, usage });
        if (!hangs) controller.close();
      };
      return { stream: new ReadableStream({ start }) };
    },
  });
}

/** A call in a {@link playing} model's answer. */
export function toCall(toolName: string, input: object = {}, more: object = {}) {
  return { type: "tool-call", toolCallId: `call-${toolName}`, toolName, input: JSON.stringify(input), ...more };
}

export const isVersion7 = process.env.AI_VERSION === "7";
