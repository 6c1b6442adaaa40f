import { MemoryCheckpointer } from "../backends/memory/log.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import { type ErrorClass, reviveError } from "../durable/codec/errors.js";
import { Serializer } from "../durable/codec/serializer.js";
import type { ThreadRecord } from "../durable/format/records.js";
import { ScratchLogs } from "../durable/log/scratch.js";
import { findRequestError } from "../durable/thread/requests.js";

/** A checkpointer, as processes use it to hand work to each other. */
export class SharedStorage {
  readonly scratch: ScratchLogs;
  /** Knows the checkpointer's codecs and classes of errors. */
  readonly serializer: Serializer;

  private constructor(
    readonly checkpointer: Checkpointer,
    errors: readonly ErrorClass[],
  ) {
    const { manager, errorClasses } = checkpointer["~graphs"];
    this.scratch = new ScratchLogs(manager);
    this.serializer = new Serializer(manager.codecs, [...errorClasses, ...errors]);
  }

  /** Gives nothing for a checkpointer that keeps its threads in the memory of one process. */
  static from(checkpointer: Checkpointer, errors: readonly ErrorClass[] = []): SharedStorage | undefined {
    const isPrivate = checkpointer instanceof MemoryCheckpointer || Reflect.get(checkpointer, "~private");
    return isPrivate ? undefined : new SharedStorage(checkpointer, errors);
  }

  /** Whether its back end can keep mail and queued runs. */
  get hasQueue(): boolean {
    return this.checkpointer["~graphs"].manager.log.queue !== undefined;
  }

  /** The id of the last request that a thread has taken, if that had one. */
  async findLastRequest(threadId: string): Promise<string | undefined> {
    const head = await this.checkpointer["~graphs"].manager.loadLatest(threadId);
    const { requests }: ThreadRecord = head?.document ?? {};
    return requests?.at(-1)?.[0] || undefined;
  }

  /** The error of a thread that has failed, if this request was its last. */
  async findFailure(threadId: string, requestId: string): Promise<Error | undefined> {
    const error = findRequestError(await this.checkpointer["~graphs"].manager.loadLatest(threadId), requestId);
    return error && reviveError(error);
  }
}
