import { ts } from "ts-morph";
import { locateOffset, type Problem } from "../problem.js";
import { type Config, throwInvalidProject } from "./config.js";
import { type FileCache, LIB_FOLDER } from "./files.js";
import { ROUTES_FILE } from "./names.js";
import type { SourceSummary } from "./sources.js";

/** One tsconfig, with its files. */
export interface Project {
  readonly config: Config;
  readonly sources: ReadonlyMap<string, SourceSummary>;
  readonly files: FileCache;
}

/** A program of these files, what they import, and whatever may declare something global. */
export function createPartialProgram(project: Project, paths: readonly string[]): ts.Program {
  const globals = [...project.sources.values()]
    .filter(({ mayDeclareGlobals }) => mayDeclareGlobals)
    .map(({ path }) => path);
  return createProgram(project, [...globals, ...paths]);
}

/** A program of the whole project. */
export function createWholeProgram(project: Project): ts.Program {
  return createProgram(project, [...project.sources.keys()]);
}

function createProgram({ config, files }: Project, rootNames: string[]): ts.Program {
  const { options } = config;
  const { target, module, moduleResolution, moduleDetection, jsx } = options;
  const dialect = [target, module, moduleResolution, moduleDetection, jsx].join();
  const host: ts.CompilerHost & Pick<ts.WatchCompilerHost<ts.BuilderProgram>, "useSourceOfProjectReferenceRedirect"> = {
    ...ts.createCompilerHost(options),
    // Routes files are hidden, so that no result depends on whether they are stale, broken or missing.
    fileExists: (path) => !ROUTES_FILE.test(path) && ts.sys.fileExists(path),
    getSourceFile: (path, how) => files.parse(path, typeof how === "object" ? how : { languageVersion: how }, dialect),
    getDefaultLibLocation: () => LIB_FOLDER,
    getDefaultLibFileName: () => `${LIB_FOLDER}/${ts.getDefaultLibFileName(options)}`,
    // A referenced project need not have been built.
    useSourceOfProjectReferenceRedirect: () => true,
    jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeInfo,
  };
  return ts.createProgram({ rootNames, options, host, projectReferences: config.projectReferences ?? [] });
}

/** A program's checker. The compiler recurses once for each call of a chain, and has stack for some 600. */
export function getChecker(program: ts.Program): ts.TypeChecker {
  try {
    return program.getTypeChecker();
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throwInvalidProject(
      "A chain of calls in this project is too long for the compiler. Continue it from a variable every 500 calls.",
    );
  }
}

/** The first syntax error of each of the project's files in a program. */
export function findSyntaxProblems(program: ts.Program): Problem[] {
  return program
    .getSourceFiles()
    .filter(({ fileName }) => !fileName.includes("/node_modules/"))
    .flatMap((file) => program.getSyntacticDiagnostics(file).slice(0, 1))
    .map(({ file, start, messageText }) => ({
      ...locateOffset(file, start),
      code: "syntax",
      message: ts.flattenDiagnosticMessageText(messageText, " "),
    }));
}
