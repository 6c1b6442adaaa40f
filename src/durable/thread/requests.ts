// A thread remembers its latest requests, each with the checkpoint at which it came. That is where the one before ended.
import { GraphError } from "../../core/errors.js";
import type { RequestRecord, ThreadRecord } from "../format/records.js";
import { formatCheckpointId, type LoadedDocument } from "../log/document.js";
import type { LogReader } from "../log/reader.js";

/** How many request ids a thread remembers. */
const REMEMBERED = 100;

/** A request that the thread has taken before. */
export interface RepeatedRequest {
  /** The thread as that request left it, if another has come since. */
  readonly supersededAt: ThreadRecord | undefined;
}

/** The thread's requests with one more. One without an id is noted too, since it marks where the one before it ended. */
export function addRequest(
  { requests = [], mark, status }: ThreadRecord,
  requestId: string | undefined,
): readonly RequestRecord[] | undefined {
  if (requestId === undefined && !requests.at(-1)?.[0]) return requests.length > 0 ? requests : undefined;
  return [...requests.slice(1 - REMEMBERED), [requestId ?? "", mark?.[0] ?? 0, status ?? ""]];
}

/** The error of a thread that has failed, if this request was its last. */
export function findRequestError(head: LoadedDocument | undefined, requestId: string): ThreadRecord["error"] {
  const { status, error, requests }: ThreadRecord = head?.document ?? {};
  return status === "failed" && requests?.at(-1)?.[0] === requestId ? error : undefined;
}

/** Finds out whether the thread has taken this request before, and where it had got to. */
export async function findRepeat(
  reader: LogReader,
  head: LoadedDocument,
  requestId: string,
): Promise<RepeatedRequest | undefined> {
  const thread: ThreadRecord = head.document;
  const index = thread.requests?.findIndex(([id]) => id === requestId) ?? -1;
  const later = thread.requests?.[index + 1];
  if (index < 0 || !later) return index < 0 ? undefined : { supersededAt: undefined };
  const supersededAt = await reader
    .loadCheckpoint(head, formatCheckpointId(thread, later[1]))
    .catch((error): ThreadRecord => {
      if (!(error instanceof GraphError && error.code === "UNKNOWN_CHECKPOINT")) throw error;
      // Its own result has been pruned. That it was done is still known, and the values are the thread's latest.
      const { values, version, step, mark, nonce, format } = thread;
      return {
        values,
        version,
        step,
        mark,
        nonce,
        format,
        status: (later[2] ?? thread.status) === "done" ? "done" : "pending",
      };
    });
  return { supersededAt };
}
