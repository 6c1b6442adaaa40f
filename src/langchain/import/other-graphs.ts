// LangGraph stores no name with a thread, and shows it through whichever graph is asked: a next node or a key that this
// graph lacks is left out in silence. So the checkpoint itself has to be compared with the graph.
import type { CheckpointTuple, SourceGraph } from "./source.js";

/** The keys that a thread holds and its source graph lacks. */
export function listStrayKeys({ nodes, channels }: SourceGraph, { checkpoint }: CheckpointTuple): string[] {
  const isKnown = (name: string): boolean => /^__|:/.test(name) || name in channels || name in nodes;
  return Object.keys(checkpoint.channel_values).filter((name) => !isKnown(name));
}

/** The nodes that a thread has run and its source graph lacks. */
export function listStrayNodes({ nodes }: SourceGraph, { checkpoint }: CheckpointTuple): string[] {
  return Object.keys(checkpoint.versions_seen).filter((name) => !name.startsWith("__") && !(name in nodes));
}
