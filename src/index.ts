export type * from "../types/index.js";
export { MemoryCheckpointer } from "./backends/memory/log.js";
export { BinaryOperatorAggregate, ListValue, list, reducer } from "./channels/aggregate.js";
export { BaseChannel } from "./channels/base.js";
export { LastValue, lastValue } from "./channels/last-value.js";
export { isLastStep, ManagedValue, remainingSteps } from "./channels/managed.js";
export { Topic, topic } from "./channels/topic.js";
export {
  EphemeralValue,
  ephemeral,
  LastValueAfterFinish,
  lastValueAfterFinish,
  UntrackedValue,
  untracked,
} from "./channels/transient.js";
export { Command, type CommandConstructor, type CommandFields } from "./core/command.js";
export { END, START } from "./core/constants.js";
export {
  AbortError,
  EmptyChannelError,
  EmptyInputError,
  type ErrorCode,
  GraphError,
  GraphRecursionError,
  InvalidUpdateError,
  NodeError,
  TimeoutError,
} from "./core/errors.js";
export { isInterrupt } from "./core/interrupt.js";
export { MemoryCache, type MemoryCacheOptions } from "./core/memory-cache.js";
export { Overwrite } from "./core/overwrite.js";
export { isTransient } from "./core/retry.js";
export { typed } from "./core/schema.js";
export { Send, type SendConstructor, type SendOptions } from "./core/send.js";
export { Checkpointer, type CheckpointerOptions } from "./durable/checkpointer.js";
export type { ClassCodec } from "./durable/codec/class-codec.js";
export type { PruneOptions } from "./durable/log/prune.js";
export type {
  Append,
  Lease,
  LogHead,
  LogRecord,
  MetadataChanges,
  ThreadInfo,
  ThreadLog,
  ThreadMetadata,
  ThreadPage,
  ThreadQuery,
} from "./durable/log/thread-log.js";
export type {
  DueQuery,
  DueThread,
  Message,
  MessageChange,
  NewMessage,
  QueueUpdate,
  ThreadQueue,
  Wake,
} from "./durable/log/thread-queue.js";
export { getRuntime, interrupt, receive, sleep } from "./functional/ambient.js";
export { type EntrypointFactory, entrypoint } from "./functional/entrypoint.js";
export { task } from "./functional/task.js";
export { define } from "./graph/define.js";
export { StateGraph } from "./graph/state-graph.js";
export { BaseStore, type StoreOptions } from "./store/base.js";
export { MemoryStore } from "./store/memory.js";
export type { Shelf, ShelfRange, ShelfRow, ShelfWrite } from "./store/shelf.js";
export type { Embed } from "./store/vectors.js";
