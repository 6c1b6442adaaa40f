import { brand } from "../../core/brand.js";
import { type CancellationToken, raceCancellation } from "../../core/cancellation.js";
import type { GraphError } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import { defer } from "../../core/timers.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { ThreadRecord, UnusedAnswerRecord } from "../format/records.js";
import type { DocumentCursor } from "../log/cursor.js";
import { formatCheckpointId } from "../log/document.js";
import { type FoundQuestion, isUntaken, toUnusedRecord } from "../replay/questions.js";
import type { Mailbox } from "../waiting/mailbox.js";

/** A thread whose lease a run holds: what all the graphs and tasks of that run share. */
export class OpenThread {
  /** Why an answer was refused, if only the code that asked for it could tell. */
  refusal: GraphError | undefined;
  /** The questions that this call has answered. A task in another process does not know them. */
  answered: Pick<ReadonlySet<string>, "has"> | undefined;
  private readonly beforeNextCommit = new Set<() => void>();
  /** For each remembering subgraph, the end of the last call that has asked for its turn. */
  private turns: Map<string, Promise<unknown>> | undefined;

  /** Absent in a task that runs in another process. A `receive` there pauses, and its run hands it the mail. */
  mailbox: Mailbox | undefined;
  /** Answers are being checked, and the run has yet to begin. */
  isTrial = false;
  /** The turns of remembering subgraphs that tasks in other processes have not finished with. */
  busyTurns: readonly string[] = [];
  /** Once the run has let go of the thread, nothing more is written. */
  ended = false;
  readonly root: DocumentCursor<ThreadRecord>;

  constructor(
    root: DocumentCursor<ThreadRecord>,
    readonly codec: ValueCodec,
    /** The graph that was invoked, and the name by which runners know the thread. */
    readonly program: Program,
    readonly graphName: string | undefined,
  ) {
    this.root = root.bindTo(this);
  }

  /** Random, so that no two threads share a task id. */
  get id(): string {
    return this.root.get("nonce") ?? "";
  }

  /** The time by the database's clock. */
  now(): number {
    return this.root.writer.lease.now();
  }

  get checkpointId(): string {
    return formatCheckpointId({ nonce: this.id }, this.root.get("mark")?.[0] ?? 0);
  }

  /** The thread as of its last record. A task in another process knows only the checkpoint that it started from. */
  readCheckpoint(): ThreadRecord {
    return this.root.path.length === 0 ? this.root.writer.toCheckpoint() : this.root.read();
  }

  reportUnused(answers: readonly UnusedAnswerRecord[]): void {
    const given = answers.filter(({ expired }) => !expired);
    if (given.length > 0) this.root.append("unused", given);
  }

  /** Refuses the call that gave an answer. One that an earlier call has left must not keep all later ones from running. */
  refuse(found: FoundQuestion, error: GraphError): void {
    if (!isUntaken(found.question)) return;
    if (this.answered?.has(found.question.id) ?? true) this.refusal ??= error;
    else this.reportUnused([toUnusedRecord(found)]);
  }

  /** Whether a record is that of the step's one task, whose end is then the end of the step. */
  isOnlyTask({ path }: Pick<DocumentCursor, "path">): boolean {
    return path.length === 2 && path[0] === "tasks" && this.root.writer.draft.get(["tasks", 1]) === undefined;
  }

  /** Commits, together with all that ends in the same turn of the event loop. `write` is called just before. */
  commitSoon(write: () => void = noop): void {
    if (this.beforeNextCommit.size === 0) defer(() => this.commitNow());
    this.beforeNextCommit.add(write);
  }

  /** Waits until the earlier calls of a remembering subgraph have ended. Gives the way to end this one's turn. */
  async takeTurn(name: string, token: CancellationToken): Promise<() => void> {
    this.turns ??= new Map();
    const before = this.turns.get(name);
    let end = noop;
    const ended = new Promise<void>((resolve) => (end = resolve));
    this.turns.set(name, Promise.all([before, ended]).then(noop));
    // An attempt that has timed out may never return.
    ended.then(token.onCancel(end));
    if (before) await raceCancellation(before, token);
    return end;
  }

  private commitNow(): void {
    const writes = [...this.beforeNextCommit];
    this.beforeNextCommit.clear();
    if (this.ended) return;
    for (const write of writes) write();
    // A commit that fails stops the run, which then reports it.
    (async () => this.root.flush())().catch(noop);
  }
}
brand(OpenThread, "OpenThread");
