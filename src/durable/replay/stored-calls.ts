// Decides which stored call each call of a replay is. Equal calls, such as two of `newId()`, are told apart by the event
// that each was made after, and then by their order.
import { Queue } from "../../core/collections.js";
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
  claimed?: StoredCall | undefined;
  /** The number of its outcome, once it has one. */
  order?: number | undefined;
}

/** Lists under keys, from which claimed entries drop out. */
class Index<Entry> {
  private readonly lists = new Map<string, Queue<Entry>>();

  constructor(private readonly isFree: (entry: Entry) => boolean) {}

  add(key: string, entry: Entry): void {
    const list = this.lists.get(key) ?? new Queue();
    this.lists.set(key, list);
    list.push(entry);
  }

  first(key: string): Entry | undefined {
    const list = this.lists.get(key);
    for (let entry = list?.peek(); entry && !this.isFree(entry); entry = list?.peek()) list?.shift();
    return list?.peek();
  }
}

/** The calls that an attempt finds stored, and the claims that its own calls have made on them. */
export class StoredCalls {
  readonly all: readonly StoredCall[];
  private readonly byKind = new Index<StoredCall>(isUnclaimed);
  private readonly byPosition = new Index<StoredCall>(isUnclaimed);
  /** Those made after a question that had no answer, last first. */
  private readonly byOpenQuestion = new Index<StoredCall>(isUnclaimed);
  private readonly byCallee = new Map<string, Set<StoredCall>>();
  /** The calls that have found nothing at their own position. */
  private readonly unmatched = new Index<PendingCall>((pending) => !pending.claimed);

  constructor(calls: WorkRecord["calls"] = {}) {
    this.all = Object.entries(calls).flatMap(([key, record]) =>
      key === OWN_GRAPH ? [] : [{ key, kind: parseKind(record.match ?? key), record }],
    );
    for (const stored of this.all) {
      this.byKind.add(stored.kind.text, stored);
      this.byPosition.add(`${stored.record.after ?? 0} ${stored.kind.text}`, stored);
      this.byCallee.set(stored.kind.callee, (this.byCallee.get(stored.kind.callee) ?? new Set()).add(stored));
    }
    for (const stored of this.all.toReversed()) {
      const { after = 0 } = stored.record;
      if (after < 0) this.byOpenQuestion.add(`${-after} ${stored.kind.text}`, stored);
    }
  }

  /** The unclaimed calls of the same task or graph. */
  listUnclaimed({ callee }: CallKind): Iterable<StoredCall> {
    return this.byCallee.get(callee) ?? [];
  }

  /** Matches the calls that were made in one turn of the event loop with those stored at the same positions. */
  matchTurn(calls: readonly PendingCall[]): void {
    for (const pending of calls) this.claim(pending, this.byPosition.first(`${pending.after} ${pending.kind.text}`));
    // Code that now has its answer makes calls that it did not make before, and they come ahead of other branches' calls.
    for (const pending of calls.toReversed())
      if (!pending.claimed) this.claim(pending, this.byOpenQuestion.first(`${pending.after} ${pending.kind.text}`));
    for (const pending of calls) {
      if (pending.claimed) continue;
      for (const kind of [pending.kind.text, ...pending.formerKinds]) this.unmatched.add(kind, pending);
      if (!this.findEqual(pending)) this.claim(pending, this.findSubstitute(pending));
    }
  }

  /** Gives a stored call to a call that was made at another position, if there is one. Equal calls pair off in order. */
  matchStored(stored: StoredCall): void {
    const { text } = stored.kind;
    for (let pending = this.unmatched.first(text); pending && !stored.claimant; pending = this.unmatched.first(text))
      this.claim(pending, this.byKind.first(text));
  }

  /** Gives a call any stored one that is equal to it, or else takes it for new. */
  matchPending(pending: PendingCall): void {
    if (!pending.claimed) this.claim(pending, this.findEqual(pending));
  }

  private findEqual({ kind, formerKinds }: PendingCall): StoredCall | undefined {
    return [kind.text, ...formerKinds].map((text) => this.byKind.first(text)).find(Boolean);
  }

  /** A stored call that is not equal, but that this one has come to stand for. */
  private findSubstitute({ call, kind, after }: PendingCall): StoredCall | undefined {
    if (!call.repeatable && !call.program && !kind.isKeyed) return undefined;
    for (const stored of this.listUnclaimed(kind)) {
      const isSame = kind.isKeyed ? !stored.kind.isKeyed : call.program && kind.digest === stored.kind.digest;
      if (call.repeatable ? (stored.record.after ?? after) === after : isSame && !stored.record.stale) return stored;
    }
    return undefined;
  }

  private claim(pending: PendingCall, stored: StoredCall | undefined): void {
    if (!stored) return;
    [pending.claimed, stored.claimant] = [stored, pending];
    this.byCallee.get(stored.kind.callee)?.delete(stored);
  }
}

function isUnclaimed({ claimant }: StoredCall): boolean {
  return !claimant;
}
