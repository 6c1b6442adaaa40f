import { dirname } from "node:path";
import { ts } from "ts-morph";

const CHECK_TYPES = /\btype (GraphProblem|NodeProblem|RouterProblem|Guard|GuardObject)</;

/**
 * Switches off the types with which stepgraph refuses a graph, and leaves those that gather its facts. A graph with a
 * mistake in it, or in a subgraph, can then still be read, and no time goes into judging. Other files stay as they are.
 */
export function disableTypeChecks(path: string, text: string): string {
  if (!CHECK_TYPES.test(text) || !isStepgraphFile(path)) return text;
  const file = ts.createSourceFile(path, text, ts.ScriptTarget.Latest);
  return file.statements
    .filter(ts.isTypeAliasDeclaration)
    .filter(({ name }) => CHECK_TYPES.test(`type ${name.text}<`))
    .reduceRight((rest, { name, type, typeParameters }) => {
      const verdict = name.text.endsWith("Problem") ? "never" : typeParameters?.at(-1)?.name.text;
      return `${rest.slice(0, type.pos)} ${verdict}${rest.slice(type.end)}`;
    }, text);
}

/** Whether a file belongs to this package. */
export function isStepgraphFile(path: string): boolean {
  const manifest = ts.findConfigFile(dirname(path), ts.sys.fileExists, "package.json");
  return manifest !== undefined && ts.readConfigFile(manifest, ts.sys.readFile).config?.name === "stepgraph";
}
