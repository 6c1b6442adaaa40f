import type { ThreadLog } from "stepgraph";
import { Connection as BaseConnection, type Method, type StorageRequest } from "../../src/testing/connection.js";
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

/** The library tries a failed request again within this time. */
const RETRY_MS = 400;

const createReset = () => Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
const never = () => new Promise<never>(() => {});

/** The connection that `checkReplay` cuts, which here may also be slow or lossy. */
export class Connection extends BaseConnection {
  /** From now on, requests get no reply or an error. */
  cut: "silent" | "reset" | undefined;
  private inFlight = 0;
  private retriesUntil = 0;

  constructor(
    storage: ThreadLog,
    private readonly clock: Clock,
    private readonly faults: Faults,
    events: ConnectionEvents,
  ) {
    super(storage, {
      onSend: ({ threadId }) => events.onPoint(threadId),
      onApply({ method, threadId, args }, reply) {
        events.onApply({ method, threadId, args, reply });
        if (method === "append" || method === "post") events.onPoint(threadId);
      },
    });
  }

  get isCut(): boolean {
    return this.cut !== undefined;
  }

  /** Whether all that was sent has been answered. */
  get isIdle(): boolean {
    return !this.cut && this.inFlight === 0 && this.clock.now >= this.retriesUntil;
  }

  protected override send(request: StorageRequest): unknown {
    return this.faults.slow || this.faults.lossy ? this.sendSlowly(request) : super.send(request);
  }

  private async sendSlowly(request: StorageRequest): Promise<unknown> {
    const { clock, faults } = this;
    const { random } = clock;
    const faultKinds = ["request lost", "reply lost", "repeated", "late"] as const;
    const fault = faults.lossy && random.chance(0.15) && random.pick(faultKinds);
    const sendAgain = () => Promise.resolve(this.cut ?? super.send(request)).catch(() => {});
    this.inFlight++;
    try {
      if (faults.slow) await clock.sleep(random.next() * 4);
      if ((faults.repeats ?? ["append"]).includes(request.method) && (fault === "repeated" || fault === "late"))
        clock.setTimer(sendAgain, random.next() * 20);
      const reply = fault === "request lost" || fault === "late" ? undefined : await super.send(request);
      if (faults.slow) await clock.sleep(random.next() * 4);
      if (!fault || fault === "repeated") return reply;
      this.retriesUntil = clock.now + RETRY_MS;
      throw createReset();
    } finally {
      this.inFlight--;
    }
  }

  protected refuse(): Promise<never> {
    return this.cut === "silent" ? never() : Promise.reject(createReset());
  }
}
