import { dirname } from "node:path";
import { ts } from "ts-morph";
import { checkChoice } from "../src/core/errors.js";
import { checkKeys, suggestName } from "../src/core/suggest.js";
import { toDot } from "../src/drawing/dot.js";
import { toMermaid } from "../src/drawing/mermaid.js";
import { toSvg } from "../src/drawing/svg.js";
import type { GraphDescription } from "../types/api/description.js";
import { formatPath, formatProblem } from "./problem.js";
import {
  createDefaultConfig,
  findConfig,
  findNearestConfig,
  throwInvalidProject,
  toAbsolutePath,
} from "./project/config.js";
import { FileCache } from "./project/files.js";
import { createPartialProgram, findSyntaxProblems, getChecker, type Project } from "./project/program.js";
import { loadProjects } from "./project/projects.js";
import { describeGraph } from "./read/description.js";
import { findGraphs, readGraph, type SourceGraph } from "./read/graphs.js";
import { Value } from "./read/value.js";

const RENDERERS = { mermaid: toMermaid, svg: toSvg, dot: toDot };

/** The formats that {@link draw} gives. */
export type Format = keyof typeof RENDERERS;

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
export function draw(file: string, options: DrawOptions = {}): string {
  checkKeys("draw", options, ["project", "graph", "format"]);
  const { format = "mermaid", ...rest } = options;
  return getRenderer(format)(describeFile(file, rest).description);
}

/** The function that draws in a format. */
export function getRenderer(format: string): (description: GraphDescription) => string {
  checkChoice("The format", format, Object.keys(RENDERERS));
  return format === "svg" || format === "dot" ? RENDERERS[format] : RENDERERS.mermaid;
}

/** Gives a graph's nodes and edges as `describe()` does, from its source and without running it. */
export function describeFile(file: string, options: DescribeOptions = {}): DescribedGraph {
  checkKeys("describeFile", options, ["project", "graph"]);
  const graphs = loadGraphs(toAbsolutePath(file), options);
  const outermost = listOutermost(graphs);
  const name = options.graph ?? outermost.at(-1) ?? [...graphs.keys()].at(-1);
  if (name === undefined)
    throwInvalidProject(
      `There is no graph in ${formatPath(file)}: it neither compiles nor exports one. Check that stepgraph is installed.`,
    );
  const graph =
    graphs.get(name) ??
    throwInvalidProject(`There is no graph '${name}' in ${formatPath(file)}.${suggestName(name, graphs.keys())}`);
  return { name, description: describeGraph(graph), others: outermost.filter((other) => other !== name) };
}

/** Parses a file, with what it imports, under the settings of its project. */
export function loadSource(path: string, options: DescribeOptions = {}): { program: ts.Program; file: ts.SourceFile } {
  if (!ts.sys.fileExists(path)) throwInvalidProject(`There is no file ${formatPath(path)}. Check the path.`);
  const program = createPartialProgram(findOwningProject(path, options), [path]);
  const file =
    program.getSourceFile(path) ??
    throwInvalidProject(`${formatPath(path)} is not a TypeScript file. Name the source of the graph.`);
  const syntax = findSyntaxProblems(program);
  if (syntax.length > 0)
    throwInvalidProject(["Cannot draw with a syntax error.", ...syntax.map(formatProblem)].join("\n"));
  return { program, file };
}

/** The graphs that a file compiles, or else the graphs and builders that it exports. */
function loadGraphs(path: string, options: DescribeOptions): Map<string, SourceGraph> {
  const { program, file } = loadSource(path, options);
  const checker = getChecker(program);
  const compiled = findGraphs(program, file);
  if (compiled.length > 0) return new Map(compiled.map((graph) => [graph.name, graph]));
  const module = checker.getSymbolAtLocation(file);
  return new Map(
    (module ? checker.getExportsOfModule(module) : []).flatMap((symbol) => {
      const { valueDeclaration } = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
      const graph = valueDeclaration && readGraph(new Value(program, valueDeclaration));
      return graph ? [[symbol.name, graph] as const] : [];
    }),
  );
}

function findOwningProject(path: string, options: DescribeOptions): Project {
  const files = new FileCache();
  const config = options.project === undefined ? findNearestConfig(dirname(path)) : findConfig(options);
  const projects = config === undefined ? [] : loadProjects(config, files);
  const owner = projects.find(({ ownSources }) => ownSources.some((source) => source.path === path));
  return (
    owner ??
    (path.endsWith("js") ? undefined : projects[0]) ?? { config: createDefaultConfig(path), sources: new Map(), files }
  );
}

function listOutermost(graphs: ReadonlyMap<string, SourceGraph>): string[] {
  const nested = new Set(
    [...graphs.values()].flatMap(({ nodes }) => nodes.map(({ body }) => readGraph(body)?.call?.node)),
  );
  return [...graphs].filter(([, { call }]) => !call || !nested.has(call.node)).map(([name]) => name);
}
