import { join, resolve } from "node:path";
import { ts } from "ts-morph";
import { GraphError } from "../../src/core/errors.js";
import { formatPath, formatPlace, locateOffset } from "../problem.js";

/** Which project to work on. */
export interface ProjectOptions {
  /** A tsconfig file, or its folder. Default: the nearest tsconfig.json, from the current folder upwards. */
  readonly project?: string | undefined;
}

/** One tsconfig, read. */
export interface Config extends ts.ParsedCommandLine {
  readonly path: string;
  /** The files that it extends. */
  readonly bases: readonly string[];
}

/** A base that is missing or circular. An option that this compiler does not know is left to the project's own. */
const BROKEN_EXTENDS = new Set([5083, 6053, 18000]);

/** An absolute path as the compiler spells it, with forward slashes on every system. */
export function toAbsolutePath(path: string): string {
  return ts.server.toNormalizedPath(resolve(path));
}

/** The tsconfig that the options mean. */
export function findConfig({ project }: ProjectOptions): string {
  if (project !== undefined)
    return toAbsolutePath(ts.sys.directoryExists(project) ? join(project, "tsconfig.json") : project);
  return (
    findNearestConfig(".") ??
    throwInvalidProject(
      `There is no tsconfig.json in ${resolve(".")} or above it. Run this in a project, or name one with -p.`,
    )
  );
}

/** The tsconfig.json in a folder or above it. */
export function findNearestConfig(folder: string): string | undefined {
  return ts.findConfigFile(toAbsolutePath(folder), ts.sys.fileExists);
}

/** A project, and then all that it references. */
export function readConfigs(path: string): Config[] {
  const paths = new Set([path]);
  const configs: Config[] = [];
  for (const one of paths) {
    const config = readConfig(one);
    configs.push(config);
    for (const reference of config.projectReferences ?? []) paths.add(ts.resolveProjectReferencePath(reference));
  }
  return configs;
}

/** Stands in for the tsconfig of a file that has none. */
export function createDefaultConfig(file: string): Config {
  const options = { strict: true, module: ts.ModuleKind.Preserve, allowJs: true, jsx: ts.JsxEmit.Preserve };
  return { path: file, bases: [], fileNames: [file], errors: [], options };
}

function readConfig(path: string): Config {
  if (!ts.sys.fileExists(path)) throwInvalidProject(`There is no tsconfig at ${formatPath(path)}. Check the path.`);
  const json = ts.readJsonConfigFile(path, ts.sys.readFile);
  const parsed = ts.parseJsonSourceFileConfigFileContent(
    json,
    ts.sys,
    toAbsolutePath(join(path, "..")),
    undefined,
    path,
  );
  const fault = ts.getConfigFileParsingDiagnostics(parsed).find(({ code }) => code < 2000 || BROKEN_EXTENDS.has(code));
  if (fault) {
    const where = fault.file ? formatPlace(locateOffset(fault.file, fault.start ?? 0)) : formatPath(path);
    throwInvalidProject(`Cannot read ${where}: ${ts.flattenDiagnosticMessageText(fault.messageText, " ")}`);
  }
  return {
    ...parsed,
    options: { ...findCompilerDefaults(path), ...parsed.options },
    path,
    bases: json.extendedSourceFiles ?? [],
  };
}

/** This compiler is TypeScript 6. A project on an older one counts on that one's defaults. */
function findCompilerDefaults(path: string): ts.CompilerOptions {
  const compiler = ts.resolveModuleName("typescript", path, { module: ts.ModuleKind.Preserve }, ts.sys).resolvedModule;
  return Number.parseInt(compiler?.packageId?.version ?? "", 10) < 6 ? { strict: false, types: ["*"] } : {};
}

/** Stops a command that cannot make sense of the project. */
export function throwInvalidProject(message: string): never {
  throw new GraphError("INVALID_PROJECT", message);
}
