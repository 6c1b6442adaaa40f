import { GraphError } from "../core/errors.js";
import { HostedGraph } from "../integration/index.js";
import type { Permissions } from "./options.js";
import { ClientView } from "./view.js";

/** A graph under the name by which it is served. */
export interface Assistant {
  readonly id: string;
  readonly graph: HostedGraph;
  readonly view: ClientView;
}

/** Prepares a graph for being served. */
export function createAssistant(id: string, compiled: unknown, allow: Permissions): Assistant {
  const graph = HostedGraph.from(compiled);
  if (graph) return { id, graph, view: new ClientView(graph, allow) };
  throw new GraphError("INVALID_OPTION", `graphs.${id} must be a compiled graph or an entrypoint. Call compile().`);
}
