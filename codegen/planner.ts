import type { ts } from "ts-morph";
import type { Problem } from "./problem.js";
import { checkerOf, programAround, syntaxProblems, wholeProgram } from "./project/program.js";
import type { Member } from "./project/projects.js";
import { dependentsOf } from "./project/sources.js";
import { type Plan, planFile } from "./write/plan.js";

/** The plans for a project's files. With a syntax error there are none, since types cannot be trusted then. */
export interface Planned {
  readonly plans: readonly Plan[];
  readonly syntax: readonly Problem[];
}

/** Plans one project, time after time, and reads again only the graphs that a change can have reached. */
export class Planner {
  private readonly plans = new Map<string, Plan>();
  /** The files of packages that the plans rest on. Nothing tells which of the project's files import them. */
  private readonly foreign = new Set<string>();
  private settings = "";
  private sources: Member["sources"] = new Map();

  plan(project: Member, changed: ReadonlySet<string>): Planned {
    this.forget(project, changed);
    const candidates = project.own.filter(({ candidate }) => candidate).map(({ path }) => path);
    const due = candidates.filter((path) => !this.plans.has(path));
    let syntax = due.length > 0 ? this.read(project, programAround(project, due), due) : [];

    // A type that is unknown may come from a package that only some other file imports.
    const doubtful = due.filter((path) => this.plans.get(path)?.isDoubtful);
    if (doubtful.length > 0) syntax = this.read(project, wholeProgram(project), doubtful);
    return { plans: syntax.length > 0 ? [] : candidates.map((path) => this.plans.get(path)!), syntax };
  }

  private read(project: Member, program: ts.Program, paths: readonly string[]): Problem[] {
    const syntax = syntaxProblems(program);
    for (const { fileName } of program.getSourceFiles()) if (!project.sources.has(fileName)) this.foreign.add(fileName);
    for (const path of paths) {
      const file = syntax.length > 0 ? undefined : program.getSourceFile(path);
      if (file) this.plans.set(path, planFile(project, checkerOf(program), file));
      else if (syntax.length > 0) this.plans.delete(path);
      else this.plans.set(path, { path, graphs: [], problems: [], isDoubtful: false });
    }
    return syntax;
  }

  private forget({ config, sources }: Member, changed: ReadonlySet<string>): void {
    const settings = JSON.stringify([config.options, config.projectReferences]);
    const scans = [this.sources, sources];
    const cameOrWent = scans
      .flatMap((scan) => [...scan.keys()])
      .filter((path) => !scans.every((scan) => scan.has(path)));
    const reached = new Set(scans.flatMap((scan) => [...dependentsOf([...changed, ...cameOrWent], scan)]));
    const reachesAll =
      settings !== this.settings ||
      [...reached].some((path) => scans.some((scan) => scan.get(path)?.global) || this.foreign.has(path));
    for (const [path, { isDoubtful }] of this.plans)
      if (reachesAll || reached.has(path) || (isDoubtful && reached.size > 0)) this.plans.delete(path);
    this.settings = settings;
    this.sources = sources;
  }
}
