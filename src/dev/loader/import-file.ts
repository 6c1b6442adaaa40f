import Module from "node:module";
import { pathToFileURL } from "node:url";
import { MessageChannel } from "node:worker_threads";
import type { Fields } from "../../core/freeze.js";
import { noop } from "../../core/promise.js";
import { Compiler } from "./compiler.js";
import { findOwnEntry, isProjectFile } from "./files.js";
import type { HookData } from "./hooks.js";

type LoadingModule = Module & { _compile(code: string, file: string, format: "commonjs"): void };

/** The parts of the loader behind `require` that Node's types leave out. */
const loader = Module as unknown as {
  _extensions: Record<".js", (module: LoadingModule, file: string) => void>;
  _resolveFilename(specifier: string, parent: Module | undefined, ...rest: unknown[]): string;
};

/**
 * Runs a user's TypeScript or JavaScript file, and gives its exports. Its "stepgraph" is this copy, so the project needs
 * none of its own. `onLoad` is told of each file from outside node_modules. Call it once in a process, which can load
 * TypeScript from then on.
 */
export function importFile(
  { file, tsconfig }: { readonly file: string; readonly tsconfig: string | undefined },
  onLoad: (file: string) => void = noop,
): Promise<Fields> {
  const { port1, port2 } = new MessageChannel();
  port1.on("message", onLoad).unref();
  process.setSourceMapsEnabled(true);
  Module.register<HookData>("./dev-hooks.js", import.meta.url, {
    data: { tsconfig, port: port2 },
    transferList: [port2],
  });
  hookRequire(new Compiler(tsconfig), onLoad);
  return import(pathToFileURL(file).href);
}

function hookRequire(compiler: Compiler, onLoad: (file: string) => void): void {
  const [loadAsIs, locate] = [loader._extensions[".js"], loader._resolveFilename];
  // This one is also called for every extension that has none of its own.
  loader._extensions[".js"] = (module, file) =>
    compiler.needsCompiling(file)
      ? module._compile(compiler.compile(file, "commonjs"), file, "commonjs")
      : loadAsIs(module, file);
  loader._resolveFilename = (specifier, parent, ...rest) => {
    const file =
      findOwnEntry(specifier) ??
      compiler.locate(specifier, parent?.filename ?? "") ??
      locate.call(Module, specifier, parent, ...rest);
    if (isProjectFile(file)) onLoad(file);
    return file;
  };
}
