import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

// A test lets a node go on by making a file, so that nothing depends on the machine's speed.

export async function waitFor(file: string, signal?: AbortSignal) {
  while (!existsSync(file)) await sleep(10, undefined, { signal });
}

/** Keeps the whole process busy meanwhile. */
export function blockUntil(file: string) {
  while (!existsSync(file)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
}
