import type { GraphDescription } from "../../types/api/description.js";

import { END, START } from "../core/constants.js";
import { checkOption, checkTime, GraphError } from "../core/errors.js";
import { isSchema } from "../core/schema.js";
import { suggestName } from "../core/suggest.js";
import {
  ENTERS_START,
  formatAddedTwice,
  formatNotANode,
  formatReserved,
  formatTakesPayload,
  LEAVES_END,
  NO_ENTRY,
} from "../core/wording.js";
import {
  type AnyCompileOptions,
  type Definition,
  getNodeRoutes,
  isCheckpointer,
  type NodeDefinition,
} from "./definition.js";
import { findKeyProblems } from "./keys.js";
import { findUnreachable } from "./reach.js";

/** Beyond this many, a list of problems helps nobody, and finding the nearest name for each would take long. */
const MAX_PROBLEMS = 50;

/** Throws one error with all that is wrong with a graph. */
export function validate(definition: Definition, options: AnyCompileOptions, description: GraphDescription): void {
  checkOptions(options);
  const problems = findProblems(definition, options);
  // A typo also makes its node unreachable, so that is looked for last.
  if (problems.length === 0 && (definition.dynamic || options.routes))
    problems.push(...findUnreachable(definition, description, options.routes ?? {}).slice(0, MAX_PROBLEMS));
  const [first, second] = problems;
  if (first === undefined) return;
  const text = second ? `The graph has ${problems.length} problems:\n- ${problems.join("\n- ")}` : first;
  throw new GraphError("INVALID_GRAPH", text);
}

/** What is wrong with a graph's keys, names and options. */
export function findProblems(definition: Definition, options: AnyCompileOptions): string[] {
  const problems = findKeyProblems(definition);
  for (const problem of findStructureProblems(definition, options)) if (problems.push(problem) >= MAX_PROBLEMS) break;
  return problems;
}

function checkOptions({ checkpointer, leaseMs, migrate }: AnyCompileOptions): void {
  const known = isCheckpointer(checkpointer) || ["inherit", "thread", "none"].includes(checkpointer as string);
  checkOption(
    "checkpointer",
    checkpointer,
    known,
    `a checkpointer such as new MemoryCheckpointer(), or "inherit", "thread" or "none"`,
  );
  checkTime("leaseMs", leaseMs);
  const rising =
    Array.isArray(migrate) &&
    migrate.every(({ version }, index) => Number.isInteger(version) && version > (migrate[index - 1]?.version ?? 0));
  checkOption("migrate", migrate, rising, "a list of steps whose versions are whole numbers that rise from 1");
}

function* findStructureProblems(definition: Definition, options: AnyCompileOptions): Generator<string> {
  const { edges, branches } = definition;
  const nodes = new Map<string, NodeDefinition>();
  for (const node of definition.nodes) {
    if (node.name === START || node.name === END) yield `${formatReserved(node.name)}. Rename it.`;
    else if (nodes.has(node.name)) yield `${formatAddedTwice(node.name)}. Rename one.`;
    else nodes.set(node.name, node);
  }
  function* checkNames(subject: string, names: readonly string[] = [], allowed?: string): Generator<string> {
    for (const name of names) {
      if (name !== allowed && !nodes.has(name))
        yield `${formatNotANode(subject, name)}.${suggestName(String(name), nodes.keys())}`;
    }
  }
  const checkSource = (from: string, allowed?: string): Iterable<string> =>
    from === END ? [`${LEAVES_END}. Remove it.`] : checkNames("An edge leaves", [from], allowed);

  for (const { from, to } of edges) {
    if (!Array.isArray(from)) yield* checkSource(from as string, START);
    else if (from.length === 0) yield `The join into '${to}' waits for no node. List its sources.`;
    else for (const source of from) yield* checkSource(source);
    if (to === START) yield `${ENTERS_START}. Go to the first node.`;
    else if (nodes.get(to)?.options.input) yield `${formatTakesPayload("An edge goes to", to)}. Use a Send.`;
    else yield* checkNames("An edge goes to", [to], END);
  }
  for (const { from, targets } of branches) {
    yield* checkSource(from, START);
    yield* checkNames("The path map names", targets, END);
    const refusal = Object(nodes.get(from)?.options.input)["~refusesRouters"];
    if (refusal) yield `Node '${from}' ${refusal}. Add an edge to a node that does nothing, and route from there.`;
  }
  if (![...edges, ...branches].some(({ from }) => from === START)) yield `${NO_ENTRY}. Add one.`;
  for (const node of nodes.values()) {
    yield* checkNames(`Node '${node.name}' goes to`, node.options.ends, END);
    yield* findOptionProblems(definition, node);
  }
  yield* checkNames("Cannot interrupt at", [...(options.interruptBefore ?? []), ...(options.interruptAfter ?? [])]);
  const { routes = {} } = options;
  const isRequired = (name: string): boolean => !getNodeRoutes(routes, name).optional;
  for (const [from, { branch = [], goto = [], send = [] }] of Object.entries(routes)) {
    const stale = "The routes are stale (run stepgraph codegen): they name";
    yield* checkNames(stale, [from].filter(isRequired), START);
    yield* checkNames(stale, [...branch, ...goto, ...send].filter(isRequired), END);
  }
}

function* findOptionProblems({ state, schemas }: Definition, { name, options }: NodeDefinition): Generator<string> {
  for (const option of ["input", "ask", "answer"] as const) {
    if (options[option] && !isSchema(options[option]))
      yield `The ${option} of node '${name}' must be a schema, such as typed<T>().`;
  }
  for (const key of options.needs ?? []) {
    const places = [state, schemas.input ?? {}, schemas.output ?? {}];
    if (places.some((place) => Object.hasOwn(place, key))) continue;
    yield `Node '${name}' needs '${key}', which is not a state key.${suggestName(key, places.flatMap(Object.keys))}`;
  }
}
