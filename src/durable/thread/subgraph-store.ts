import { GraphError } from "../../core/errors.js";
import { createId } from "../../core/ids.js";
import { type MaybePromise, noop } from "../../core/promise.js";
import { createFrame, type Frame, type Scope } from "../../engine/frame.js";
import { type CallingAttempt, NO_PERSISTENCE, type Persistence } from "../../engine/ports.js";
import { FrameDecoder } from "../format/decode-frame.js";
import type { FrameRecord, ThreadRecord, WorkRecord } from "../format/records.js";
import { locateGraph, locateRoot, visitFrame, type WorkSite } from "../format/visit.js";
import type { DocumentCursor } from "../log/cursor.js";
import { hasTrial } from "../replay/questions.js";
import { parseAnswers } from "./answers.js";
import { FrameStore } from "./frame-store.js";
import { findMemory, migrateFrame } from "./migrate.js";
import type { OpenThread } from "./open-thread.js";
import { checkStoredValues } from "./schema-check.js";

/** A remembering subgraph's hold on its memory. */
interface MemoryLock {
  readonly name: string;
  end(): void;
}

/** Opens the storage of the graph in a call's record. Calls of a graph that remembers its state take turns. */
export function openSubgraph(
  thread: OpenThread,
  call: DocumentCursor<WorkRecord>,
  site: WorkSite,
  scope: Scope,
  caller: CallingAttempt,
): MaybePromise<Persistence> {
  if (!call.isOpen()) return NO_PERSISTENCE;
  const remembers = scope.program.nesting === "thread";
  if (remembers || call.has("graph")) caller.forbidCaching();
  if (!remembers || call.get("graph")?.status === "done")
    return new SubgraphStore(thread, call, site, scope, undefined);
  const name = JSON.stringify([...scope.path, scope.program.name ?? ""]);
  return thread.takeTurn(name, caller).then((end) => new SubgraphStore(thread, call, site, scope, { name, end }));
}

/**
 * Whether the call that took a memory may yet carry on. One of the `siblings` whose error was caught will not, and
 * one of a node's code whose input an edit may have changed must not keep the corrected call from running.
 */
export function isTurnInUse(thread: ThreadRecord, turn: string, siblings: readonly WorkRecord[]): boolean {
  let found = false;
  visitFrame(thread, locateRoot(undefined), {
    work(work, { isOwnGraph }, descend) {
      const isCaught = work.thrown !== undefined && siblings.includes(work);
      const isOver =
        isCaught || (work.stale && !isOwnGraph) || work.abandoned || work.effects || work.rescue !== undefined;
      found ||= !isOver && work.graph?.turn === turn;
      return isOver ? work : descend(work);
    },
  });
  return found;
}

/** Stores a subgraph within the task that started it. */
class SubgraphStore extends FrameStore {
  constructor(
    thread: OpenThread,
    private readonly call: DocumentCursor<WorkRecord>,
    owner: WorkSite,
    scope: Scope,
    private readonly turn: MemoryLock | undefined,
  ) {
    super(thread, call.open<FrameRecord>("graph"), scope, locateGraph(owner), openSubgraph);
  }

  async load(): Promise<Frame | undefined> {
    const { cursor, thread, scope, turn } = this;
    const isBegun = cursor.has("status");
    const memory = turn && this.claimMemory(turn.name, isBegun);
    const stored = isBegun
      ? cursor.read()
      : { values: memory?.values, version: memory?.version, schemas: memory?.schemas };
    let record = await checkStoredValues(
      migrateFrame(stored, scope.program, thread.codec, "run"),
      scope.program,
      thread.codec,
    );
    const decoder = new FrameDecoder(scope, thread.codec);
    if (!isBegun) {
      cursor.assign({ version: record.version, schemas: record.schemas });
      return memory && { ...createFrame(scope.program), state: decoder.decodeState(record) };
    }
    // Only this graph knows the schemas of its nodes, if a node's code has invoked it.
    record = await parseAnswers(record, { ...this.site, program: scope.program }, thread.codec, (found, error) =>
      thread.refuse(found, error),
    );
    // Its call has been woken. A breakpoint that was not lifted stops it again.
    if (record.status !== "done") record = { ...record, status: "pending", error: undefined };
    const loaded = decoder.decodeFrame(record);
    const frame = thread.isTrial ? this.holdBack(loaded, record) : loaded;
    cursor.write(record);
    this.setSaved(frame, record);
    return frame;
  }

  close(): void {
    (this.turn?.end ?? noop)();
  }

  /** Whenever it stops, it leaves what its finished steps have come to, so that is kept even if it never carries on. */
  protected afterSave({ status }: Frame): void {
    if (!this.turn || status === "pending" || !this.cursor.isOpen()) return;
    const { values, version, schemas, turn } = this.cursor.read();
    this.openMemories().put(this.turn.name, { values, version, schemas, turn, status });
  }

  /** While answers are checked, only the tasks that hold one may run. */
  private holdBack(frame: Frame, { tasks = [] }: FrameRecord): Frame {
    const held = tasks.map((task) => hasTrial(task, { frame: this.site, node: task.node, getId: this.site.getId }));
    return { ...frame, tasks: frame.tasks.map((task, index) => ({ ...task, paused: !held[index] })) };
  }

  /** Takes the memory for this call. One that another call has not finished with would lose that call's changes. */
  private claimMemory(name: string, isBegun: boolean): FrameRecord | undefined {
    const memory = findMemory(this.thread.root.get("memories"), name, this.scope);
    const own = this.cursor.get("turn");
    if (isBegun && own !== undefined && memory?.turn !== own)
      throw this.refuse("another call has changed it since this one began");
    if (own !== undefined && memory?.turn === own) return memory;
    if (memory?.turn !== undefined && memory.status !== "done" && this.isInUse(memory.turn))
      throw this.refuse("another call, which has paused or failed, has not finished with it");
    const turn = createId();
    this.cursor.put("turn", turn);
    if (this.cursor.isOpen()) this.openMemories().put(name, { ...memory, turn, status: "pending" });
    return memory;
  }

  private isInUse(turn: string): boolean {
    const { root, busyTurns } = this.thread;
    const calls = root.at<NonNullable<WorkRecord["calls"]>>(...this.call.path.slice(root.path.length, -1));
    return busyTurns.includes(turn) || isTurnInUse(root.read(), turn, Object.values(calls.read()));
  }

  private openMemories(): DocumentCursor<NonNullable<ThreadRecord["memories"]>> {
    return this.thread.root.open("memories");
  }

  private refuse(why: string): GraphError {
    const problem = `The subgraph at '${this.scope.path.at(-1)}' remembers its state (checkpointer: "thread"), and ${why}.`;
    return new GraphError("INVALID_CONCURRENT_GRAPH_UPDATE", `${problem} Use "inherit", or give each graph a name.`);
  }
}
