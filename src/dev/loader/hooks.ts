// Node's hooks for `import`. They run on a thread of their own.
import { readFileSync } from "node:fs";
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { MessagePort } from "node:worker_threads";
import { Compiler } from "./compiler.js";
import { findOwnEntry, isProjectFile } from "./files.js";
import type { Entry } from "./tsconfigs.js";

/** What the hooks are registered with. */
export interface HookData {
  readonly entry: Entry;
  /** Takes the path of each of the project's files that is read. */
  readonly port: MessagePort;
}

let compiler: Compiler;
let port: MessagePort;

export const initialize: InitializeHook<HookData> = (data) => {
  port = data.port;
  compiler = new Compiler(data.entry, (file) => port.postMessage(file));
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const importer = toPath(context.parentURL);
  const file = findOwnEntry(specifier) ?? compiler.locate(specifier, importer);
  try {
    return await next(file ? pathToFileURL(file).href : specifier, context);
  } catch (error) {
    return next(pathToFileURL(compiler.locateRefused(specifier, importer, error)).href, context);
  }
};

export const load: LoadHook = (url, context, next) => {
  const file = toPath(url);
  if (isProjectFile(file)) port.postMessage(file);
  const asModule = (source: string): ReturnType<LoadHook> => ({ format: "module", source, shortCircuit: true });
  if (file.endsWith(".json") && !context.importAttributes.type)
    return asModule(wrapRequire(file, Object.keys(JSON.parse(readFileSync(file, "utf8").trim()) ?? {}), []));
  if (!compiler.needsCompiling(file)) return next(url, context);
  if (compiler.isModule(file)) return asModule(compiler.compile(file, "module"));
  const code = compiler.compile(file, "commonjs");
  const list = (pattern: RegExp): string[] => Array.from(code.matchAll(pattern), ([, name = ""]) => name);
  const names = list(/\bexports(?:\.|, ")([\p{ID_Continue}$]+)/gu);
  return asModule(wrapRequire(file, names, list(/^__exportStar\(require\((.+)\), exports\);$/gm)));
};

/**
 * An ES module that gives what `require` gives for a file, so that the file runs once however it is reached. Node would
 * look for the names in the file as it is on disk. `stars` are the quoted specifiers of its `export *`.
 */
function wrapRequire(file: string, names: readonly string[], stars: readonly string[]): string {
  const keys = [...new Set(names)]
    .filter((name) => !/^(default|__esModule)$/.test(name))
    .map((name) => JSON.stringify(name));
  return [
    'import { createRequire } from "node:module";',
    `const all = createRequire(import.meta.url)(${JSON.stringify(file)});`,
    "export default all?.__esModule ? all.default : all;",
    ...keys.map((key, index) => `const _${index} = all[${key}]; export { _${index} as ${key} };`),
    ...stars.map((specifier) => `export * from ${specifier};`),
  ].join("\n");
}

function toPath(url: string | undefined): string {
  return url?.startsWith("file:") ? fileURLToPath(url) : "";
}
