import { GraphError } from "../core/errors.js";
import type { Schema } from "../core/schema.js";
import { HostedGraph } from "../integration/index.js";
import type { ContextSeed, HandlerOptions, Permissions } from "./options.js";
import { ClientView } from "./view.js";

/** A graph under the name by which it is served, with the options that are its own. */
export interface Assistant {
  readonly id: string;
  readonly graph: HostedGraph;
  readonly view: ClientView;
  readonly settingsSchema: Schema | undefined;
  readonly createContext: ((seed: ContextSeed) => unknown) | undefined;
  /** Whether new input replaces a pause. If that is not said, it replaces the approvals of tools. */
  readonly discardPause: boolean | undefined;
}

/** Prepares a graph for being served. */
export function createAssistant(id: string, options: HandlerOptions, allow: Permissions): Assistant {
  const graph = HostedGraph.from(options.graphs[id]);
  if (!graph)
    throw new GraphError("INVALID_OPTION", `graphs.${id} must be a compiled graph or an entrypoint. Call compile().`);
  const pick = <T>(byGraph: Readonly<Record<string, T>> | undefined): T | undefined =>
    byGraph && Object.hasOwn(byGraph, id) ? byGraph[id] : undefined;
  const [settingsSchema, createContext] = [pick(options.settings), pick(options.context)];
  if (settingsSchema && !createContext)
    throw new GraphError("INVALID_OPTION", `settings.${id} would reach no run. Make a context of it in context.${id}.`);
  const discardPause = typeof options.discardPause === "boolean" ? options.discardPause : pick(options.discardPause);
  return { id, graph, view: new ClientView(graph, allow), settingsSchema, createContext, discardPause };
}
