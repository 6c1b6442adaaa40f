// A consumer that emits declarations has to be able to name every type that an inferred builder or graph mentions.
export type {
  AddConditionalEdges,
  AddEdge,
  AddNode,
  AddNodes,
  GraphBuilder,
  JoinOptions,
  SetNodeDefaults,
} from "./api/builder.js";
export type { ChannelKind, Channels, ChannelTypes, OverwriteOf, Presence } from "./api/channel.js";
export type { Chunk, ChunkOf, InterruptOf, NodeChunk, PausedChunk, TaskEvent } from "./api/chunks.js";

export type { AnnotatedDetails, CommandDetails, CommandTypes, Offered, SendOf } from "./api/command.js";
export type { Compile } from "./api/compile.js";
export type { CompileOptions, StorageOf } from "./api/compile-options.js";
export type { AnyGraph, CompiledGraph, Invoke, OutputOf, Stream, StreamOptions, UpdateState } from "./api/compiled.js";
export type { GraphSchemas, StateGraphConstructor } from "./api/constructor.js";
export type {
  EdgeDescription,
  EdgeKind,
  GraphDescription,
  JsonSchema,
  NodeDescription,
  Routes,
} from "./api/description.js";
export type { Entrypoint, EntrypointOptions, EntrypointRuntime, Final } from "./api/entrypoint.js";
export type { AttemptInfo, Hooks, RunInfo, TaskInfo } from "./api/hooks.js";
export type { Migration } from "./api/migration.js";
export type { BodyFacts, HandlerFacts, NodeOptions, NodePolicies, OptionFacts } from "./api/node.js";
export type { MapFacts } from "./api/node-map.js";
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
export type { RouterFacts } from "./api/router.js";
export type { EditOptions, HistoryQuery, RunOptions, SubgraphAddress, ThreadAddress } from "./api/run-options.js";
export type { InterruptOptions, MessageEvent, Runtime } from "./api/runtime.js";
export type { Schema } from "./api/schema.js";
export type { AnySpec, Spec } from "./api/spec.js";
export type { StateOf, UpdateOf } from "./api/state.js";
export type * from "./api/store.js";
export type { StreamMode } from "./api/stream-mode.js";
export type { Refused } from "./checks/problem.js";
export type {
  Asks,
  Carries,
  Child,
  Deferred,
  Edge,
  Fan,
  Join,
  Needs,
  Opaque,
  Pending,
  Route,
  Takes,
  Upward,
  Writes,
} from "./facts/facts.js";
export type { GotoFacts, ReturnFacts } from "./facts/returned.js";
export type { GraphTypes, SubgraphFacts } from "./facts/subgraph.js";
export type { LaterFacts } from "./facts/targets.js";
