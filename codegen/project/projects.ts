import { readConfigs } from "./config.js";
import type { Files } from "./files.js";
import type { Project } from "./program.js";
import { type Source, scanSources } from "./sources.js";

/** A project, with the files that it answers for. */
export interface Member extends Project {
  readonly own: readonly Source[];
}

/** A project and all that it references. A file belongs to the first that lists it, or else to the first that imports it. */
export function loadProjects(path: string, files: Files): Member[] {
  const projects = readConfigs(path).map((config) => ({ config, files, sources: scanSources(config, files) }));
  const owners = new Map<string, Project>();
  for (const project of projects.toReversed()) for (const file of project.sources.keys()) owners.set(file, project);
  for (const project of projects.toReversed()) for (const file of project.config.fileNames) owners.set(file, project);
  return projects.map((project) => ({
    ...project,
    own: [...project.sources.values()].filter((source) => owners.get(source.path) === project),
  }));
}
