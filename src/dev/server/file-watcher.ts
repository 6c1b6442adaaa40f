import { readdirSync, type Stats, stat, unwatchFile, watchFile } from "node:fs";
import { join } from "node:path";
import type { DevProject } from "./project.js";

const POLL_MS = 200;
/** An editor or a formatter may save several files in a row. */
const DEBOUNCE_MS = 50;
const MAX_FOLDERS = 2_000;

/**
 * Watches the files that workers have loaded. It polls them by path, which also follows a file that is
 * replaced, that does not exist yet, or that lies on a container's mount.
 */
export class FileWatcher {
  private readonly watched = new Set<string>();
  private folders: string[] = [];
  private since = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly project: DevProject,
    private readonly onChange: () => void,
  ) {}

  /** Readies for a new worker. Files stay watched, since it may end before it can tell what it has loaded. */
  reset(): void {
    const { file, root, tsconfig = join(root, "tsconfig.json") } = this.project;
    this.unwatch(this.folders.splice(0));
    this.since = Date.now();
    for (const path of [file, tsconfig, join(root, "package.json")]) this.add(path);
  }

  add(path: string): void {
    if (this.watched.has(path)) return;
    this.watched.add(path);
    watchFile(path, { interval: POLL_MS }, (now, before) => now.ctimeMs !== before.ctimeMs && this.scheduleChange());
    // It may have been saved since the worker read it.
    stat(
      path,
      (_, stats?: Stats) =>
        stats && stats.ctimeMs > this.since && stats.ctimeMs < Date.now() + 1 && this.scheduleChange(),
    );
  }

  /** An import is missing, and may turn up anywhere in the project. A folder changes when it gets a new entry. */
  watchFolders(): void {
    const folders = [this.project.root];
    for (const folder of folders) if (folders.length < MAX_FOLDERS) folders.push(...listFolders(folder));
    this.folders = [...folders, join(this.project.root, "node_modules")];
    for (const folder of this.folders) this.add(folder);
  }

  close(): void {
    clearTimeout(this.timer);
    this.unwatch([...this.watched]);
  }

  private unwatch(paths: readonly string[]): void {
    for (const path of paths) {
      unwatchFile(path);
      this.watched.delete(path);
    }
  }

  private scheduleChange(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.onChange, DEBOUNCE_MS);
  }
}

function listFolders(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
      .map(({ name }) => join(folder, name));
  } catch {
    // It is gone, or not ours to read.
    return [];
  }
}
