import { readConfigs } from "./config.js";
import type { FileCache } from "./files.js";
import type { Project } from "./program.js";
import { type SourceSummary, scanSources } from "./sources.js";

/** A project, with the files that it answers for. */
export interface WorkspaceProject extends Project {
  readonly ownSources: readonly SourceSummary[];
}

/** A project and all that it references. A file belongs to the first that lists it, or else to the first that imports it. */
export function loadProjects(path: string, files: FileCache): WorkspaceProject[] {
  const projects = readConfigs(path).map((config) => ({ config, files, sources: scanSources(config, files) }));
  const owners = new Map<string, Project>();
  for (const project of projects.toReversed()) for (const file of project.sources.keys()) owners.set(file, project);
  for (const project of projects.toReversed()) for (const file of project.config.fileNames) owners.set(file, project);
  return projects.map((project) => ({
    ...project,
    ownSources: [...project.sources.values()].filter((source) => owners.get(source.path) === project),
  }));
}
