import { GraphError } from "../../core/errors.js";
import { Draft } from "../delta/draft.js";
import {
  addUsage,
  EMPTY_DOCUMENT,
  formatCheckpointId,
  type LoadedDocument,
  type ThreadDocument,
  toCheckpoint,
} from "./document.js";
import { createDamageError, type LogEntry, readOrReportDamage, toEntry } from "./record.js";
import type { LogRecord, ThreadLog } from "./thread-log.js";

/** How many records are read, or checkpoints rebuilt, at a time. */
const RECORDS_PER_PAGE = 256;

type StoredEntry = LogEntry & { readonly record: LogRecord };

/** Rebuilds a thread's documents from its log. */
export class LogReader {
  constructor(
    private readonly log: ThreadLog,
    private readonly threadId: string,
  ) {}

  /** The document as of a record, unless that has been pruned or deleted. */
  async load(seq: number): Promise<LoadedDocument | undefined> {
    const chain = await this.readChain(seq);
    if (chain.length === 0) return undefined;
    const [draft, usage] = [new Draft({}), { ...EMPTY_DOCUMENT.usage }];
    for (const entry of chain) {
      this.apply(draft, entry);
      addUsage(usage, entry, entry.record.text.length);
    }
    return { document: readDraft(draft), seq, shows: chain.at(-1)?.shows ?? 0, usage };
  }

  /** The document of a checkpoint. */
  async loadCheckpoint(head: LoadedDocument, checkpointId: string): Promise<ThreadDocument> {
    const id = this.parseId(head, checkpointId);
    if (id === (head.shows || head.seq)) return toCheckpoint(head);
    const loaded = await this.load(id);
    if (!loaded || (loaded.shows !== id && loaded.shows !== 0)) throw this.createUnknownError(checkpointId);
    const isFinal = loaded.shows === 0 || typeof loaded.document.mark?.[3] === "string";
    return toCheckpoint(isFinal ? loaded : ((await this.load(await this.findLastShowing(head, id))) ?? loaded));
  }

  /** The documents of the checkpoints, newest first. With `everyRecord`, also those of progress within a step. */
  async *listCheckpoints(head: LoadedDocument, before?: string, everyRecord = false): AsyncGenerator<ThreadDocument> {
    let below = before === undefined ? head.shows || head.seq : this.parseId(head, before);
    if (before === undefined) yield toCheckpoint(head);
    for (let chain = await this.readChain(below - 1); chain[0]; chain = await this.readChain(chain[0].seq - 1)) {
      const shown: StoredEntry[] = [];
      for (const entry of chain.toReversed()) {
        const id = entry.shows || (everyRecord ? entry.seq : Infinity);
        if (id >= below) continue;
        below = id;
        shown.push(entry);
      }
      yield* this.replayPages(chain, shown);
    }
  }

  /** The document as of each record, newest first. */
  async *listDocuments(head: LoadedDocument): AsyncGenerator<ThreadDocument> {
    for (let chain = await this.readChain(head.seq); chain[0]; chain = await this.readChain(chain[0].seq - 1))
      yield* this.replayPages(chain, chain.toReversed());
  }

  /** In format 1, the first stop within a step completed the checkpoint at the step's start, in a later record. */
  private async findLastShowing(head: LoadedDocument, id: number): Promise<number> {
    let last = id;
    for (let first = id + 1, count = 4; first <= head.seq; first += count, count = RECORDS_PER_PAGE) {
      for (const { seq, shows } of await this.readEntries(first, first + count - 1)) {
        if (shows === id) last = seq;
        else if (shows !== 0) return last;
      }
    }
    return last;
  }

  /** The records from `first` to `last` that are still stored. */
  async readEntries(first: number, last: number): Promise<StoredEntry[]> {
    const records = await this.log.read(this.threadId, first, last);
    return records.map((record) => ({ ...toEntry(this.threadId, record), record }));
  }

  /** The records that rebuild one record's document, or none if pruning has removed it. */
  private async readChain(seq: number): Promise<StoredEntry[]> {
    if (seq < 1) return [];
    const [last] = await this.readEntries(seq, seq);
    // The chain is read at once, so that a prune in between cannot tear it. Older records without this one are a gap.
    const chain = last?.base === seq ? [last] : await this.readEntries(last?.base ?? 1, seq);
    const [first] = chain;
    if (!first) return chain;
    if (chain.at(-1)?.seq !== seq) throw createDamageError(this.threadId, seq, "it is missing");
    // After pruning, the first record that was kept is whole, although later ones name an older base.
    if (first.base !== first.seq) throw createDamageError(this.threadId, first.seq - 1, "it is missing");
    const gap = chain.findIndex((entry, index) => entry.seq !== first.seq + index);
    if (gap >= 0) throw createDamageError(this.threadId, first.seq + gap, "it is missing");
    return chain;
  }

  /** Edits only run forwards, so each page is replayed from the start. That keeps memory bounded. */
  private *replayPages(chain: readonly StoredEntry[], newestFirst: readonly StoredEntry[]): Generator<ThreadDocument> {
    for (let start = 0; start < newestFirst.length; start += RECORDS_PER_PAGE)
      yield* this.replay(chain, newestFirst.slice(start, start + RECORDS_PER_PAGE));
  }

  private replay(chain: readonly StoredEntry[], newestFirst: StoredEntry[]): ThreadDocument[] {
    const [draft, documents]: [Draft, ThreadDocument[]] = [new Draft({}), []];
    for (const entry of chain) {
      if (newestFirst.length === 0) break;
      this.apply(draft, entry);
      if (entry !== newestFirst.at(-1)) continue;
      newestFirst.pop();
      documents.push(toCheckpoint({ ...entry, document: readDraft(draft) }));
    }
    return documents.reverse();
  }

  private apply(draft: Draft, { seq, edits }: LogEntry): void {
    readOrReportDamage(this.threadId, seq, () => {
      for (const edit of edits) draft.apply(edit);
    });
  }

  private parseId(head: LoadedDocument, checkpointId: string): number {
    const id = Number.parseInt(checkpointId, 10);
    if (!(id > 0 && id <= head.seq) || checkpointId !== formatCheckpointId(head.document, id))
      throw this.createUnknownError(checkpointId);
    return id;
  }

  private createUnknownError(checkpointId: string): GraphError {
    const message = `Thread '${this.threadId}' has no checkpoint '${checkpointId}'. getStateHistory() lists those that it has.`;
    return new GraphError("UNKNOWN_CHECKPOINT", message);
  }
}

function readDraft(draft: Draft): ThreadDocument {
  return draft.share() as ThreadDocument;
}
