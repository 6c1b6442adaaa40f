// Decides which stored call each call of a replay is. Equal calls, such as two of `newId()`, are told apart by the event
// that each was made after, and then by their order.
import type { Call } from "../../engine/ports.js";
import { OWN_GRAPH, type WorkRecord } from "../format/records.js";
import { type CallIdentity, type CallKind, parseKind } from "./call-identity.js";
import type { Position, RecentQuestion } from "./timeline.js";

/** A call that an earlier attempt made. */
export interface StoredCall {
  readonly key: string;
  readonly kind: CallKind;
  readonly record: WorkRecord;
  claimant?: PendingCall | undefined;
}

/** A call that this attempt has made, and that has yet to get its outcome. */
export interface PendingCall extends CallIdentity, Position {
  readonly call: Call<unknown>;
  readonly objects: WorkRecord["objects"];
  readonly questions: readonly RecentQuestion[];
  claimed?: StoredCall | undefined;
  /** It has made its record ahead of its start. */
  isReserved?: boolean;
  /** The number of its outcome, once it has one. */
  order?: number | undefined;
}

/** Lists under keys, from which claimed entries drop out. */
class Index<Entry> {
  private readonly lists = new Map<string, Set<Entry>>();

  constructor(private readonly isFree: (entry: Entry) => boolean) {}

  add(key: string, entry: Entry): void {
    this.lists.set(key, (this.lists.get(key) ?? new Set<Entry>()).add(entry));
  }

  *list(key: string): Generator<Entry> {
    const list = this.lists.get(key);
    for (const entry of list ?? []) {
      if (this.isFree(entry)) yield entry;
      else list?.delete(entry);
    }
  }

  find(key: string, fits: (entry: Entry) => boolean): Entry | undefined {
    for (const entry of this.list(key)) if (fits(entry)) return entry;
    return undefined;
  }
}

/** The calls that an attempt finds stored, and the claims that its own calls have made on them. */
export class StoredCalls {
  readonly all: readonly StoredCall[];
  private readonly byKind = new Index<StoredCall>(isUnclaimed);
  private readonly byPosition = new Index<StoredCall>(isUnclaimed);
  /** The same whether or not a question had its answer, last first. */
  private readonly byQuestion = new Index<StoredCall>(isUnclaimed);
  private readonly byCallee = new Index<StoredCall>(isUnclaimed);
  /** The calls that have found nothing at their own position. */
  private readonly unmatched = new Index<PendingCall>((pending) => !pending.claimed);

  constructor(calls: WorkRecord["calls"] = {}) {
    this.all = Object.entries(calls).flatMap(([key, record]) =>
      key === OWN_GRAPH ? [] : [{ key, kind: parseKind(record.match ?? key), record }],
    );
    for (const stored of this.all) {
      this.byKind.add(stored.kind.text, stored);
      this.byPosition.add(formatPosition(stored.record.after, stored.record.hops, stored.kind), stored);
      this.byCallee.add(stored.kind.callee, stored);
    }
    for (const stored of this.all.toReversed()) {
      const { after, hops } = stored.record;
      if (after) this.byQuestion.add(formatPosition(Math.abs(after), hops, stored.kind), stored);
    }
  }

  /** The unclaimed calls of the same task or graph. */
  listUnclaimed({ callee }: CallKind): Iterable<StoredCall> {
    return this.byCallee.list(callee);
  }

  /** Matches the calls that were made in one turn of the event loop with those stored at the same positions. */
  matchTurn(calls: readonly PendingCall[]): void {
    for (const pending of calls) claim(pending, this.findAtPosition(pending));
    // Code that now has its answer makes calls that it did not make before, and they come ahead of other branches' calls.
    for (const pending of calls.toReversed()) if (!pending.claimed) claim(pending, this.findAfterQuestion(pending));
    const left = calls.filter(({ claimed }) => !claimed);
    for (const pending of left)
      for (const kind of [pending.kind.text, ...pending.formerKinds]) this.unmatched.add(kind, pending);
    for (const pending of left) if (!this.findEqual(pending)) claim(pending, this.findSubstitute(pending, true));
  }

  /** Gives a stored call to a call that was made at another position, if there is one. Equal calls pair off in order. */
  matchStored(wanted: StoredCall): void {
    const { text } = wanted.kind;
    for (const pending of wanted.claimant ? [] : this.unmatched.list(text)) {
      claim(
        pending,
        this.byKind.find(text, (stored) => fits(pending, stored)),
      );
      if (wanted.claimant) return;
    }
  }

  /** Gives a call any stored one that is equal to it, or else takes it for new. */
  matchPending(pending: PendingCall): void {
    if (!pending.claimed) claim(pending, this.findEqual(pending) ?? this.findSubstitute(pending, false));
  }

  /** Whether another process called two graphs that look like this one, in an order that a timer may have decided. */
  isAmbiguous({ kind, objects, at }: PendingCall): boolean {
    const twins = [...this.byKind.list(kind.text)]
      .map(({ record }) => record)
      .filter((one) => one.objects?.[0] !== objects?.[0]);
    const isTimed = at !== undefined || twins.some((one) => one.at !== undefined);
    return isTimed && new Set(twins.map((one) => one.objects?.[1])).size > 1;
  }

  private findAtPosition(pending: PendingCall): StoredCall | undefined {
    const { after, questions, kind } = pending;
    return this.byPosition.find(formatPosition(after, questions[0]?.hops, kind), (stored) => fits(pending, stored));
  }

  /** A call that followed the same question, leaving out those that only a later attempt came to ask. */
  private findAfterQuestion(pending: PendingCall): StoredCall | undefined {
    const { questions, kind } = pending;
    let oldest: StoredCall | undefined;
    for (const [index, { event, hops }] of questions.entries()) {
      const isOlder = ({ record: { era = 0 } }: StoredCall): boolean =>
        questions.slice(0, index).every((later) => later.era > era);
      const position = formatPosition(Math.abs(event), hops, kind);
      oldest = this.byQuestion.find(position, (stored) => isOlder(stored) && fits(pending, stored)) ?? oldest;
    }
    return oldest;
  }

  /** An unclaimed call that is equal to this one, wherever it was made. */
  findEqual(pending: PendingCall): StoredCall | undefined {
    const kinds = [pending.kind.text, ...pending.formerKinds];
    return kinds.map((text) => this.byKind.find(text, (stored) => fits(pending, stored))).find(Boolean);
  }

  /** A stored call that is not equal, but that this one has come to stand for. `isEarly` says that its own may yet come. */
  private findSubstitute(pending: PendingCall, isEarly: boolean): StoredCall | undefined {
    const { call, kind, after } = pending;
    // A repeatable task runs again in the old call's place.
    if (call.repeatable) return this.byCallee.find(kind.callee, ({ record }) => (record.after ?? 0) === after);
    // A key has been added to the call, or a node to its graph.
    if (!kind.isKeyed && !call.program) return undefined;
    const isInPlace = ({ record }: StoredCall): boolean =>
      !isEarly || !!record.format1 || Math.abs(record.after ?? 0) === Math.abs(after);
    const isSame = (stored: StoredCall): boolean =>
      kind.isKeyed
        ? !stored.kind.isKeyed && !stored.record.stale && isInPlace(stored)
        : kind.digest === stored.kind.digest;
    const isWanted = (stored: StoredCall): boolean => !!this.unmatched.find(stored.kind.text, () => true);
    return this.byCallee.find(kind.callee, (stored) => isSame(stored) && !isWanted(stored) && fits(pending, stored));
  }
}

function formatPosition(after: number | undefined, hops: number | undefined, { text }: CallKind): string {
  return `${after ?? 0} ${hops ?? 0} ${text}`;
}

function claim(pending: PendingCall, stored: StoredCall | undefined): void {
  if (stored) [pending.claimed, stored.claimant] = [stored, pending];
}

/** Graphs from one factory look alike. Within one process, the same node calls the same objects again. */
function fits({ objects }: PendingCall, { record }: StoredCall): boolean {
  return !objects || objects[0] !== record.objects?.[0] || objects[1] === record.objects[1];
}

function isUnclaimed({ claimant }: StoredCall): boolean {
  return !claimant;
}
