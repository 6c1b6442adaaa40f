import { endlessCycles } from "./checks/endless-cycles.js";
import { hiddenWrites } from "./checks/hidden-writes.js";
import { unusedTargets } from "./checks/unused-targets.js";
import { suppliesIn, suppliesOf, unwrittenKeys } from "./checks/unwritten-keys.js";
import { inOrder, noGraph, type Problem } from "./problem.js";
import { findConfig, type ProjectOptions } from "./project/config.js";
import { Files } from "./project/files.js";
import { checkerOf, syntaxProblems, wholeProgram } from "./project/program.js";
import { loadProjects, type Member } from "./project/projects.js";
import { graphsIn } from "./read/graphs.js";
import { outlineOf } from "./read/outline.js";

/** What {@link check} found. */
export interface CheckResult {
  /** How many graphs it looked at. */
  readonly graphs: number;
  readonly problems: readonly Problem[];
}

/**
 * Finds the mistakes in a project's graphs that types cannot see. It changes no file.
 *
 * @throws a `GraphError` with the code `INVALID_PROJECT`, if the tsconfig is missing or broken
 */
export function check(options: ProjectOptions = {}): CheckResult {
  const path = findConfig(options);
  const results = loadProjects(path, new Files()).map(checkProject);
  const graphs = results.reduce((sum, result) => sum + result.graphs, 0);
  const problems = inOrder(results.flatMap((result) => result.problems));
  return { graphs, problems: graphs + problems.length > 0 ? problems : [noGraph(path)] };
}

function checkProject(project: Member): CheckResult {
  const program = wholeProgram(project);
  const syntax = syntaxProblems(program);
  if (syntax.length > 0) return { graphs: 0, problems: syntax };

  const checker = checkerOf(program);
  const files = project.own.flatMap(({ path }) => program.getSourceFile(path) ?? []);
  const graphs = files
    .flatMap((file) => graphsIn(checker, file))
    .map((graph) => [graph, outlineOf(graph.tracker, graph.chain)] as const);
  const supplies = [
    ...files.flatMap((file) => suppliesIn(checker, file)),
    ...graphs.flatMap((one) => suppliesOf(...one)),
  ];
  const checks = [hiddenWrites, unusedTargets, endlessCycles, unwrittenKeys];
  return { graphs: graphs.length, problems: graphs.flatMap((one) => checks.flatMap((find) => find(...one, supplies))) };
}
