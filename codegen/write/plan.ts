import { ts } from "ts-morph";
import type { Routes } from "../../types/description.js";
import { type Place, type Problem, placeOf, problemAt } from "../problem.js";
import type { Project } from "../project/program.js";
import { type Compiled, graphsIn, unused } from "../read/graphs.js";
import { obstaclesOf } from "../read/obstacles.js";
import { applyEdits, lineEndOf } from "./edits.js";
import { importRoutes, isOwn, namesOf, routesImports, usesOf } from "./imports.js";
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
  /** Absent if the file and its routes file are to be left alone. */
  readonly texts?: {
    readonly before: string;
    readonly after: string;
    /** `undefined` if there should be no routes file. */
    readonly routes: string | undefined;
    /** The source imports its routes file already. */
    readonly isWired: boolean;
  };
}

/** Works out a file's routes, and the edits that make its graphs take them. */
export function planFile(project: Project, checker: ts.TypeChecker, file: ts.SourceFile): Plan {
  const graphs = graphsIn(checker, file);
  const given = new Map(graphs.map((graph) => [graph, givenRoutes(graph)]));
  const imports = routesImports(
    file,
    [...given.values()].map((value) => value?.getText() ?? ""),
  );
  const imported = new Map(imports.flatMap(namesOf).map((one) => [one.name.text, one]));

  // Routes that the user wrote, and JavaScript files, are the user's to keep up.
  const isOurs = (graph: Compiled, value = given.get(graph)): boolean =>
    /tsx?$/.test(file.fileName) &&
    (!value || (ts.isIdentifier(value) && (imported.has(value.text) || !isDeclared(checker, value.text, value))));
  const obstacles = new Map(graphs.map((graph) => [graph, graph.facts.nodes ? obstaclesOf(graph) : undefined]));
  const isKnown = (graph: Compiled): boolean => obstacles.get(graph)?.length === 0;
  const problems = graphs.flatMap((graph) => (isOurs(graph) && obstacles.get(graph)) || []);
  const found = graphs.map((graph) => ({
    name: graph.name,
    ...placeOf(graph.call.expression.name),
    dynamic: !graph.facts.nodes,
    routes: isKnown(graph) ? graph.routes : null,
  }));

  const isTaken = (name: string, graph: Compiled): boolean =>
    !imported.has(name) && isDeclared(checker, name, graph.call);
  const locals = nameRoutes(
    graphs.filter((graph) => isOurs(graph) && isKnown(graph)),
    graphs.length,
    given,
    isTaken,
  );
  const stranded = [...imported.values()]
    .filter(({ name }) => !locals.has(name.text))
    .flatMap((one) => usesOf(checker, one));
  if (stranded.length > 0)
    return {
      path: file.fileName,
      graphs: found,
      problems: problems.length > 0 ? problems : stranded.map(withoutGraph),
    };

  const exported = (local: string): string => imported.get(local)?.propertyName?.text ?? local;
  const edits = [
    ...importRoutes(project, file, imports, new Map([...locals.keys()].map((local) => [local, exported(local)]))),
    ...[...locals].flatMap(([local, graph]) => passRoutes(graph, local)),
  ];
  const exports = new Map([...locals].map(([local, { routes }]) => [exported(local), routes]));
  const routes = exports.size > 0 ? printRoutesFile(exports).replaceAll("\n", lineEndOf(file.text)) : undefined;
  const texts = { before: file.text, after: applyEdits(file.text, edits), routes, isWired: imports.some(isOwn) };
  return { path: file.fileName, graphs: found, problems, texts };
}

/** A graph keeps the name that it takes already, unless it was copied from an earlier one. */
function nameRoutes(
  graphs: readonly Compiled[],
  count: number,
  given: ReadonlyMap<Compiled, ts.Expression | undefined>,
  isTaken: (name: string, graph: Compiled) => boolean,
): Map<string, Compiled> {
  const locals = new Map<string, Compiled>();
  const inUse = new Set([...given.values()].map((value) => value?.getText()));
  for (const graph of graphs) {
    const present = given.get(graph)?.getText();
    const isUnfit = (name: string): boolean => locals.has(name) || inUse.has(name) || isTaken(name, graph);
    const fresh = count === 1 && !isUnfit("routes") ? "routes" : unused(`${graph.name}Routes`, isUnfit);
    locals.set(present !== undefined && !locals.has(present) ? present : fresh, graph);
  }
  return locals;
}

function isDeclared(checker: ts.TypeChecker, name: string, at: ts.Node): boolean {
  return (
    checker.resolveName(name, at, ts.SymbolFlags.Value | ts.SymbolFlags.Type | ts.SymbolFlags.Alias, false) !==
    undefined
  );
}

function withoutGraph(use: ts.Identifier): Problem {
  const message = `'${use.text}' belongs to no graph whose routes can be read. Check that stepgraph is installed and that the builder is not any. If the graph is dynamic or gone, remove this.`;
  return problemAt(use, "unreadable-graph", message);
}
