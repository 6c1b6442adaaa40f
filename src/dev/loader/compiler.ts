import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, normalize, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { ts } from "ts-morph";
import { isProjectFile, isTypeScript } from "./files.js";
import { type Entry, Tsconfigs } from "./tsconfigs.js";

/** The options of a tsconfig that decide what an import means, and how code runs. */
const KEPT_OPTIONS =
  `baseUrl paths pathsBasePath configFilePath rootDir outDir experimentalDecorators useDefineForClassFields
  verbatimModuleSyntax jsxFactory jsxFragmentFactory jsxImportSource`.split(/\s+/);

/** Finds a project's files and turns them into JavaScript, one by one and without checking types. */
export class Compiler {
  private readonly tsconfigs: Tsconfigs;

  /** `onRead` is told of each tsconfig of the user's that is read. */
  constructor(entry: Entry, onRead: (file: string) => void) {
    this.tsconfigs = new Tsconfigs(entry, onRead);
  }

  /** The file of the project that an import means: also by `paths`, with no extension, or with `.js` for `.ts`. */
  locate(specifier: string, importer: string): string | undefined {
    const found = this.resolve(specifier, importer);
    return found && (!found.isInPackage || specifier.startsWith(".")) ? found.file : undefined;
  }

  /**
   * The file that a bundler would take for an import that Node has refused with `error`: a package's file that is named
   * without its extension, or an entry point that a package has only for `import`. Throws that error if there is none.
   */
  locateRefused(specifier: string, importer: string, error: unknown): string {
    const found = this.resolve(specifier, importer);
    if (!found) throw error;
    return found.file;
  }

  /** Whether Node counts a file as an ES module, by its name or its package.json. */
  isModule(file: string): boolean {
    const options = { module: ts.ModuleKind.NodeNext };
    return (
      ts.getImpliedNodeFormatForFile(file.replaceAll(sep, "/"), undefined, ts.sys, options) === ts.ModuleKind.ESNext
    );
  }

  /** Whether a file is TypeScript or JSX, or a project's CommonJS file that is written with `import` and `export`. */
  needsCompiling(file: string): boolean {
    if (isTypeScript(file)) return true;
    if (!file.endsWith(".js") || !isProjectFile(file) || this.isModule(file)) return false;
    return ts.isExternalModule(ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest));
  }

  /** A file's JavaScript, with a source map. Throws its first syntax error. */
  compile(file: string, format: "module" | "commonjs"): string {
    const given = this.tsconfigs.getOptions(file);
    // Metadata keeps the import of each type that it names, and an ES module fails on that unless it is marked as a type.
    const canHaveMetadata = format === "commonjs" || given.isolatedModules || given.verbatimModuleSyntax;
    const { outputText, diagnostics = [] } = ts.transpileModule(readFileSync(file, "utf8"), {
      // The compiler would take the format from an `.mts` or a `.cts`.
      fileName: format === "commonjs" ? file.replace(/\.mts$/, ".ts") : file,
      compilerOptions: {
        ...keepOptions(given),
        emitDecoratorMetadata: Boolean(given.emitDecoratorMetadata && canHaveMetadata),
        // Unlike CommonJS, Node16 leaves `import()` as it is.
        ...(format === "module"
          ? { module: ts.ModuleKind.ESNext }
          : { module: ts.ModuleKind.Node16, verbatimModuleSyntax: false }),
      },
      reportDiagnostics: true,
      transformers: format === "commonjs" ? { before: [replaceImportMeta(file)] } : {},
    });
    const fault = diagnostics.find((one) => one.file);
    if (!fault?.file) return outputText;
    const { line, character } = fault.file.getLineAndCharacterOfPosition(fault.start ?? 0);
    throw new SyntaxError(
      `${file}:${line + 1}:${character + 1}: ${ts.flattenDiagnosticMessageText(fault.messageText, " ")}`,
    );
  }

  private resolve(specifier: string, importer: string): { file: string; isInPackage: boolean } | undefined {
    if (isBuiltin(specifier) || !(isProjectFile(importer) || isTypeScript(importer))) return undefined;
    const options = {
      ...keepOptions(this.tsconfigs.getOptions(importer)),
      module: ts.ModuleKind.Preserve,
      customConditions: ["node"],
      noDtsResolution: true,
    };
    const found = ts.resolveModuleName(specifier, importer, options, ts.sys).resolvedModule;
    if (!found || found.extension.startsWith(".d.")) return undefined;
    const file = normalize(ts.sys.realpath?.(found.resolvedFileName) ?? found.resolvedFileName);
    return { file, isInPackage: Boolean(found.isExternalLibraryImport) };
  }
}

function keepOptions(given: ts.CompilerOptions): ts.CompilerOptions {
  return {
    useDefineForClassFields: (given.target ?? Infinity) >= ts.ScriptTarget.ES2022,
    ...Object.fromEntries(Object.entries(given).filter(([name]) => KEPT_OPTIONS.includes(name))),
    jsx: given.jsx === ts.JsxEmit.React || given.jsxFactory ? ts.JsxEmit.React : ts.JsxEmit.ReactJSX,
    target: ts.ScriptTarget.ES2022,
    allowJs: true,
    inlineSourceMap: true,
  };
}

/** CommonJS has no `import.meta`, so an object stands in for it. */
function replaceImportMeta(file: string): ts.TransformerFactory<ts.SourceFile> {
  const fields = Object.entries({ url: pathToFileURL(file).href, filename: file, dirname: dirname(file) });
  return (context) => {
    const { factory } = context;
    const visit = (node: ts.Node): ts.Node =>
      ts.isMetaProperty(node) && node.keywordToken === ts.SyntaxKind.ImportKeyword
        ? factory.createObjectLiteralExpression(
            fields.map(([name, text]) => factory.createPropertyAssignment(name, factory.createStringLiteral(text))),
          )
        : ts.visitEachChild(node, visit, context);
    return (source) => ts.visitEachChild(source, visit, context);
  };
}
