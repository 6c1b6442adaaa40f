import { createRequire } from "node:module";
import { isAbsolute, join, sep } from "node:path";

/** The built package, whose entry points a file can name by the package's own name. */
const FOLDER = import.meta.dirname;

/** Where this copy of the package keeps an entry point, if the specifier names one. */
export function findOwnEntry(specifier: string): string | undefined {
  const [matched, name] = /^stepgraph(?:\/(\w+))?$/.exec(specifier) ?? [];
  if (!matched) return undefined;
  const { exports } = createRequire(import.meta.url)("../package.json");
  return !name || `./${name}` in exports ? join(FOLDER, `${name ?? "index"}.js`) : undefined;
}

/** Whether a file is the user's own: outside this package, and outside node_modules. */
export function isProjectFile(file: string): boolean {
  return isAbsolute(file) && !file.startsWith(FOLDER + sep) && !file.split(sep).includes("node_modules");
}

/** Whether a file's name says that it is TypeScript or JSX. */
export function isTypeScript(file: string): boolean {
  return /\.([cm]?ts|[jt]sx)$/.test(file);
}
