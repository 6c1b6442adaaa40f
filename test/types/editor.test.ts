import { afterAll, describe, expect, test } from "vitest";
import { Consumer } from "../support/consumer.js";
import { Editor } from "../support/editor.js";

const project = new Consumer();
const editor = new Editor(project.folder);
afterAll(() => project.remove());

const PRELUDE = `
import { Command, END, lastValue, list, MemoryCheckpointer, Send, START, StateGraph } from "stepgraph";
import { z } from "zod";
const state = { topic: z.string(), notes: list<string>(), report: lastValue<string>().optional() };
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
    'const node = (): Command<"draft" | "publish"> => new Command({ goto: "¦" })',
    'builder.addNode("n", () => new Command({ goto: "¦" }))',
  ])("%s", (code) => {
    expect(editor.completions(PRELUDE + code)).toContain("publish");
  });
});

describe("state keys complete", () => {
  test.each([
    'builder.addNode("n", () => ({ ¦ }))',
    'builder.addNode("n", async (s) => ({ topic: s.topic, ¦ }))',
    'builder.addNode("n", (s) => { if (s.topic) return; return { re¦ }; })',
    'builder.addNode("n", () => new Command({ update: { ¦ } }))',
    "builder.addNodes({ n: (s) => ({ ¦ }) })",
    'builder.addNode("n", (s) => s.¦)',
    'builder.addNode("n", () => {}, { needs: ["¦"] })',
    'graph.invoke({ ¦ }, { threadId: "" })',
    'graph.updateState({ threadId: "" }, { ¦ })',
  ])("%s", (code) => {
    expect(editor.completions(PRELUDE + code)).toContain("report");
  });
});

describe("hovers", () => {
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
