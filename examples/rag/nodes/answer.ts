import { generateText } from "ai";
import { Command, END } from "stepgraph";
import { modelRetry } from "stepgraph/ai";
import { node } from "../state.js";

export const decide = node((s) => {
  if (s.sources.length > 0) return new Command({ goto: "answer" });
  if (s.rewritten === undefined) return new Command({ goto: "rewrite" });
  return new Command({ goto: END, update: { answer: "Nothing in the help pages answers this." } });
});

export const answer = node(
  async (s, { context: { model }, signal }) => {
    const system = `Answer from these documents alone:\n${s.sources.map(({ text }) => text).join("\n")}`;
    const { text } = await generateText({ model, system, prompt: s.question, abortSignal: signal, maxRetries: 0 });
    return { answer: text };
  },
  { retry: modelRetry },
);
