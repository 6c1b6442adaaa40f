import type { CheckpointSource, Snapshot, TaskSnapshot } from "../../../types/api/results.js";
import { toUpdates } from "../../channels/updates.js";
import { START } from "../../core/constants.js";
import type { Fields } from "../../core/freeze.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { decodeValues, decodeWrite, FrameDecoder } from "../format/decode-frame.js";
import { type FrameRecord, isSettled, type TaskRecord, type ThreadRecord } from "../format/records.js";
import { type FrameSite, visitFrame } from "../format/visit.js";
import { formatCheckpointId } from "../log/document.js";
import {
  findQuestions,
  isOpen,
  isOpenInterrupt,
  listAnswerable,
  toAnsweredInterrupt,
  toInterrupt,
  toUnusedRecord,
} from "../replay/questions.js";
import { findWakeTime, listWaits, toWait } from "../waiting/waits.js";

/** What `getState` shows of a frame within a thread. It reads also a thread that the graph can no longer run. */
export function toSnapshot(frame: FrameRecord, site: FrameSite, thread: ThreadRecord, codec: ValueCodec): Snapshot {
  const [id = 0, parent = 0, time = 0] = thread.mark ?? [];
  const tasks = frame.tasks ?? [];
  const [waits, shared] = [listWaits(frame, site), new Map<object, unknown>()];
  const wakeTime = thread.status === "paused" && thread.origin?.resumes !== false ? findWakeTime(waits) : undefined;
  return {
    status: frame.status ?? "pending",
    values: readValues(frame, site, codec),
    next: tasks.filter((task) => !isSettled(task)).map(({ node }) => node),
    interrupts: listAnswerable(frame, site, thread.status === "failed").map((found) => toInterrupt(found, codec)),
    waits: waits.map(toWait),
    wakeAt: wakeTime === undefined ? undefined : new Date(wakeTime),
    mail: [],
    unusedAnswers: (site.owner ? undefined : thread.unused)?.map((record) => toAnsweredInterrupt(record, codec)) ?? [],
    tasks: tasks.map((task) => toTaskSnapshot(task, site, codec, shared)),
    atBreakpoint: isAtBreakpoint(frame, site),
    source: getSource(thread),
    error: structuredClone(frame.error),
    checkpointId: formatCheckpointId(thread, id),
    parentId: parent ? formatCheckpointId(thread, parent) : undefined,
    step: frame.step ?? 0,
    createdAt: new Date(time),
  };
}

/** Why a checkpoint was made. Format 1 did not say, so there an edit passes for a step. */
export function getSource({ mark, ran, tasks, error }: ThreadRecord): CheckpointSource {
  if (typeof mark?.[3] === "string") return mark[3];
  return error || tasks?.some(({ state, effects }) => state || effects)
    ? "stop"
    : ran?.[0] === START
      ? "input"
      : "step";
}

/** The state, with what the finished tasks of an unfinished step wrote. Without the graph, the values as they are stored. */
function readValues(frame: FrameRecord, { program, path }: FrameSite, codec: ValueCodec): unknown {
  if (!program) return decodeValues(frame, codec);
  const writes = (frame.tasks ?? [])
    .flatMap(({ effects }) => effects?.writes ?? [])
    .flatMap(([name, ...value]) => {
      const key = program.keys.get(name);
      return key ? [{ key, value: decodeWrite(value, codec) }] : [];
    });
  const { state } = new FrameDecoder({ program, path, parent: undefined }, codec).decodeState(frame).applyValid(writes);
  const values: Fields = state.pick(({ kind }) => kind !== "untracked");
  return program.io.toOutput(values);
}

function toTaskSnapshot(
  task: TaskRecord,
  frame: FrameSite,
  codec: ValueCodec,
  shared: Map<object, unknown>,
): TaskSnapshot {
  const { node, payload, effects, error, state } = task;
  const site = { frame, node, getId: () => `${frame.getId()}.${task.id}` };
  const writes = effects?.writes.map(([name, ...value]) => ({ key: { name }, value: decodeWrite(value, codec) }));
  return {
    id: site.getId(),
    node,
    status: isSettled(task) ? "done" : state === "paused" ? "paused" : error ? "failed" : "pending",
    ...(payload !== undefined && { payload: codec.decode(payload, shared) }),
    ...(writes && { result: toUpdates(writes, frame.program?.io) }),
    ...(error && { error: structuredClone(error) }),
    interrupts: findQuestions(task, site, isOpenInterrupt, true).map((found) => toInterrupt(found, codec)),
    answers: findQuestions(
      task,
      site,
      (question) => !isOpen(question) && !question.wait && !question.expired,
      false,
    ).map((found) => toAnsweredInterrupt(toUnusedRecord(found), codec)),
  };
}

function isAtBreakpoint(frame: FrameRecord, site: FrameSite): boolean {
  let found = false;
  visitFrame(frame, site, {
    onlyLive: true,
    frame(record, _, descend) {
      found ||= record.breakpoint ?? false;
      return descend(record);
    },
  });
  return found;
}
