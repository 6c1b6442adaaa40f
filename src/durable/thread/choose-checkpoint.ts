// Works out where a call takes up a thread: at its head, at the checkpoint that it names, or where it came to before.
import type { AnyRunOptions } from "../../core/run-options.js";
import { readCallHistory, upgradeThread } from "../format/format-1.js";
import type { ThreadRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { type LoadedDocument, toCheckpoint } from "../log/document.js";
import type { LogReader } from "../log/reader.js";
import { markStale } from "../replay/questions.js";
import { findRepeat, type RepeatedRequest } from "./requests.js";

/** The checkpoint that a call starts from, as it is stored. */
export interface ChosenCheckpoint {
  readonly record: ThreadRecord;
  readonly isFork: boolean;
  readonly repeat: RepeatedRequest | undefined;
}

/** Reads older records only for a call with a `requestId` or a `checkpointId`, or on a thread of format 1. */
export function chooseCheckpoint(
  reader: LogReader,
  loaded: LoadedDocument,
  options: AnyRunOptions,
): ChosenCheckpoint | Promise<ChosenCheckpoint> {
  const isPlain = options.requestId === undefined && options.checkpointId === undefined;
  return isPlain && !isFormat1(loaded)
    ? { record: loaded.document, isFork: false, repeat: undefined }
    : readCheckpoint(reader, loaded, options);
}

async function readCheckpoint(
  reader: LogReader,
  loaded: LoadedDocument,
  { requestId, checkpointId }: AnyRunOptions,
): Promise<ChosenCheckpoint> {
  const head: ThreadRecord = toCheckpoint(loaded);
  const repeat = requestId === undefined ? undefined : await findRepeat(reader, loaded, requestId);
  if (repeat?.supersededAt) return { record: repeat.supersededAt, isFork: false, repeat };
  if (!repeat && checkpointId !== undefined) {
    const named = await reader.loadCheckpoint(loaded, checkpointId);
    if (Number.parseInt(checkpointId, 10) !== head.mark?.[0]) return { record: named, isFork: true, repeat };
  }
  const record = isFormat1(loaded)
    ? upgradeThread(loaded.document, await readCallHistory(head, reader.listDocuments(loaded)))
    : loaded.document;
  return { record, isFork: false, repeat };
}

/** Format 1 did not name itself. Nor does a thread that has no record yet. */
function isFormat1({ document, seq }: LoadedDocument): boolean {
  const { format }: ThreadRecord = document;
  return !format && seq > 0;
}

/** A fork does its work anew, so its tasks must not share their ids, which serve as idempotency keys. */
export function toFork(chosen: ThreadRecord, head: ThreadRecord): ThreadRecord {
  let ids = head.ids ?? 0;
  const site = locateRoot(undefined);
  const tasks = chosen.tasks?.map((task) => ({
    ...markStale(task, { frame: site, node: task.node, getId: site.getId }),
    id: ++ids,
  }));
  return { ...chosen, tasks, ids, requests: head.requests };
}
