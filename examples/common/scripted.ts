import { MockLanguageModelV3 } from "ai/test";

type Generate = MockLanguageModelV3["doGenerate"];
type Answer = Awaited<ReturnType<Generate>>;
type Part = Awaited<ReturnType<MockLanguageModelV3["doStream"]>>["stream"] extends ReadableStream<infer P> ? P : never;

/** What a model is sent: the system prompt and the conversation. */
export type Prompt = Parameters<Generate>[0]["prompt"];

/** A text, or the tools to call. An input that is a string is sent as it is. */
export type Reply = string | readonly { readonly tool: string; readonly input?: unknown }[];

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

/** A model that answers as a function says, with no network. It streams a text word by word. */
export function scriptedModel(script: (prompt: Prompt) => Reply | Promise<Reply>): MockLanguageModelV3 {
  const doGenerate: Generate = async ({ prompt }) => answerOf(await script(prompt), prompt);
  return new MockLanguageModelV3({
    modelId: "scripted",
    doGenerate,
    doStream: async (options) => {
      const { content, finishReason } = await doGenerate(options);
      const parts = [...content.flatMap(partsOf), { type: "finish", finishReason, usage } as const];
      return {
        stream: new ReadableStream<Part>({
          start(controller) {
            for (const part of parts) controller.enqueue(part);
            controller.close();
          },
        }),
      };
    },
  });
}

function answerOf(reply: Reply, prompt: Prompt): Answer {
  const content: Answer["content"] =
    typeof reply === "string"
      ? [{ type: "text", text: reply }]
      : reply.map(({ tool, input = {} }, index) => ({
          type: "tool-call",
          toolCallId: `call-${prompt.length}-${index}`,
          toolName: tool,
          input: typeof input === "string" ? input : JSON.stringify(input),
        }));
  const unified = typeof reply === "string" ? "stop" : "tool-calls";
  return { content, finishReason: { unified, raw: unified }, usage, warnings: [] };
}

function partsOf(content: Answer["content"][number]): Part[] {
  if (content.type !== "text") return [content as Part];
  const words = content.text.split(/(?<= )/).map((delta): Part => ({ type: "text-delta", id: "0", delta }));
  return [{ type: "text-start", id: "0" }, ...words, { type: "text-end", id: "0" }];
}
