import type { GuardMap } from "../../types/api/node-map.js";
import type { StandInProblems, StandIns, TypedGraph } from "../../types/api/testing.js";
import { checkOption } from "../core/errors.js";
import { deepFreeze, isPlainObject } from "../core/freeze.js";
import type { Action, Node, Program } from "../engine/program.js";
import { createSubgraphAction } from "../engine/subgraph/run.js";
import { Compiled } from "../graph/compiled.js";
import { replaceAction } from "./observe.js";
import { getNode, getProgram, mapNodes } from "./program.js";

/**
 * The same graph, with other functions or graphs in the place of some nodes. Each keeps its node's edges, routers and
 * options, and tsc checks it against those.
 *
 * @example
 * const offline = withNodes(graph, { search: (s) => ({ results: [`All about ${s.topic}`] }) });
 */
export function withNodes<G extends TypedGraph, Map extends StandIns<G>>(
  graph: G,
  nodes: GuardMap<Map, StandInProblems<G, Map>>,
): G;
export function withNodes(graph: TypedGraph, nodes: unknown): unknown {
  const original = getProgram("withNodes", graph);
  checkOption(
    "The second argument of withNodes",
    nodes ?? null,
    isPlainObject(nodes),
    "an object such as { name: fn }",
  );
  const changes = new Map(
    Object.entries(Object(nodes)).map(([name, standIn]) => [
      name,
      replaceNode(getNode("withNodes", original, name), standIn),
    ]),
  );
  const program = mapNodes(original, ({ name }) => changes.get(name));
  const described = original.description.nodes.map(({ name }) => {
    const subgraph = program.nodes.get(name)?.subgraph?.description;
    return subgraph ? { name, subgraph } : { name };
  });
  const inbox = new Map([
    ...[...changes.values()].flatMap(({ subgraph }) => [...(subgraph?.inbox ?? [])]),
    ...original.inbox,
  ]);
  return new Compiled({ ...program, inbox, description: deepFreeze({ ...original.description, nodes: described }) });
}

function replaceNode(node: Node, standIn: unknown): Partial<Node> {
  const subgraph: Program | undefined = Object(standIn)["~program"];
  const isValid = typeof standIn === "function" || subgraph?.io.showsKeys === true;
  checkOption(`The stand-in for '${node.name}'`, standIn ?? null, isValid, "a function or a compiled graph");
  return {
    subgraph,
    action: replaceAction(node.action, subgraph ? createSubgraphAction(subgraph) : (standIn as Action)),
  };
}
