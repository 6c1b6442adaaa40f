import Module from "node:module";
import { pathToFileURL } from "node:url";
import { MessageChannel } from "node:worker_threads";
import type { Fields } from "../../core/freeze.js";
import { noop } from "../../core/promise.js";
import { Compiler } from "./compiler.js";
import { findOwnEntry, isProjectFile } from "./files.js";
import type { HookData } from "./hooks.js";
import type { Entry } from "./tsconfigs.js";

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
export function importFile(entry: Entry, onLoad: (file: string) => void = noop): Promise<Fields> {
  const { port1, port2 } = new MessageChannel();
  port1.on("message", onLoad).unref();
  process.setSourceMapsEnabled(true);
  Module.register<HookData>("./dev-hooks.js", import.meta.url, {
    data: { entry, port: port2 },
    transferList: [port2],
  });
  hookRequire(new Compiler(entry, onLoad), onLoad);
  return import(pathToFileURL(entry.file).href);
}

function hookRequire(compiler: Compiler, onLoad: (file: string) => void): void {
  const [loadAsIs, locate] = [loader._extensions[".js"], loader._resolveFilename];
  // This one is also called for every extension that has none of its own.
  loader._extensions[".js"] = (module, file) =>
    compiler.needsCompiling(file)
      ? module._compile(compiler.compile(file, "commonjs"), file, "commonjs")
      : loadAsIs(module, file);
  loader._resolveFilename = (specifier, parent, ...rest) => {
    const importer = parent?.filename ?? "";
    let file = findOwnEntry(specifier) ?? compiler.locate(specifier, importer);
    try {
      file ??= locate.call(Module, specifier, parent, ...rest);
    } catch (error) {
      file = compiler.locateRefused(specifier, importer, error);
    }
    if (isProjectFile(file)) onLoad(file);
    return file;
  };
}
