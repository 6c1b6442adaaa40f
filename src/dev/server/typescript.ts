import { existsSync } from "node:fs";
import Module from "node:module";
import { isAbsolute, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { register as compileRequires } from "tsx/cjs/api";
import { register as compileImports } from "tsx/esm/api";
import { findOwnEntry, resolve } from "./resolve.js";

/** The parts of Node's loader that its types leave out. */
const loader = Module as unknown as {
  _extensions: Record<".js", (module: Module, file: string) => void>;
  _resolveFilename(specifier: string, ...rest: unknown[]): string;
  registerHooks?(hooks: object): void;
};

/**
 * Lets this process load TypeScript as tsx does, and tells of each file that it loads from outside node_modules.
 * "stepgraph" is always this copy: a second one would not know this one's Commands, pauses or running nodes.
 */
export function enableTypeScript(loaded: (file: string) => void): void {
  const isOwn = (file: string): boolean => file.startsWith(import.meta.dirname + sep);
  const reportFile = (file: string): string => {
    if (isAbsolute(file) && !isOwn(file) && !file.split(sep).includes("node_modules")) loaded(file);
    return file;
  };
  const native = loader._extensions[".js"];
  compileImports({ onImport: (url) => url.startsWith("file:") && reportFile(fileURLToPath(url)) });
  compileRequires();

  // A hook comes before tsx's only if it is of the same kind, and tsx takes the newer kind where there is one.
  loader.registerHooks?.({ resolve });
  if (!loader.registerHooks) Module.register("./dev-resolve.js", import.meta.url);

  // For require(), tsx would compile this package's modules to CommonJS, which makes a second copy of each.
  const [compile, locate] = [loader._extensions[".js"], loader._resolveFilename];
  loader._extensions[".js"] = (module, file) => (isOwn(file) ? native : compile)(module, file);
  loader._resolveFilename = (specifier, ...rest) => {
    const own = findOwnEntry(specifier);
    return own ? fileURLToPath(own) : reportFile(locate.call(Module, specifier, ...rest));
  };
}

/** tsx hands `x.mts` to its compiler as `x.ts`, so a syntax error names a file that may not exist. This puts that right. */
export function restoreFileNames(text: string, loaded: ReadonlySet<string>): string {
  return text.replace(/^(.+)\.([jt]s)(?=:\d+:\d+: ERROR)/gm, (named, stem: string, extension: string) => {
    const candidates = ["", "m", "c"].map((format) => `${stem}.${format}${extension}`);
    return candidates.find((file) => loaded.has(file)) ?? candidates.find((file) => existsSync(file)) ?? named;
  });
}
