import type { CheckpointSource } from "../../../types/api/results.js";
import type { CancellationToken } from "../../core/cancellation.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { getChild, isJsonArray, isSameJson, type Json, type JsonPath } from "../../core/json.js";
import { andThen, isPromise, type MaybePromise, noop } from "../../core/promise.js";
import type { ClassCodec } from "../codec/class-codec.js";
import { estimateSize } from "../codec/json.js";
import { ChangeTracker } from "../delta/change-tracker.js";
import type { Patch } from "../delta/diff.js";
import type { Draft } from "../delta/draft.js";
import { isLarge } from "../delta/references.js";
import { addUsage, type LoadedDocument, type LogUsage, type ThreadDocument, toCheckpoint } from "./document.js";
import type { HeldLease } from "./lease.js";
import { toRecord } from "./record.js";
import type { LogRecord, ThreadMetadata } from "./thread-log.js";
import type { MessageChange, QueueUpdate } from "./thread-queue.js";

/** When a run stores its steps: before it goes on, while it goes on, or only when it stops. */
export type Durability = "sync" | "async" | "exit";

/** The path of the document itself. Edits share a patch only if they have one and the same path. */
export const ROOT: JsonPath = [];

/** How far a run may get ahead of its storage under `"async"`. */
const MAX_QUEUED = 128;
/** Below this many characters, a reader may as well load them all. */
const CHEAP_LOAD = 16_384;

/**
 * One run's writing to its thread. Each change to the document is noted as a patch. A checkpoint or a flush cuts the
 * patches so far into a numbered record, and records are committed in order, one commit at a time.
 *
 *     put(["values", "n"], 2)    the draft changes; patch ["set", ["values", "n"], 2]
 *     checkpoint("step")         record 5 takes that patch and the new header, and is queued
 *     flush()                    commits record 5. Under "async" it returns at once, and 6 and 7 may share a commit
 *     close()                    commits the rest, and ends the lease in the same commit
 */
export class ThreadWriter {
  /** Set to add to the thread's metadata with the next commit. */
  metadata: ThreadMetadata | undefined;
  /** Set to give something for each commit to wait for. */
  beforeCommit: (() => MaybePromise<unknown>) | undefined;
  /** Set to give something for each flush to wait for, which happens beside its commit. */
  onFlush: (() => MaybePromise<void>) | undefined;
  /** Set to add to each commit. `isWritten` is false at the end of a run that has stored nothing. */
  getQueueUpdate: ((isLast: boolean, isWritten: boolean) => QueueUpdate | undefined) | undefined;
  /** Set to change the durability once the next flush has begun. */
  nextDurability: Durability | undefined;
  /** While its last commit is on its way: the record before that commit. */
  closingAfter: number | undefined;
  readonly draft: Draft;
  private readonly usage: LogUsage;
  /** Under "exit": the document as of the last record. */
  private stored: ThreadDocument;
  private seq: number;
  private shows: number;
  private readonly tracker: ChangeTracker;
  private queue: LogRecord[] = [];
  /** The changes to messages that belong with the next record, and those that belong with the queued ones. */
  private nextChanges: MessageChange[] | undefined;
  private queuedChanges: MessageChange[] | undefined;
  /** The commit that is under way, and the one that will take all that is queued behind it. */
  private committing: Promise<void> | undefined;
  private following: Promise<void> | undefined;
  private failure: GraphError | undefined;

  constructor(
    readonly lease: HeldLease,
    readonly loaded: LoadedDocument,
    readonly codecs: readonly ClassCodec[],
    public durability: Durability,
    private readonly cancel: CancellationToken,
    private readonly remember: (loaded: LoadedDocument) => void,
  ) {
    this.tracker = new ChangeTracker(loaded.document);
    this.draft = this.tracker.draft;
    this.usage = { ...loaded.usage };
    this.stored = loaded.document;
    this.seq = loaded.seq;
    this.shows = loaded.shows;
  }

  /** Changes a part of the document, and stores how it differs. */
  put(path: JsonPath, tree: Json | undefined): void {
    const before = this.draft.get(path);
    if (before === tree) return;
    // A large value that is dropped need not be loaded for ever after.
    if (path[0] === "values" && hasShrunk(before, tree)) this.usage.size -= estimateSize(before);
    if (this.durability === "exit") this.draft.set(path, tree);
    else this.tracker.put(path, tree, before);
  }

  /** The same for a field of the object at a path. */
  putField(path: JsonPath, key: string, tree: Json | undefined): void {
    const before = getChild(this.draft.get(path), key);
    if (before === tree) return;
    if (tree === undefined || (path[0] ?? key) === "values" || isLarge(tree)) this.put([...path, key], tree);
    else if (!isSameJson(before, tree)) this.setField(path, key, tree, true);
  }

  /** Sets a field, without comparing. */
  setField(path: JsonPath, key: string, tree: Json, isSmall?: boolean): void {
    if (this.durability === "exit") this.draft.setField(path, key, tree);
    else this.tracker.setField(path, key, tree, isSmall);
  }

  /** Makes one edit, without comparing. */
  edit(edit: Patch): void {
    if (this.durability === "exit") this.draft.apply(edit);
    else this.tracker.edit(edit);
  }

  /** Changes a message, in the commit that holds the edits so far. */
  changeMessage(change: MessageChange): void {
    this.nextChanges ??= [];
    this.nextChanges.push(change);
  }

  /** Makes the document as it stands a new checkpoint. Under `"exit"`, only one at which the run stops counts. */
  checkpoint(source: CheckpointSource): void {
    const { mark, status } = this.document;
    if (this.durability === "exit" && status === "pending") return;
    const id = this.seq + 1;
    if (source !== "stop") {
      this.usage.size -= this.usage.passing;
      this.usage.passing = 0;
    }
    this.setField(ROOT, "mark", [id, mark?.[0] ?? 0, Date.now(), source], true);
    this.queueRecord(id);
  }

  /** Puts the document back as it was loaded, so that the thread stands at the same checkpoint as before. */
  revert(): void {
    const isUnwritten = this.seq === this.loaded.seq;
    this.put([], this.loaded.document);
    this.nextChanges = undefined;
    if (isUnwritten) this.tracker.patches = [];
    else this.queueRecord(this.loaded.shows);
  }

  /** The document as it stands, under the header of the last record. */
  toCheckpoint(): ThreadDocument {
    return toCheckpoint({ document: this.document, seq: this.seq, shows: this.shows });
  }

  /** The document as it stands. A later edit may change it. */
  get document(): ThreadDocument {
    return this.draft.get(ROOT) as ThreadDocument;
  }

  /** Commits the edits so far. Gives something to wait for, if the run must not go on before that is done. */
  flush(): MaybePromise<void> {
    if (this.tracker.patches.length > 0) this.queueRecord(0);
    const done = this.commitInTurn();
    const mustWait = this.durability === "sync" || this.queue.length > MAX_QUEUED;
    if (!mustWait) done?.catch(noop);
    if (this.nextDurability) {
      this.stored = this.nextDurability === "exit" ? this.shareDocument() : this.stored;
      [this.durability, this.nextDurability] = [this.nextDurability, undefined];
    }
    const beside = this.onFlush?.();
    return beside ? Promise.all([mustWait && done, beside]).then(noop) : mustWait ? done : undefined;
  }

  /** Commits what is left, and lets go of the thread in the same commit. */
  async close(): Promise<void> {
    try {
      while (this.committing || this.following) await (this.following ?? this.committing);
      // The last commit is the one that is synced to disk, so there has to be one.
      if (this.tracker.patches.length > 0) this.queueRecord(0);
      else if (this.queue.length === 0 && this.seq > this.loaded.seq) this.queueRecord(this.shows);
      if (this.failure) throw this.failure;
      if (this.queue.length === 0) return await this.lease.release(this.getQueueUpdate?.(true, false));
      this.closingAfter = this.seq - this.queue.length;
      await this.commit(true);
      this.closingAfter = undefined;
      this.remember({
        document: this.shareDocument(),
        seq: this.seq,
        shows: this.shows,
        usage: this.usage,
      });
    } catch (error) {
      await this.lease.release();
      throw error;
    }
  }

  /** The document as it stands, which no later edit will change. */
  private shareDocument(): ThreadDocument {
    return this.draft.share() as ThreadDocument;
  }

  private queueRecord(shows: number): void {
    this.shows = shows;
    if (this.nextChanges) this.queuedChanges = [...(this.queuedChanges ?? []), ...this.nextChanges];
    this.nextChanges = undefined;
    try {
      this.queue.push(this.buildRecord(shows));
    } catch (cause) {
      // JSON.stringify gives up at the engine's longest string.
      const message = `Cannot store a step of thread '${this.lease.lease.threadId}': ${getMessage(cause)}. Keep large values elsewhere.`;
      this.fail(new GraphError("UNSTORABLE_VALUE", message, { cause }));
    }
  }

  private buildRecord(shows: number): LogRecord {
    const { usage, tracker } = this;
    const edits =
      this.durability === "exit" ? ChangeTracker.diffDocuments(this.stored, this.shareDocument()) : tracker.patches;
    tracker.patches = [];
    const entry = { seq: ++this.seq, base: usage.base, shows, edits };
    const record = toRecord(entry);
    addUsage(usage, entry, record.text.length);
    // Once loading costs three times the document, the document is written whole. Storage and reads both stay linear.
    if (usage.load <= CHEAP_LOAD + (entry.seq === 1 ? 0 : 3 * usage.size)) return record;
    const document = this.shareDocument();
    const whole = { ...entry, base: entry.seq, edits: ChangeTracker.createFullPatches(document) };
    const wholeRecord = entry.seq === 1 ? record : toRecord(whole);
    usage.size = wholeRecord.text.length;
    usage.passing = Math.max(usage.size - 2 * estimateSize(getChild(document, "values")), 0);
    if (usage.load <= 2.5 * usage.size) return record;
    addUsage(usage, whole, usage.size);
    return wholeRecord;
  }

  /** Stops the run, and all later commits. */
  fail(error: unknown): void {
    this.failure ??= error as GraphError;
    this.cancel.cancel(this.failure);
  }

  private commitInTurn(): Promise<void> | undefined {
    if (this.failure) throw this.failure;
    if (this.queue.length === 0) return this.committing;
    if (!this.committing) return this.commit(false);
    this.following ??= this.committing.catch(noop).then(() => {
      this.following = undefined;
      return this.commitInTurn();
    });
    return this.following;
  }

  private commit(release: boolean): Promise<void> | undefined {
    if (this.failure) throw this.failure;
    const { queue: records, metadata } = this;
    const status = this.document.status ?? "pending";
    const { wake, changes: more } = this.getQueueUpdate?.(release, true) ?? {};
    const changes = more ? [...(this.queuedChanges ?? []), ...more] : this.queuedChanges;
    const append = { records, status, metadata, release, wake, changes };
    this.queue = [];
    this.metadata = this.queuedChanges = undefined;
    const fail = (error: unknown): never => {
      this.fail(error);
      throw error;
    };
    try {
      const done = andThen(this.beforeCommit?.(), () => this.lease.append(append));
      if (!isPromise(done)) return undefined;
      this.committing = done.then(() => {
        this.committing = undefined;
      }, fail);
      return this.committing;
    } catch (error) {
      return fail(error);
    }
  }
}

/** A quick guess at whether a value has lost half its size. */
function hasShrunk(before: Json | undefined, after: Json | undefined): boolean {
  const getLength = (tree: Json | undefined): number =>
    typeof tree === "string" || isJsonArray(tree) ? tree.length : 0;
  return (
    getLength(after) < getLength(before) / 2 || (estimateSize(after, 1024) < 1024 && estimateSize(before, 4096) >= 4096)
  );
}
