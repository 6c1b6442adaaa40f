import { GraphError } from "../core/errors.js";
import type { Schema } from "../core/schema.js";
import { HostedGraph, withQueue } from "../integration/index.js";
import type { GraphRunner } from "../runner/runner.js";
import type { ContextFactory } from "../runner/types.js";
import type { HandlerOptions, Permissions } from "./options.js";
import { ClientView } from "./view.js";

/** A graph under the name by which it is served, with the options that are its own. */
export interface Assistant {
  readonly id: string;
  readonly graph: HostedGraph;
  readonly view: ClientView;
  readonly settingsSchema: Schema | undefined;
  /** Makes a run's context from its seed. */
  readonly factory: ContextFactory | undefined;
  /** Whether new input replaces a pause. If that is not said, it replaces the approvals of tools. */
  readonly discardPause: boolean | undefined;
}

/** Prepares the graphs for being served, on the given runner or on one that is yet to be made. */
export function createAssistants(
  options: HandlerOptions,
  allow: Permissions,
  runner: GraphRunner | undefined,
): Map<string, Assistant> {
  const assistants = new Map<string, Assistant>();
  for (const [id, compiled] of Object.entries(options.graphs)) {
    const given = HostedGraph.from(compiled);
    if (!given) refuse(`graphs.${id} must be a compiled graph or an entrypoint. Call compile().`);
    const pick = <T>(byGraph: Readonly<Record<string, T>> | undefined): T | undefined =>
      byGraph && Object.hasOwn(byGraph, id) ? byGraph[id] : undefined;
    const shared = given.checkpointer && runner?.registry.get(id);
    if (shared && shared.hosted.checkpointer !== given.checkpointer)
      refuse(`The runner has another graph under the key '${id}'. Give it the same graphs as the handler.`);
    if (shared && pick(options.context))
      refuse(`The runner makes the context of '${id}'. Give context.${id} to createRunner instead.`);
    const graph = shared?.hosted ?? toRunnable(id, given);
    const [settingsSchema, factory] = [pick(options.settings), shared ? shared.factory : pick(options.context)];
    if (settingsSchema && !factory) refuse(`settings.${id} would reach no run. Make a context of it in context.${id}.`);
    const discardPause = typeof options.discardPause === "boolean" ? options.discardPause : pick(options.discardPause);
    assistants.set(id, { id, graph, view: new ClientView(graph, allow), settingsSchema, factory, discardPause });
  }
  return assistants;
}

/**
 * The graph for the handler's own runner, with a queue and a name for it. No runner of the application's has that name,
 * so neither takes the other's runs, whose contexts it could not make.
 */
function toRunnable(id: string, graph: HostedGraph): HostedGraph {
  const { name = "", checkpointer } = graph;
  if (!checkpointer) return graph;
  return graph.with({
    queueName: `${name.startsWith("~") ? "" : name}@server/${id}`,
    checkpointer: withQueue(checkpointer),
  });
}

function refuse(message: string): never {
  throw new GraphError("INVALID_OPTION", message);
}
