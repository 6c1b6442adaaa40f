import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Checkpointer, type CheckpointerOptions } from "stepgraph";
import type { Check } from "stepgraph/testing";
import { afterAll, test } from "vitest";

/** Gives new paths in a folder that is removed after the file's tests. */
export function scratchFiles() {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph storage "));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  let count = 0;
  return (extension = "db") => join(folder, `${count++}.${extension}`);
}

export function conforms(checks: Check[]) {
  for (const { name, run } of checks) test(name, run);
}

/** The same storage with an empty cache, as another process sees it. */
export const cold = (checkpointer: Checkpointer, options?: CheckpointerOptions) =>
  new Checkpointer(checkpointer["~threads"].log, options);

/** The texts that are stored for a thread. */
export async function storedTexts(checkpointer: Checkpointer, threadId = "t") {
  return (await checkpointer["~threads"].log.read(threadId, 1, 2 ** 31)).map(({ text }) => text);
}

/** The paths of the databases that releases have stored, as SQLite files or PostgreSQL dumps. */
export function fixtures(ending: ".sqlite" | ".postgres.sql", subfolder = "") {
  const folder = join(import.meta.dirname, "fixtures", subfolder);
  const names = readdirSync(folder).filter((name) => name.endsWith(ending));
  if (names.length === 0) throw new Error(`There is no fixture that ends in ${ending}.`);
  return names.map((name) => [name, join(folder, name)] as const);
}
