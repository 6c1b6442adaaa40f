import { generateText } from "ai";
import { Send, typed } from "stepgraph";
import { modelRetry } from "stepgraph/ai";
import type { Document } from "../library.js";
import { node, router } from "../state.js";

/** Grades all the candidates at once. With none, there is nothing to wait for. */
export const gradeEach = router(({ question, candidates }) =>
  candidates.length > 0 ? candidates.map((document) => new Send("grade", { question, document })) : "decide",
);

export const grade = node(
  async ({ question, document }, { context: { model }, signal }) => {
    const system = "Does this document answer the question? Say yes or no.";
    const prompt = `${question}\n\n${document.text}`;
    const { text } = await generateText({ model, system, prompt, abortSignal: signal, maxRetries: 0 });
    if (/^yes/i.test(text)) return { sources: [document] };
  },
  { input: typed<{ question: string; document: Document }>(), retry: modelRetry },
);
