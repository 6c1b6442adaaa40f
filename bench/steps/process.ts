import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

/** Medians in milliseconds: of the five rounds after a process's first, and of a second once it has warmed up. */
export interface Times {
  readonly fresh: number;
  readonly warm: number;
}

/** Runs Node, and gives the last line that it prints. */
export async function runNode(...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(process.execPath, args);
  return stdout.trim().split("\n").at(-1)!;
}

/** Times a workload in a new process. `side` is the file of a library's side, within `bench/`. */
export async function measure(side: string, storage: string, target: string, workload: string): Promise<Times> {
  const [script, file] = [join(import.meta.dirname, "measure.ts"), `../${side}.js`];
  return JSON.parse(await runNode("--import", "tsx", script, file, storage, target, workload));
}
