import type { LanguageModel } from "ai";
import { Command, END, entrypoint, type Graph, lastValue, list, Send, START, StateGraph, typed } from "stepgraph";
import { createAgent } from "stepgraph/ai";
import { Coverage, checkReplay, DEADLINE, runNode, scriptedModel, trackEffect, withNodes } from "stepgraph/testing";
import { expectAssignable, expectError, expectType } from "tsd";
import { z } from "zod";

const state = {
  topic: z.string(),
  tone: z.string().default("dry"),
  draft: lastValue<string>().optional(),
  log: list<string>(),
};
const graph = new StateGraph(state, {
  context: typed<{ user: string }>(),
  events: typed<{ done: number }>(),
  inbox: { paid: z.number() },
})
  .addNode("write", (s) => ({ draft: s.topic }))
  .addNode("count", (n) => ({ log: [n.toFixed()] }), { input: z.string().transform(Number) })
  .addNode(
    "review",
    (s, { interrupt }) => new Command({ goto: interrupt(s.draft) > 1 ? new Send("count", "1") : END }),
    {
      needs: ["draft"],
      ask: typed<string>(),
      answer: z.string().transform(Number),
    },
  )
  .addEdge(START, "write")
  .addEdge("write", "review")
  .compile();
const context = { user: "ada" };

// runNode
const run = await runNode(graph, "review", { state: { topic: "t", draft: "d" }, context, answers: ["2", DEADLINE] });
expectType<string | undefined>(run.update.draft);
expectType<string>(run.values.tone);
expectType<number>(run.events[0]!.done);
expectType<string>(run.interrupts[0]!.value);
expectAssignable<(typeof run.goto)[number]>("count");
expectError(run.goto.includes("cont"));
await runNode(graph, "count", { payload: "1", context, mail: [{ name: "paid", data: 1 }] });
expectError(runNode(graph, "wrte", { state: { topic: "t" }, context }));
expectError(runNode(graph, "write", { state: { topic: "t" } }));
expectError(runNode(graph, "write", { state: { topic: "t" }, context: { user: 1 } }));
expectError(runNode(graph, "write", { context }));
expectError(runNode(graph, "write", { state: { topic: 1 }, context }));
expectError(runNode(graph, "write", { state: { topic: "t", drat: "" }, context }));
expectError(runNode(graph, "write", { state: { topic: "t" }, context, payload: "1" }));
expectError(runNode(graph, "write", { state: { topic: "t" }, context, mail: [{ name: "paid", data: "1" }] }));
expectError(runNode(graph, "review", { state: { topic: "t" }, context }));
expectError(runNode(graph, "review", { state: { topic: "t", draft: "d" }, context, answers: [2] }));
expectError(runNode(graph, "count", { context }));
expectError(runNode(graph, "count", { payload: 1, context }));

const plain = new StateGraph({ log: state.log })
  .addNode("a", () => ({ log: ["a"] }))
  .addEdge(START, "a")
  .compile();
await runNode(plain, "a");
const dynamic = StateGraph.dynamic(state)
  .addNode("a", () => {})
  .addEdge(START, "a")
  .compile();
await runNode(dynamic, "any", { state: { topic: "t" }, answers: [1] });
await runNode(dynamic, "any", { payload: 1 });

// withNodes
expectType<typeof graph>(
  withNodes(graph, {
    write: async (s, { context, emit }) => {
      expectType<string | undefined>(s.draft);
      expectType<string>(context.user);
      emit({ done: 1 });
      return { draft: s.tone };
    },
    count: (n) => {
      expectType<number>(n);
    },
    review: (s, { interrupt }) => {
      expectType<string>(s.draft);
      expectType<number>(interrupt("ok?"));
      return new Command({ goto: new Send("count", "2") });
    },
  }),
);
withNodes(graph, { write: () => Promise.reject(new Error("down")), review: () => new Command({ goto: END }) });
withNodes(graph, { write: plain });
withNodes(dynamic, { a: (s) => ({ draft: s.topic }) });
expectError(withNodes(graph, { wrte: () => {} }));
expectError(withNodes(graph, { write: () => ({ draft: 1 }) }));
expectError(withNodes(graph, { write: () => ({ draft: "", drat: "" }) }));
expectError(withNodes(graph, { write: (s: { topic: number }) => void s }));
expectError(withNodes(graph, { write: "draft" }));
expectError(withNodes(graph, { review: () => new Command({ goto: "cont" }) }));
expectError(withNodes(graph, { review: () => new Command({ goto: "count" }) }));
expectError(withNodes(graph, { review: () => new Send("count", 1) }));
expectError(withNodes(dynamic, { a: () => ({ drat: "" }) }));
const asksText = new StateGraph({}).addNode("x", () => {}, { ask: typed<string>() }).addEdge(START, "x");
const asksNumber = new StateGraph({}).addNode("x", () => {}, { ask: typed<number>() }).addEdge(START, "x");
withNodes(graph, { write: asksText.compile() });
expectError(withNodes(graph, { write: asksNumber.compile() }));

// checkReplay
const replayed = await checkReplay(graph, { topic: "t" }, { context, answers: ({ value }) => value.trim() });
expectType<number>(replayed.crashes);
if (replayed.status === "done") expectType<string>(replayed.values.tone);
await checkReplay(plain, {});
expectError(checkReplay(graph, {}, { context }));
expectError(checkReplay(graph, { topic: 1 }, { context }));
expectError(checkReplay(graph, { topic: "t" }));
expectError(checkReplay(graph, { topic: "t" }, { context, answers: [2] }));
expectError(checkReplay(graph, { topic: "t" }, { context, mail: [{ name: "payd", data: 1 }] }));

const workflow = entrypoint({ name: "w", answer: z.boolean() }, (n: number) => `${n}`);
const ended = await checkReplay(workflow, 1, { answers: [true] });
if (ended.status === "done") expectType<string>(ended.values);
expectError(checkReplay(workflow, "1"));
expectError(checkReplay(workflow, 1, { answers: ["yes"] }));

declare const named: Graph<{ n: number }, { text: string }>;
const namedRun = await checkReplay(named, { n: 1 });
if (namedRun.status === "done") expectType<string>(namedRun.values.text);
expectError(checkReplay(named, { n: "1" }));

expectType<(to: string) => Promise<number>>(trackEffect("send", async (to: string) => to.length));
expectType<typeof graph>(new Coverage().track(graph));

// A scripted model fits the SDK, and an agent's nodes can be run and replaced.
const agent = createAgent({ model: scriptedModel([{ tool: "pay" }, (prompt) => `${prompt.length}`]) });
expectAssignable<LanguageModel>(scriptedModel([]));
expectError(scriptedModel([{ tol: "pay" }]));
expectError(runNode(agent, "tools", { state: { messages: [] } }));
withNodes(agent, { tools: ({ call }) => void expectType<string>(call.toolName) });
