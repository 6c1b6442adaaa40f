import { GraphError } from "../core/errors.js";
import { canonicalize, createId } from "../core/fingerprint.js";
import { markHandled, noop } from "../core/promise.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import type { CallRecord, Question, WorkRecord } from "./frame.js";
import type { Limiter } from "./limiter.js";
import type { Run } from "./run.js";

/** Thrown through a node's code to leave it early. Catching it changes nothing, since the run has already taken note. */
class Leave extends Error {
  override name = "Interrupt";
}

/** Leaves a node that has to wait. */
export const PAUSE: Error = /* @__PURE__ */ new Leave("The node pauses here. Let this pass, or rethrow it.");
/** Leaves a node because a graph that it invoked returned a Command for the parent. */
export const HANDOFF: Error = /* @__PURE__ */ new Leave(
  "A subgraph hands over to its parent. Let this pass, or rethrow it.",
);

/** Whether something that was thrown is no failure, but a pause or a handoff on its way out of a node. */
export function isInterrupt(thrown: unknown): boolean {
  return thrown instanceof Leave;
}

/** Starts every interrupt id, so that a map of ids cannot be mistaken for an ordinary answer. */
export const ID_PREFIX = "interrupt_";

/** Matches what one attempt asks and calls with what its earlier runs stored. Nothing is matched by position alone. */
export class Replay {
  paused = false;
  /** An error that the node must not be able to catch. */
  fatal: unknown = undefined;
  /** Whether the result rests on an answer. */
  answered = false;
  /** The graphs that it invoked, and that ended with a Command for it. */
  readonly handoffs: Run[] = [];
  readonly stored: WorkRecord;
  /** Limits its `task()` calls. They cannot share the limit of the nodes, one of which waits for them. */
  limiter: Limiter | undefined = undefined;
  /** The stored questions that are not yet claimed, by what they ask. */
  private readonly unclaimed = new Map<string, Question[]>();
  private readonly open: Question[] = [];
  private readonly claimedCalls = new Set<string>();
  /** For each kind of call, the first repeat that is not yet claimed. */
  private readonly firstFree = new Map<string, number>();
  /** The calls in flight, and whether a node that succeeds still waits for each. */
  private readonly inFlight = new Map<Promise<void>, boolean>();

  constructor(readonly slot: DocumentCursor<WorkRecord> | undefined) {
    this.stored = slot?.open ? slot.read() : {};
    for (const question of this.stored.asked ?? []) {
      const gist = gistOf(question);
      if (!this.unclaimed.get(gist)?.push(question)) this.unclaimed.set(gist, [question]);
    }
  }

  /** Gives the answer to this question, or opens it and leaves the node. */
  ask(
    slot: DocumentCursor,
    value: unknown,
    key: string | undefined,
    accept: (answer: unknown) => [unknown] | undefined,
  ): unknown {
    const asked = { value: slot.encode(value, "the question"), key };
    const known = this.unclaimed.get(gistOf(asked))?.shift();
    const accepted = known?.answer !== undefined && accept(slot.decode(known.answer));
    if (accepted) {
      this.answered = true;
      return accepted[0];
    }
    this.open.push({ id: known?.id ?? ID_PREFIX + createId(), ...asked });
    return this.pause();
  }

  /** Leaves the node, to be run again. */
  pause(): never {
    this.paused = true;
    throw PAUSE;
  }

  /** The key of the first stored call of this kind that is unclaimed and `fits`, or else a new key. */
  claim(kind: string, fits: (record: CallRecord) => boolean = () => true): string {
    let repeat = this.firstFree.get(kind) ?? 0;
    while (this.claimedCalls.has(keyOf(kind, repeat))) repeat++;
    this.firstFree.set(kind, repeat);
    for (; ; repeat++) {
      const key = keyOf(kind, repeat);
      const record = this.stored.calls?.[key];
      if (this.claimedCalls.has(key) || (record && !fits(record))) continue;
      this.claimedCalls.add(key);
      this.answered ||= record !== undefined;
      return key;
    }
  }

  /** Where a claimed call is stored. */
  slotOf(key: string): DocumentCursor<CallRecord> | undefined {
    if (!this.slot?.open) return undefined;
    if (!this.slot.has("calls")) this.slot.set("calls", {});
    const calls = this.slot.at("calls");
    if (!calls.has(key)) calls.set(key, {});
    return calls.at<CallRecord>(key);
  }

  /** Notes a call in flight. If it pauses, so does the node, whether or not the node awaits it. */
  track<T>(call: Promise<T>, awaited: boolean): Promise<T> {
    const result = call.catch((error) => {
      if (error === PAUSE) this.paused = true;
      if (isInterrupt(error)) markHandled(result);
      throw error;
    });
    const settled: Promise<void> = call.then(noop, noop).then(() => void this.inFlight.delete(settled));
    this.inFlight.set(settled, awaited);
    return result;
  }

  /** Waits for the calls in flight, so that their results and questions are stored with the task. */
  async settle(succeeded: boolean): Promise<void> {
    for (const [call, awaited] of this.inFlight) {
      if (awaited || !succeeded || this.paused || this.handoffs.length > 0) await call;
    }
  }

  /** The questions that this attempt opened. */
  get questions(): readonly Question[] {
    return this.open;
  }

  /** Stores the pause. Throws if this is the second replay in a row that had no use for its new answer. */
  storePause(slot: DocumentCursor<WorkRecord>, who: string): void {
    let missed = [...this.unclaimed.values()].flat().some((question) => question.stage);
    for (const [key, { state }] of Object.entries(this.stored.calls ?? {})) {
      if (!state || this.claimedCalls.has(key)) continue;
      missed ||= state === "answered";
      slot.at<CallRecord>("calls", key).put("state", undefined);
    }
    const reopened = new Set(this.open.map(({ id }) => id));
    const answered = (this.stored.asked ?? []).filter(({ id, answer }) => answer !== undefined && !reopened.has(id));
    const asked = [...answered.map(({ stage, ...question }) => question), ...this.open];
    const misses = missed ? (this.stored.misses ?? 0) + 1 : 0;
    slot.assign({ asked: asked.length > 0 ? asked : undefined, misses: misses || undefined, state: "paused" });
    if (misses < 2) return;
    const fix = "Give interrupt() a key, or make the value in a task() so that it stays the same.";
    throw new GraphError(
      "UNCLAIMED_ANSWER",
      `${who} asks something else on each replay, so its answers are never used. ${fix}`,
    );
  }
}

function gistOf({ key, value }: Pick<Question, "key" | "value">): string {
  return key === undefined ? canonicalize(value) : `key ${key}`;
}

function keyOf(kind: string, repeat: number): string {
  return repeat === 0 ? kind : `${kind} #${repeat}`;
}
