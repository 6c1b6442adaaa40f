import { parse } from "node:path";
import { checkOption, GraphError } from "../../core/errors.js";
import { type Fields, isPlainObject } from "../../core/freeze.js";
import { HostedGraph } from "../../integration/index.js";
import type { Schedule } from "../../runner/types.js";

/** What a file offers to `stepgraph dev`. */
export interface GraphExports {
  readonly graphs: ReadonlyMap<string, HostedGraph>;
  /** By graph, the export that holds it, followed by its key if that is an object. */
  readonly paths: ReadonlyMap<string, readonly string[]>;
  /** Its `devContext`: the part of the context that nobody can type into a form. */
  readonly context: unknown;
  /** Its `devSchedules`, which the runner has yet to check. */
  readonly schedules: Readonly<Record<string, Schedule>>;
}

/** Finds the graphs that a file exports: by themselves, or in an object. */
export function findExports(namespace: Fields, file: string): GraphExports {
  const {
    default: main,
    devContext,
    devSchedules = {},
    ...named
  } = Object(Object(namespace.default).__esModule ? namespace.default : namespace);
  checkOption("devSchedules", devSchedules, isPlainObject(devSchedules), "an object such as { name: schedule }");
  const direct = [
    ...Object.entries(named).map(([name, value]) => ({ name, value, path: [name] })),
    { name: String(main?.name || parse(file).name), value: main, path: ["default"] },
  ];
  const nested = direct.flatMap(({ value: object, path }) =>
    Object.entries(isPlainObject(object) ? object : {}).map(([name, value]) => ({
      name,
      value,
      path: [...path, name],
    })),
  );
  const all = [...direct, ...nested];

  const [graphs, paths] = [new Map<string, HostedGraph>(), new Map<string, readonly string[]>()];
  const seen = new Set<unknown>();
  for (const { name, value, path } of all) {
    const graph = HostedGraph.from(value);
    // Node also gives a CommonJS file's exports as a whole, under this name.
    if (name === "module.exports" || !graph || seen.has(value)) continue;
    seen.add(value);
    if (graphs.has(name)) throw new GraphError("INVALID_GRAPH", `Two graphs are exported as '${name}'. Rename one.`);
    graphs.set(name, graph);
    paths.set(name, path);
  }
  if (graphs.size > 0) return { graphs, paths, context: devContext, schedules: devSchedules };
  const builder = all.find(({ value }) => typeof Object(value).addNode === "function")?.name;
  const fix = builder
    ? `'${builder}' is a builder: export what its compile() returns`
    : "Add: export const graph = builder.compile()";
  throw new GraphError("INVALID_GRAPH", `The file exports no compiled graph. ${fix}.`);
}
