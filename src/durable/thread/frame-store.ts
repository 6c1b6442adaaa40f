import type { AnsweredInterrupt, CheckpointSource, Snapshot } from "../../../types/api/results.js";
import type { State } from "../../channels/state.js";
import { GraphError } from "../../core/errors.js";
import type { MaybePromise } from "../../core/promise.js";
import type { Frame, Scope, TaskResult } from "../../engine/frame.js";
import { NO_LOG, type Persistence, type TaskLog } from "../../engine/ports.js";
import { FrameEncoder } from "../format/encode-frame.js";
import type { FrameRecord, TaskRecord, ThreadRecord, WorkRecord } from "../format/records.js";
import type { FrameSite } from "../format/visit.js";
import type { DocumentCursor } from "../log/cursor.js";
import { type OpenSubgraph, StoredTaskLog } from "../replay/task-log.js";
import { describePause } from "../waiting/waits.js";
import type { OpenThread } from "./open-thread.js";
import { toSnapshot } from "./snapshot.js";

/** The log of routers that no task stands behind: those of `START`, and those that an edit asks again. */
const ROUTER_LOG: TaskLog = {
  ...NO_LOG,
  startReplay: (caller, router) => ({
    ...NO_LOG.startReplay(caller, router),
    ask(verb) {
      throw new GraphError(
        "OUTSIDE_NODE",
        `${verb}() was called in a router of START, or one that an edit asks again. No task stands behind it, so call it in a node.`,
      );
    },
  }),
};

/** Keeps one graph's frames in their place in the thread's document, and writes only what each step has changed. */
export abstract class FrameStore implements Persistence {
  private readonly encoder: FrameEncoder;
  /** The frame that the document holds, and the state as far as its values are in the document. */
  private saved: { readonly frame: Frame; readonly state: State | undefined } | undefined;
  /** The results that have come in this step and are not in the document yet, and those that are, by task. */
  private readonly unwritten = new Map<number, TaskResult>();
  private readonly written = new Map<number, TaskResult>();
  private readonly writeUnwritten = (): void => this.writeResults();
  /** Whether a frame has been saved that no stream has been told of. */
  protected hasNews = false;
  private mailTaken = 0;

  constructor(
    readonly thread: OpenThread,
    protected readonly cursor: DocumentCursor<FrameRecord>,
    protected readonly scope: Scope,
    protected readonly site: FrameSite,
    private readonly openSubgraph: OpenSubgraph,
  ) {
    this.encoder = new FrameEncoder(scope, thread.codec, (name, value) => cursor.encodeValue(name, value));
  }

  abstract load(): MaybePromise<Frame | undefined>;
  abstract close(): MaybePromise<void>;
  /** Is called once a frame is in the document. */
  protected abstract afterSave(frame: Frame, source: CheckpointSource): void;

  /** Takes a frame that was read from the document. A key that is new to the graph is stored with the next step. */
  setSaved(frame: Frame, { values = {} }: FrameRecord): void {
    const missing = this.scope.program.keyList.filter(({ name }) => !Object.hasOwn(values, name));
    this.saved = {
      frame,
      state: frame.state.replace(
        missing.map((key) => [key, key.channel]),
        (_, channel) => channel,
      ),
    };
  }

  saveStep(frame: Frame): void {
    const isStop = frame.step === this.saved?.frame.step;
    if (isStop) this.writeStop(frame);
    else this.writeFrame(frame);
    this.hasNews = true;
    this.afterSave(frame, isStop ? "stop" : frame.ran[0] === this.scope.program.start ? "input" : "step");
  }

  saveResult(index: number, result: TaskResult): void {
    this.unwritten.set(index, result);
    this.thread.commitSoon(this.writeUnwritten);
  }

  commit(): MaybePromise<void> {
    this.writeResults();
    return this.cursor.flush();
  }

  hasTakenMail(): boolean {
    const before = this.mailTaken;
    this.mailTaken = this.thread.mailbox?.taken ?? 0;
    return this.mailTaken > before;
  }

  openTask(index: number | undefined): TaskLog {
    const task = index === undefined ? undefined : this.saved?.frame.tasks[index];
    if (index === undefined || !task) return ROUTER_LOG;
    const site = { frame: this.site, node: task.node.name, getId: () => `${this.site.getId()}.${task.id}` };
    return new StoredTaskLog(this.thread, this.cursor.at<WorkRecord>("tasks", index), site, "task", this.openSubgraph);
  }

  describePause(): ReturnType<Persistence["describePause"]> {
    return describePause(this.read().frame, this.site, this.thread.codec);
  }

  listUnusedAnswers(): AnsweredInterrupt[] | undefined {
    return undefined;
  }

  getSnapshot(): Snapshot | undefined {
    const { frame, thread } = this.read();
    if (!this.hasNews || (this.cursor.writer.durability === "exit" && frame.status === "pending")) return undefined;
    this.hasNews = false;
    return toSnapshot(frame, { ...this.site, program: this.scope.program }, thread, this.thread.codec);
  }

  /** Its frame, and the checkpoint that holds it. */
  protected read(): { frame: FrameRecord; thread: ThreadRecord } {
    return { frame: this.cursor.read(), thread: this.thread.readCheckpoint() };
  }

  /** Writes a whole frame. Everything is encoded first, so a value that is refused leaves the document as it was. */
  writeFrame(frame: Frame): void {
    const { cursor, encoder, saved } = this;
    const values = encoder.encodeChanges(frame.state, saved?.state);
    const tasks = encoder.encodeTasks(frame.tasks);
    const progress = encoder.encodeProgress(frame);
    const output = frame.output === saved?.frame.output ? undefined : this.encodeOutput(frame);

    if (cursor.has("values")) for (const [name, json] of values) cursor.at("values").put(name, json);
    else cursor.set("values", Object.fromEntries(values.filter(([, json]) => json !== undefined)));
    // Tasks that were carried over hold whole subgraphs, which a difference leaves alone.
    if (frame.tasks.some(({ work, result }) => work || result)) cursor.put("tasks", tasks);
    else cursor.set("tasks", tasks);
    cursor.assign(progress);
    for (const { name, records, isAppended } of output ?? []) {
      if (isAppended) cursor.open("written").append(name, records);
      else cursor.open("written").put(name, records);
    }
    this.saved = { frame, state: frame.state };
    this.unwritten.clear();
    this.written.clear();
  }

  private encodeOutput({
    output = new Map(),
  }: Frame): { name: string; records: ReturnType<FrameEncoder["encodeChain"]>; isAppended: boolean }[] {
    return [...output].flatMap(([key, chain]) => {
      const since = this.saved?.frame.output?.get(key);
      if (chain === since || key.kind === "untracked") return [];
      return {
        name: key.name,
        records: this.encoder.encodeChain(key, chain, since),
        isAppended: !!since && !!chain.previous,
      };
    });
  }

  /** A stop leaves the state as it is, and the tasks with all that they have asked and called. */
  private writeStop(frame: Frame): void {
    const progress = this.encoder.encodeProgress(frame);
    for (const [index, { result }] of frame.tasks.entries()) {
      const loaded = this.saved?.frame.tasks[index]?.result;
      const known = this.unwritten.get(index) ?? this.written.get(index);
      if (result && result !== loaded && result !== this.written.get(index)) this.unwritten.set(index, result);
      if (result || !(loaded || known?.unrouted === false)) continue;
      // Its writes were refused, so its node has to run again.
      this.unwritten.delete(index);
      this.cursor.at<TaskRecord>("tasks", index).put("effects", undefined);
    }
    this.writeResults(frame.status === "paused");
    this.cursor.assign(progress);
  }

  /** A result that cannot be stored fails the run when its step ends or pauses. Until then it is passed over. */
  private writeResults(isStrict = false): void {
    if (this.unwritten.size === 0) return;
    for (const [index, result] of this.unwritten) {
      this.unwritten.delete(index);
      try {
        const effects = this.encoder.encodeResult(result);
        this.cursor
          .at<TaskRecord>("tasks", index)
          .assign({ effects, rescue: undefined, ...(!result.unrouted && { state: undefined, error: undefined }) });
        this.written.set(index, result);
      } catch (error) {
        if (isStrict) throw error;
      }
    }
  }
}
