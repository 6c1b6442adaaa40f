import { setTimeout as sleep } from "node:timers/promises";
import { WorkflowNotFoundError } from "@temporalio/client";
import { GraphError } from "../core/errors.js";
import type { Shelf } from "./parcel.js";
import type { Errand, Reply } from "./protocol.js";
import { type Service, statusOf, WORKFLOW_TASK_TIMEOUT } from "./service.js";
import type { Wire } from "./wire.js";

/** A worker answers one query to a workflow at a time. So each queue has several desks, and each client uses a few. */
const [DESKS, DESKS_USED] = [32, 4];
/** How many errands share a query. */
const TOGETHER = 32;
/** gRPC's DEADLINE_EXCEEDED and FAILED_PRECONDITION: the worker that took the query is frozen, or there is none. */
const UNANSWERED = [4, 9];
/** The time allowed for a query grows from the first to the last. */
const [FIRST_MS, LAST_MS] = [3_000, 30_000];

interface Waiting {
  readonly errand: Errand;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

/** A client's way to the database: it has any worker run its errands. That takes no slot, and leaves no history. */
export class Desk implements Shelf {
  private readonly waiting: Waiting[] = [];
  private readonly free: string[];

  constructor(
    private readonly service: Service,
    private readonly taskQueue: string,
    private readonly graph: string,
    private readonly wire: Wire,
  ) {
    const first = Math.floor(Math.random() * DESKS);
    this.free = Array.from({ length: DESKS_USED }, (_, n) => `stepgraph-desk/${taskQueue}/${(first + n) % DESKS}`);
  }

  write(log: string, pieces: readonly string[], after?: number): Promise<void> {
    return this.send({ graph: this.graph, op: "write", log, pieces, after });
  }

  read(log: string, after: number): Promise<string[]> {
    return this.send({ graph: this.graph, op: "read", log, after });
  }

  clear(callId: string): Promise<void> {
    return this.send({ graph: this.graph, op: "clear", callId });
  }

  /** Gives what the errand gave on the worker, or throws what it threw. */
  async send<T>(errand: Errand): Promise<T> {
    const { value, error } = await new Promise<Reply>((resolve, reject) => {
      this.waiting.push({ errand, resolve, reject });
      if (this.free.length > 0) this.serve(this.free.pop()!);
    });
    if (error) throw this.wire.decode(error);
    return value as T;
  }

  /** Sends what waits through one desk. The more errands come at once, the more share a query. */
  private async serve(desk: string): Promise<void> {
    while (this.waiting.length > 0) {
      // A write is large, so a query has at most one.
      const write = this.waiting.slice(0, TOGETHER).findIndex(({ errand }) => errand.op === "write");
      const batch = this.waiting.splice(0, write + 1 || TOGETHER);
      try {
        const replies = await this.ask(
          desk,
          batch.map(({ errand }) => errand),
        );
        for (const reply of replies) batch.shift()!.resolve(reply);
        this.waiting.unshift(...batch);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.free.push(desk);
  }

  private async ask(desk: string, errands: Errand[]): Promise<Reply[]> {
    for (let ms = FIRST_MS; ; ms = Math.min(ms * 1.5, LAST_MS)) {
      await this.service.expectWorker(this.taskQueue);
      const replies = await this.service.persist(() => this.service.within(ms, () => this.query(desk, errands)));
      if (replies) return replies;
      if (ms === LAST_MS) throw new GraphError("NO_WORKER", `No worker on task queue '${this.taskQueue}' answers.`);
      await sleep(ms / 10);
    }
  }

  private async query(desk: string, errands: Errand[]): Promise<Reply[] | undefined> {
    const query = () => this.service.client.workflow.getHandle(desk).query<Reply[], [Errand[]]>("errands", errands);
    try {
      return await query().catch((error) =>
        error instanceof WorkflowNotFoundError ? this.open(desk).then(query) : Promise.reject(error),
      );
    } catch (error) {
      if (!UNANSWERED.includes(statusOf(error))) throw error;
    }
  }

  /** A desk ends at once, and answers queries until Temporal forgets it. */
  private open(workflowId: string): Promise<void> {
    return this.service.client.workflow.execute("stepgraphDesk", {
      workflowId,
      taskQueue: this.taskQueue,
      workflowIdConflictPolicy: "USE_EXISTING",
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    });
  }
}
