import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { type CodegenResult, codegen } from "stepgraph/codegen";
import { beforeAll, expect, test } from "vitest";
import { createProgram } from "./programs.js";
import { OPTIONS, Project } from "./project.js";

const seed = Number(process.env.SEED ?? 1);
const sample = (numRuns: number, hiding?: Parameters<typeof createProgram>[0]) =>
  fc
    .sample(fc.noBias(createProgram(hiding)), { seed, numRuns })
    .map((source, index) => ({ name: `${hiding ?? "plain"}${index}`, source }));
const plain = sample(24);
const programs = [...plain, ...sample(18, "node"), ...sample(4, "way"), ...sample(10, "ending")];

const project = new Project({
  "tsconfig.json": { compilerOptions: { ...OPTIONS, rootDir: "." }, include: ["*.ts"] },
  ...Object.fromEntries(programs.map(({ name, source }) => [`${name}.ts`, source])),
});

/** Compiles all programs, whether or not tsc accepts them, and notes the updates of each run that ends well. */
async function runAll(outDir: string) {
  const { out } = await project.tsc("--outDir", outDir);
  const runs = new Map<string, unknown>();
  for (const { name } of programs) {
    const { create } = await import(pathToFileURL(project.path(`${outDir}/${name}.js`)).href);
    for (const flag of [false, true])
      for (const pick of [0, 1]) {
        const chunks: unknown[] = [];
        try {
          for await (const { node, data } of create(flag).stream({ pick })) chunks.push([node, data]);
          runs.set(`${name} ${flag} ${pick}`, chunks);
        } catch (error) {
          runs.set(`${name} ${flag} ${pick}`, error);
        }
      }
  }
  return { runs, refused: new Set(out.match(/^\w+(?=\.ts\()/gm)) };
}

let before: Awaited<ReturnType<typeof runAll>>;
let after: typeof before;
let result: CodegenResult;

beforeAll(async () => {
  before = await runAll("before");
  result = codegen({ project: project.folder });
  after = await runAll("after");
});

test("every run that ended well does the same after codegen", () => {
  const good = [...before.runs].filter(([, run]) => Array.isArray(run));
  expect(good.length).toBeGreaterThan(before.runs.size / 2);
  for (const [key, run] of good) expect(after.runs.get(key), project.read(`${key.split(" ")[0]}.ts`)).toEqual(run);
});

test("every program that tsc accepted is accepted after codegen", () => {
  expect(before.refused.size).toBeLessThan(programs.length);
  expect([...after.refused].filter((name) => !before.refused.has(name))).toEqual([]);
});

test("a program gets its routes, unless it hides a target and is told so", () => {
  for (const { name, source } of programs) {
    const problems = result.problems.filter(({ file }) => file === project.path(`${name}.ts`));
    if (name.startsWith("plain")) expect(problems, source).toEqual([]);
    const hasRoutes = /routes[^\n]*\}\);\n\}$/.test(project.read(`${name}.ts`));
    expect(hasRoutes, source).toBe(problems.length === 0);
  }
  expect(result.problems.map(({ code }) => code)).toContain("hidden-target");
});
