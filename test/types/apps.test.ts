// Whole programs as teams write them: in several files, with no cast, no `as const` and no return type on a node.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptedModel } from "stepgraph/testing";
import { afterAll, expect, test } from "vitest";
import { graph } from "../../examples/rag/graph.js";
import { search } from "../../examples/rag/library.js";
import { COMPILERS, Consumer, ROOT } from "../support/consumer.js";
import * as planner from "./apps/planner/main.js";
import * as research from "./apps/research/main.js";

const project = new Consumer();
afterAll(() => project.remove());

cpSync(join(ROOT, "test/types/apps"), join(project.folder, "apps"), { recursive: true });
cpSync(join(ROOT, "examples/rag"), join(project.folder, "apps/rag"), { recursive: true });
const ENTRIES = ["apps/planner/main.ts", "apps/research/main.ts", "apps/rag/graph.ts"];
const emitting = (outDir: string) => ({ noEmit: false, declaration: true, outDir, rootDir: "apps", types: ["node"] });

test("they hold no cast", () => {
  const files = readdirSync(join(project.folder, "apps"), { recursive: true, encoding: "utf8" });
  const sources = files.filter((file) => file.endsWith(".ts") && !file.endsWith(".gen.ts"));
  const readCode = (file: string) => readFileSync(join(project.folder, "apps", file), "utf8").replace(/\/[/*].*/g, "");
  expect(sources.length).toBeGreaterThan(12);
  expect(
    sources.filter((file) => /[\w)\]}"] as [\w{[]|: any\b/.test(readCode(file).replace(/"[^"]*"/g, '""'))),
  ).toEqual([]);
});

test.each(Object.keys(COMPILERS) as (keyof typeof COMPILERS)[])(
  "they compile on TypeScript %s, and the proofs hold through their declarations",
  { timeout: 180_000 },
  async (compiler) => {
    const out = `out-${compiler}`;
    expect((await project.tsc(ENTRIES, emitting(out), compiler)).errors).toEqual([]);

    const wrong = project.write(
      `${out}/wrong.ts`,
      `import { START, StateGraph } from "stepgraph";
      import { assemble, outline, reply, writeSections } from "./research/nodes/report.js";
      import { reportSchemas, reportState } from "./research/state.js";
      const builder = new StateGraph(reportState, reportSchemas);
      builder.addNodes({ outline, reply }).addEdge(START, "outline").addEdge("outline", "reply").compile();
      builder.addNodes({ a: assemble, b: assemble }).addEdge(START, "a").addEdge(START, "b").compile();
      builder.addNodes({ outline }).addEdge(START, "outline").addConditionalEdges("outline", writeSections).compile();`,
    );
    const { errors } = await project.tsc([wrong], { types: ["node"] }, compiler);
    expect(errors.map(({ text }) => text)).toEqual([
      expect.stringContaining("Node 'reply' needs 'report'"),
      expect.stringContaining("both write 'report'"),
      expect.stringContaining("sends to 'section', which is not a node"),
    ]);
  },
);

test("a Graph names an export under isolatedDeclarations", { timeout: 60_000 }, async () => {
  const file = project.write(
    "apps/isolated.ts",
    `import { type Graph, lastValue, START, StateGraph } from "stepgraph";
    export const graph: Graph<{ n: number }, { n: number }> =
      new StateGraph({ n: lastValue<number>() }).addNode("a", (s) => ({ n: s.n + 1 })).addEdge(START, "a").compile();`,
  );
  expect((await project.tsc([file], { ...emitting("isolated"), isolatedDeclarations: true })).errors).toEqual([]);
});

test("they run", async () => {
  expect(await planner.main()).toBe("done for 2");
  expect(await research.main()).toBe("tides0 from tides0/1\ntides1 from tides1/1");
  const context = { model: scriptedModel(() => "no"), search };
  const { values } = await graph.invoke({ question: "Does money expire?" }, { context });
  expect(values).toEqual({ answer: "Nothing in the help pages answers this.", sources: [] });
});
