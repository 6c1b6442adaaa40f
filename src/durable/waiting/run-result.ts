import type { RunResult } from "../../../types/api/results.js";
import { GraphError } from "../../core/errors.js";
import { NO_PERSISTENCE } from "../../engine/ports.js";
import type { Program } from "../../engine/program.js";
import { toRunResult } from "../../engine/stream/frames.js";
import { FrameDecoder } from "../format/decode-frame.js";
import type { ThreadRecord } from "../format/records.js";
import { locateRoot } from "../format/visit.js";
import { toAnsweredInterrupt } from "../replay/questions.js";
import type { Threads } from "../thread/threads.js";
import { type StoredRun, toStoredRun } from "./run-requests.js";
import { describePause } from "./waits.js";
import { REQUEST, toWake } from "./wake.js";

/** What `invoke` would have given for a run that is done or paused. It gives nothing if the run is due to go on. */
export async function readRunResult(
  threads: Threads,
  program: Program,
  run: StoredRun,
): Promise<RunResult | undefined> {
  const { threadId, runId, checkpointId = "" } = run;
  const { manager } = threads;
  if (run.status === "paused" && (await isGoingOn(threads, run))) return undefined;
  const head = await manager.loadLatest(threadId);
  if (!head)
    throw new GraphError(
      "UNKNOWN_RUN",
      `The thread of run '${runId}' has been deleted. Read a result before you delete its thread.`,
    );
  const stored = await manager
    .createReader(threadId)
    .loadCheckpoint(head, checkpointId)
    .catch((cause) => {
      if (Object(cause).code !== "UNKNOWN_CHECKPOINT") throw cause;
      throw new GraphError(
        "UNKNOWN_RUN",
        `Run '${runId}' is ${run.status}, but its result has been pruned. Read its thread with getState().`,
        {
          cause,
        },
      );
    });
  const record = threads.upgrade(program, threadId, stored, "show");
  const codec = threads.createCodec(threadId);
  const persistence = {
    ...NO_PERSISTENCE,
    describePause: () => describePause(record, locateRoot(program, record.nonce), codec),
    listUnusedAnswers: () => record.unused?.map((unused) => toAnsweredInterrupt(unused, codec)),
  };
  const frame = new FrameDecoder({ program, path: [], parent: undefined }, codec).decodeFrame(record);
  return toRunResult({ program, persistence }, frame);
}

/** Whether a paused run's time has come, or its mail, or a request to cancel it. */
async function isGoingOn({ manager }: Threads, { threadId, runId, checkpointId }: StoredRun): Promise<boolean> {
  const queue = manager.requireQueue("A runner");
  const thread: ThreadRecord = (await manager.loadLatest(threadId))?.document ?? {};
  const now = Date.now();
  const { at = Infinity, awaits = [] } = thread.origin?.run === runId ? toWake(thread, now) : {};
  const names = awaits.filter((name) => name !== REQUEST.call);
  if (at <= now || (names.length > 0 && (await queue.findNext(threadId, names)))) return true;
  // A runner may have taken that mail since the run was read.
  const [latest] = (await queue.findMessages([runId])).map(toStoredRun);
  return latest?.checkpointId !== checkpointId;
}
