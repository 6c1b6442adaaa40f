import { createRequire, type ResolveHook } from "node:module";

/** This package, whose entry points a file can name by the package's own name. */
const manifest = new URL("../package.json", import.meta.url);
const exports: Record<string, { default?: string }> = createRequire(manifest)("./package.json").exports;

/** Where this copy of the package keeps an entry point, if the specifier names one. */
export function findOwnEntry(specifier: string): URL | undefined {
  const target = exports[specifier.replace(/^stepgraph(?=$|\/)/, ".")]?.default;
  return target && specifier.startsWith("stepgraph") ? new URL(target, manifest) : undefined;
}

/** A module hook that gives every importer this copy of the package. */
export const resolve: ResolveHook = (specifier, context, next) =>
  next(findOwnEntry(specifier)?.href ?? specifier, context);
