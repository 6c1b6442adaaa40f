import { checkOption, GraphError, quoteNames } from "../../core/errors.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { FrameRecord, ThreadRecord } from "../format/records.js";
import { type FrameSite, locateRoot, visitFrame } from "../format/visit.js";
import { findSubgraph } from "./find-subgraph.js";
import { migrateFrame } from "./migrate.js";

/** A frame within a thread. */
export interface FoundFrame {
  readonly frame: FrameRecord;
  readonly site: FrameSite;
}

/** The frame at a path of node names or task ids. For a remembering subgraph that is not under way, its memory. */
export function findFrame(
  thread: ThreadRecord,
  program: Program,
  path: readonly string[],
  codec: ValueCodec,
): FoundFrame | undefined {
  checkOption("path", path, Array.isArray(path), "a list of node names or task ids");
  const root = locateRoot(program, thread.nonce);
  if (path.length === 0) return { frame: thread, site: root };
  const found: FoundFrame[] = [];
  visitFrame(thread, root, {
    frame(frame, site, descend) {
      const segment = path[site.path.length - 1];
      const id = site.owner && site.getId();
      const isOnPath = !site.owner || segment === site.path.at(-1) || id === segment || id?.startsWith(`${segment}/`);
      if (isOnPath && site.path.length === path.length && frame.status) found.push({ frame, site });
      return isOnPath && site.path.length < path.length ? descend(frame) : frame;
    },
  });
  if (found.length > 1) {
    const ids = quoteNames(found.map(({ site }) => site.getId()));
    throw new GraphError(
      "INVALID_OPTION",
      `${found.length} subgraphs are under way at '${path.join("' > '")}'. Put the id of one in the path: ${ids}.`,
    );
  }
  const { frame, site } = found[0] ?? findMemoryFrame(thread, program, path) ?? {};
  return frame && site && { frame: site.program ? migrateFrame(frame, site.program, codec) : frame, site };
}

/** The places of the tasks that lead to a subgraph node's frame, one in each graph on the way. */
export function listTaskIndexes(thread: FrameRecord, { site }: FoundFrame): number[] {
  if (!site.program)
    throw new GraphError(
      "INVALID_OPTION",
      "A graph that a node's code invokes cannot be edited. Edit what its input is made from.",
    );
  const ids = site.getId().split(".").slice(1).map(Number);
  let frame: FrameRecord | undefined = thread;
  return site.path.map((_, depth) => {
    const index = frame?.tasks?.findIndex(({ id }) => id === ids[depth]) ?? -1;
    frame = frame?.tasks?.[index]?.calls?.graph?.graph;
    return index;
  });
}

function findMemoryFrame(
  { memories = {} }: ThreadRecord,
  root: Program,
  path: readonly string[],
): FoundFrame | undefined {
  const program = findSubgraph(root, path);
  const memory = memories[JSON.stringify([...path, program?.name ?? ""])];
  const owner = { frame: locateRoot(root), node: path.at(-1) ?? "", getId: () => "" };
  return memory?.values && { frame: { ...memory, status: "done" }, site: { program, path, owner, getId: owner.getId } };
}
