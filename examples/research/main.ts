// Map-reduce: plans questions about a topic, has a subgraph draft and check an answer to each, and joins them.
// npx tsx examples/research/main.ts ["your topic"]
import { generateText, Output } from "ai";
import { lastValue, list, Send, START, StateGraph } from "stepgraph";
import { modelRetry } from "stepgraph/ai";
import { z } from "zod";
import { chooseModel, systemOf } from "../common/model.js";
import { graphRoutes, researcherRoutes } from "./main.routes.gen.js";

const SCRIPT = new Map([
  ["What causes tides?", "The pull of the Moon and the Sun."],
  ["How often do tides come?", "About twice a day."],
  ["When are tides highest?", "At new and full moon."],
]);

const model = chooseModel((prompt) => {
  const asked = JSON.stringify(prompt.at(-1));
  if (systemOf(prompt).startsWith("List")) return JSON.stringify({ questions: [...SCRIPT.keys()] });
  if (systemOf(prompt).startsWith("Sum up"))
    return "The Moon and the Sun raise the sea twice a day, most when in line.";
  return [...SCRIPT].find(([question]) => asked.includes(question))?.[1] ?? "Unknown.";
});

/** The graph retries, so the AI SDK must not. */
const settings = (abortSignal: AbortSignal) => ({ model, abortSignal, maxRetries: 0 });

const findings = list<{ question: string; answer: string }>();
const question = z.object({ question: z.string() });

const researcher = new StateGraph({ ...question.shape, draft: lastValue<string>().optional(), findings })
  .setNodeDefaults({ retry: modelRetry, timeout: 120_000 })
  .addNode("draft", async (s, { signal }) => {
    const { text } = await generateText({ ...settings(signal), system: "Answer briefly.", prompt: s.question });
    return { draft: text };
  })
  .addNode(
    "check",
    async (s, { signal }) => {
      const system = "Give this answer again, with any mistake corrected.";
      const { text } = await generateText({ ...settings(signal), system, prompt: `${s.question}\n${s.draft}` });
      return { findings: [{ question: s.question, answer: text }] };
    },
    { needs: ["draft"] },
  )
  .addEdge(START, "draft")
  .addEdge("draft", "check")
  .compile({ name: "researcher", routes: researcherRoutes });

const graph = new StateGraph({
  topic: z.string(),
  questions: list<string>(),
  findings,
  report: lastValue<string>().optional(),
})
  .addNode(
    "plan",
    async (s, { signal }) => {
      const output = Output.object({ schema: z.object({ questions: z.array(z.string()).min(1).max(8) }) });
      const system = "List three questions that a report on this topic must answer.";
      return (await generateText({ ...settings(signal), system, prompt: s.topic, output })).output;
    },
    { retry: modelRetry },
  )
  .addNode("research", researcher, { input: question })
  .addNode(
    "write",
    async (s, { signal }) => {
      const prompt = s.findings.map(({ question, answer }) => `${question} ${answer}`).join("\n");
      return { report: (await generateText({ ...settings(signal), system: "Sum up these findings.", prompt })).text };
    },
    { retry: modelRetry },
  )
  .addEdge(START, "plan")
  .addConditionalEdges("plan", (s) => s.questions.map((question) => new Send("research", { question })))
  .addEdge("research", "write")
  .compile({ name: "research", routes: graphRoutes });

const { values } = await graph.invoke({ topic: process.argv[2] ?? "Tides" }, { maxConcurrency: 4 });
for (const { question, answer } of values.findings) console.log(`- ${question} ${answer}`);
console.log(`\n${values.report}`);
