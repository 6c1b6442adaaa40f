import { basename, join } from "node:path";
import { watch } from "chokidar";
import type { Project } from "./project.js";

const SOURCE = /\.([cm]?[jt]sx?|json)$/;
/** An editor or a formatter may save several times in a row. */
const QUIET_MS = 50;

/** Watches the files that the current worker has loaded. */
export class Sources {
  private readonly watcher;
  private readonly loaded = new Set<string>();
  private since = Date.now();
  private searching = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly project: Project,
    changed: () => void,
  ) {
    this.watcher = watch([], {
      alwaysStat: true,
      ignorePermissionErrors: true,
      ignored: (path, stats) =>
        !!stats?.isDirectory() && path !== project.root && /^(\.|node_modules$)/.test(basename(path)),
    });
    this.watcher.on("error", (error) => console.error(`Some changes may go unnoticed: ${error}`));
    this.watcher.on("all", (event, path, stats) => {
      // A file is "added" when the watcher first meets it, and may have been saved since the worker read it.
      if (!this.matters(path) || (event === "add" && stats!.ctimeMs < this.since)) return;
      clearTimeout(this.timer);
      this.timer = setTimeout(changed, QUIET_MS);
    });
  }

  /** Starts over, for a new worker. */
  reset(): void {
    const { file, root, tsconfig = join(root, "tsconfig.json") } = this.project;
    this.loaded.clear();
    this.since = Date.now();
    this.searching = false;
    for (const path of [file, tsconfig, join(root, "package.json")]) this.add(path);
  }

  add(file: string): void {
    if (this.loaded.has(file)) return;
    this.loaded.add(file);
    this.watcher.add(file);
  }

  /** An import is missing, and may turn up anywhere in the project. */
  search(): void {
    this.searching = true;
    this.watcher.add(this.project.root);
  }

  close(): Promise<void> {
    clearTimeout(this.timer);
    return this.watcher.close();
  }

  private matters(path: string): boolean {
    return this.loaded.has(path) || (this.searching && SOURCE.test(path));
  }
}
