import { parseArgs } from "node:util";
import { check } from "../../codegen/check.js";
import { count, PROJECT, printProblems } from "./report.js";

/** `stepgraph check` */
export function run(args: string[]): number {
  const { graphs, problems } = check(parseArgs({ args, options: PROJECT }).values);
  printProblems(problems, process.stdout);
  console.log(`${count(graphs, "graph")}, ${count(problems.length, "problem")}.`);
  return problems.length > 0 ? 1 : 0;
}
