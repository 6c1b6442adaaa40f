import type { ts } from "ts-morph";
import type { Problem } from "./problem.js";
import { createPartialProgram, createWholeProgram, findSyntaxProblems } from "./project/program.js";
import type { WorkspaceProject } from "./project/projects.js";
import { findDependents } from "./project/sources.js";
import { type FilePlan, planFile } from "./write/plan.js";

/** The plans for a project's files. With a syntax error there are none, since types cannot be trusted then. */
export interface ProjectPlan {
  readonly plans: readonly FilePlan[];
  readonly syntax: readonly Problem[];
}

/** Plans one project, time after time, and reads again only the graphs that a change can have reached. */
export class Planner {
  private readonly plans = new Map<string, FilePlan>();
  /** The files of packages that the plans rest on. Nothing tells which of the project's files import them. */
  private readonly packageFiles = new Set<string>();
  private settings = "";
  private sources: WorkspaceProject["sources"] = new Map();

  plan(project: WorkspaceProject, changed: ReadonlySet<string>): ProjectPlan {
    this.invalidate(project, changed);
    const candidates = project.ownSources.filter(({ mayHaveGraph }) => mayHaveGraph).map(({ path }) => path);
    const due = candidates.filter((path) => !this.plans.has(path));
    let syntax = due.length > 0 ? this.read(project, createPartialProgram(project, due), due) : [];

    // A type that is unknown may come from a package that only some other file imports.
    const doubtful = due.filter((path) => this.plans.get(path)?.needsWholeProgram);
    if (doubtful.length > 0) syntax = this.read(project, createWholeProgram(project), doubtful);
    return { plans: syntax.length > 0 ? [] : candidates.flatMap((path) => this.plans.get(path) ?? []), syntax };
  }

  private read(project: WorkspaceProject, program: ts.Program, paths: readonly string[]): Problem[] {
    const syntax = findSyntaxProblems(program);
    for (const { fileName } of program.getSourceFiles())
      if (!project.sources.has(fileName)) this.packageFiles.add(fileName);
    for (const path of paths) {
      const file = syntax.length > 0 ? undefined : program.getSourceFile(path);
      if (file) this.plans.set(path, planFile(project, program, file));
      else if (syntax.length > 0) this.plans.delete(path);
      else this.plans.set(path, { path, graphs: [], problems: [], needsWholeProgram: false });
    }
    return syntax;
  }

  private invalidate({ config, sources }: WorkspaceProject, changed: ReadonlySet<string>): void {
    const settings = JSON.stringify([config.options, config.projectReferences]);
    const scans = [this.sources, sources];
    const cameOrWent = scans
      .flatMap((scan) => [...scan.keys()])
      .filter((path) => !scans.every((scan) => scan.has(path)));
    const reached = new Set(scans.flatMap((scan) => [...findDependents([...changed, ...cameOrWent], scan)]));
    const reachesAll =
      settings !== this.settings ||
      [...reached].some(
        (path) => scans.some((scan) => scan.get(path)?.mayDeclareGlobals) || this.packageFiles.has(path),
      );
    for (const [path, { needsWholeProgram }] of this.plans)
      if (reachesAll || reached.has(path) || (needsWholeProgram && reached.size > 0)) this.plans.delete(path);
    this.settings = settings;
    this.sources = sources;
  }
}
