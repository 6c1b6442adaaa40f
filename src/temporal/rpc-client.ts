// A client has no database, so it asks a worker. Each request is a short `stepgraphRpc` workflow with a batch of
// operations: of 40 `getState` calls at once, the first 4 go alone, and the rest share the next 2 requests.

import type { Serializer } from "../integration/index.js";
import { PIECE_SIZE, type ScratchStore } from "./payload.js";
import type { RpcOperation, RpcResult } from "./protocol.js";
import type { TemporalService } from "./service.js";

const [MAX_REQUESTS, MAX_OPERATIONS] = [4, 32];

type QueuedOperation = { operation: RpcOperation; resolve(result: RpcResult): void; reject(error: unknown): void };

/** Has any worker of a task queue perform database operations for one graph. */
export class WorkerRpc implements ScratchStore {
  private readonly queue: QueuedOperation[] = [];
  private inFlight = 0;

  constructor(
    private readonly service: TemporalService,
    private readonly taskQueue: string,
    private readonly graph: string,
    private readonly serializer: Serializer,
  ) {}

  write(log: string, pieces: readonly string[], after?: number): Promise<void> {
    return this.send({ op: "write", log, pieces, after });
  }

  /** With `wait`, this is a long poll: it may take a moment to find pieces that are not there yet. */
  read(log: string, after: number, wait = false): Promise<string[]> {
    return this.send({ op: "read", log, after, wait });
  }

  clear(workflowId: string): Promise<void> {
    return this.send({ op: "clear", workflowId });
  }

  /** Returns what the operation returned on the worker, or throws what it threw. */
  async send<T>(operation: RpcOperation): Promise<T> {
    const { value, error } = await new Promise<RpcResult>((resolve, reject) => {
      this.queue.push({ operation, resolve, reject });
      if (this.inFlight < MAX_REQUESTS) this.drain();
    });
    if (error) throw this.serializer.decode(error);
    return value as T;
  }

  private async drain(): Promise<void> {
    this.inFlight++;
    while (this.queue.length > 0) {
      // A write is large, so a request has at most one.
      const write = this.queue.slice(0, MAX_OPERATIONS).findIndex(({ operation }) => operation.op === "write");
      const batch = this.queue.splice(0, write + 1 || MAX_OPERATIONS);
      try {
        for (const result of await this.request(batch.map(({ operation }) => operation)))
          batch.shift()?.resolve(result);
        this.queue.unshift(...batch);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.inFlight--;
  }

  private async request(operations: RpcOperation[]): Promise<RpcResult[]> {
    // The last of the parallel requests never waits, so that long polls hold up nothing else.
    const wait = this.inFlight < MAX_REQUESTS && operations.every((one) => "wait" in one && one.wait);
    const [id, results] = await this.service.executeRpc(this.taskQueue, { graph: this.graph, operations, wait });
    // Temporal would keep these large payloads for the namespace's retention period.
    if (JSON.stringify([operations, results]).length > PIECE_SIZE) await this.service.deleteHistory(id);
    return results;
  }
}
