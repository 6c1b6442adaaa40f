// Works out which of a file's graphs a thread belongs to.
import type { Checkpointer } from "../durable/checkpointer.js";
import type { ThreadRecord } from "../durable/format/records.js";
import type { Program } from "../engine/program.js";

/** A graph with a checkpointer, and the name under which it was given. */
export interface StoredGraph {
  readonly key: string;
  readonly program: Program;
  readonly checkpointer: Checkpointer;
}

/**
 * The graphs that a thread or a queued run may belong to. One that holds no name, since its graph had none or format 1
 * stored it, goes to those that know the most of its keys and nodes. There are several only if nothing tells them apart.
 */
export function findOwners(
  graphs: readonly StoredGraph[],
  name: string | undefined,
  thread: ThreadRecord,
): readonly StoredGraph[] {
  const candidates = name === undefined ? graphs : findByName(graphs, name);
  if (candidates.length < 2) return candidates;
  const scores = candidates.map(({ program }) => countKnownNames(program, thread));
  const best = Math.max(...scores);
  return candidates.filter((_, index) => scores[index] === best);
}

/** A server stores `<name>@server/<key>`, and Temporal the key of a graph that has no name. */
function findByName(graphs: readonly StoredGraph[], stored: string): readonly StoredGraph[] {
  const named = graphs.filter(({ program: { name } }) => name && (stored === name || stored.startsWith(`${name}@`)));
  if (named.length > 0) return named;
  const keyed = graphs.filter(({ key, program }) => stored === `@server/${key}` || (!program.name && stored === key));
  if (keyed.length > 0) return keyed;
  return stored.startsWith("@") ? graphs : graphs.filter(({ program }) => !program.name);
}

function countKnownNames(
  { keys, nodes, migrations }: Program,
  { values = {}, tasks = [], ran = [] }: ThreadRecord,
): number {
  const isKey = (name: string): boolean =>
    keys.has(name) || migrations.some(({ renameKeys = {} }) => Object.hasOwn(renameKeys, name));
  const isNode = (name: string): boolean =>
    nodes.has(name) || migrations.some(({ renameNodes = {} }) => Object.hasOwn(renameNodes, name));
  return (
    Object.keys(values).filter(isKey).length +
    [...new Set([...tasks.map(({ node }) => node), ...ran])].filter(isNode).length
  );
}
