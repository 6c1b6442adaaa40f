// Decides which stored call each call of a replay is. Equal calls, such as two of `newId()`, are told apart by the event
// that each was made after, and then by their order.
import type { Call } from "../../engine/ports.js";
import { OWN_GRAPH, type WorkRecord } from "../format/records.js";
import { type CallIdentity, type CallKind, parseKind } from "./call-identity.js";
import type { Position } from "./timeline.js";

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
  claimed?: StoredCall | undefined;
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
  /** Those made after a question that had no answer, last first. */
  private readonly byOpenQuestion = new Index<StoredCall>(isUnclaimed);
  private readonly byCallee = new Index<StoredCall>(isUnclaimed);
  /** The calls that have found nothing at their own position. */
  private readonly unmatched = new Index<PendingCall>((pending) => !pending.claimed);

  constructor(calls: WorkRecord["calls"] = {}) {
    this.all = Object.entries(calls).flatMap(([key, record]) =>
      key === OWN_GRAPH ? [] : [{ key, kind: parseKind(record.match ?? key), record }],
    );
    for (const stored of this.all) {
      this.byKind.add(stored.kind.text, stored);
      this.byPosition.add(`${stored.record.after ?? 0} ${stored.kind.text}`, stored);
      this.byCallee.add(stored.kind.callee, stored);
    }
    for (const stored of this.all.toReversed()) {
      const { after = 0 } = stored.record;
      if (after < 0) this.byOpenQuestion.add(`${-after} ${stored.kind.text}`, stored);
    }
  }

  /** The unclaimed calls of the same task or graph. */
  listUnclaimed({ callee }: CallKind): Iterable<StoredCall> {
    return this.byCallee.list(callee);
  }

  /** Matches the calls that were made in one turn of the event loop with those stored at the same positions. */
  matchTurn(calls: readonly PendingCall[]): void {
    const claimAtPosition = (index: Index<StoredCall>, pending: PendingCall): void =>
      claim(
        pending,
        index.find(`${pending.after} ${pending.kind.text}`, (stored) => fits(pending, stored)),
      );
    for (const pending of calls) claimAtPosition(this.byPosition, pending);
    // Code that now has its answer makes calls that it did not make before, and they come ahead of other branches' calls.
    for (const pending of calls.toReversed()) if (!pending.claimed) claimAtPosition(this.byOpenQuestion, pending);
    for (const pending of calls.filter(({ claimed }) => !claimed)) {
      for (const kind of [pending.kind.text, ...pending.formerKinds]) this.unmatched.add(kind, pending);
      if (!this.findEqual(pending)) claim(pending, this.findSubstitute(pending));
    }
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
    if (!pending.claimed) claim(pending, this.findEqual(pending));
  }

  /** Whether another process called two graphs that look like this one, in an order that a timer may have decided. */
  isAmbiguous({ kind, objects, at }: PendingCall): boolean {
    const twins = [...this.byKind.list(kind.text)]
      .map(({ record }) => record)
      .filter((one) => one.objects?.[0] !== objects?.[0]);
    const isTimed = at !== undefined || twins.some((one) => one.at !== undefined);
    return isTimed && new Set(twins.map((one) => one.objects?.[1])).size > 1;
  }

  private findEqual(pending: PendingCall): StoredCall | undefined {
    const kinds = [pending.kind.text, ...pending.formerKinds];
    return kinds.map((text) => this.byKind.find(text, (stored) => fits(pending, stored))).find(Boolean);
  }

  /** A stored call that is not equal, but that this one has come to stand for. */
  private findSubstitute(pending: PendingCall): StoredCall | undefined {
    const { call, kind, after } = pending;
    // A repeatable task runs again in the old call's place.
    if (call.repeatable) return this.byCallee.find(kind.callee, ({ record }) => (record.after ?? 0) === after);
    // A key has been added to the call, or a node to its graph.
    const isSame = (stored: StoredCall): boolean =>
      kind.isKeyed ? !stored.kind.isKeyed : kind.digest === stored.kind.digest;
    if (!kind.isKeyed && !call.program) return undefined;
    return this.byCallee.find(kind.callee, (stored) => isSame(stored) && !stored.record.stale && fits(pending, stored));
  }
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
