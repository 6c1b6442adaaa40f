/** Matches the end of a routes file's path, or of a specifier that imports it. */
export const ROUTES_FILE = /\.routes\.gen(\.[cm]?[jt]s)?$/;

/** Matches the extension of a source file or a specifier. */
export const EXTENSION = /\.[cm]?[jt]sx?$/;

/** The routes file of a source file, in the same module format. */
export function toRoutesPath(source: string): string {
  return source.replace(/\.([cm]?)[jt]sx?$/, ".routes.gen.$1ts");
}

/** The files that a routes file may have been written for. */
export function toSourcePaths(routes: string): string[] {
  const source = routes.replace(ROUTES_FILE, "$1");
  return [source, `${source}x`];
}
