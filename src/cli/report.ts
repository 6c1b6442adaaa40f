import { formatProblem, type Problem } from "../../codegen/problem.js";
import type { WatchCallbacks } from "../../codegen/watch.js";
import { paint, printError } from "./paint.js";

/** The option that names a tsconfig. */
export const PROJECT_OPTION = { project: { type: "string", short: "p" } } as const;

/** The option that keeps a command running. */
export const WATCH_OPTION = { watch: { type: "boolean", short: "w" } } as const;

/** Prints problems as tsc does. */
export function printProblems(problems: readonly Problem[], stream: NodeJS.WriteStream): void {
  for (const problem of problems)
    stream.write(`${formatProblem(problem).replace(/(?<=\): )error/, (word) => paint("red", word, stream))}\n`);
}

/** A number with its noun. */
export function pluralize(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** The callbacks of a watch. They print a result or an error only if its key differs from that of the one before. */
export function createWatchPrinter<Result>(
  print: (result: Result) => void,
  toKey: (result: Result) => string,
): WatchCallbacks<Result> {
  let last: string | undefined;
  return {
    onResult(result) {
      const key = toKey(result);
      if (key !== last) print(result);
      if (last === undefined) console.error("Watching for changes.");
      last = key;
    },
    onError(error) {
      if (String(error) !== last) printError(error);
      last = String(error);
    },
  };
}
