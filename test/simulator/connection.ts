import type { Lease, ThreadLog } from "stepgraph";
import type { Clock } from "./clock.js";

/** What a connection tells its process. */
export interface ConnectionEvents {
  /** A request is about to reach storage, or has just been applied. */
  onPoint(threadId: string): void;
  onAcquire(threadId: string): void;
  /** A run's last commit is stored. */
  onRelease(threadId: string): void;
}

const METHODS = ["acquire", "renew", "append", "release", "head", "read", "truncate", "describe"] as const;
/** The library tries a failed request again within this time. */
const RETRY_MS = 400;

const createReset = () => Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
const never = () => new Promise<never>(() => {});

/** One process's way to storage, which may be slow, lossy or cut. */
export class Connection {
  readonly log: ThreadLog;
  /** From now on, requests get no reply or an error. */
  cut: "silent" | "reset" | undefined;
  private inFlight = 0;
  private retriesUntil = 0;

  constructor(
    private readonly storage: ThreadLog,
    private readonly clock: Clock,
    private readonly faults: { readonly slow?: true | undefined; readonly lossy?: true | undefined },
    private readonly events: ConnectionEvents,
  ) {
    const send = faults.slow || faults.lossy ? this.sendSlowly : this.send;
    const methods = METHODS.map((method) => [method, (...args: unknown[]) => send.call(this, method, args)]);
    this.log = { ...storage, ...Object.fromEntries(methods) };
  }

  /** Whether all that was sent has been answered. */
  get isIdle(): boolean {
    return !this.cut && this.inFlight === 0 && this.clock.now >= this.retriesUntil;
  }

  private send(method: (typeof METHODS)[number], args: any[]): unknown {
    const threadId = typeof args[0] === "string" ? args[0] : (args[0] as Lease).threadId;
    this.events.onPoint(threadId);
    if (this.cut) return this.refuse();
    const reply = Reflect.apply(this.storage[method], this.storage, args);
    if (reply && method === "acquire") this.events.onAcquire(threadId);
    if (reply && method === "append" && args[1].release) this.events.onRelease(threadId);
    if (method === "append") this.events.onPoint(threadId);
    return this.cut ? this.refuse() : reply;
  }

  private async sendSlowly(method: (typeof METHODS)[number], args: unknown[]): Promise<unknown> {
    const { clock, faults } = this;
    const { random } = clock;
    const faultKinds = ["request lost", "reply lost", "repeated", "late"] as const;
    const fault = faults.lossy && random.chance(0.15) && random.pick(faultKinds);
    const sendAgain = () => Promise.resolve(this.cut ?? this.send(method, args)).catch(() => {});
    this.inFlight++;
    try {
      if (faults.slow) await clock.sleep(random.next() * 4);
      if (method === "append" && (fault === "repeated" || fault === "late"))
        clock.setTimer(sendAgain, random.next() * 20);
      const reply = fault === "request lost" || fault === "late" ? undefined : await this.send(method, args);
      if (faults.slow) await clock.sleep(random.next() * 4);
      if (!fault || fault === "repeated") return reply;
      this.retriesUntil = clock.now + RETRY_MS;
      throw createReset();
    } finally {
      this.inFlight--;
    }
  }

  private refuse(): Promise<never> {
    return this.cut === "silent" ? never() : Promise.reject(createReset());
  }
}
