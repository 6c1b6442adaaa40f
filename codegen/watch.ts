import { basename } from "node:path";
import { watch as watchFiles } from "chokidar";
import { type CheckResult, CheckRunner } from "./check.js";
import { type CodegenOptions, type CodegenResult, CodegenRunner } from "./codegen.js";
import type { ProjectOptions } from "./project/config.js";
import { FileCache } from "./project/files.js";
import type { Project } from "./project/program.js";
import { loadProjects } from "./project/projects.js";

/** What a watch calls. */
export interface WatchCallbacks<Result> {
  /** Is called after the first run, and after each later one that a change sets off. */
  readonly onResult: (result: Result) => void;
  /** Is called when a run fails, as with a broken tsconfig. The watch goes on. */
  readonly onError: (error: unknown) => void;
}

/** The options of {@link watch}. */
export interface WatchOptions extends CodegenOptions, WatchCallbacks<CodegenResult> {}

/** The options of {@link watchCheck}. */
export interface WatchCheckOptions extends ProjectOptions, WatchCallbacks<CheckResult> {}

/** A running {@link watch} or {@link watchCheck}. */
export interface Watcher {
  /** Stops watching. */
  close(): Promise<void>;
}

/** A command that can be run again. */
interface RepeatableCommand<Result> {
  /** The tsconfig. */
  readonly path: string;
  readonly projects: readonly Project[];
  run(): Result;
}

/** An editor saves in several steps, and a checkout changes many files. */
const DEBOUNCE_MS = 20;
const SOURCE = /\.([cm]?[jt]sx?|json)$/;

/**
 * Runs codegen now, and again whenever the project changes.
 *
 * @throws a `GraphError` with the code `INVALID_PROJECT`, if the tsconfig is missing or broken at the start
 */
export function watch({ onResult, onError, ...options }: WatchOptions): Watcher {
  return watchProject(new CodegenRunner(options), { onResult, onError });
}

/**
 * Checks the project now, and again whenever it changes.
 *
 * @throws a `GraphError` with the code `INVALID_PROJECT`, if the tsconfig is missing or broken at the start
 */
export function watchCheck({ onResult, onError, ...options }: WatchCheckOptions): Watcher {
  return watchProject(new CheckRunner(options), { onResult, onError });
}

function watchProject<Result>(
  runner: RepeatableCommand<Result>,
  { onResult, onError }: WatchCallbacks<Result>,
): Watcher {
  const watched = new Set(listWatchedPaths(loadProjects(runner.path, new FileCache())));
  const watcher = watchFiles([...watched], {
    ignoreInitial: true,
    ignored: (path, stats) =>
      !watched.has(path) && (stats?.isFile() ? !SOURCE.test(path) : /^(node_modules|\.git)$/.test(basename(path))),
  });
  let timer: NodeJS.Timeout | undefined;

  function run(): void {
    try {
      const result = runner.run();
      const added = listWatchedPaths(runner.projects).filter((path) => !watched.has(path));
      for (const path of added) watched.add(path);
      watcher.add(added);
      onResult(result);
    } catch (error) {
      onError(error);
    }
  }
  function schedule(): void {
    clearTimeout(timer);
    timer = setTimeout(run, DEBOUNCE_MS);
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
function listWatchedPaths(projects: readonly Project[]): string[] {
  return projects.flatMap(({ config, sources }) => {
    const folders = Object.keys(config.wildcardDirectories ?? {});
    const outside = [...sources.keys()].filter((path) => !folders.some((folder) => path.startsWith(`${folder}/`)));
    return [config.path, ...config.bases, ...folders, ...outside];
  });
}
