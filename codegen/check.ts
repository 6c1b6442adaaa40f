import type { ts } from "ts-morph";
import { checkKeys } from "../src/core/suggest.js";
import { findBranchProblems } from "./checks/branches.js";
import { findDefeatedGotos } from "./checks/defeated-gotos.js";
import { findEmptyFanOuts } from "./checks/empty-fan-outs.js";
import { findEndlessCycles } from "./checks/endless-cycles.js";
import { findHiddenWrites } from "./checks/hidden-writes.js";
import { applyIgnoreComments, findIgnoreComments } from "./checks/ignores.js";
import { findImpossibleWaits } from "./checks/impossible-waits.js";
import { findReturnedState } from "./checks/returned-state.js";
import { findUnhandledTimeouts } from "./checks/unhandled-timeouts.js";
import { findUnusedTargets } from "./checks/unused-targets.js";
import { findCallerWrites, findParentWrites, findUnwrittenKeys, type OutsideWrite } from "./checks/unwritten-keys.js";
import { findWrongTargets } from "./checks/wrong-targets.js";
import { Flow } from "./flow/flow.js";
import { createNoGraphProblem, type Problem, sortProblems } from "./problem.js";
import { findConfig, type ProjectOptions } from "./project/config.js";
import { FileCache } from "./project/files.js";
import { createWholeProgram, findSyntaxProblems } from "./project/program.js";
import { loadProjects, type WorkspaceProject } from "./project/projects.js";
import { findGraphs, type SourceGraph } from "./read/graphs.js";
import { findEntrypoints, toWorkflow } from "./read/workflows.js";

/** What {@link check} found. */
export interface CheckResult {
  /** How many graphs and entrypoints it looked at. */
  readonly graphs: number;
  readonly problems: readonly Problem[];
}

/**
 * Finds the mistakes in a project's graphs that types cannot see. It changes no file.
 *
 * @throws a `GraphError` with the code `INVALID_PROJECT`, if the tsconfig is missing or broken
 */
export function check(options: ProjectOptions = {}): CheckResult {
  return new CheckRunner(options).run();
}

/** Checks a project any number of times, and parses again only the files that have changed in between. */
export class CheckRunner {
  readonly path: string;
  /** As the latest run found them. */
  projects: readonly WorkspaceProject[] = [];
  private readonly files = new FileCache();

  constructor(options: ProjectOptions) {
    checkKeys("check", options, ["project"]);
    this.path = findConfig(options);
  }

  run(): CheckResult {
    this.files.refresh();
    this.projects = loadProjects(this.path, this.files);
    const programs = this.projects.map((project) => ({ project, program: createWholeProgram(project) }));
    const syntax = programs.flatMap(({ program }) => findSyntaxProblems(program));
    if (syntax.length > 0) return { graphs: 0, problems: sortProblems(syntax) };

    const results = programs.map(({ project, program }) => checkProject(project, program));
    const graphs = results.reduce((sum, result) => sum + result.graphs, 0);
    if (graphs === 0) return { graphs, problems: [createNoGraphProblem(this.path)] };
    const comments = results.flatMap(({ files }) => files.flatMap(findIgnoreComments));
    const problems = results.flatMap((result) => result.problems);
    return { graphs, problems: sortProblems(applyIgnoreComments(problems, comments)) };
  }
}

function checkProject(project: WorkspaceProject, program: ts.Program): CheckResult & { files: ts.SourceFile[] } {
  const files = project.ownSources.flatMap(({ path }) => program.getSourceFile(path) ?? []);
  const graphs = files.flatMap((file) => findGraphs(program, file));
  const outside = [...files.flatMap((file) => findCallerWrites(program, file)), ...graphs.flatMap(findParentWrites)];
  const entrypoints = files.flatMap((file) => findEntrypoints(program, file));
  const problems = [
    ...graphs.flatMap((graph) => checkGraph(graph, outside)),
    ...findImpossibleWaits([...graphs.flatMap((graph) => toWorkflow(graph) ?? []), ...entrypoints]),
    ...files.flatMap((file) => findUnhandledTimeouts(program, file)),
  ];
  return { files, graphs: graphs.length + entrypoints.length, problems };
}

function checkGraph(graph: SourceGraph, outside: readonly OutsideWrite[]): Problem[] {
  // What follows from the ways between nodes can be said only if all the nodes and edges are known.
  const flow = graph.gaps.length === 0 ? new Flow(graph) : undefined;
  const flowChecks = [findEndlessCycles, findDefeatedGotos, findEmptyFanOuts, findBranchProblems];
  return [
    ...[findHiddenWrites, findWrongTargets, findUnusedTargets, findReturnedState].flatMap((find) => find(graph)),
    ...findUnwrittenKeys(graph, outside),
    ...(flow ? flowChecks.flatMap((find) => find(flow, graph)) : []),
  ];
}
