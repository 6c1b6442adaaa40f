import { posix } from "node:path";
import { ts } from "ts-morph";
import type { Config } from "./config.js";
import type { FileCache } from "./files.js";
import { ROUTES_FILE } from "./names.js";

/** What a glance at a file's text tells. It errs towards too much, and spares most of a project from being parsed. */
export interface SourceSummary {
  readonly path: string;
  /** The project's files that it imports. */
  readonly imports: readonly string[];
  /** Its relative specifiers, which show the project's style. */
  readonly relativeSpecifiers: readonly string[];
  /** It may compile a graph, or has done so. */
  readonly mayHaveGraph: boolean;
  /** It may change types in files that do not import it. */
  readonly mayDeclareGlobals: boolean;
}

const SPECIFIER = /\b(?:from|import|require)[\s(]*["']([^"'\n]+)["']/g;
const CANDIDATE = /\.\s*compile\b|\bStateGraph\b|\.routes\.gen\b/;
const GLOBAL = /\bdeclare\s+(?:global|module)\b|^\/\/\/\s*<reference\b|^import\s*["']/m;
const MODULE = /^(?:import|export)\s/m;

/** The files that a tsconfig lists, and those outside packages that they import. */
export function scanSources(config: Config, files: FileCache): Map<string, SourceSummary> {
  const paths = new Set(config.fileNames.filter((path) => !ROUTES_FILE.test(path)));
  const find = createResolver(config);
  const sources = new Map<string, SourceSummary>();
  for (const path of paths) {
    const text = files.read(path);
    if (text === undefined || path.endsWith(".json")) continue;
    const specifiers = [...text.matchAll(SPECIFIER)].flatMap(([, to]) => (to && !ROUTES_FILE.test(to) ? to : []));
    const imports = specifiers.flatMap((specifier) => find(specifier, path) ?? []);
    for (const imported of imports) paths.add(imported);
    sources.set(path, {
      path,
      imports,
      relativeSpecifiers: specifiers.filter((specifier) => specifier.startsWith(".")),
      mayHaveGraph: CANDIDATE.test(text),
      mayDeclareGlobals: GLOBAL.test(text) || !MODULE.test(text) || /\.d\.[cm]?ts$/.test(path),
    });
  }
  return sources;
}

/** Most specifiers name a listed `.ts` file, which takes no look at the disk. */
function createResolver({ options, fileNames }: Config): (specifier: string, from: string) => string | undefined {
  const listed = new Set(fileNames);
  const cache = ts.createModuleResolutionCache(ts.sys.getCurrentDirectory(), (path) => path, options);
  const hasAliases = options.paths !== undefined || options.baseUrl !== undefined;
  return (specifier, from) => {
    if (specifier.startsWith(".")) {
      const guess = `${posix.join(from, "..", specifier).replace(/\.[jt]s$/, "")}.ts`;
      if (listed.has(guess)) return guess;
    } else if (!hasAliases && !specifier.startsWith("#")) return undefined;
    const found = ts.resolveModuleName(specifier, from, options, ts.sys, cache).resolvedModule;
    const isOwn = found && !found.isExternalLibraryImport && (options.allowJs || !/\.[cm]?jsx?$/.test(found.extension));
    return isOwn ? found.resolvedFileName : undefined;
  };
}

/** These files, and all that import them at any remove. */
export function findDependents(changed: Iterable<string>, sources: ReadonlyMap<string, SourceSummary>): Set<string> {
  const importers = new Map<string, string[]>();
  for (const { path, imports } of sources.values())
    for (const imported of imports) if (!importers.get(imported)?.push(path)) importers.set(imported, [path]);
  const found = new Set(changed);
  for (const path of found) for (const importer of importers.get(path) ?? []) found.add(importer);
  return found;
}
