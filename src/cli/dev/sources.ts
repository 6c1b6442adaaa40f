import { readdirSync, type Stats, stat, unwatchFile, watchFile } from "node:fs";
import { join } from "node:path";
import type { Project } from "./project.js";

const POLL_MS = 200;
/** An editor or a formatter may save several files in a row. */
const QUIET_MS = 50;
const MAX_FOLDERS = 2_000;

/**
 * Watches the files that the current worker has loaded. It polls them by path, which also follows a file that is
 * replaced, that does not exist yet, or that lies on a container's mount.
 */
export class Sources {
  private readonly watched = new Set<string>();
  private since = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly project: Project,
    private readonly changed: () => void,
  ) {}

  /** Starts over, for a new worker. */
  reset(): void {
    const { file, root, tsconfig = join(root, "tsconfig.json") } = this.project;
    this.close();
    this.since = Date.now();
    for (const path of [file, tsconfig, join(root, "package.json")]) this.add(path);
  }

  add(path: string): void {
    if (this.watched.has(path)) return;
    this.watched.add(path);
    watchFile(path, { interval: POLL_MS }, (now, before) => now.ctimeMs !== before.ctimeMs && this.notice());
    // It may have been saved since the worker read it.
    stat(
      path,
      (_, stats?: Stats) => stats && stats.ctimeMs > this.since && stats.ctimeMs < Date.now() + 1 && this.notice(),
    );
  }

  /** An import is missing, and may turn up anywhere in the project. A folder changes when it gets a new entry. */
  search(): void {
    const folders = [this.project.root];
    for (const folder of folders) if (folders.length < MAX_FOLDERS) folders.push(...foldersIn(folder));
    for (const folder of [...folders, join(this.project.root, "node_modules")]) this.add(folder);
  }

  close(): void {
    clearTimeout(this.timer);
    for (const path of this.watched) unwatchFile(path);
    this.watched.clear();
  }

  private notice(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.changed, QUIET_MS);
  }
}

function foldersIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
      .map(({ name }) => join(folder, name));
  } catch {
    // It is gone, or not ours to read.
    return [];
  }
}
