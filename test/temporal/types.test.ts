import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { CLIENT_OPTIONS, REMOTE_RUN_OPTIONS, UPDATE_OPTIONS, WORKER_OPTIONS } from "../../src/temporal/options.js";

function compile(file: string) {
  const root = join(import.meta.dirname, "../..");
  const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);
  const program = ts.createProgram([file], { ...options, pathsBasePath: root });
  return { program, source: program.getSourceFile(file)!, host: ts.createCompilerHost(options) };
}

const { program, source, host } = compile(join(import.meta.dirname, "types.ts"));

test("a client is typed from its graph, and a worker's contexts from theirs", { timeout: 120_000 }, () => {
  expect(ts.formatDiagnostics(program.getSemanticDiagnostics(source), host)).toBe("");
});

test.each(Object.entries({ CLIENT_OPTIONS, WORKER_OPTIONS, REMOTE_RUN_OPTIONS, UPDATE_OPTIONS }))(
  "%s names the options that the type has",
  { timeout: 120_000 },
  (name, names) => {
    const alias = source.statements.filter(ts.isTypeAliasDeclaration).find((one) => one.name.text === name)!;
    const properties = program.getTypeChecker().getTypeAtLocation(alias).getProperties();
    expect(names.split(/\s+/).sort()).toEqual(properties.map((property) => property.name).sort());
  },
);
