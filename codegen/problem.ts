import { relative } from "node:path";
import type { ts } from "ts-morph";
import { showControlCharacters } from "../src/drawing/text.js";

/** The codes of what `check` finds in a graph. A comment can silence these. */
export const CHECK_CODES = [
  "unknown-key",
  "wrong-type",
  "wrong-target",
  "unused-target",
  "returned-state",
  "never-written",
  "endless-cycle",
  "defeated-goto",
  "empty-fan-out",
  "double-start",
  "blocking-wait",
  "cannot-wait",
  "unhandled-timeout",
] as const;

/** What kind of problem was found, as a name that stays the same across releases. */
export type ProblemCode =
  | "syntax"
  | "no-graph"
  | "unknown-targets"
  | "hidden-target"
  | "unseen-call"
  | "unreadable-graph"
  | "cannot-write"
  | "unused-ignore"
  | (typeof CHECK_CODES)[number];

/** A place in a file. Lines and columns count from 1. */
export interface Place {
  /** An absolute path. */
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

/** Something that is wrong in a project. Its message names the cause and the fix. */
export interface Problem extends Place {
  readonly code: ProblemCode;
  readonly message: string;
}

/** Where a piece of source starts. */
export function locateNode(node: ts.Node): Place {
  return locateOffset(node.getSourceFile(), node.getStart());
}

/** Where an offset into a file is. */
export function locateOffset(file: ts.SourceFile, offset: number): Place {
  const { line, character } = file.getLineAndCharacterOfPosition(offset);
  return { file: file.fileName, line: line + 1, column: character + 1 };
}

/** A problem with a piece of source, or with a whole file. */
export function createProblem(where: ts.Node | string, code: ProblemCode, message: string): Problem {
  return { ...(typeof where === "string" ? { file: where, line: 1, column: 1 } : locateNode(where)), code, message };
}

/** Each problem once, by file and line. */
export function sortProblems(problems: readonly Problem[]): Problem[] {
  const distinct = new Map(problems.map((problem) => [JSON.stringify(problem), problem]));
  return [...distinct.values()].sort(
    (a, b) => Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line || a.column - b.column,
  );
}

/** A path as messages show it: from the current folder. */
export function formatPath(path: string): string {
  return relative(".", path) || ".";
}

/** A place in tsc's form, `file(line,column)`. */
export function formatPlace({ file, line, column }: Place): string {
  return `${formatPath(file)}(${line},${column})`;
}

/** A problem on one line, in tsc's form: `file(line,column): error code: message`. */
export function formatProblem(problem: Problem): string {
  return `${formatPlace(problem)}: error ${problem.code}: ${showControlCharacters(problem.message)}`;
}

/** The problem of a tsconfig in whose files there is no graph. */
export function createNoGraphProblem(config: string): Problem {
  const message =
    "There is no graph in this project: no file calls compile() on a StateGraph from stepgraph. Check that stepgraph is installed, and that the tsconfig includes the file.";
  return createProblem(config, "no-graph", message);
}
