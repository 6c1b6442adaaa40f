import { parseArgs } from "node:util";
import { type CheckResult, check } from "../../codegen/check.js";
import { createWatchPrinter, PROJECT_OPTION, pluralize, printProblems, WATCH_OPTION } from "./report.js";

/** `stepgraph check` */
export async function run(args: string[]): Promise<number> {
  const { project, watch } = parseArgs({ args, options: { ...PROJECT_OPTION, ...WATCH_OPTION } }).values;
  if (watch) {
    const { watchCheck } = await import("../../codegen/watch.js");
    watchCheck({ project, ...createWatchPrinter(printCheckResult, JSON.stringify) });
    return 0;
  }
  const result = check({ project });
  printCheckResult(result);
  return result.problems.length > 0 ? 1 : 0;
}

function printCheckResult({ graphs, problems }: CheckResult): void {
  printProblems(problems, process.stdout);
  console.log(`${pluralize(graphs, "graph")}, ${pluralize(problems.length, "problem")}.`);
}
