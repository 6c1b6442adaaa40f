// The runs that callers have started on one thread, and when their code was at work.
import type { World } from "../world.js";
import type { Host } from "./host.js";
import { mayBeStored, type Step, type Tenure } from "./tenure.js";

/** A running run learns of a cancel within this time. */
const CANCEL_MS = 1_500;

/** One input, and all that carries it on. */
export interface Turn {
  /** The start of all its addresses. */
  readonly name: string;
  readonly calledAt: number;
  readonly delayMs: number;
  readonly work: Step[];
  /** The id of its run, and those of the answers that were queued for it. */
  readonly runIds: string[];
  acceptedAt?: number;
  /** The process that stored it, if no other has tried to. */
  from?: Host | undefined;
  /** How many calls that carry it on are under way. */
  calls: number;
  mayBeCancelled?: true;
  /** When `cancel` returned. */
  cancelledAt?: number;
  /** A caller has carried it on during or after a cancel, which rightly revives it. */
  mayBeRevived?: boolean;
  hasFailed?: true;
}

export class Turns {
  readonly all: Turn[] = [];
  /** The one whose code was last at work. */
  current: Turn | undefined;

  constructor(
    private readonly world: World,
    private readonly threadId: string,
  ) {}

  add(delayMs: number): Turn {
    const name = `t${this.all.length + 1}`;
    const turn = { name, calledAt: this.world.clock.stamp(), delayMs, work: [], runIds: [], calls: 0 };
    this.all.push(turn);
    return turn;
  }

  find(address: string): Turn | undefined {
    return this.all.find(({ name }) => address.startsWith(name));
  }

  /** Notes that an effect begins. Code that has been told to stop may still have one. */
  noteWork(address: string, by: Tenure, isAborted: boolean): void {
    const [turn, date] = [this.find(address), this.world.clock.date];
    if (!turn) return;
    turn.work.push({ date, by });
    if (by.isLost) return;
    this.current = turn;
    const { calledAt, delayMs, cancelledAt = Infinity, mayBeRevived } = turn;
    if (date < calledAt + delayMs) this.world.report("starts", `${this.threadId} ${address} ran before its time`);
    const hasMissedCancel = date > cancelledAt + CANCEL_MS && !isAborted && !(by.process as Host).isTroubled;
    if (!mayBeRevived && (by.acquiredAt > cancelledAt || hasMissedCancel))
      this.world.report("stops", `${this.threadId} ${address} began after its run was cancelled`);
  }

  /** Notes that the thread has failed. That may be before any code of its turn has run. */
  noteFailure(): void {
    for (const turn of this.all)
      if (turn === this.current || turn.work.every((step) => !mayBeStored(step))) turn.hasFailed = true;
  }

  /** Checks that turns ran one after another, and in the order of their starts. */
  verify(): void {
    const spans = this.all.flatMap((turn) => {
      const dates = turn.work.filter(mayBeStored).map(({ date }) => date);
      return dates.length > 0 ? [{ turn, first: Math.min(...dates), last: Math.max(...dates) }] : [];
    });
    for (const one of spans)
      for (const other of spans)
        if (one !== other && other.first < one.last && (one.first <= other.first || comesBefore(one.turn, other.turn)))
          this.world.report("starts", `${this.threadId} ${other.turn.name} began before ${one.turn.name} had ended`);
  }
}

/** Whether a turn was surely due before another. */
function comesBefore({ acceptedAt = Infinity, delayMs, from, calledAt }: Turn, other: Turn): boolean {
  const isCalledFirst = from !== undefined && from === other.from && calledAt < other.calledAt && delayMs === 0;
  return isCalledFirst || acceptedAt + delayMs < other.calledAt + other.delayMs;
}
