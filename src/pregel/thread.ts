import type { Snapshot } from "../../types/api/results.js";
import type { HistoryQuery, ThreadAddress } from "../../types/api/run-options.js";
import { CancellationToken } from "../core/cancellation.js";
import { checkCount, checkOption, GraphError } from "../core/errors.js";
import { createId } from "../core/fingerprint.js";
import { decode } from "../durable/codec/decode.js";
import { checkMetadata } from "../durable/log/checks.js";
import { DocumentCursor } from "../durable/log/cursor.js";
import { formatCheckpointId } from "../durable/log/document.js";
import type { ThreadManager } from "../durable/log/thread-manager.js";

import { edit } from "./edit.js";
import type { RootFrame } from "./frame.js";
import { migrated } from "./migrate.js";
import type { Program } from "./program.js";
import { restoreState } from "./restore.js";
import { Run, type Settings } from "./run.js";
import { missing } from "./runtime.js";
import { type AnyRunOptions, settingsOf } from "./settings.js";
import { snapshotOf } from "./snapshot.js";

/** How many request ids a thread remembers. */
const REQUESTS = 100;

/** Where a run starts, if not simply at the thread's latest checkpoint. */
interface Start {
  readonly forked: boolean;
  /** The thread has taken this request before. If another has come since, the run stands where this one had got to. */
  readonly repeated: "latest" | "overtaken" | undefined;
}

/**
 * Takes a thread's lease, and lets `prepare` work on a run that stands at the chosen checkpoint. If that throws, the
 * thread is let go as it was.
 */
export async function openThread(
  program: Program,
  settings: Settings,
  cancel: CancellationToken,
  options: AnyRunOptions,
  prepare: (run: Run, slot: DocumentCursor<RootFrame>, start: Start) => Promise<void>,
): Promise<Run> {
  const { threadId = "", checkpointId, metadata, requestId, whenBusy, durability = "sync" } = options;
  const threads = threadsOf(program);
  checkMetadata(metadata);
  checkOption("requestId", requestId, typeof requestId === "string" && requestId !== "", "text that is not empty");
  const session = await threads.open(
    threadId,
    { leaseMs: program.leaseMs, wait: whenBusy === "wait", cancel },
    durability,
  );
  try {
    if (options.admit) await options.admit(session.lease.head.metadata);
    const head: RootFrame = session.loaded.document;
    const requests = head.requests ?? [];
    const seen = requests.findIndex(([id]) => id === requestId);
    const later = seen < 0 ? undefined : requests[seen + 1];
    const from = seen < 0 ? checkpointId : later && formatCheckpointId(head, later[1]);
    const chosen: RootFrame =
      from === undefined ? head : await threads.reader(threadId).checkpoint(session.loaded, from);
    const slot = new DocumentCursor<RootFrame>(session);
    const frame = migrated(program, chosen, threads.codecs, threadId);
    slot.write(frame);
    slot.put("nonce", head.nonce ?? createId());
    slot.put("ids", head.ids);
    // A request without an id is noted too, since it marks where the one before it ended.
    const noted = seen < 0 && (requestId !== undefined || requests.at(-1)?.[0]);
    slot.put(
      "requests",
      noted ? [...requests.slice(1 - REQUESTS), [requestId ?? "", head.mark?.[0] ?? 0]] : head.requests,
    );
    session.metadata = metadata;
    const run = new Run(program, settings, cancel, slot);
    restoreState(run, { ...frame, ids: head.ids ?? 0 }, (tree) => slot.decode(tree));
    await prepare(run, slot, {
      forked: chosen !== head,
      repeated: seen < 0 ? undefined : later ? "overtaken" : "latest",
    });
    return run;
  } catch (error) {
    await session.lease.release();
    throw error;
  }
}

/** Clears what only held for the thread's last stop. */
export function clearStop(slot: DocumentCursor<RootFrame>): void {
  slot.assign({ error: undefined, drained: undefined });
}

/** A thread's latest checkpoint, or the one that is named. */
export async function getState(
  program: Program,
  { threadId, checkpointId }: ThreadAddress,
): Promise<Snapshot | undefined> {
  const threads = threadsOf(program);
  const head = await threads.latest(threadId);
  if (!head) return undefined;
  return show(
    program,
    threadId,
    checkpointId === undefined ? head.document : await threads.reader(threadId).checkpoint(head, checkpointId),
  );
}

/** A thread's checkpoints, newest first. */
export async function* getStateHistory(
  program: Program,
  { threadId, limit, before }: HistoryQuery,
): AsyncGenerator<Snapshot, void> {
  checkCount("limit", limit);
  const threads = threadsOf(program);
  const head = await threads.latest(threadId);
  let left = limit ?? Infinity;
  for await (const document of head ? threads.reader(threadId).history(head, before) : []) {
    yield show(program, threadId, document);
    if (--left === 0) return;
  }
}

const NO_CONTEXT = /* @__PURE__ */ missing(
  "INVALID_CONTEXT",
  "A router reads the context, so updateState needs it: pass { context }.",
);

/** Edits a thread's state, and gives the new checkpoint. */
export async function updateState(
  program: Program,
  { threadId, checkpointId }: ThreadAddress,
  update: unknown,
  { asNode, ...rest }: AnyRunOptions & { asNode?: string | undefined } = {},
): Promise<Snapshot> {
  const options = { ...rest, threadId, checkpointId };
  const settings = await settingsOf(
    options.context === undefined ? { ...program, context: undefined } : program,
    options,
  );
  const context = settings.context ?? NO_CONTEXT;
  const { slot } = await openThread(
    program,
    { ...settings, context },
    new CancellationToken(),
    options,
    async (run, place, { forked, repeated }) => {
      if (repeated) return place.writer.abandon();
      clearStop(place);
      return edit(run, place, update, asNode, forked);
    },
  );
  await slot!.writer.close();
  return show(program, threadId, slot!.read());
}

function show(program: Program, threadId: string, stored: RootFrame): Snapshot {
  const { codecs } = threadsOf(program);
  const frame = migrated(program, stored, codecs, threadId);
  return snapshotOf(program, frame, frame, (tree) => decode(tree, codecs, threadId));
}

function threadsOf({ checkpointer }: Program): ThreadManager {
  if (checkpointer) return checkpointer["~threads"];
  throw new GraphError(
    "MISSING_CHECKPOINTER",
    "The graph has no checkpointer, so it has no threads. Pass one to compile().",
  );
}
