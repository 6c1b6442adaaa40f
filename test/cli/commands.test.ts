import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ABC, CLI, HEAD, OPTIONS, Project, ROOT, routed } from "../codegen/project.js";

const GRAPH = routed(`(s) => (s.n ? "a" : END)`);
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 25_000, interval: 10 });

/** Runs a command under --watch until the test ends. */
function watch(project: Project, command: string) {
  const child = spawn(process.execPath, [CLI, command, "--watch"], { cwd: project.folder });
  onTestFinished(async () => void (child.kill() && (await once(child, "exit"))));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  return { until: (text: RegExp) => eventually(() => expect(output).toMatch(text)) };
}

test("help, version, and mistakes on the command line", async () => {
  const { run } = new Project({});
  expect(await run("--help")).toMatchObject({ code: 0, out: expect.stringMatching(/codegen[\s\S]*check[\s\S]*draw/) });
  expect((await run("draw", "-h")).out).toContain("--format");
  expect((await run("--version")).out).toBe(`${manifest.version}\n`);
  expect(await run("codgen")).toMatchObject({ code: 2, out: "", err: expect.stringMatching(/no command 'codgen'/) });
  expect(await run("codegen", "--chek")).toMatchObject({
    code: 2,
    err: expect.stringMatching(/^error: .*'--chek'.*\n$/),
  });
});

test("codegen keeps a file as it was saved, and tsc and the run hold the graph to its routes", async () => {
  const saved = `\ufeff${GRAPH.replace("s.n ?", `s.n > 5 ? (JSON.parse('"b"') as END) : s.n ?`)}`.replaceAll(
    "\n",
    "\r\n",
  );
  const project = new Project({
    "tsconfig.json": undefined,
    "base config.json": { compilerOptions: OPTIONS },
    "config/tsconfig.app.json": `\ufeff// The app\r\n{ "extends": "../base config.json", /* all */ "include": ["../my src",],\r\n"compilerOptions": { "rootDir": "../my src", "outDir": "../out" } }`,
    "my src/my graph.ts": saved,
  });
  const config = ["-p", "config/tsconfig.app.json"];
  const before = project.snapshot();
  expect(await project.run("codegen", "--check", ...config)).toMatchObject({
    code: 1,
    out: expect.stringContaining("Run stepgraph codegen"),
  });
  expect(project.snapshot()).toEqual(before);

  expect(await project.run("codegen", ...config)).toEqual({
    code: 0,
    out: "wrote my src/my graph.routes.gen.ts\nedited my src/my graph.ts\n1 graph, 2 files changed.\n",
    err: "",
  });
  expect(project.read("my src/my graph.ts")).toBe(
    saved
      .replace("\r\n", '\r\nimport { routes } from "./my graph.routes.gen.js";\r\n')
      .replace("compile()", "compile({ routes })"),
  );
  expect(project.read("my src/my graph.routes.gen.ts")).not.toMatch(/[^\r]\n/);

  project.edit("my src/my graph.ts", '? "a"', '? "c"');
  expect((await project.tsc(...config)).out).toMatch(/The routes are stale: run stepgraph codegen/);
  const script = `import("./out/my graph.js").then(({ graph }) => graph.invoke({ n: 6 }))`;
  expect((await project.node("-e", script)).err).toMatch(/goes to 'b', which is not among its declared targets/);

  expect(JSON.parse((await project.run("codegen", "--json", ...config)).out)).toMatchObject({
    graphs: [{ name: "graph", file: "my src/my graph.ts", line: 6, routes: { c: { branch: ["__end__", "c"] } } }],
    changes: [{ file: "my src/my graph.routes.gen.ts", action: "write" }],
  });
  expect(await project.run("codegen", "--check", ...config)).toMatchObject({ code: 0, out: "1 graph, up to date.\n" });
}, 90_000);

test.each([
  ["no tsconfig", { "tsconfig.json": undefined }, 2, /no tsconfig\.json in .*-p/],
  ["a broken tsconfig", { "tsconfig.json": `{\n"include": [` }, 2, /Cannot read tsconfig\.json\(2,/],
  ["a missing base", { "tsconfig.json": { extends: "./gone.json" } }, 2, /Cannot read .*gone\.json/],
  ["a syntax error", { "other.ts": `${HEAD}const graph = ${ABC}.addEdge(` }, 1, /^other\.ts\(3,\d+\): error syntax: /],
  ["no graph", { "graph.ts": "export const n = 1;" }, 1, /error no-graph: There is no graph/],
  ["an unknown target", { "graph.ts": routed("() => String(1)") }, 1, /^graph\.ts\(4,29\): error unknown-targets: /],
])("codegen explains %s, and damages nothing", async (_, files, code, message) => {
  const project = new Project({ "graph.ts": GRAPH, ...files });
  const before = project.snapshot();
  const result = await project.run("codegen");
  expect(result.out + result.err).toMatch(message);
  expect(result.code).toBe(code);
  expect(project.snapshot()).toEqual(before);
});

test("check reports as tsc does", async () => {
  const project = new Project({ "src/graph.ts": routed(`(): "a" | END => END`) });
  expect(await project.run("check")).toMatchObject({
    code: 1,
    out: expect.stringMatching(/^src\/graph\.ts\(4,33\): error unused-target: .*\n1 graph, 1 problem\.\n$/),
  });
});

test("check --watch reports a mistake as it comes and goes", async () => {
  const project = new Project({ "graph.ts": GRAPH });
  const { until } = watch(project, "check");
  await until(/^1 graph, 0 problems/m);
  project.edit("graph.ts", "END)", '"b")');
  await until(/error endless-cycle: .*\n1 graph, 1 problem\.\n$/);
  project.write("graph.ts", GRAPH);
  await until(/1 problem\.\n1 graph, 0 problems\.\n$/);
}, 90_000);

test("a reader that leaves early causes no error", async () => {
  const child = spawn(process.execPath, [CLI, "codegen"], { cwd: new Project({ "graph.ts": GRAPH }).folder });
  child.stdout.destroy();
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("draw needs no tsconfig, and runs nothing", async () => {
  const project = new Project({ "tsconfig.json": undefined, "graph.ts": `${GRAPH}throw new Error("ran");` });
  expect(await project.run("draw", "graph.ts")).toMatchObject({ code: 0, out: expect.stringContaining("n2 -.-> n0") });
  await project.run("draw", "graph.ts", "-o", "docs/graph.svg");
  expect(project.read("docs/graph.svg")).toMatch(/^<svg /);
  expect(await project.run("draw", "graph.ts", "--format", "png")).toMatchObject({
    code: 2,
    err: expect.stringContaining("'svg'"),
  });
  expect((await project.run("draw", "graph.ts", "-o", "graph.ts")).code).toBe(2);
});

test("--watch follows edits, new files, mistakes and the tsconfig", async () => {
  const project = new Project({
    "route.ts": `export const route = () => "a" as const;`,
    "barrel.ts": `export * from "./route.js";`,
    "graph.ts": `import { route } from "./barrel.js";\n${routed("route")}`,
  });
  const { until } = watch(project, "codegen");
  const goesTo = (name: string) =>
    eventually(() => expect(project.read("graph.routes.gen.ts")).toContain(`["${name}"]`));

  await until(/Watching/);
  project.edit("route.ts", '"a"', '"b"');
  await goesTo("b");
  project.write("route.ts", "export const route = (");
  await until(/route\.ts\(1,\d+\): error syntax/);
  project.write("tsconfig.json", "{");
  await until(/Cannot read tsconfig\.json/);
  project.write("route.ts", `export const route = () => "c" as const;`);
  project.write("tsconfig.json", { compilerOptions: OPTIONS });
  await goesTo("c");
  project.write("new/deep/more.ts", GRAPH);
  await eventually(() => expect(project.read("new/deep/more.ts")).toContain("compile({ routes })"));
  project.remove("new/deep/more.ts");
  await eventually(() => expect(project.has("new/deep/more.routes.gen.ts")).toBe(false));
}, 90_000);

test("only stepgraph/codegen and its commands load ts-morph", () => {
  const loadsTsMorph = (entry: string) => {
    const files = new Set([entry]);
    for (const file of files)
      for (const [, name] of readFileSync(join(ROOT, file), "utf8").matchAll(/^(?:import|export|\}).*?"([^"]+)";$/gm)) {
        if (name === "ts-morph") return true;
        if (name!.startsWith("./")) files.add(join("dist", name!));
      }
    return false;
  };
  const entries = Object.values(manifest.exports).flatMap((entry) => (typeof entry === "string" ? [] : entry.default));
  expect([...entries, manifest.bin.stepgraph].filter(loadsTsMorph)).toEqual(["./dist/codegen.js"]);
});
