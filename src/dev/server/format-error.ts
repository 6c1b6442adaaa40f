import { sep } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { AbortError, GraphError } from "../../core/errors.js";
import { isInterrupt } from "../../core/interrupt.js";

/** Frames of Node and of this package tell the user nothing. */
const NOISE = ["node:", "(<anonymous>)"].concat(
  `${import.meta.dirname.replaceAll(sep, "/")}/`,
  `${pathToFileURL(import.meta.dirname).href}/`,
);

/** An error as the user needs it: its message, the frames in their own code, and its causes. */
export function formatError(thrown: unknown, seen = new Set<unknown>()): string {
  if (!(thrown instanceof Error)) return inspect(thrown);
  const isNoise = (line: string): boolean =>
    /^\s+at /.test(line) && NOISE.some((part) => line.replaceAll(sep, "/").includes(part));
  const text = (thrown.stack ?? String(thrown)).split("\n").filter((line) => !isNoise(line));
  if (thrown.message.startsWith("await is only valid in async functions"))
    text.push('This file counts as CommonJS. Add "type": "module" to package.json, or end its name in .mts.');
  if (thrown.message.includes("does not provide an export named"))
    text.push(
      "If that is a type, write `export type` or `import type`. With isolatedModules, tsc finds each such place.",
    );
  if (thrown.cause !== undefined && !seen.add(thrown).has(thrown.cause))
    text.push(`Caused by ${formatError(thrown.cause, seen)}`);
  return text.join("\n");
}

/** What the user's code threw, from within the library's error: in a node, a router, a reducer or a schema. */
export function formatCause(error: unknown): string | undefined {
  if (isInterrupt(error) || error instanceof AbortError) return undefined;
  if (!(error instanceof GraphError)) return formatError(error);
  if (error.cause instanceof Error || error.code === "NODE_FAILED") return formatCause(error.cause);
  // An error of the library's own has a stack worth showing only if the user's code made the call.
  const text = formatError(error);
  return error.cause === undefined && /^\s+at /m.test(text) ? text : undefined;
}
