// An event loop with simulated time. While it runs, it stands in for the timers, both clocks and `Math.random`, so a
// seed decides the order of all events, and a wait of ten seconds costs nothing.
//
// The library takes its timers when it is loaded, so this module must be loaded first.
import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import type { Random } from "./random.js";

/** A process whose timers can be held back. */
export interface Owner {
  /** None of its timers fires before this time. It is `Infinity` once the process has died. */
  readonly frozenUntil: number;
}

interface Timer {
  at: number;
  readonly owner: Owner | undefined;
  readonly callback: () => void;
  readonly everyMs: number | undefined;
  unref(): Timer;
}

const EPOCH = Date.UTC(2030, 0);
/** Work that has not ended after this long, or after this many turns, never will. */
const [MAX_MS, MAX_TURNS] = [10_000_000, 100_000];

let current: Clock | undefined;
const owners = new AsyncLocalStorage<Owner | undefined>();

/** Runs code whose timers belong to a process, as do those of all that it leads to. */
export function runAs<T>(owner: Owner | undefined, code: () => T): T {
  return owners.getStore() === owner ? code() : owners.run(owner, code);
}

export class Clock {
  now = 0;
  /** Is called when nothing is left to do but to wait for a timer. */
  onIdle: () => void = () => {};
  private readonly immediates: (() => void)[] = [];
  /** The next one is last. */
  private readonly timers: Timer[] = [];
  private stamps = 0;

  constructor(readonly random: Random) {}

  /** What `Date.now` gives. */
  get date(): number {
    return EPOCH + Math.floor(this.now) + this.stamps;
  }

  /** Moves the date on by a millisecond, so that what happens now comes after all that has a date. */
  stamp(): number {
    this.stamps++;
    return this.date;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.setTimer(resolve, ms));
  }

  setImmediate(callback: () => void): void {
    const owner = owners.getStore();
    this.immediates.push(() => runAs(owner, callback));
  }

  setTimer(callback: () => void, ms = 0, everyMs?: number): Timer {
    return this.insert({ at: this.now + ms, owner: owners.getStore(), callback, everyMs, unref: returnThis });
  }

  clearTimer(timer: Timer): void {
    const index = this.timers.indexOf(timer);
    if (index >= 0) this.timers.splice(index, 1);
  }

  /** Runs some work to its end, or until `isOver` says so. Gives `false` if it hangs. */
  async run(work: () => Promise<void>, isOver: () => boolean): Promise<boolean> {
    let hasEnded = false;
    current = this;
    const working = work().finally(() => (hasEnded = true));
    working.catch(() => {});
    let turns = 0;
    await repeat(() => !hasEnded && !isOver() && this.now < MAX_MS && turns++ < MAX_TURNS && this.takeTurn());
    // The library keeps state between runs that only its next turn resets.
    await repeat(() => this.immediates.length > 0 && turns++ < 2 * MAX_TURNS && this.takeTurn(false));
    current = undefined;
    if (hasEnded) await working;
    return hasEnded || isOver();
  }

  /** Now and then a turn is slow, so that a timer fires between two immediates. */
  private takeTurn(mayBeSlow = true): boolean {
    const isIdle = this.immediates.length === 0;
    if (isIdle) this.onIdle();
    else if (mayBeSlow && this.random.chance(0.1)) this.now += 1;
    const timer = this.timers.at(-1);
    if (!timer || (!isIdle && (timer.at > this.now || !mayBeSlow))) {
      this.immediates.shift()?.();
      return !isIdle;
    }
    this.timers.pop();
    this.now = Math.max(this.now, timer.at);
    this.fire(timer);
    return true;
  }

  private fire(timer: Timer): void {
    const { owner, everyMs = Infinity, callback } = timer;
    const isFrozen = owner !== undefined && owner.frozenUntil > this.now;
    timer.at = isFrozen ? owner.frozenUntil : this.now + everyMs;
    if (timer.at < Infinity) this.insert(timer);
    if (!isFrozen) runAs(owner, callback);
  }

  private insert(timer: Timer): Timer {
    this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return timer;
  }
}

function returnThis<T>(this: T): T {
  return this;
}

/** Takes turns until one gives `false`. A tick that a microtask asks for comes once all microtasks have run. */
function repeat(takeTurn: () => boolean): Promise<void> {
  return new Promise((resolve) => {
    const settled = Promise.resolve();
    const wait = () => process.nextTick(next);
    const next = () => (takeTurn() ? void settled.then(wait) : resolve());
    void settled.then(wait);
  });
}

/** Replaces a function of the platform for as long as a clock runs. */
function replace(owner: any, name: string, simulated: (clock: Clock, ...args: any[]) => unknown): void {
  const real = owner[name].bind(owner);
  owner[name] = (...args: unknown[]) => (current ? simulated(current, ...args) : real(...args));
}

replace(globalThis, "setImmediate", (clock, callback) => clock.setImmediate(callback));
replace(globalThis, "setTimeout", (clock, callback, ms, ...args) => clock.setTimer(() => callback(...args), ms || 1));
replace(globalThis, "setInterval", (clock, callback, ms) => clock.setTimer(callback, ms, ms));
replace(globalThis, "clearTimeout", (clock, timer) => clock.clearTimer(timer));
replace(globalThis, "clearInterval", (clock, timer) => clock.clearTimer(timer));
replace(performance, "now", (clock) => clock.now);
replace(Date, "now", (clock) => clock.date);
// The real one answers from another thread, at a moment that no seed decides.
replace(crypto.subtle, "digest", async (_, name, data) => createHash(name).update(data).digest());
replace(Math, "random", (clock) => clock.random.next());
