import { checkKeys } from "../src/core/suggest.js";
import { Planner } from "./planner.js";
import { createNoGraphProblem, type Problem, sortProblems } from "./problem.js";
import { findConfig, type ProjectOptions } from "./project/config.js";
import { FileCache } from "./project/files.js";
import { createWholeProgram, findSyntaxProblems } from "./project/program.js";
import { loadProjects, type WorkspaceProject } from "./project/projects.js";
import { applyChange, type Change, findOrphans, listChanges } from "./write/changes.js";
import type { FoundGraph } from "./write/plan.js";

/** The options of {@link codegen}. */
export interface CodegenOptions extends ProjectOptions {
  /** Writes nothing. `changes` then lists what is stale. */
  readonly check?: boolean | undefined;
}

/** What a run of codegen found and did. */
export interface CodegenResult {
  readonly graphs: readonly FoundGraph[];
  readonly changes: readonly Change[];
  readonly problems: readonly Problem[];
}

/**
 * Writes the routes of each graph in a project to `<file>.routes.gen.ts`, and makes its `compile` take them.
 *
 * @throws a `GraphError` with the code `INVALID_PROJECT`, if the tsconfig is missing or broken
 */
export function codegen(options: CodegenOptions = {}): CodegenResult {
  return new CodegenRunner(options).run();
}

/** Runs codegen any number of times, and keeps what has not changed in between. */
export class CodegenRunner {
  readonly path: string;
  /** As the latest run found them. */
  projects: readonly WorkspaceProject[] = [];
  private readonly files = new FileCache();
  private readonly planners = new Map<string, Planner>();
  private readonly changed = new Set<string>();

  constructor(private readonly options: CodegenOptions) {
    checkKeys("codegen", options, ["project", "check"]);
    this.path = findConfig(options);
  }

  run(): CodegenResult {
    // A run that throws leaves its changes to the next.
    for (const path of this.files.refresh()) this.changed.add(path);
    this.projects = loadProjects(this.path, this.files);
    const planned = this.projects.map((project) => this.getPlanner(project).plan(project, this.changed));
    this.changed.clear();
    const syntax = planned.flatMap((one) => one.syntax);
    if (syntax.length > 0) return { graphs: [], changes: [], problems: sortProblems(syntax) };

    const plans = planned.flatMap((one) => one.plans);
    const outcomes = plans.map(listChanges);
    const pending = [...outcomes.filter((one) => Array.isArray(one)).flat(), ...this.projects.flatMap(findOrphans)];
    const changes = [...new Map(pending.map((change) => [change.file, change])).values()];
    if (!this.options.check) for (const change of changes) applyChange(change);

    const graphs = plans.flatMap((plan) => plan.graphs);
    const problems = [
      ...plans.flatMap((plan) => plan.problems),
      ...outcomes.flatMap((one) => (Array.isArray(one) ? [] : one)),
    ];
    return {
      graphs,
      changes: changes.map(({ file, action }) => ({ file, action })),
      problems: sortProblems(graphs.length + changes.length + problems.length > 0 ? problems : this.explainNoGraph()),
    };
  }

  private getPlanner({ config: { path } }: WorkspaceProject): Planner {
    const planner = this.planners.get(path) ?? new Planner();
    this.planners.set(path, planner);
    return planner;
  }

  private explainNoGraph(): Problem[] {
    const syntax = this.projects.flatMap((project) => findSyntaxProblems(createWholeProgram(project)));
    return syntax.length > 0 ? syntax : [createNoGraphProblem(this.path)];
  }
}
