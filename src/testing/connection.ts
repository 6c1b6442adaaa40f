import { andThen } from "../core/promise.js";
import type { ThreadLog } from "../durable/log/thread-log.js";

const METHODS = ["acquire", "renew", "append", "release", "head", "read", "truncate", "describe"] as const;
const QUEUE_METHODS = ["post", "withdraw", "listMail", "findMessages", "findNext", "findDue"] as const;

/** The requests that a run or a runner makes. */
export type Method = (typeof METHODS)[number] | (typeof QUEUE_METHODS)[number];

/** A request on its way to storage. */
export interface StorageRequest {
  readonly method: Method;
  /** Empty if it is about no single thread. */
  readonly threadId: string;
  readonly args: readonly unknown[];
  /** Hands it to storage, and gives the reply. */
  apply(): unknown;
}

/** What a connection tells its process, which may cut it in response. */
export interface ConnectionEvents {
  /** A request is about to reach storage. */
  onSend?(request: StorageRequest): void;
  /** A request has been applied, and its reply has yet to come back. */
  onApply(request: StorageRequest, reply: unknown): unknown;
}

/** One process's way to storage. To cut it is to crash that process, as far as storage can tell. */
export abstract class Connection {
  readonly log: ThreadLog;

  /** `storage` is a checkpointer's log, whose methods need no `this`. */
  constructor(
    storage: ThreadLog,
    private readonly events: ConnectionEvents,
  ) {
    const connect = <Target extends object>(target: Target, methods: readonly Method[]): Target => {
      const wrap =
        (method: Method) =>
        (...args: unknown[]) => {
          const threadId: string = typeof args[0] === "string" ? args[0] : (Object(args[0]).threadId ?? "");
          return this.send({ method, threadId, args, apply: () => Object(target)[method](...args) });
        };
      return { ...target, ...Object.fromEntries(methods.map((method) => [method, wrap(method)])) };
    };
    this.log = { ...connect(storage, METHODS), queue: storage.queue && connect(storage.queue, QUEUE_METHODS) };
  }

  abstract get isCut(): boolean;

  /** What a request gets once the connection is cut. */
  protected abstract refuse(): Promise<never>;

  protected send(request: StorageRequest): unknown {
    this.events.onSend?.(request);
    if (this.isCut) return this.refuse();
    return andThen(request.apply(), (reply) =>
      andThen(this.events.onApply(request, reply), () => (this.isCut ? this.refuse() : reply)),
    );
  }
}
