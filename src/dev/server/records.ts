// What the inspector reads off a thread's stored record, at every depth. A snapshot has only the outermost graph.
import { START } from "../../core/constants.js";
import { type FrameRecord, isSettled, locateRoot, type ThreadRecord, visitFrame } from "../../integration/index.js";
import type { AnswerView, NodePath } from "../protocol.js";

/** Where one graph stands: the thread's own, or one call of a subgraph. */
export interface FoundFrame {
  readonly id: string;
  /** The subgraph nodes above it. It is empty for the thread's own graph. */
  readonly path: NodePath;
  readonly frame: FrameRecord;
}

/** The frames that have begun, outermost first. With `onlyLive`, those whose caller still waits for them. */
export function listFrames(record: ThreadRecord, onlyLive = false): FoundFrame[] {
  const found: FoundFrame[] = [];
  visitFrame(record, locateRoot(undefined, record.nonce), {
    onlyLive,
    frame(frame, site, descend) {
      if (frame.status) found.push({ id: site.getId(), path: site.path, frame });
      return descend(frame);
    },
  });
  return found;
}

/** Brings the answers, the mail and the expired waits that have been seen, by question, up to date with a record. With `onlyNew`, it adds just those that no node has taken. */
export function collectAnswers(record: ThreadRecord, answers: Map<string, AnswerView>, onlyNew = false): void {
  visitFrame(record, locateRoot(undefined), {
    work(work, site, descend) {
      for (const { id, value, answer, stage, trial, wait, expired } of work.asked ?? []) {
        // An answer that its node refuses is taken back.
        if (answer === undefined || trial) answers.delete(id);
        else if (!onlyNew || stage === "new" || stage === "raw")
          answers.set(id, { id, path: [...site.frame.path, site.node], value, answer, wait, expired });
      }
      return descend(work);
    },
  });
}

/** Whether a checkpoint has an open wait whose time had come when it was made. */
export function hasDueWait(record: ThreadRecord): boolean {
  const [, , time = 0] = record.mark ?? [];
  let isDue = false;
  visitFrame(record, locateRoot(undefined), {
    onlyLive: true,
    work(work, _, descend) {
      isDue ||= !!work.asked?.some(({ answer, until = Infinity }) => answer === undefined && until <= time);
      return descend(work);
    },
  });
  return isDue;
}

/** The nodes of a frame's last step. Its input has none. */
export function listLastNodes({ ran = [] }: FrameRecord): string[] {
  return ran.filter((name) => name !== START);
}

/** The nodes of a frame's present step that have finished, or those that have not. */
export function listTaskNodes({ path, frame }: FoundFrame, finished: boolean): NodePath[] {
  return (frame.tasks ?? []).filter((task) => isSettled(task) === finished).map(({ node }) => [...path, node]);
}

/** Each path once. */
export function toDistinctPaths(paths: Iterable<NodePath>): NodePath[] {
  return [...new Map(Array.from(paths, (path) => [JSON.stringify(path), path])).values()];
}
