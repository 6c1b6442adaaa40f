import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

test("a client is typed from its graph, and a worker's contexts from theirs", { timeout: 120_000 }, () => {
  const root = join(import.meta.dirname, "../..");
  const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);
  const file = join(import.meta.dirname, "types.ts");
  const program = ts.createProgram([file], { ...options, pathsBasePath: root });
  const problems = program.getSemanticDiagnostics(program.getSourceFile(file));
  expect(ts.formatDiagnostics(problems, ts.createCompilerHost(options))).toBe("");
});
