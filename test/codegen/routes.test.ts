import { pathToFileURL } from "node:url";
import { END, START } from "stepgraph";
import { type CodegenResult, check, codegen, describeFile, draw } from "stepgraph/codegen";
import { beforeAll, describe, expect, test } from "vitest";
import { ABC, HEAD, OPTIONS, Project, routed } from "./project.js";

const ODD = ['say "hi"', "two\nlines", "a --> b", "__proto__", "back\\slash", "`x`", "\u2028", "7", "*/ 💡"];
const both = { c: { branch: ["a", "b"] } };

/** Each graph's expression, and its routes. */
const CASES: Record<string, [string, object]> = {
  plain: [ABC, {}],
  inferred: [`${ABC}.addConditionalEdges("c", (s) => (s.n ? "a" : END))`, { c: { branch: [END, "a"] } }],
  declared: [`${ABC}.addConditionalEdges("c", (s): "b" | "a" => (s.n ? "a" : "b"))`, both],
  promised: [`${ABC}.addConditionalEdges("c", async (s): Promise<Next> => (s.n ? "a" : "b"))`, both],
  enumerated: [`${ABC}.addConditionalEdges("c", (s) => (s.n ? Step.First : Step.Second))`, both],
  constant: [`${ABC}.addConditionalEdges("c", (s) => TO[s.n ? "yes" : "no"])`, both],
  listed: [`${ABC}.addConditionalEdges("c", () => ["a", "b"])`, both],
  renamed: [`${ABC}.addConditionalEdges("c", choose)`, both],
  mapped: [`${ABC}.addConditionalEdges("c", (s) => s.n > 1, { true: "a", false: "b" })`, both],
  mappedString: [`${ABC}.addConditionalEdges("c", (s) => String(s.n), TO)`, both],
  twoRouters: [`${ABC}.addConditionalEdges("c", () => "b").addConditionalEdges("c", () => "a")`, both],
  ambient: [`${ABC}.addConditionalEdges("c", () => ambientNext)`, both],
  fromPackageElsewhere: [`${ABC}.addConditionalEdges("c", () => packageNext)`, both],
  sent: [
    `${ABC}.addNode("w", noop, { input: typed<{ x: number }>() }).addConditionalEdges(START, (s) => [s.n].map((x) => new Send("w", { x })))`,
    { [START]: { send: ["w"] } },
  ],
  joined: [`${ABC}.addNodes({ ...more, e: noop }).addEdge(["a", "b"], "d").addEdge("d", "e")`, {}],
  commanded: [
    `${ABC}.addNode("d", (s) => new Command({ goto: s.n ? [new Send("a", s), "b"] : END })).addEdge("c", "d")`,
    { d: { goto: [END, "b"], send: ["a"] } },
  ],
  annotated: [
    `${ABC}.addNode("d", async (): Promise<Command<"a" | "d">> => new Command({ goto: "a" })).addEdge("c", "d")`,
    { d: { goto: ["a", "d"] } },
  ],
  rescued: [
    `${ABC}.addNode("d", noop, { onError: () => new Command({ goto: "a" }) }).addEdge("c", "d")`,
    { d: { goto: ["a"] } },
  ],
  split: [
    `half.addNode("z", noop).addConditionalEdges("y", () => "z")`,
    { x: { branch: ["y"] }, y: { branch: ["z"] } },
  ],
  helped: [`finish(begin())`, both],
  nested: [`${ABC}.addNode("sub", child).addEdge("c", "sub")`, { sub: { goto: ["b"] } }],
  made: [`${ABC}.addNodes({ sub: makeChild() }).addEdge("c", "sub")`, { sub: { goto: ["b"] } }],
  odd: [
    `new StateGraph(state)${ODD.map((name) => `.addNode(${JSON.stringify(name)}, () => new Command({ goto: END }))`).join("")}.addConditionalEdges(START, () => ${JSON.stringify(ODD)})`.replaceAll(
      "\u2028",
      "\\u2028",
    ),
    { [START]: { branch: ODD.toSorted() }, ...Object.fromEntries(ODD.map((name) => [name, { goto: [END] }])) },
  ],
};

describe("a project that uses every way of naming a target", () => {
  const project = new Project({
    "tsconfig.json": { compilerOptions: { ...OPTIONS, outDir: "out", rootDir: "." } },
    "globals.d.ts": `declare const ambientNext: "a" | "b";`,
    "node_modules/setup/package.json": { types: "index.d.ts" },
    "node_modules/setup/index.d.ts": `export type T = 1; declare global { const packageNext: "a" | "b" }`,
    "elsewhere.ts": `export type { T } from "setup";`,
    "routers.ts": `export default function (s: { n: number }): "a" | "b" { return s.n ? "a" : "b"; }`,
    "barrel.ts": `export { default as pick } from "./routers.js";`,
    "parts.ts": `${HEAD}
      const start = new StateGraph(state).addNodes({ x: noop, y: noop }).addEdge(START, "x");
      export const half = start.addConditionalEdges("x", () => "y");
      export function makeChild() {
        return new StateGraph(state).addNode("up", () => new Command({ goto: "b", graph: Command.PARENT })).addEdge(START, "up").compile();
      }
      export const child = makeChild();`,
    "graphs.ts": `import { pick as choose } from "./barrel.js";\nimport { child, half, makeChild } from "./parts.js";\n${HEAD}
      type Next = "a" | "b";
      enum Step { First = "a", Second = "b" }
      const TO = { yes: "a", no: "b" } as const;
      const more = { d: noop };
      const begin = () => ${ABC};
      function finish(builder: ReturnType<typeof begin>) { return builder.addConditionalEdges("c", choose); }
      ${Object.entries(CASES)
        .map(([name, [code]]) => `export const ${name} = ${code}.compile();`)
        .join("\n")}`,
    "foreign.ts": `class StateGraph { addNode() { return this; } compile() {} }\nexport const other = new StateGraph().addNode().compile();`,
    "dynamic.ts": `${HEAD}const builder = StateGraph.dynamic(state);
      function addRest(to: typeof builder) { to.addNode("b", () => new Command({ goto: "a" }), { ends: ["a"] }); }
      builder.addNode("a", noop);
      addRest(builder);
      builder.addEdge(START, "a").addConditionalEdges("a", (s) => String(s.n), { one: "b", two: END });
      builder.addConditionalEdges("b", (s) => String(s.n));
      export const graph = builder.compile();`,
  });
  const untouched = ["foreign.ts", "dynamic.ts"].map(project.read);
  const load = (name: string) => import(pathToFileURL(project.path(`out/${name}.js`)).href);
  let result: CodegenResult;
  let compiled: { code: number; out: string };

  beforeAll(async () => {
    result = codegen({ project: project.folder });
    compiled = await project.tsc();
  });

  test.each(Object.keys(CASES))("%s", (name) => {
    expect(result.graphs.find((graph) => graph.name === name)?.routes).toEqual(CASES[name]![1]);
  });

  test("tsc accepts every routes file", () => {
    expect(result.problems).toEqual([]);
    expect(compiled).toMatchObject({ code: 0, out: "" });
    expect(project.read("graphs.ts").match(/compile\(\{ routes: \w+Routes \}\)/g)).toHaveLength(
      Object.keys(CASES).length,
    );
  });

  test("dynamic graphs and other libraries' graphs are left alone", () => {
    expect(["foreign.ts", "dynamic.ts"].map(project.read)).toEqual(untouched);
    expect(["foreign", "dynamic"].filter((name) => project.has(`${name}.routes.gen.ts`))).toEqual([]);
    expect(result.graphs.filter(({ dynamic }) => dynamic)).toMatchObject([{ name: "graph", routes: null }]);
  });

  test.each(["mappedString", "sent", "joined", "commanded", "split", "helped", "nested", "made", "odd"])(
    "the source of %s describes what its run does",
    async (graph) => {
      const { description } = describeFile(project.path("graphs.ts"), { graph });
      expect(description).toEqual((await load("graphs"))[graph].describe());
    },
  );

  test("a dynamic graph is drawn from its statements", async () => {
    expect(draw(project.path("dynamic.ts"))).toBe((await load("dynamic")).graph.toMermaid());
  });

  test("odd names survive the routes file", async () => {
    await expect((await load("graphs")).odd.invoke({})).resolves.toMatchObject({ status: "done" });
  });
});

test("targets that are only known as string or any are reported where the fix goes, and never guessed", () => {
  const project = new Project({
    "router.ts": `\nexport function route(s: { n: number }) {\n  return String(s.n);\n}`,
    "a.ts": `import { route } from "./router.js";${routed("route")}`,
    "b.ts": `${HEAD}export const graph = ${ABC}\n.addConditionalEdges("c", () => "a")\n.addConditionalEdges("c", () => JSON.parse("")).compile();`,
    "c.ts": `${HEAD}export const graph = ${ABC}\n.addNode("d", (): Command => new Command({})).addEdge("c", "d").compile();`,
    "d.ts": `${HEAD}export const graph = ${ABC}\n.addNode("d", StateGraph.dynamic(state).compile()).addEdge("c", "d").compile();`,
    "e.ts": `${HEAD}const builder = ${ABC};\nbuilder.addConditionalEdges("c", () => "a");\nexport const graph = builder.compile();`,
    "f.ts": `${HEAD}export const make = <T extends "a" | "b">(to: T) => ${ABC}.addConditionalEdges("c", () => to).compile();`,
    "good.ts": routed(`() => "a"`),
  });
  const { problems, changes } = codegen({ project: project.folder });
  expect(project.brief(problems)).toEqual([
    "b.ts:5 unknown-targets",
    "c.ts:4 unknown-targets",
    "d.ts:4 unknown-targets",
    "e.ts:4 unseen-call",
    "f.ts:3 unreadable-graph",
    "router.ts:2 unknown-targets",
  ]);
  expect(problems.at(-1)!.message).toMatch(/router of 'c'.*return type.*path map.*added at .*a\.ts\(4,29\)/);
  expect(problems[2]!.message).toMatch(/subgraph 'd'.*ends/);
  expect(project.brief(changes)).toEqual(["good.routes.gen.ts write", "good.ts edit"]);
});

test("a target that types hide is reported at its return, and ends mend it", () => {
  const handOver = `const child = new StateGraph(state).addNode("up", () => new Command({ graph: Command.PARENT, goto: "b" })).addEdge(START, "up");`;
  const withNode = (fn: string) =>
    `${HEAD}${handOver}\nexport const graph = ${ABC}\n.addNode("d", ${fn}).addEdge("c", "d").compile();`;
  const invoking = `async () => void (await compiled.invoke({}))`;
  const imports = `import { compiled } from "./child.js"; `;
  const project = new Project({
    "child.ts": `${HEAD}${handOver} export const compiled = child.compile();`,
    "empty.ts": withNode(`() => (Date.now() ? {} : new Command({ goto: "b" }))`),
    "invoked.ts": imports + withNode(invoking),
    "joined.ts": imports + withNode(`async (_, { invoke: run }: any) => void (await run(compiled, {}))`),
    "mended.ts": imports + withNode(`${invoking}, { ends: ["b"] }`),
  });
  const { problems, graphs } = codegen({ project: project.folder });
  expect(project.brief(problems)).toEqual([
    "empty.ts:5 hidden-target",
    "invoked.ts:5 hidden-target",
    "joined.ts:5 hidden-target",
  ]);
  expect(problems[1]!.message).toMatch(/'d' invokes a graph that hands over to 'b'.*ends/);
  expect(graphs.map(({ routes }) => routes)).toEqual([{}, null, null, null, { d: { goto: ["b"] } }]);
});

test("the fallback of a lookup is not left out of the routes", () => {
  const table = `const table: Record<string, "a"> = {};`;
  const withRouter = (fn: string) =>
    `${HEAD}${table}\nexport const graph = ${ABC}.addConditionalEdges("c", ${fn}).compile();`;
  const project = new Project({
    "direct.ts": withRouter(`(s) => table[s.n] ?? "b"`),
    "goto.ts": `${HEAD}${table}\nexport const graph = ${ABC}.addNode("d", (s) => { const goto = table[s.n] || "b"; return new Command({ goto }); }).addEdge("c", "d").compile();`,
    "mended.ts": withRouter(`(s): "a" | "b" => table[s.n] ?? "b"`),
    "optional.ts": withRouter(`(s) => (s.n ? "a" : undefined) ?? "b"`),
  });
  const { problems, graphs } = codegen({ project: project.folder });
  expect(problems.map(({ code }) => code)).toEqual(["hidden-target", "hidden-target"]);
  expect(graphs.map(({ routes }) => routes)).toEqual([null, null, both, both]);
});

test("the nodes that a flag may leave unreached are marked", () => {
  const project = new Project({
    "graph.ts": `${HEAD}export const graph = ${ABC}.addSequence({ d: noop, e: noop }).addEdge("c", Date.now() ? "d" : END).compile();`,
  });
  codegen({ project: project.folder });
  expect(project.read("graph.routes.gen.ts")).toContain("{\n  d: { optional: true },\n  e: { optional: true },\n}");
});

test("an unknown option is refused", () => {
  const typo: any = { projekt: "." };
  for (const call of [() => codegen(typo), () => check(typo), () => draw("graph.ts", typo)])
    expect(call).toThrow(/no option 'projekt'.*'project'/);
});

test("a graph that tsc refuses still gets its routes, and so does its parent", () => {
  const project = new Project({
    "child.ts": `${HEAD}export const child = new StateGraph(state)
      .addNode("up", (s) => new Command({ goto: "b", graph: Command.PARENT, update: { n: s.n } }))
      .addNode("unreachable", (s) => new Command({ goto: "up", update: { typo: s.n } }))
      .addEdge(START, "up").compile();`,
    "parent.ts": `import { child } from "./child.js";\n${HEAD}export const parent = ${ABC}.addNode("sub", child).addEdge("c", "sub").compile();`,
  });
  expect(codegen({ project: project.folder })).toMatchObject({
    problems: [],
    graphs: [{ routes: { unreachable: { goto: ["up"] } } }, { routes: { sub: { goto: ["b"] } } }],
  });
});

test("references are followed without being built, and so are imports of files that no tsconfig lists", () => {
  const composite = { ...OPTIONS, composite: true, outDir: "out" };
  const project = new Project({
    "tsconfig.json": { files: [], references: [{ path: "app" }, { path: "tool/tsconfig.tool.json" }] },
    "app/tsconfig.json": { compilerOptions: composite, references: [{ path: "../lib" }] },
    "app/graph.ts": `import { route } from "../lib/route.js";\n${routed("route")}`,
    "lib/tsconfig.json": { compilerOptions: composite },
    "lib/route.ts": `export const route = () => "b" as const;`,
    "lib/graph.ts": routed(`() => "a"`),
    "tool/tsconfig.tool.json": { compilerOptions: { ...OPTIONS, paths: { "@/*": ["./deep/*"] } }, files: ["main.ts"] },
    "tool/main.ts": `export * from "@/graph.js";`,
    "tool/deep/graph.ts": routed(`() => "c"`),
    "tool/unused.ts": routed(`() => "c"`),
  });
  const { graphs, problems } = codegen({ project: project.folder });
  expect(problems).toEqual([]);
  expect(graphs.map(({ file, routes }) => [file, routes?.c?.branch])).toEqual([
    [project.path("app/graph.ts"), ["b"]],
    [project.path("tool/deep/graph.ts"), ["c"]],
    [project.path("lib/graph.ts"), ["a"]],
  ]);
});

test("a project on TypeScript 5 sees all of @types", () => {
  const project = new Project({
    "tsconfig.json": { compilerOptions: { ...OPTIONS, types: undefined } },
    "node_modules/typescript/package.json": { name: "typescript", version: "5.9.3", types: "index.d.ts" },
    "node_modules/typescript/index.d.ts": "export {};",
    "node_modules/@types/env/index.d.ts": `declare const next: "b";`,
    "graph.ts": routed("() => next"),
  });
  expect(codegen({ project: project.folder }).graphs).toMatchObject([{ routes: { c: { branch: ["b"] } } }]);
});
