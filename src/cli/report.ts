import { formatProblem, type Problem } from "../../codegen/problem.js";
import { paint } from "./paint.js";

/** The option that names a tsconfig. */
export const PROJECT = { project: { type: "string", short: "p" } } as const;

/** Prints problems as tsc does. */
export function printProblems(problems: readonly Problem[], stream: NodeJS.WriteStream): void {
  for (const problem of problems)
    stream.write(`${formatProblem(problem).replace(/(?<=\): )error/, (word) => paint("red", word, stream))}\n`);
}

/** A number with its noun. */
export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
