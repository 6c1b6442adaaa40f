import { checkOption, GraphError, quoteNames } from "../../core/errors.js";
import { suggestName } from "../../core/suggest.js";
import { formatNotANode } from "../../core/wording.js";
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
  /** The ids of the tasks that lead to it, one in each graph on the way. */
  readonly taskIds: readonly number[];
  /** Its name among the thread's memories, if it is one. */
  readonly memory?: string;
}

/** The frame at a path of node names or task ids. For a remembering subgraph that is not under way, its memory. */
export function findFrame(
  thread: ThreadRecord,
  program: Program,
  path: readonly string[],
  codec: ValueCodec,
): FoundFrame | undefined {
  checkPath(path, program, thread);
  if (path.length === 0) return { frame: thread, site: locateRoot(program, thread.nonce), taskIds: [] };
  const all = listFrames(thread, program, path);
  if (all.length > 1) {
    const problem = `${all.length} subgraphs are under way at '${path.join("' > '")}'.`;
    const ids = quoteNames(all.map(({ site }) => site.getId()));
    throw new GraphError("INVALID_OPTION", `${problem} Put the id of one in the path: ${ids}.`);
  }
  const found = all[0] ?? findMemoryFrame(thread, program, path);
  const subgraph = found?.site.program;
  return subgraph ? { ...found, frame: migrateFrame(found.frame, subgraph, codec, "show") } : found;
}

/** Refuses a typo, as far as the graphs on the way are known. */
function checkPath(path: readonly string[], root: Program, { nonce }: ThreadRecord): void {
  const isValid = Array.isArray(path) && path.every((part) => typeof part === "string");
  checkOption("path", path, isValid, "a list of node names or task ids");
  for (const [depth, part] of path.entries()) {
    const nodes = findSubgraph(root, path.slice(0, depth))?.nodes;
    if (nodes && !nodes.has(part) && !part.startsWith(`${nonce}.`))
      throw new GraphError(
        "INVALID_OPTION",
        `${formatNotANode("The path has", part)}.${suggestName(part, nodes.keys())}`,
      );
  }
}

function listFrames(thread: ThreadRecord, program: Program, path: readonly string[]): FoundFrame[] {
  const [found, taskIds]: [FoundFrame[], number[]] = [[], []];
  visitFrame(thread, locateRoot(program, thread.nonce), {
    work(work, site, descend) {
      if ("id" in work) taskIds[site.frame.path.length] = Number(work.id);
      return descend(work);
    },
    frame(frame, site, descend) {
      const depth = site.path.length;
      if (site.owner && !isNamedBy(site, path[depth - 1])) return frame;
      if (depth === path.length && frame.status) found.push({ frame, site, taskIds: taskIds.slice(0, depth) });
      return depth < path.length ? descend(frame) : frame;
    },
  });
  return found;
}

function isNamedBy({ path, getId }: FrameSite, part: string | undefined): boolean {
  return part === path.at(-1) || part === getId() || getId().startsWith(`${part}/`);
}

function findMemoryFrame({ memories }: ThreadRecord, root: Program, path: readonly string[]): FoundFrame | undefined {
  const program = findSubgraph(root, path);
  const memory = JSON.stringify([...path, program?.name ?? ""]);
  const stored = memories?.[memory];
  const owner = { frame: locateRoot(root), node: path.at(-1) ?? "", getId: () => "" };
  const site = { program, path, owner, getId: owner.getId };
  return stored?.values && { frame: { ...stored, status: "done" }, site, taskIds: [], memory };
}
