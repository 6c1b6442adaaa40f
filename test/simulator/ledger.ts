// The effects, answers and breakpoints of one thread. `checkReplay` goes by the same rule for when an effect may be repeated.
import { type Actor, type Effect, isBinding } from "../../src/testing/ledger.js";
import type { Clock } from "./clock.js";

/** What a simulation checks. A failure shrinks only to scenarios that break the same one. */
export type Property =
  | "effects"
  | "approvals"
  | "isolation"
  | "checkpoints"
  | "result"
  | "progress"
  | "waits"
  | "mail"
  | "starts"
  | "stops"
  | "schedules";

export type Report = (property: Property, message: string) => void;

/** Its address names a statement in one turn. A fork or a redo makes it void. */
export interface Entry extends Effect {
  readonly input: string;
  readonly taskId: string | undefined;
  readonly startedAt: number;
  /** How many edits had come before it. */
  readonly edits: number;
  isDone: boolean;
  /** What a decision came to. */
  readonly choice?: string;
}

export class Ledger {
  /** The amount that nodes must see. */
  amount = 1;
  edits = 0;
  private entries: Entry[] = [];
  /** When the user let the run pass a breakpoint, and when each stage of a graph last had a node finish. */
  private passes: number[] = [];
  private readonly arrivals = new Map<string, number>();
  private readonly passed = new Set<string>();
  /** When each question's answer last reached the code that asked. */
  private readonly answers = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly report: Report,
  ) {}

  /** Notes that an effect begins. One without a `taskId` is in a graph that stores nothing, and may be repeated. */
  begin(address: string, input: string, by: Actor, taskId: string | undefined, checksId: boolean): Entry {
    for (const earlier of taskId === undefined || by.isLost ? [] : this.entries) {
      if (earlier.address !== address) {
        if (earlier.taskId === taskId && checksId)
          this.report("effects", `${address} has the id of ${earlier.address}`);
      } else if (this.binds(earlier, input)) this.report("effects", `${address} was repeated`);
      else if (checksId && earlier.input === input && earlier.taskId && earlier.taskId !== taskId)
        this.report("effects", `${address} was tried again under another taskId`);
    }
    return this.add({ address, input, by, taskId: checksId ? taskId : undefined });
  }

  /** Notes a decision, such as the winner of a race, which every replay must make in the same way. */
  decide(address: string, input: string, by: Actor, choice: string): Entry {
    for (const earlier of by.isLost ? [] : this.entries)
      if (earlier.address === address && earlier.choice !== choice && this.binds(earlier, input))
        this.report("effects", `${address} went to ${earlier.choice}, and then to ${choice}`);
    return Object.assign(this.add({ address, input, by, taskId: undefined, choice }), { isDone: true });
  }

  /** Notes that storage has had the chance to take what a process has finished, or only that at one address. */
  secure(by: Actor, address?: string): void {
    for (const entry of this.entries)
      if (entry.by === by && entry.isDone && (address ?? entry.address) === entry.address) entry.isSecure = true;
  }

  /** Goes back to a date, as a fork does. What is left to do there is done under new ids. */
  rewind(date: number): void {
    this.entries = this.entries.filter(({ startedAt }) => startedAt <= date);
    this.forgetIds(() => true);
    for (const [question, usedAt] of this.answers) if (usedAt > date) this.answers.delete(question);
    for (const [stage, arrivedAt] of this.arrivals) if (arrivedAt > date) this.arrivals.delete(stage);
  }

  /** Lets the work of `Send`s be done again. */
  allowRedo(): void {
    const isSent = ({ address }: Entry): boolean => address.includes("#");
    for (const entry of this.entries.filter(isSent)) entry.isVoid = true;
    this.forgetIds(isSent);
    for (const question of this.answers.keys()) if (question.includes("#")) this.answers.delete(question);
  }

  /** The addresses of the effects that have happened. */
  listDone(): string[] {
    const done = this.entries.filter(({ isDone, choice }) => isDone && choice === undefined);
    return [...new Set(done.map(({ address }) => address))].sort();
  }

  noteAnswer(question: string): void {
    this.answers.set(question, this.clock.stamp());
  }

  wasAnswered(question: string, since = 0): boolean {
    return (this.answers.get(question) ?? -1) >= since;
  }

  /** Notes that the user lets the run pass the breakpoints at which it now stands. */
  notePass(): void {
    this.passes.push(this.clock.stamp());
  }

  /** Notes that the run is on its way to a stage, and has yet to stop at its breakpoint. */
  noteArrival(stage: string): void {
    this.arrivals.set(stage, this.clock.stamp());
  }

  /** Notes that a stage with a breakpoint has begun. */
  checkPass(stage: string): void {
    if (!this.passed.has(stage) && (this.passes.at(-1) ?? 0) <= (this.arrivals.get(stage) ?? 0))
      this.report("approvals", `${stage} ran, though nobody had seen its breakpoint`);
    this.passed.add(stage);
  }

  /** Whether an earlier entry rules out another. After an edit, a call with another input is another call. */
  private binds(earlier: Entry, input: string): boolean {
    return isBinding(earlier) && (earlier.input === input || earlier.edits === this.edits);
  }

  private forgetIds(test: (entry: Entry) => boolean): void {
    for (const entry of this.entries.filter(test)) Object.assign(entry, { taskId: undefined });
  }

  private add(fields: Pick<Entry, "address" | "input" | "by" | "taskId" | "choice">): Entry {
    const startedAt = this.clock.stamp();
    const entry = { ...fields, startedAt, edits: this.edits, isDone: false, isSecure: false, isVoid: false };
    this.entries.push(entry);
    return entry;
  }
}
