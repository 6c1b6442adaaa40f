import { basename } from "node:path";
import { ts } from "ts-morph";
import { EXTENSION, ROUTES_FILE, toRoutesPath } from "../project/names.js";
import type { Project } from "../project/program.js";
import { findAll } from "../read/syntax.js";
import { detectLineEnd, insertText, replaceNode, skipComments, type TextEdit } from "./edits.js";

/** An import of names from a routes file. */
export type RoutesImport = ts.ImportDeclaration & {
  readonly moduleSpecifier: ts.StringLiteral;
  readonly importClause: { readonly namedBindings: ts.NamedImports };
};

/** A file's imports from its own routes file, and from any that is only there because the file was renamed or copied. */
export function findRoutesImports(file: ts.SourceFile, passed: readonly string[]): RoutesImport[] {
  return file.statements
    .filter(isRoutesImport)
    .filter((one) => importsOwnRoutes(one) || listSpecifiers(one).some(({ name }) => passed.includes(name.text)));
}

function isRoutesImport(node: ts.Node): node is RoutesImport {
  if (!ts.isImportDeclaration(node) || !ROUTES_FILE.test(getSpecifierText(node))) return false;
  return node.importClause?.namedBindings?.kind === ts.SyntaxKind.NamedImports;
}

function getSpecifierText({ moduleSpecifier }: ts.ImportDeclaration): string {
  return ts.isStringLiteral(moduleSpecifier) ? moduleSpecifier.text : "";
}

/** Whether an import names the routes file of the file that it is in. */
export function importsOwnRoutes(node: RoutesImport): boolean {
  return basename(node.moduleSpecifier.text).replace(EXTENSION, "") === toRoutesStem(node.getSourceFile());
}

/** The names that an import brings. */
export function listSpecifiers(node: RoutesImport): readonly ts.ImportSpecifier[] {
  return node.importClause.namedBindings.elements;
}

/** The places at which a file uses a name that it imports. */
export function findImportUses(checker: ts.TypeChecker, { name }: ts.ImportSpecifier): ts.Identifier[] {
  const symbol = checker.getSymbolAtLocation(name);
  const refersToIt = (node: ts.Identifier): boolean =>
    symbol === (checker.getShorthandAssignmentValueSymbol(node.parent) ?? checker.getSymbolAtLocation(node));
  return findAll(name.getSourceFile(), ts.isIdentifier).filter(
    (node) => node !== name && node.text === name.text && refersToIt(node),
  );
}

/** Makes a file import exactly these names from its routes file. They map local names to exported ones. */
export function importRoutes(
  project: Project,
  file: ts.SourceFile,
  present: readonly RoutesImport[],
  wanted: ReadonlyMap<string, string>,
): TextEdit[] {
  const locals = present.flatMap(listSpecifiers).map(({ name }) => name.text);
  const isComplete = locals.length === wanted.size && locals.every((name) => wanted.has(name));
  if (isComplete && present.every(importsOwnRoutes)) return [];
  if (wanted.size === 0) return present.map(removeImport);

  const names = [...wanted].sort().map(([local, name]) => (local === name ? name : `${name} as ${local}`));
  const list = `{ ${names.join(", ")} }`;
  const [first, ...others] = present;
  if (!first) return [addImport(project, file, list)];
  const { moduleSpecifier, importClause } = first;
  return [
    ...(isComplete && others.length === 0 ? [] : [replaceNode(importClause.namedBindings, list)]),
    ...(importsOwnRoutes(first)
      ? []
      : [replaceNode(moduleSpecifier, printSpecifier(project, file, moduleSpecifier.getText()[0]))]),
    ...others.map(removeImport),
  ];
}

/** The new import joins those at the top, where a sorter would put it, and takes their quotes and semicolons. */
function addImport(project: Project, file: ts.SourceFile, list: string): TextEdit {
  const start = file.statements.findIndex(ts.isImportDeclaration);
  const stop = file.statements.findIndex((node, index) => index > start && !ts.isImportDeclaration(node));
  const top = file.statements.slice(start, stop < 0 ? undefined : stop).filter(ts.isImportDeclaration);
  const comesBefore = (node: ts.ImportDeclaration): boolean => {
    const text = getSpecifierText(node);
    return !text.startsWith("./") || text < `./${toRoutesStem(file)}`;
  };
  const last = top.findLast(comesBefore) ?? top.at(-1);
  const end = !last || last.getText().endsWith(";") ? ";" : "";
  const line = `import ${list} from ${printSpecifier(project, file, last?.moduleSpecifier.getText()[0])}${end}`;
  const lineEnd = detectLineEnd(file.text);
  return last
    ? insertText(skipComments(file.text, last.end), lineEnd + line)
    : insertText(file.statements[0]?.getStart(file, true) ?? 0, line + lineEnd);
}

function removeImport(node: RoutesImport): TextEdit {
  const rest = /^[ \t]*\r?\n/.exec(node.getSourceFile().text.slice(node.end))?.[0] ?? "";
  return { start: node.getStart(), end: node.end + rest.length, text: "" };
}

function toRoutesStem(file: ts.SourceFile): string {
  return basename(toRoutesPath(file.fileName)).replace(EXTENSION, "");
}

function printSpecifier(project: Project, file: ts.SourceFile, quote = '"'): string {
  const format = /\.([cm]?)tsx?$/.exec(file.fileName)?.[1] ?? "";
  const language = detectSpecifierExtension(project, file) || (format && "js");
  const path = `./${toRoutesStem(file)}${language && `.${format}${language}`}`;
  return quote + path.replace(/["'\\]/g, (char) => (char === quote || char === "\\" ? `\\${char}` : char)) + quote;
}

/** How the file's own specifiers end, or else the project's, or else how its options say that they should. */
function detectSpecifierExtension({ sources, config: { options } }: Project, file: ts.SourceFile): "js" | "ts" | "" {
  const { Node16, NodeNext } = ts.ModuleKind;
  const isNode = options.module !== undefined && options.module >= Node16 && options.module <= NodeNext;
  const isRequired = isNode && file.impliedNodeFormat === ts.ModuleKind.ESNext;
  const example = [sources.get(file.fileName), ...sources.values()]
    .flatMap((source) => source?.relativeSpecifiers ?? [])
    .find((specifier) => /\.[jt]sx?$/.test(specifier) || (!isRequired && !/[^./]\.\w+(\?.*)?$/.test(specifier)));
  if (example !== undefined) return /\.tsx?$/.test(example) ? "ts" : /\.jsx?$/.test(example) ? "js" : "";
  if (options.allowImportingTsExtensions || options.rewriteRelativeImportExtensions) return "ts";
  // What tsc emits may be run as it is, and Node finds no ES module without its extension.
  return isNode || !(options.noEmit || options.emitDeclarationOnly) ? "js" : "";
}
