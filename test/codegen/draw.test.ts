import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describeFile, draw } from "stepgraph/codegen";
import { expect, test } from "vitest";
import { ABC, HEAD, Project, ROOT, routed } from "./project.js";

const project = new Project({
  "several.ts": `${HEAD}export const first = ${ABC}.compile();
    export const last = ${ABC}.addNode("sub", inner()).addEdge("c", "sub").compile();
    function inner() { return ${ABC}.compile(); }`,
  "again.ts": `export { first as renamed } from "./several.js";`,
  "builder.ts": `${HEAD}export const builder = ${ABC};`,
  "declared.ts": `${HEAD}const base = new StateGraph(state).addNodes({ a: noop, b: noop }).addEdge(START, "a").addEdge("a", "b");
    export const finish = (builder: typeof base) => builder.addConditionalEdges("b", () => "a").compile();`,
  "unknown.ts": routed("(s) => String(s.n)"),
  "loop.ts": `${HEAD}const builder = StateGraph.dynamic(state);\nfor (const name of Object.keys(state)) builder.addNode(name, noop);\nbuilder.compile();`,
  "long.ts": `${HEAD}${ABC}${'.addEdge("a", "b")'.repeat(5000)}.compile();`,
  "none.ts": "export const n = 1;",
});
const edgesIn = (file: string) =>
  describeFile(project.path(file)).description.edges.map(({ from, to }) => `${from} ${to}`);

test("of several graphs it takes the last that is no subgraph", () => {
  expect(describeFile(project.path("several.ts"))).toMatchObject({ name: "last", others: ["first"] });
  expect(() => draw(project.path("several.ts"), { graph: "frist" })).toThrow(/no graph 'frist'.*Did you mean 'first'/);
});

test.each(["again.ts", "builder.ts"])("%s only exports its graph", (file) => {
  expect(edgesIn(file)).toEqual(["a b", "b c", "__start__ a"]);
});

test("calls that cannot be seen are taken from the builder's type", () => {
  expect(edgesIn("declared.ts").sort()).toEqual(["__start__ a", "a b", "b a"]);
});

test("unknown targets are marked, and not guessed", () => {
  expect(edgesIn("unknown.ts").filter((edge) => edge.startsWith("c"))).toEqual(["c null"]);
});

test.each([
  ["loop.ts", /only a run knows the names at .*loop\.ts\(4,48\).*toMermaid/],
  ["long.ts", /chain of calls .* too long/],
  ["none.ts", /no graph in .*none\.ts/],
  ["missing.ts", /no file .*missing\.ts/],
])("%s cannot be drawn", (file, message) => {
  expect(() => draw(project.path(file))).toThrow(message);
});

test("the picture in the README is that of the example", () => {
  const picture = readFileSync(join(ROOT, "docs/images/licence-audit.svg"), "utf8");
  expect(draw(join(ROOT, "examples/licence-audit/graph.ts"), { format: "svg" })).toBe(picture);
});
