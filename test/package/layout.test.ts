import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { ROOT } from "../support/consumer.js";

/** A folder imports only from those before it. */
const LAYERS = [
  "types",
  "src/core",
  "src/channels",
  "src/engine",
  "src/durable",
  "src/store",
  "src/drawing",
  "src/graph",
  "src/functional",
  "src/backends",
  "src/index.ts",
  "src/integration",
  "src/verify",
  "src/testing",
  "src/tools",
  "src/ai",
  "src/langchain",
  "src/otel",
  "src/runner",
  "src/temporal",
  "src/server",
  "codegen",
  "src/dev",
  "src/cli",
];

const posix = (path: string) => path.split(sep).join("/");
const layerOf = (file: string) => LAYERS.findIndex((layer) => file === layer || file.startsWith(`${layer}/`));

const sources = new Map(
  ["types", "src", "codegen"]
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).map((file) => posix(join(folder, String(file)))),
    )
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => [file, readFileSync(join(ROOT, file), "utf8")]),
);

const imports = new Map(
  Array.from(sources, ([file, text]) => {
    const stems = ts
      .preProcessFile(text)
      .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
      .map(({ fileName }) => posix(relative(".", join(dirname(file), fileName))).replace(/\.js$/, ""));
    return [file, stems.flatMap((stem) => [`${stem}.ts`, `${stem}.tsx`].filter((target) => sources.has(target)))];
  }),
);

test("a folder imports only from those above it", () => {
  expect([...sources.keys()].filter((file) => layerOf(file) < 0)).toEqual([]);
  const upward = [...imports].flatMap(([file, targets]) =>
    targets.filter((target) => layerOf(target) > layerOf(file)).map((target) => `${file} -> ${target}`),
  );
  expect(upward).toEqual([]);
  expect(imports.get("src/graph/builder.ts")).toContain("src/graph/link.ts");
});

test("an integration uses only the public API, the interface for integrations, and the general helpers", () => {
  const allowed = /^(types\/|src\/core\/|src\/(index|integration\/(index|sqlite)|(backends\/)?\w+\/index)\.ts$)/;
  const inner = /^src\/(channels|engine|durable|store|graph|functional|backends|integration)\//;
  const integrations = [...imports].filter(([file]) =>
    /^src\/(temporal|server|runner|dev|tools|ai|langchain|otel)\//.test(file),
  );
  const reaching = integrations.flatMap(([file, targets]) =>
    targets.filter((target) => inner.test(target) && !allowed.test(target)).map((target) => `${file} -> ${target}`),
  );
  expect(reaching).toEqual([]);
  expect(integrations.length).toBeGreaterThan(50);
});

test("the engine is small, and knows nothing of storage", () => {
  const engine = [...sources].filter(([file]) => file.startsWith("src/engine/"));
  expect(engine.reduce((lines, [, text]) => lines + text.split("\n").length - 1, 0)).toBeLessThanOrEqual(2_400);
  const reached = new Set(engine.map(([file]) => file));
  for (const file of reached) for (const target of imports.get(file)!) reached.add(target);
  expect([...reached].filter((file) => /^src\/(durable|backends|store)\//.test(file))).toEqual([]);
  expect(reached).toContain("src/channels/state.ts");
});

test("nothing is circular", () => {
  const cleared = new Set<string>();
  const visit = (file: string, trail: string[]) => {
    if (trail.includes(file)) expect.fail([...trail.slice(trail.indexOf(file)), file].join(" -> "));
    if (!cleared.has(file)) for (const target of imports.get(file)!) visit(target, [...trail, file]);
    cleared.add(file);
  };
  for (const file of sources.keys()) visit(file, []);
});

test("types/ holds no run-time code", () => {
  const compilerOptions = { removeComments: true, verbatimModuleSyntax: true, module: ts.ModuleKind.ESNext };
  const emitted = (text: string) =>
    ts.transpileModule(text, { compilerOptions }).outputText.replace("export {};", "").trim();
  expect(
    [...sources].filter(([file, text]) => file.startsWith("types/") && emitted(text)).map(([file]) => file),
  ).toEqual([]);
});
