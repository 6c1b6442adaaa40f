import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { GraphError } from "../../core/errors.js";

/** The file that is served, and what lies around it. All paths are absolute. */
export interface DevProject {
  readonly file: string;
  /** The folder of the nearest package.json, or else the file's own. */
  readonly root: string;
  readonly tsconfig: string | undefined;
  /** Where its threads are kept. Each file has its own, since two files may export the same name. */
  readonly database: string;
}

/** Finds the project that a file belongs to. */
export function findProject(path: string): DevProject {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new GraphError("INVALID_OPTION", `'${path}' is not a file. Name the file that exports your graph.`);
  const file = realpathSync(path);
  const root = dirname(findUp("package.json", dirname(file)) ?? file);
  const database = join(root, ".stepgraph", `${relative(root, file)}.sqlite`);
  return { file, root, tsconfig: findUp("tsconfig.json", dirname(file)), database };
}

function findUp(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return join(folder, name);
  return dirname(folder) === folder ? undefined : findUp(name, dirname(folder));
}
