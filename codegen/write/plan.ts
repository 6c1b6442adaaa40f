import type { ts } from "ts-morph";
import type { Routes } from "../../types/api/description.js";
import { type Place, type Problem, placeOf, problemAt } from "../problem.js";
import type { Project } from "../project/program.js";
import { type Compiled, graphsIn } from "../read/graphs.js";
import { obstaclesOf, restsOnAny } from "../read/obstacles.js";
import { applyEdits, lineEndOf } from "./edits.js";
import { importRoutes, isOwn, namesOf, type RoutesImport, routesImports, usesOf } from "./imports.js";
import { isManaged, nameRoutes } from "./names.js";
import { givenRoutes, passRoutes } from "./option.js";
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
export interface Plan {
  readonly path: string;
  readonly graphs: readonly FoundGraph[];
  readonly problems: readonly Problem[];
  /** With more of the project in sight, it might be different. */
  readonly isDoubtful: boolean;
  /** Absent if the file and its routes file are to be left alone. */
  readonly texts?: Texts | undefined;
}

/** A source file before and after its edits, and its routes file. */
export interface Texts {
  readonly before: string;
  readonly after: string;
  /** `undefined` if there should be no routes file. */
  readonly routes: string | undefined;
  /** The source imports its routes file already. */
  readonly isWired: boolean;
}

/** Works out a file's routes, and the edits that make its graphs take them. */
export function planFile(project: Project, checker: ts.TypeChecker, file: ts.SourceFile): Plan {
  const graphs = graphsIn(checker, file);
  const imports = routesImports(
    file,
    graphs.flatMap((graph) => givenRoutes(graph)?.getText() ?? []),
  );
  const imported = new Map(imports.flatMap(namesOf).map((one) => [one.name.text, one]));
  const obstacles = new Map(graphs.filter(({ facts }) => facts.nodes).map((graph) => [graph, obstaclesOf(graph)]));
  const isKnown = (graph: Compiled): boolean => obstacles.get(graph)?.length === 0;
  const managed = graphs.filter((graph) => isManaged(graph, imported));
  const named = nameRoutes(managed.filter(isKnown), graphs, imported);

  // While the file uses routes that cannot be written anew, the old ones stay.
  const stranded = [...imported].flatMap(([name, one]) => (named.has(name) ? [] : usesOf(checker, one)));
  const causes = managed.flatMap((graph) => obstacles.get(graph) ?? []);
  const problems = causes.length > 0 ? causes : stranded.map(withoutGraph);
  return {
    path: file.fileName,
    graphs: graphs.map((graph) => ({
      name: graph.name,
      ...placeOf(graph.call.expression.name),
      dynamic: !graph.facts.nodes,
      routes: isKnown(graph) ? graph.routes : null,
    })),
    problems,
    isDoubtful: problems.length > 0 || graphs.some(restsOnAny),
    texts: stranded.length > 0 ? undefined : textsOf(project, file, imports, named),
  };
}

function textsOf(project: Project, file: ts.SourceFile, imports: RoutesImport[], named: Map<string, Compiled>): Texts {
  const exported = (local: string): string =>
    imports.flatMap(namesOf).find(({ name }) => name.text === local)?.propertyName?.text ?? local;
  const edits = [
    ...importRoutes(project, file, imports, new Map([...named.keys()].map((local) => [local, exported(local)]))),
    ...[...named].flatMap(([local, graph]) => passRoutes(graph, local)),
  ];
  const exports = new Map([...named].map(([local, { routes }]) => [exported(local), routes]));
  return {
    before: file.text,
    after: applyEdits(file.text, edits),
    routes: exports.size > 0 ? printRoutesFile(exports).replaceAll("\n", lineEndOf(file.text)) : undefined,
    isWired: imports.some(isOwn),
  };
}

function withoutGraph(use: ts.Identifier): Problem {
  const message = `'${use.text}' belongs to no graph whose routes can be read. Check that stepgraph is installed and that the builder is not any. If the graph is dynamic or gone, remove this.`;
  return problemAt(use, "unreadable-graph", message);
}
