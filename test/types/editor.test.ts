import { afterAll, describe, expect, test } from "vitest";
import { Consumer } from "../support/consumer.js";
import { Editor } from "../support/editor.js";

const project = new Consumer();
const editor = new Editor(project.folder);
afterAll(() => project.remove());

const PRELUDE = `
import { Command, define, END, lastValue, list, MemoryCheckpointer, Send, START, StateGraph, typed } from "stepgraph";
import { z } from "zod";
const state = {
  topic: z.string(),
  notes: list<string>(),
  /** What the reader gets. */
  report: lastValue<string>().optional(),
};
const { node, router } = define(state);
const builder = new StateGraph(state)
  .addNode("draft", (s) => ({ report: s.topic }))
  .addNode("publish", () => {})
  .addEdge(START, "draft")
  .addEdge("draft", "publish");
const graph = builder.compile({ checkpointer: new MemoryCheckpointer() });
`;

describe("node names complete", () => {
  test.each([
    'builder.addEdge("¦")',
    'builder.addEdge("¦", END)',
    'builder.addEdge("draft", "¦")',
    'builder.addEdge("draft", "pu¦")',
    'builder.addEdge(["draft", "¦"], END)',
    'builder.addConditionalEdges("¦", () => END)',
    'builder.addConditionalEdges("draft", () => "¦")',
    'builder.addConditionalEdges("draft", (s) => (s.report ? "¦" : END))',
    'builder.addConditionalEdges("draft", () => true, { true: "¦" })',
    'builder.addConditionalEdges("draft", () => END, ["¦"])',
    'builder.addNode("n", () => {}, { ends: ["¦"] })',
    'builder.compile({ interruptBefore: ["¦"] })',
    'builder.compile({ interruptAfter: ["draft", "¦"] })',
    'graph.updateState({ threadId: "" }, {}, { asNode: "¦" })',
    'const next = (): Command<"draft" | "publish"> => new Command({ goto: "¦" })',
    'builder.addNode("n", () => new Command({ goto: "¦" }))',
    'builder.addNode("n", async (s) => new Command({ goto: "¦" }))',
    'builder.addNode("n", async (s) => new Command({ goto: ["draft", "¦"] }), { defer: true })',
    'builder.addNodes({ n: async (s) => new Command({ goto: "¦" }) })',
    'builder.addNode("n", async (s) => new Send("¦", s))',
    'builder.addNode("n", async (s) => new Command({ goto: new Send("¦", s) }))',
    'builder.addConditionalEdges("draft", async (s) => "¦")',
    'builder.addConditionalEdges("draft", async (s) => ["¦"])',
    'builder.addConditionalEdges("draft", async (s) => new Send("¦", s))',
    'builder.addConditionalEdges("draft", async (s) => s.notes.map(() => new Send("¦", s)))',
  ])("%s", (code) => {
    expect(editor.completions(PRELUDE + code)).toContain("publish");
  });
});

test("no error is offered as a name", () => {
  expect(editor.completions(`${PRELUDE}builder.addEdge("draft", "¦")`).toSorted()).toEqual([
    "__end__",
    "draft",
    "publish",
  ]);
});

describe("state keys complete", () => {
  test.each([
    'builder.addNode("n", () => ({ ¦ }))',
    'builder.addNode("n", async (s) => ({ topic: s.topic, ¦ }))',
    'builder.addNode("n", (s) => { if (s.topic) return; return { re¦ }; })',
    'builder.addNode("n", () => new Command({ update: { ¦ } }))',
    'builder.addNode("n", async (s) => new Command({ update: { ¦ } }))',
    'builder.addConditionalEdges("draft", async (s) => new Send("publish", { ¦ }))',
    "builder.addNodes({ n: (s) => ({ ¦ }) })",
    "node(async (s) => ({ ¦ }))",
    "node(async (s) => new Command({ update: { ¦ } }))",
    'node(() => {}, { needs: ["¦"] })',
    "router((s) => s.¦)",
    'builder.addNode("n", (s, { invoke }) => invoke(graph, { ¦ }))',
    'builder.addNode("n", (s) => s.¦)',
    'builder.addNode("n", () => {}, { needs: ["¦"] })',
    'graph.invoke({ ¦ }, { threadId: "" })',
    'graph.updateState({ threadId: "" }, { ¦ })',
  ])("%s", (code) => {
    expect(editor.completions(PRELUDE + code)).toContain("report");
  });
});

describe("a payload's keys complete", () => {
  const sending = `${PRELUDE}builder.addNode("read", () => {}, { input: typed<{ url: string }>() })`;
  test.each([
    '.addConditionalEdges("draft", async (s) => new Send("read", { ¦ }))',
    '.addConditionalEdges("draft", (s) => s.notes.map((note) => new Send("read", { ¦ })))',
    '.addNode("n", async (s) => new Command({ goto: new Send("read", { ¦ }) }))',
    '.addNode("n", async (s) => new Command({ goto: s.notes.map((note) => new Send("read", { ¦ })) }))',
  ])("%s", (code) => {
    expect(editor.completions(sending + code)).toEqual(["url"]);
  });
});

describe("mail", () => {
  const mailed = `${PRELUDE}
const inbox = { paid: z.object({
  /** In full. */
  cents: z.number() }), declined: z.object({}) };
const waiting = new StateGraph(state, { inbox }).addNode("draft", () => {}).addEdge(START, "draft");
const orders = waiting.compile({ name: "orders", checkpointer: new MemoryCheckpointer() });
const parent = builder.addNode("sub", waiting.compile()).addEdge("publish", "sub").compile({ name: "parent", checkpointer: new MemoryCheckpointer() });
`;

  test.each([
    'waiting.addNode("n", (_, { receive }) => void receive("¦"))',
    'waiting.addNode("n", (_, { receive }) => void receive("pa¦", { deadline: "1h" }))',
    'waiting.addNode("n", (_, { receive }) => void receive(["declined", "¦"]))',
    'waiting.addNode("n", (_, { receive }) => void (receive(["declined", "paid"]).name === "¦"))',
    'waiting.addConditionalEdges("draft", (_, { receive }) => receive("¦"))',
    'define(state, { inbox }).node((_, { receive }) => void receive("¦"))',
    'orders.deliver({ name: "¦" }, { threadId: "" })',
    'orders.deliver({ name: "¦", data: {} }, { threadId: "" })',
    'parent.deliver({ name: "¦" })',
  ])("names complete, and no error among them: %s", (code) => {
    expect(editor.completions(mailed + code).toSorted()).toEqual(["declined", "paid"]);
  });

  test.each([
    ['orders.deliver({ name: "paid", data: { ¦ } }, { threadId: "" })', ["cents"]],
    ['waiting.addNode("n", (_, { receive }) => void receive("paid", { ¦ }))', ["deadline", "key"]],
    [
      'waiting.addNode("n", (_, { interrupt }) => void interrupt("", { ¦ }))',
      ["answer", "deadline", "key", "otherwise"],
    ],
    [
      'waiting.addNode("n", (_, { interrupt }) => void interrupt("", { deadline: "2d", ¦ }))',
      ["answer", "key", "otherwise"],
    ],
  ])("keys complete: %s", (code, keys) => {
    expect(editor.completions(mailed + code).toSorted()).toEqual(keys);
  });

  test.each([
    [
      'receive(["paid", "declined"], { deadline: "1h" })',
      'Mail<"paid", { cents: number; }> | Mail<"declined", Record<string, never>> | undefined',
    ],
    ['interrupt("", { deadline: "2d", otherwise: "late", answer: z.boolean() })', 'boolean | "late"'],
  ])("a hover on the result of %s shows its cases", (call, cases) => {
    const { type } = editor.hover(
      `${mailed}waiting.addNode("n", (_, { receive, interrupt }) => { const ¦got = ${call}; })`,
    );
    expect(type.replace(/\s+/g, " ")).toBe(`const got: ${cases}`);
  });

  test("a hover on a key of the data shows its comment", () => {
    const code = 'waiting.addNode("n", (_, { receive }) => void receive("paid").data.¦cents)';
    expect(editor.hover(mailed + code).doc).toBe("In full.");
  });

  test.each([
    "orders.¦deliver",
    "orders.¦endWait",
    "node((_, runtime) => runtime.¦sleep)",
    "node((_, runtime) => runtime.¦receive)",
  ])("a hover on %s explains it", (code) => {
    expect(editor.hover(mailed + code).doc.length).toBeGreaterThan(20);
  });
});

describe("hovers", () => {
  test.each([
    'builder.addNode("n", (s) => s.¦report)',
    'builder.addNode("n", (s) => s.¦report, { needs: ["report"] })',
    'builder.addConditionalEdges("draft", (s) => s.¦report)',
    'node(async (s) => ({ ¦report: "" }))',
    "node(({ ¦report }) => {})",
    '(await graph.invoke({}, { threadId: "" })).values.¦report',
  ])("on a key show its comment: %s", (code) => {
    expect(editor.hover(PRELUDE + code).doc).toBe("What the reader gets.");
  });

  test("on a node's state show its keys, and nothing else", () => {
    const { type } = editor.hover(`${PRELUDE}builder.addNode("n", (¦s) => {})`);
    expect(type.replace(/\s+/g, " ")).toBe(
      "(parameter) s: { readonly topic: string; readonly notes: FrozenList<string>; readonly report: string | undefined; }",
    );
  });

  test.each([
    ["¦state", 160],
    ["¦builder", 420],
    ["¦graph", 420],
  ])("on %s stay short", (name, limit) => {
    const { type } = editor.hover(PRELUDE + name);
    expect(type).toContain("topic");
    expect(type.length).toBeLessThan(limit);
  });

  test.each(["builder.¦addNode", "graph.¦invoke", "new ¦Command({})", "¦StateGraph", "¦list"])(
    "on %s explain it",
    (code) => {
      expect(editor.hover(PRELUDE + code).doc.length).toBeGreaterThan(20);
    },
  );
});
