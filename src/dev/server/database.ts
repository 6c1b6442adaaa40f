import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { SqliteDatabase } from "../../backends/sqlite/index.js";
import { GraphError } from "../../core/errors.js";
import { hasDriver, openFile } from "../../integration/sqlite.js";
import type { DevProject } from "./project.js";
import { openWithWasm } from "./wasm-sqlite.js";

// Node 20 has no SQLite. Unless the project has installed a driver, the inspector uses a build in WebAssembly. That reads
// and writes the same files, but cannot take the system's locks, so it has to be alone with its file.

/** Opens a database that ends with this process. */
export function openMemoryDatabase(): SqliteDatabase {
  return hasDriver() ? openFile(":memory:") : openWithWasm(":memory:");
}

/** Opens the file that keeps a project's threads. */
export function openDatabase({ root, database: path }: DevProject): SqliteDatabase {
  // Threads hold whatever the graph handled, so they stay away from other users and from Git.
  mkdirSync(join(root, ".stepgraph"), { recursive: true, mode: 0o700 });
  writeFileSync(join(root, ".stepgraph", ".gitignore"), "*\n");
  const isAlone = !hasDriver();
  enter(path, isAlone);
  const database = isAlone ? openWithWasm(path) : openFile(path);
  // Otherwise each write of a trace waits for the disk. The checkpointer asks for more where it needs to.
  database.exec("PRAGMA busy_timeout = 5000; PRAGMA synchronous = NORMAL");
  return database;
}

/** Leaves a note that this process has the file open, and refuses to share it with one that has to be alone. */
function enter(path: string, isAlone: boolean): void {
  const folder = `${path}.users`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${process.pid} ${isAlone ? "alone" : "shared"}`), "");
  process.on("exit", () => leaveDatabase(path, process.pid));
  for (const note of readdirSync(folder)) {
    const pid = Number.parseInt(note, 10);
    if (!isRunning(pid)) leaveDatabase(path, pid);
    else if (pid !== process.pid && (isAlone || note.endsWith("alone"))) {
      leaveDatabase(path, process.pid);
      const fix = `Stop it, or use Node 22.13 or later for both. If there is none, delete '${folder}'.`;
      throw new GraphError(
        "STORAGE_FAILED",
        `Another stepgraph dev (process ${pid}) has this file's threads open. ${fix}`,
      );
    }
  }
}

/** Removes the note of a process that has ended. */
export function leaveDatabase(path: string, pid: number | undefined): void {
  for (const kind of ["alone", "shared"]) rmSync(join(`${path}.users`, `${pid} ${kind}`), { force: true });
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
