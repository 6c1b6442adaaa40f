import type { ts } from "ts-morph";
import type { Routes } from "../../types/api/description.js";
import { createProblem, locateNode, type Place, type Problem } from "../problem.js";
import type { Project } from "../project/program.js";
import { findGraphs, type NamedGraph } from "../read/graphs.js";
import { applyEdits, detectLineEnd } from "./edits.js";
import {
  findImportUses,
  findRoutesImports,
  importRoutes,
  importsOwnRoutes,
  listSpecifiers,
  type RoutesImport,
} from "./imports.js";
import { isManaged, nameRoutes } from "./names.js";
import { dependsOnAny, findObstacles } from "./obstacles.js";
import { findRoutesOption, passRoutes } from "./option.js";
import { markOptionalNodes } from "./optional.js";
import { printRoutesFile } from "./routes-file.js";

/** A graph that codegen found, at its call of `compile`. */
export interface FoundGraph extends Place {
  /** The name of the variable or function that holds it. */
  readonly name: string;
  /** Its node names are only known as `string`, so it gets no routes. */
  readonly dynamic: boolean;
  /** `null` if they cannot be known: the graph is dynamic, or has a problem. */
  readonly routes: Routes | null;
}

/** What should become of one source file. It holds no types, so it can be kept while the file and its imports stay. */
export interface FilePlan {
  readonly path: string;
  readonly graphs: readonly FoundGraph[];
  readonly problems: readonly Problem[];
  /** With more of the project in sight, it might be different. */
  readonly needsWholeProgram: boolean;
  /** Absent if the file and its routes file are to be left alone. */
  readonly texts?: FileTexts | undefined;
}

/** A source file before and after its edits, and its routes file. */
interface FileTexts {
  readonly before: string;
  readonly after: string;
  /** `undefined` if there should be no routes file. */
  readonly routes: string | undefined;
  /** The source imports its routes file already. */
  readonly importsRoutes: boolean;
}

/** Works out a file's routes, and the edits that make its graphs take them. */
export function planFile(project: Project, program: ts.Program, file: ts.SourceFile): FilePlan {
  const graphs = findGraphs(program, file);
  const imports = findRoutesImports(
    file,
    graphs.flatMap((graph) => findRoutesOption(graph)?.getText() ?? []),
  );
  const imported = new Map(imports.flatMap(listSpecifiers).map((one) => [one.name.text, one]));
  const obstacles = new Map(graphs.filter(({ types }) => types.nodes).map((graph) => [graph, findObstacles(graph)]));
  const isKnown = (graph: NamedGraph): boolean => obstacles.get(graph)?.length === 0;
  const managed = graphs.filter((graph) => isManaged(graph, imported));
  const named = nameRoutes(managed.filter(isKnown), graphs, imported);

  // While the file uses routes that cannot be written anew, the old ones stay.
  const stranded = [...imported].flatMap(([name, one]) =>
    named.has(name) ? [] : findImportUses(program.getTypeChecker(), one),
  );
  const causes = managed.flatMap((graph) => obstacles.get(graph) ?? []);
  const problems = causes.length > 0 ? causes : stranded.map(reportUnusableImport);
  return {
    path: file.fileName,
    graphs: graphs.map((graph) => ({
      name: graph.name,
      ...locateNode(graph.call.node.expression.name),
      dynamic: !graph.types.nodes,
      routes: isKnown(graph) ? markOptionalNodes(graph) : null,
    })),
    problems,
    needsWholeProgram: problems.length > 0 || graphs.some(dependsOnAny),
    texts: stranded.length > 0 ? undefined : printTexts(project, file, imports, named),
  };
}

function printTexts(
  project: Project,
  file: ts.SourceFile,
  imports: RoutesImport[],
  named: Map<string, NamedGraph>,
): FileTexts {
  const getExportName = (local: string): string =>
    imports.flatMap(listSpecifiers).find(({ name }) => name.text === local)?.propertyName?.text ?? local;
  const edits = [
    ...importRoutes(project, file, imports, new Map([...named.keys()].map((local) => [local, getExportName(local)]))),
    ...[...named].flatMap(([local, graph]) => passRoutes(graph, local)),
  ];
  const exports = new Map([...named].map(([local, graph]) => [getExportName(local), markOptionalNodes(graph)]));
  return {
    before: file.text,
    after: applyEdits(file.text, edits),
    routes: exports.size > 0 ? printRoutesFile(exports).replaceAll("\n", detectLineEnd(file.text)) : undefined,
    importsRoutes: imports.some(importsOwnRoutes),
  };
}

function reportUnusableImport(use: ts.Identifier): Problem {
  const message = `'${use.text}' belongs to no graph whose routes can be read. Check that stepgraph is installed and that the builder is not any. If the graph is dynamic or gone, remove this.`;
  return createProblem(use, "unreadable-graph", message);
}
