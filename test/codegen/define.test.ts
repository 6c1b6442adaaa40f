// Codegen, check and draw on a project whose nodes are in files of their own, with enums, fragments and optional parts.
import { pathToFileURL } from "node:url";
import { type CodegenResult, check, codegen, describeFile } from "stepgraph/codegen";
import { beforeAll, expect, test } from "vitest";
import { OPTIONS, Project } from "./project.js";

const IMPORTS = `import { Command, END, START, Send, StateGraph, define, lastValue, list, typed } from "stepgraph";\n`;
const SHARED = `${IMPORTS}import { Step, node, router, state } from "./state.js";\n`;
const NODES = `${SHARED}import * as nodes from "./nodes.js";\n`;

const files = {
  "tsconfig.json": { compilerOptions: { ...OPTIONS, outDir: "out", rootDir: "." }, include: ["*.ts"] },
  "state.ts": `${IMPORTS}export const state = { topics: lastValue<string[]>(), notes: list<string>() };
    export const { node, router } = define(state);
    export enum Step { Plan = "plan", Read = "read", Write = "write" }`,
  "nodes.ts": `${SHARED}export const noop = node(() => {});
    export const read = node(({ topic }) => ({ notes: [topic] }), { input: typed<{ topic: string }>() });
    export const write = node((s) => new Command({ goto: s.notes.length > 9 ? Step.Plan : END }), { defer: true });
    export const ask = node((_, { interrupt }) => void interrupt("ok?"));
    export const fanOut = router((s) => s.topics.map((topic) => new Send(Step.Read, { topic })));`,
  "fragment.ts": `${NODES}export const reading = new StateGraph(state)
    .setNodeDefaults({ onError: () => new Command({ goto: END }) })
    .addNodes({ [Step.Plan]: nodes.noop, [Step.Read]: nodes.read })
    .addConditionalEdges(Step.Plan, nodes.fanOut);`,
};

const project = new Project({
  ...files,
  "graph.ts": `${NODES}import { reading } from "./fragment.js";
    export const create = (audited: boolean) => new StateGraph(state)
      .addFragment(reading)
      .addNode(Step.Write, nodes.write)
      .addEdge(START, Step.Plan)
      .addEdge(Step.Plan, Step.Write)
      .addEdge(Step.Read, Step.Write)
      .addIf(audited, (b) => b.addNode("audit", nodes.noop).addConditionalEdges(Step.Write, () => "audit"))
      .compile();`,
  "forks.ts": `${NODES}const base = new StateGraph(state).addNodes({ a: nodes.noop }).addEdge(START, "a");
    export const free = base.addNode("thank", nodes.noop).addConditionalEdges("a", () => "thank").compile();
    export const paid = base.addNode("charge", nodes.noop).addConditionalEdges("a", () => "charge").compile();`,
});
const load = (name: string) => import(pathToFileURL(project.path(`out/${name}.js`)).href);
let result: CodegenResult;
let compiled: { code: number; out: string };

beforeAll(async () => {
  result = codegen({ project: project.folder });
  compiled = await project.tsc();
});

test("one routes file fits the graph with its optional part and without", async () => {
  expect(result.problems).toEqual([]);
  expect(result.graphs.find(({ name }) => name === "create")?.routes).toMatchObject({
    audit: { optional: true },
    plan: { goto: ["__end__"], send: ["read"] },
    read: { goto: ["__end__"] },
    write: { branch: ["audit"], goto: ["__end__", "plan"], optional: true },
  });
  expect(compiled).toMatchObject({ code: 0, out: "" });
  const { create } = await load("graph");
  for (const audited of [false, true]) {
    expect((await create(audited).invoke({ topics: ["tides"] })).values.notes).toEqual(["tides"]);
    expect(create(audited).toMermaid().includes("audit")).toBe(audited);
  }
});

test("graphs that continue from one builder get their own routes", () => {
  expect(result.graphs.filter(({ name }) => name !== "create").map(({ routes }) => routes)).toEqual([
    { a: { branch: ["thank"] } },
    { a: { branch: ["charge"] } },
  ]);
});

test("the source describes what the run does, with all optional parts", async () => {
  expect(describeFile(project.path("graph.ts")).description).toEqual((await load("graph")).create(true).describe());
  expect(describeFile(project.path("forks.ts")).description).toEqual((await load("forks")).paid.describe());
});

test("check sees the options that a node brings", () => {
  expect(check({ project: project.folder }).problems).toEqual([]);
});

test("check finds mistakes in defined nodes, fragments and optional parts", () => {
  const start = `new StateGraph(state).addNodes({ a: nodes.noop, b: nodes.noop }).addEdge(START, "a").addEdge("a", "b")`;
  const wrong = new Project({
    ...files,
    "empty.ts": `${NODES}import { reading } from "./fragment.js";
      new StateGraph(state).addFragment(reading).addNode("last", nodes.noop).addEdge(START, "plan").addEdge("read", "last").compile();`,
    "key.ts": `${NODES}const c = node((): Command<END> => new Command({ goto: END, update: { note: [] } }));
      ${start}.addIf(Date.now(), (b) => b.addNode("c", c).addEdge("b", "c")).compile();`,
    "twice.ts": `${NODES}${start}.addIf(Date.now(), (b) => b.addEdge(START, "b")).compile();`,
    "unused.ts": `${NODES}const next = router((): "a" | END => END);\n${start}.addConditionalEdges("b", next).compile();`,
    "wait.ts": `${NODES}${start}.addNode("ask", nodes.ask).addEdge(START, "ask").compile();`,
  });
  expect(wrong.brief(check({ project: wrong.folder }).problems)).toEqual([
    "key.ts:4 unknown-key",
    "nodes.ts:7 empty-fan-out",
    "twice.ts:4 double-start",
    "unused.ts:4 unused-target",
    "wait.ts:4 blocking-wait",
  ]);
});
