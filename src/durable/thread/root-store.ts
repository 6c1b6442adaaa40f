import type { AnsweredInterrupt, CheckpointSource } from "../../../types/api/results.js";
import type { MaybePromise } from "../../core/promise.js";
import type { Frame } from "../../engine/frame.js";
import type { Program } from "../../engine/program.js";
import { FrameDecoder } from "../format/decode-frame.js";
import type { FrameRecord, ThreadRecord } from "../format/records.js";
import { locateRoot, visitFrame } from "../format/visit.js";
import { countProgress, toAnsweredInterrupt } from "../replay/questions.js";
import { FrameStore } from "./frame-store.js";
import type { OpenThread } from "./open-thread.js";
import { openSubgraph } from "./subgraph-store.js";

/** Stores the graph that was invoked. Each of its frames is a checkpoint, and its last commit lets go of the thread. */
export class RootStore extends FrameStore {
  private closing: Promise<void> | undefined;
  private past: ThreadRecord | undefined;
  private isUndone = false;

  constructor(
    thread: OpenThread,
    program: Program,
    private readonly onClose: () => void,
    private readonly onPause: () => void,
  ) {
    super(thread, thread.root, { program, path: [], parent: undefined }, locateRoot(program, thread.id), openSubgraph);
  }

  load(): undefined {}

  /** Saves a frame that no step has made. */
  saveCheckpoint(frame: Frame, source: CheckpointSource): void {
    this.writeFrame(frame);
    this.hasNews = true;
    this.afterSave(frame, source);
  }

  /** Gives the frame that the document holds, for a call that has nothing to do but show it. Nothing more is stored. */
  showPast(): Frame {
    const past = { ...this.cursor.read(), mark: this.cursor.writer.toCheckpoint().mark };
    this.past = past;
    this.cursor.writer.revert();
    return new FrameDecoder(this.scope, this.thread.codec).decodeFrame(past);
  }

  /** The thread as this call leaves it. */
  readThread(): ThreadRecord {
    return this.past ?? this.thread.root.read();
  }

  override commit(): MaybePromise<void> {
    const goesOn =
      this.thread.isTrial || (!this.past && !this.isUndone && this.cursor.writer.document.status === "pending");
    return goesOn ? super.commit() : this.commitAndRelease();
  }

  /** Commits what is left, and lets go of the thread. */
  commitAndRelease(): Promise<void> {
    const closing = this.end(() => this.cursor.writer.close());
    const { refusal } = this.thread;
    return refusal ? closing.then(() => Promise.reject(refusal)) : closing;
  }

  /** If the run has not let go of the thread by now, it could not write. */
  close(): MaybePromise<void> {
    if (!this.closing) return this.end(() => this.cursor.writer.lease.release());
  }

  /** Takes back an answer that was refused: the thread is as it was, unless work has finished meanwhile. */
  undo(): void {
    const { writer } = this.cursor;
    const count = (record: ThreadRecord): number => countProgress((visitor) => visitFrame(record, this.site, visitor));
    const before: ThreadRecord = writer.loaded.document;
    [this.isUndone, this.hasNews] = [true, false];
    if (count(this.cursor.read()) <= count(before) || this.thread.root.get("mark") !== before.mark)
      return writer.revert();
    this.thread.root.assign({ status: "paused", requests: before.requests });
    writer.checkpoint("stop");
  }

  override listUnusedAnswers(): AnsweredInterrupt[] | undefined {
    return this.readThread().unused?.map((record) => toAnsweredInterrupt(record, this.thread.codec));
  }

  protected override read(): { frame: FrameRecord; thread: ThreadRecord } {
    const thread = this.readThread();
    return { frame: thread, thread };
  }

  protected afterSave({ status }: Frame, source: CheckpointSource): void {
    if (status === "paused") this.onPause();
    const isRefused = this.thread.refusal && this.thread.root.get("mark") === this.cursor.writer.loaded.document.mark;
    if (isRefused && source === "stop") this.undo();
    else this.cursor.writer.checkpoint(source);
  }

  private end(letGo: () => Promise<void>): Promise<void> {
    this.past ??= this.thread.root.read();
    this.thread.ended = true;
    this.closing ??= letGo().finally(this.onClose);
    return this.closing;
  }
}
