import { dirname } from "node:path";
import { ts } from "ts-morph";
import { checkChoice } from "../src/core/errors.js";
import { suggestName } from "../src/core/suggest.js";
import { toDot } from "../src/drawing/dot.js";
import { toMermaid } from "../src/drawing/mermaid.js";
import { toSvg } from "../src/drawing/svg.js";
import type { GraphDescription } from "../types/api/description.js";
import { formatProblem, shown } from "./problem.js";
import { absolute, findConfig, looseConfig, nearestConfig, refuse } from "./project/config.js";
import { Files } from "./project/files.js";
import { checkerOf, type Project, programAround, syntaxProblems } from "./project/program.js";
import { loadProjects } from "./project/projects.js";
import { describeGraph } from "./read/description.js";
import { type Graph, graphBehind, graphsIn } from "./read/graphs.js";
import { outlineOf } from "./read/outline.js";

const DRAWERS = { mermaid: toMermaid, svg: toSvg, dot: toDot };

/** The formats that {@link draw} gives. */
export type Format = keyof typeof DRAWERS;

/** The options of {@link describeFile}. */
export interface DescribeOptions {
  /** A tsconfig file, or its folder. Default: the one nearest to the file, if there is any. */
  readonly project?: string | undefined;
  /** The variable or function that holds the graph. Default: the file's last graph that is no subgraph of another. */
  readonly graph?: string | undefined;
}

/** The options of {@link draw}. */
export interface DrawOptions extends DescribeOptions {
  /** Default: `"mermaid"`. */
  readonly format?: Format | undefined;
}

/** One of a file's graphs. */
export interface DescribedGraph {
  readonly name: string;
  readonly description: GraphDescription;
  /** The names of the file's other graphs that are no subgraphs. */
  readonly others: readonly string[];
}

/** Draws a graph from its source, without running it. */
export function draw(file: string, { format = "mermaid", ...options }: DrawOptions = {}): string {
  return drawerOf(format)(describeFile(file, options).description);
}

/** The function that draws in a format. */
export function drawerOf(format: string): (description: GraphDescription) => string {
  checkChoice("The format", format, Object.keys(DRAWERS));
  return DRAWERS[format as Format];
}

/** Gives a graph's nodes and edges as `describe()` does, from its source and without running it. */
export function describeFile(file: string, options: DescribeOptions = {}): DescribedGraph {
  const graphs = graphsOf(absolute(file), options);
  const outermost = outermostOf(graphs);
  const name = options.graph ?? outermost.at(-1) ?? [...graphs.keys()].at(-1);
  if (name === undefined)
    refuse(
      `There is no graph in ${shown(file)}: it neither compiles nor exports one. Check that stepgraph is installed.`,
    );
  const graph =
    graphs.get(name) ?? refuse(`There is no graph '${name}' in ${shown(file)}.${suggestName(name, graphs.keys())}`);
  return { name, description: describeGraph(graph), others: outermost.filter((other) => other !== name) };
}

/** The graphs that a file compiles, or else the graphs and builders that it exports. */
function graphsOf(path: string, options: DescribeOptions): Map<string, Graph> {
  if (!ts.sys.fileExists(path)) refuse(`There is no file ${shown(path)}.`);
  const program = programAround(projectOf(path, options), [path]);
  const file = program.getSourceFile(path) ?? refuse(`${shown(path)} is not a TypeScript file.`);
  const syntax = syntaxProblems(program);
  if (syntax.length > 0) refuse(["Cannot draw with a syntax error.", ...syntax.map(formatProblem)].join("\n"));

  const checker = checkerOf(program);
  const compiled = graphsIn(checker, file);
  if (compiled.length > 0) return new Map(compiled.map((graph) => [graph.name, graph]));
  const module = checker.getSymbolAtLocation(file);
  return new Map(
    (module ? checker.getExportsOfModule(module) : []).flatMap((symbol) => {
      const { valueDeclaration } = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
      const graph = graphBehind(checker, valueDeclaration);
      return graph ? [[symbol.name, graph] as const] : [];
    }),
  );
}

function projectOf(path: string, options: DescribeOptions): Project {
  const files = new Files();
  const config = options.project === undefined ? nearestConfig(dirname(path)) : findConfig(options);
  const projects = config === undefined ? [] : loadProjects(config, files);
  const owner = projects.find(({ own }) => own.some((source) => source.path === path));
  return (
    owner ?? (path.endsWith("js") ? undefined : projects[0]) ?? { config: looseConfig(path), sources: new Map(), files }
  );
}

function outermostOf(graphs: ReadonlyMap<string, Graph>): string[] {
  const nested = new Set(
    [...graphs.values()].flatMap(({ tracker, chain }) =>
      outlineOf(tracker, chain).nodes.map(({ body }) => graphBehind(tracker.checker, body)?.call),
    ),
  );
  return [...graphs].filter(([, { call }]) => !call || !nested.has(call)).map(([name]) => name);
}
