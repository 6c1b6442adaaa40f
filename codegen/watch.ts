import { basename } from "node:path";
import { watch as watchFiles } from "chokidar";
import { type CodegenOptions, type CodegenResult, Generator } from "./codegen.js";
import { Files } from "./project/files.js";
import type { Project } from "./project/program.js";
import { loadProjects } from "./project/projects.js";

/** The options of {@link watch}. */
export interface WatchOptions extends CodegenOptions {
  /** Is called after the first run, and after each later one that a change sets off. */
  readonly onResult: (result: CodegenResult) => void;
  /** Is called when a run fails, as with a broken tsconfig. The watch goes on. */
  readonly onError: (error: unknown) => void;
}

/** A running {@link watch}. */
export interface Watcher {
  /** Stops watching. */
  close(): Promise<void>;
}

/** An editor saves in several steps, and a checkout changes many files. */
const SETTLE_MS = 20;
const SOURCE = /\.([cm]?[jt]sx?|json)$/;

/**
 * Runs codegen now, and again whenever the project changes.
 *
 * @throws a `GraphError` with the code `INVALID_PROJECT`, if the tsconfig is missing or broken at the start
 */
export function watch({ onResult, onError, ...options }: WatchOptions): Watcher {
  const generator = new Generator(options);
  const watched = new Set(pathsToWatch(loadProjects(generator.path, new Files())));
  const watcher = watchFiles([...watched], {
    ignoreInitial: true,
    ignored: (path, stats) =>
      !watched.has(path) && (stats?.isFile() ? !SOURCE.test(path) : /^(node_modules|\.git)$/.test(basename(path))),
  });
  let timer: NodeJS.Timeout | undefined;

  function run(): void {
    try {
      const result = generator.run();
      const added = pathsToWatch(generator.projects).filter((path) => !watched.has(path));
      for (const path of added) watched.add(path);
      watcher.add(added);
      onResult(result);
    } catch (error) {
      onError(error);
    }
  }
  function schedule(): void {
    clearTimeout(timer);
    timer = setTimeout(run, SETTLE_MS);
  }

  watcher.on("error", onError).once("ready", () => {
    // Of two quick saves, chokidar reports the second only as a raw event.
    watcher.on("all", schedule).on("raw", (_event, path) => SOURCE.test(path) && schedule());
    run();
  });
  return {
    close() {
      clearTimeout(timer);
      return watcher.close();
    },
  };
}

/** The tsconfigs, the folders that they include, and the files outside those. */
function pathsToWatch(projects: readonly Project[]): string[] {
  return projects.flatMap(({ config, sources }) => {
    const folders = Object.keys(config.wildcardDirectories ?? {});
    const outside = [...sources.keys()].filter((path) => !folders.some((folder) => path.startsWith(`${folder}/`)));
    return [config.path, ...config.bases, ...folders, ...outside];
  });
}
