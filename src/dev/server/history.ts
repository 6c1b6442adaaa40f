import type { Snapshot } from "../../../types/api/results.js";
import { GraphError } from "../../core/errors.js";
import { decode } from "../../durable/codec/decode.js";
import { encode } from "../../durable/codec/encode.js";
import type { ThreadManager } from "../../durable/log/thread-manager.js";
import type { RootFrame } from "../../pregel/frame.js";
import { migrated } from "../../pregel/migrate.js";
import type { Program } from "../../pregel/program.js";
import { snapshotOf } from "../../pregel/snapshot.js";
import type { StepList, StepView } from "../protocol.js";
import { findChanges } from "./changes.js";
import { getAnswerFormSchema } from "./schemas.js";
import { getParentId, StepLister } from "./step-list.js";
import type { TraceStore } from "./trace-store.js";

/** A thread's checkpoints, as the inspector shows them. */
export class ThreadHistory {
  constructor(
    private readonly program: Program,
    private readonly threads: ThreadManager,
    private readonly threadId: string,
    private readonly traces: TraceStore,
  ) {}

  async list(after?: string): Promise<StepList> {
    const { threads, threadId, traces } = this;
    const head = await threads.latest(threadId);
    return head ? new StepLister(threadId, threads.reader(threadId), head, traces).list(after) : { steps: [] };
  }

  /** One checkpoint. `ran` says that tasks made it, as its row tells, and not an input, an edit or a fork. */
  async describeStep(checkpointId: string, ran: boolean): Promise<StepView> {
    const { threadId, program, threads, traces } = this;
    const [head, reader] = [await threads.latest(threadId), threads.reader(threadId)];
    if (!head) throw new GraphError("UNKNOWN_THREAD", `There is no thread '${threadId}'.`);
    const frame: RootFrame = await reader.checkpoint(head, checkpointId);
    const parentId = getParentId(frame);
    const parent: RootFrame = parentId ? await reader.checkpoint(head, parentId) : {};
    const { values, error, interrupts, next, status, createdAt } = this.toSnapshot(frame);
    const path = error?.node === undefined ? [] : [...(error.path ?? []), error.node];
    // A second stop within one step is a checkpoint of its own, whose tasks started from the one before.
    const failedFrom = ran && parentId && frame.step === parent.step ? parentId : checkpointId;
    const questions = interrupts.map((one) => ({
      id: one.id,
      path: [...one.path, one.node],
      value: encode(one.value, "the question", threads.codecs),
      answer: getAnswerFormSchema(program, one),
    }));
    const waiting = questions.length === 0 && status === "paused" ? next.map((name) => [name]) : [];
    return {
      createdAt: createdAt.getTime(),
      values: encode(values, "the state", threads.codecs),
      changes: findChanges(parent.values ?? {}, frame.values ?? {}),
      tasks: ran && parentId ? traces.listTasks(threadId, parentId) : [],
      next,
      pausedAt: [...waiting, ...questions.map((one) => one.path)],
      questions,
      error: error && { message: error.message, path, stack: traces.findStack(threadId, failedFrom, path) },
    };
  }

  private toSnapshot(stored: RootFrame): Snapshot {
    const { program, threadId, threads } = this;
    const frame = migrated(program, stored, threads.codecs, threadId);
    return snapshotOf(program, frame, frame, (tree) => decode(tree, threads.codecs, threadId));
  }
}
