// A consumer that emits declarations has to be able to name every type that an inferred builder or graph mentions.
export type {
  AddConditionalEdges,
  AddEdge,
  AddFragment,
  AddIf,
  AddNode,
  AddNodes,
  GraphBuilder,
  JoinOptions,
  SetNodeDefaults,
} from "./api/builder.js";
export type { Channel, ChannelKind, Channels, ChannelTypes, OverwriteOf, Presence, WriteType } from "./api/channel.js";
export type { ChildOptions, InvokeChild, StreamChild } from "./api/child.js";
export type {
  Chunk,
  ChunkOf,
  GraphChunk,
  InterruptOf,
  MessageEvent,
  NodeChunk,
  PausedChunk,
  TaskEvent,
} from "./api/chunks.js";
export type {
  AnnotatedDetails,
  CommandDetails,
  CommandTypes,
  Completions,
  RepeatedTargets,
  SendOf,
  TargetNames,
} from "./api/command.js";
export type { Compile } from "./api/compile.js";
export type { CompileOptions, StorageOf } from "./api/compile-options.js";
export type { AnyGraph, CompiledGraph, Invoke, Stream, UpdateState } from "./api/compiled.js";
export type { GraphSchemas, StateGraphConstructor } from "./api/constructor.js";
export type { CheckedNode, Define, DefineNode, DefineRouter, Definers, RouterOptions } from "./api/define.js";
export type { Deliver, MailOf } from "./api/deliver.js";
export type {
  EdgeDescription,
  EdgeKind,
  GraphDescription,
  JsonSchema,
  NodeDescription,
  Routes,
} from "./api/description.js";
export type { Entrypoint, EntrypointOptions, EntrypointRuntime, EntrypointSnapshot, Final } from "./api/entrypoint.js";
export type { DeepFrozen, Frozen, FrozenList, FrozenMap, FrozenSet } from "./api/frozen.js";
export type { Graph, PersistentGraph } from "./api/graph.js";
export type { AttemptInfo, Hooks, RunInfo, TaskInfo } from "./api/hooks.js";
export type { InboxData, InboxSchemas, NamedMail } from "./api/inbox.js";
export type { Migration } from "./api/migration.js";
export type { DefinedNode, NodeOptions, NodePolicies, OptionTypes } from "./api/node.js";
export type {
  DeadlineOptions,
  InterruptOptions,
  Receive,
  ReceiveOptions,
  Sleep,
  Slept,
  WaitOptions,
} from "./api/pauses.js";
export type { Cache, CachePolicy, RetryPolicy, TaskOptions, TimeoutPolicy } from "./api/policies.js";
export type {
  AnsweredInterrupt,
  CheckpointSource,
  Done,
  Interrupt,
  Paused,
  RunResult,
  Snapshot,
  StoredError,
  TaskSnapshot,
  ThreadStatus,
  UnmetJoin,
} from "./api/results.js";
export type { EditOptions, HistoryQuery, RunOptions, SubgraphAddress, ThreadAddress } from "./api/run-options.js";
export type { Runtime } from "./api/runtime.js";
export type { Schema } from "./api/schema.js";
export type { AnySpec, Spec } from "./api/spec.js";
export type { StateOf, UpdateOf } from "./api/state.js";
export type * from "./api/store.js";
export type { StreamMode, StreamOptions } from "./api/stream-mode.js";
export type { DeliverOptions, Mail, Time, Wait, WaitAddress } from "./api/waits.js";
export type { Refused, RefusedCall } from "./checks/problem.js";
export type { AnyBuilder } from "./facts/builder-types.js";
export type {
  Asks,
  Deferred,
  Edge,
  FanOut,
  ForwardReference,
  InvalidCall,
  JoinEdge,
  Needs,
  OmitsKey,
  ParentCommand,
  Parses,
  PayloadNode,
  Route,
  Subgraph,
  UnknownRoute,
  Waits,
  Writes,
  WritesOnRoute,
} from "./facts/facts.js";
export type { OutputOf } from "./facts/output.js";
export type { GraphTypes } from "./facts/subgraph.js";
export type { GraphMail, UnreadMail } from "./facts/waits.js";
export type { Flattened, Items } from "./util/unions.js";
