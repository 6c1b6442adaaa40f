// The one walk over a stored thread. A frame holds tasks; a task holds calls and its routers' work; a call holds
// further calls, or the frame of a graph. Questions, edits, migrations and checks are all visitors.
import { hashText } from "../../core/ids.js";
import type { Program } from "../../engine/program.js";
import { type FrameRecord, isSettled, OWN_GRAPH, type WorkRecord } from "./records.js";

/** Where a frame lies. */
export interface FrameSite {
  /** Unknown for a graph that a node's code invoked, and for all within it. */
  readonly program: Program | undefined;
  /** The subgraph nodes above it, outermost first. */
  readonly path: readonly string[];
  /** The task or the call that holds it, unless it is the thread's own. */
  readonly owner?: WorkSite | undefined;
  /** What starts the ids of its tasks. */
  getId(): string;
}

/** Where a task or a call lies. */
export interface WorkSite {
  readonly frame: FrameSite;
  /** The node whose task it is, or lies within. */
  readonly node: string;
  /** Whether it is the subgraph that is that node. */
  readonly isOwnGraph?: boolean;
  getId(): string;
}

/** Each method gives the record that is to stand in the given one's place. `descend` visits what lies within. */
export interface Visitor {
  frame?(frame: FrameRecord, site: FrameSite, descend: (frame: FrameRecord) => FrameRecord): FrameRecord;
  work?<Work extends WorkRecord>(work: Work, site: WorkSite, descend: (work: Work) => Work): Work;
  /** Passes over the work that is settled or abandoned. */
  readonly onlyLive?: boolean;
}

/** Visits a frame and all within it. Whatever no visitor changes is shared with the result. */
export function visitFrame<Frame extends FrameRecord>(frame: Frame, site: FrameSite, visitor: Visitor): Frame {
  const descend = (record: FrameRecord): FrameRecord => {
    const tasks = record.tasks?.map((task) =>
      visitWork(task, { frame: site, node: task.node, getId: () => `${site.getId()}.${task.id}` }, visitor),
    );
    return tasks?.some((task, index) => task !== record.tasks?.[index]) ? { ...record, tasks } : record;
  };
  const visited = visitor.frame ? visitor.frame(frame, site, descend) : descend(frame);
  return visited === frame ? frame : { ...frame, ...visited };
}

/** The same for a task or a call. */
export function visitWork<Work extends WorkRecord>(work: Work, site: WorkSite, visitor: Visitor): Work {
  if (visitor.onlyLive && (isSettled(work) || work.abandoned)) return work;
  const descend = (record: Work): Work => {
    if (!record.calls && !record.routing && !record.graph) return record;
    // A node that has finished waits for nothing, although its routers may.
    const calls =
      visitor.onlyLive && record.effects
        ? record.calls
        : mapValues(record.calls, (call, key) => visitWork(call, locateCall(site, key), visitor));
    const routing = mapValues(record.routing, (router) => visitWork(router, site, visitor));
    const graph = record.graph && visitFrame(record.graph, locateGraph(site), visitor);
    return calls === record.calls && routing === record.routing && graph === record.graph
      ? record
      : Object.assign({}, record, { calls, routing, graph });
  };
  return visitor.work ? visitor.work(work, site, descend) : descend(work);
}

/** The site of a thread's own frame. */
export function locateRoot(program: Program | undefined, nonce = ""): FrameSite {
  return { program, path: [], getId: () => nonce };
}

/** The site of one of a task's calls. */
export function locateCall(site: WorkSite, key: string): WorkSite {
  if (key === OWN_GRAPH) return { frame: site.frame, node: site.node, isOwnGraph: true, getId: site.getId };
  return { frame: site.frame, node: site.node, getId: () => `${site.getId()}/${hashText(JSON.stringify(key))}` };
}

/** The site of the frame that a call holds. */
export function locateGraph(owner: WorkSite): FrameSite {
  const program = owner.isOwnGraph ? owner.frame.program?.nodes.get(owner.node)?.subgraph : undefined;
  return { program, path: [...owner.frame.path, owner.node], owner, getId: owner.getId };
}

function mapValues<T>(
  object: Readonly<Record<string, T>> | undefined,
  map: (value: T, key: string) => T,
): typeof object {
  let copy: Record<string, T> | undefined;
  for (const [key, value] of Object.entries(object ?? {})) {
    const mapped = map(value, key);
    if (mapped === value) continue;
    copy ??= { ...object };
    copy[key] = mapped;
  }
  return copy ?? object;
}
