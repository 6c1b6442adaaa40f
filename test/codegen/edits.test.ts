import { renameSync, statSync } from "node:fs";
import { codegen } from "stepgraph/codegen";
import { describe, expect, test } from "vitest";
import { ABC, HEAD, OPTIONS, Project, routed } from "./project.js";

const run = (project: Project) => codegen({ project: project.folder });
const GRAPH = routed(`() => "a"`);

describe("the option", () => {
  const CALLS = [
    ["", "{ routes }"],
    ["{}", "{ routes }"],
    ["undefined", "{ routes }"],
    ["/* none */", "{ routes }/* none */"],
    [`{name:"x"}`, `{name:"x", routes}`],
    [`{ name: "x", }`, `{ name: "x", routes, }`],
    [`{\n\tname: "x", // why\n}`, `{\n\tname: "x", // why\n\troutes,\n}`],
    [`{\n    name: "x" // why\n  }`, `{\n    name: "x", // why\n    routes\n  }`],
    ["options", "{ ...options, routes }"],
    ["{ ...options }", "{ ...options, routes }"],
    ["{ routes }", "{ routes }"],
    ["{ routes: written }", "{ routes: written }"],
  ];
  const file = (call: string) => `${routed(`() => "a"`, call)}declare const options: { name: string }, written: {};`;
  const project = new Project(Object.fromEntries(CALLS.map(([call], index) => [`g${index}.ts`, file(call!)])));

  test("is added in the style of those that are there, and nothing else changes", () => {
    expect(run(project).problems).toEqual([]);
    for (const [index, [, after]] of CALLS.entries()) {
      const line = after!.includes("written") ? "" : `import { routes } from "./g${index}.routes.gen.js";\n`;
      expect(project.read(`g${index}.ts`)).toBe(file(after!).replace("\n", `\n${line}`));
    }
  });

  test("a second run writes nothing", () => {
    const before = statSync(project.path("g0.routes.gen.ts")).mtimeMs;
    expect(run(project).changes).toEqual([]);
    expect(statSync(project.path("g0.routes.gen.ts")).mtimeMs).toBe(before);
  });
});

test("the import follows the style of the file, or else of the project", () => {
  const project = new Project({
    "tsconfig.json": { compilerOptions: { ...OPTIONS, module: "preserve" } },
    "a.ts": `import './style.css'\nimport {} from './z' // last\n${GRAPH.replace('"stepgraph";', "'stepgraph' // ours")}`,
    "it's.ts": GRAPH.replace('"stepgraph"', "'stepgraph'"),
    "m.mts": GRAPH,
    "t.tsx": `#!/usr/bin/env node\n"use client";\nimport {} from "../up.ts";\n${GRAPH}`,
    "z.ts": "export {};",
  });
  run(project);
  expect(project.read("a.ts")).toContain("'stepgraph' // ours\nimport { routes } from './a.routes.gen'\nconst");
  expect(project.read("it's.ts")).toContain(`import { routes } from './it\\'s.routes.gen';`);
  expect(project.read("m.mts")).toContain(`import { routes } from "./m.routes.gen.mjs";`);
  expect(project.read("t.tsx")).toContain(`"stepgraph";\nimport { routes } from "./t.routes.gen.ts";`);
  expect(["m.routes.gen.mts", "t.routes.gen.ts"].every(project.has)).toBe(true);
  expect(run(project)).toMatchObject({ changes: [], problems: [] });
});

test.each([
  [{}, "./graph.routes.gen.js"],
  [{ noEmit: true }, "./graph.routes.gen"],
  [{ noEmit: true, allowImportingTsExtensions: true }, "./graph.routes.gen.ts"],
])("with no import to follow and the options %j, it imports %s", (options, specifier) => {
  const compilerOptions = { ...OPTIONS, module: "preserve", ...options };
  const project = new Project({ "tsconfig.json": { compilerOptions }, "graph.ts": GRAPH });
  run(project);
  expect(project.read("graph.ts")).toContain(`from "${specifier}";`);
});

test("names do not clash, and stay when graphs come and go", () => {
  const project = new Project({
    "clash.ts": `${GRAPH}export const routes = [], graphRoutes = [];`,
    "shared.ts": `${routed(`() => "a"`, "options").replace("export", "const options = { routes }; export")}`,
    "g.ts": GRAPH,
  });
  run(project);
  expect(project.read("clash.ts")).toContain("compile({ routes: graphRoutes2 })");
  expect(project.read("shared.ts")).toMatch(/import \{ routes \}[\s\S]*compile\(options\)/);

  project.write("g.ts", `${project.read("g.ts")}export const copy = ${ABC}.compile({ routes });\n`);
  run(project);
  expect(project.read("g.ts")).toMatch(
    /import \{ copyRoutes, routes \}[\s\S]*\(\{ routes \}\)[\s\S]*\(\{ routes: copyRoutes \}\)/,
  );

  project.edit("g.ts", /export const graph[^;]*;/, "");
  run(project);
  expect(project.read("g.ts")).toContain("import { copyRoutes } from");
  expect(project.read("g.routes.gen.ts")).toMatch(/edit\.\n\nexport const copyRoutes = \{\} as const;\n$/);
});

test("a routes file goes with its graph, and no other file does", () => {
  const project = new Project({
    "tsconfig.json": { compilerOptions: OPTIONS },
    ...Object.fromEntries(
      ["deleted", "emptied", "renamed", "excluded", "untyped"].map((name) => [`${name}.ts`, GRAPH]),
    ),
    "web.routes.gen.ts": "export const pages = [];",
  });
  run(project);
  project.remove("deleted.ts");
  project.edit("emptied.ts", /export const graph[^;]*;\n/, "");
  renameSync(project.path("renamed.ts"), project.path("moved.ts"));
  project.write("tsconfig.json", { compilerOptions: OPTIONS, exclude: ["excluded.ts"] });
  project.edit("untyped.ts", '"stepgraph"', '"not-installed"');

  const { changes, problems } = run(project);
  expect(project.brief(changes).sort()).toEqual([
    "deleted.routes.gen.ts remove",
    "emptied.routes.gen.ts remove",
    "emptied.ts edit",
    "moved.routes.gen.ts write",
    "moved.ts edit",
    "renamed.routes.gen.ts remove",
  ]);
  expect(project.brief(problems)).toEqual(["untyped.ts:6 unreadable-graph"]);
  expect(project.read("emptied.ts")).toBe(HEAD);
  expect(project.read("moved.ts")).toContain(`import { routes } from "./moved.routes.gen.js";`);
});

test("a routes file is mended when it is broken, and kept when it is only formatted", () => {
  const project = new Project({ "broken.ts": GRAPH, "formatted.ts": GRAPH, "missing.ts": GRAPH, "unknown.ts": GRAPH });
  run(project);
  const written = project.read("broken.routes.gen.ts");
  project.write("broken.routes.gen.ts", "<<<<<<< HEAD\nexport const routes = {");
  project.write(
    "formatted.routes.gen.ts",
    written.replace('c: { branch: ["a"] },', "'c': {\n\t\tbranch: ['a',],\n\t}").replaceAll("\n", "\r\n"),
  );
  project.remove("missing.routes.gen.ts");
  project.edit("unknown.ts", '() => "a"', "() => String(1)");

  expect(project.brief(run(project).changes)).toEqual(["broken.routes.gen.ts write", "missing.routes.gen.ts write"]);
  expect(["broken", "missing", "unknown"].map((name) => project.read(`${name}.routes.gen.ts`))).toEqual([
    written,
    written,
    written,
  ]);
});

test("what cannot be written safely is reported, and left as it is", () => {
  const project = new Project({
    "latin.ts": Buffer.from(`${GRAPH}// café`, "latin1"),
    "taken.ts": GRAPH,
    "taken.routes.gen.ts": "export const pages = [];",
    "wide.ts": Buffer.from(`\ufeff${GRAPH}`, "utf16le"),
  });
  const before = project.snapshot();
  expect(project.brief(run(project).problems)).toEqual([
    "latin.ts:1 cannot-write",
    "taken.routes.gen.ts:1 cannot-write",
    "wide.ts:1 cannot-write",
  ]);
  expect(project.snapshot()).toEqual(before);
});
