import { generateText } from "ai";
import { modelRetry } from "stepgraph/ai";
import { node } from "../state.js";

export const retrieve = node(async (s, { context }) => ({
  candidates: await context.search(s.rewritten ?? s.question),
}));

export const rewrite = node(
  async (s, { context: { model }, signal }) => {
    const system = "Rewrite this question as a search, in the words that a help desk would use.";
    const { text } = await generateText({ model, system, prompt: s.question, abortSignal: signal, maxRetries: 0 });
    return { rewritten: text };
  },
  { retry: modelRetry },
);
