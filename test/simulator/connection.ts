import type { ThreadLog } from "stepgraph";
import type { Clock } from "./clock.js";

/** What a connection tells its process. */
export interface ConnectionEvents {
  /** A request is about to reach storage, or has just been applied. */
  onPoint(threadId: string): void;
  onApply(request: Applied): void;
}

/** A request that has reached storage. */
export interface Applied {
  readonly method: Method;
  /** Empty if it is about no single thread. */
  readonly threadId: string;
  readonly args: readonly any[];
  readonly reply: unknown;
}

/** What is wrong with the way to storage. */
export interface Faults {
  readonly slow?: true | undefined;
  lossy?: true | undefined;
  /** The requests that a lossy connection may deliver late, or twice. By default, appends. */
  readonly repeats?: readonly Method[];
}

type Method = (typeof METHODS)[number] | (typeof QUEUE_METHODS)[number];

const METHODS = ["acquire", "renew", "append", "release", "head", "read", "truncate", "describe"] as const;
const QUEUE_METHODS = ["post", "withdraw", "listMail", "findMessages", "findNext", "findDue"] as const;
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
    storage: ThreadLog,
    private readonly clock: Clock,
    private readonly faults: Faults,
    private readonly events: ConnectionEvents,
  ) {
    const send = faults.slow || faults.lossy ? this.sendSlowly : this.send;
    const connect = (target: any, methods: readonly Method[]) => ({
      ...target,
      ...Object.fromEntries(methods.map((name) => [name, (...args: any[]) => send.call(this, target, name, args)])),
    });
    this.log = { ...connect(storage, METHODS), queue: connect(storage.queue, QUEUE_METHODS) };
  }

  /** Whether all that was sent has been answered. */
  get isIdle(): boolean {
    return !this.cut && this.inFlight === 0 && this.clock.now >= this.retriesUntil;
  }

  private send(target: any, method: Method, args: any[]): unknown {
    const threadId = typeof args[0] === "string" ? args[0] : (args[0].threadId ?? "");
    this.events.onPoint(threadId);
    if (this.cut) return this.refuse();
    const reply = target[method](...args);
    this.events.onApply({ method, threadId, args, reply });
    if (method === "append" || method === "post") this.events.onPoint(threadId);
    return this.cut ? this.refuse() : reply;
  }

  private async sendSlowly(target: any, method: Method, args: unknown[]): Promise<unknown> {
    const { clock, faults } = this;
    const { random } = clock;
    const faultKinds = ["request lost", "reply lost", "repeated", "late"] as const;
    const fault = faults.lossy && random.chance(0.15) && random.pick(faultKinds);
    const sendAgain = () => Promise.resolve(this.cut ?? this.send(target, method, args)).catch(() => {});
    this.inFlight++;
    try {
      if (faults.slow) await clock.sleep(random.next() * 4);
      if ((faults.repeats ?? ["append"]).includes(method) && (fault === "repeated" || fault === "late"))
        clock.setTimer(sendAgain, random.next() * 20);
      const reply = fault === "request lost" || fault === "late" ? undefined : await this.send(target, method, args);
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
