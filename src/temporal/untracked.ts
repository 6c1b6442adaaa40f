import { GraphError } from "../core/errors.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import type { Program } from "../pregel/program.js";

// An untracked value is never stored, and whatever passes between processes is. So it stays on the worker that has it.

/** Those of an object's keys that are untracked. */
export function findUntracked(program: Program | undefined, values: unknown): string[] {
  if (!program || program.facade || !isPlainObject(values)) return [];
  return Object.keys(values).filter((name) => program.keys.get(name)?.kind === "untracked");
}

/** A state or an update, without its untracked keys. */
export function omitUntracked(program: Program | undefined, values: unknown): unknown {
  const names = findUntracked(program, values);
  if (names.length === 0) return values;
  return Object.fromEntries(Object.entries(values as Fields).filter(([name]) => !names.includes(name)));
}

/** The error for a queued node that uses an untracked key. */
export function createUntrackedError(node: string, verb: "reads" | "writes", key: string): GraphError {
  const problem = `Node '${node}' runs on a task queue and ${verb} '${key}', which is untracked and cannot leave its process.`;
  return new GraphError("UNSTORABLE_VALUE", `${problem} Keep it in the context, or take taskQueue off the node.`);
}
