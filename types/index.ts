// A consumer that emits declarations has to be able to name every type that an inferred builder or graph mentions.
export type {
  AddConditionalEdges,
  AddEdge,
  AddNode,
  AddNodes,
  GraphBuilder,
  JoinOptions,
  SetNodeDefaults,
} from "./builder.js";
export type { ChannelKind, Channels, ChannelTypes, OverwriteOf, Presence } from "./channel.js";
export type { Chunk, ChunkOf, InterruptOf, NodeChunk, PausedChunk, TaskEvent } from "./chunks.js";

export type { AnnotatedDetails, CommandDetails, CommandTypes, Offered, SendOf } from "./command.js";
export type { Compile } from "./compile.js";
export type { CompileOptions, StorageOf } from "./compile-options.js";
export type { AnyGraph, CompiledGraph, Invoke, OutputOf, Stream, StreamOptions, UpdateState } from "./compiled.js";
export type { GraphSchemas, StateGraphConstructor } from "./constructor.js";
export type {
  EdgeDescription,
  EdgeKind,
  GraphDescription,
  JsonSchema,
  NodeDescription,
  Routes,
} from "./description.js";
export type { Entrypoint, EntrypointOptions, EntrypointRuntime, Final } from "./entrypoint.js";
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
} from "./facts.js";
export type { AttemptInfo, Hooks, RunInfo, TaskInfo } from "./hooks.js";
export type { Migration } from "./migration.js";
export type { BodyFacts, HandlerFacts, NodeOptions, NodePolicies, OptionFacts } from "./node.js";
export type { MapFacts } from "./node-map.js";
export type { Cache, CachePolicy, RetryPolicy, TaskOptions, TimeoutPolicy } from "./policies.js";
export type { Refused } from "./problem.js";
export type { Done, Interrupt, Paused, RunResult, Snapshot, StoredError, ThreadStatus, UnmetJoin } from "./results.js";
export type { GotoFacts, ReturnFacts } from "./returned.js";
export type { RouterFacts } from "./router.js";
export type { HistoryQuery, RunOptions, ThreadAddress } from "./run-options.js";
export type { InterruptOptions, MessageEvent, Runtime } from "./runtime.js";
export type { Schema } from "./schema.js";
export type { AnySpec, Spec } from "./spec.js";
export type { StateOf, UpdateOf } from "./state.js";
export type * from "./store.js";
export type { StreamMode } from "./stream-mode.js";
export type { GraphTypes, SubgraphFacts } from "./subgraph.js";
export type { LaterFacts } from "./targets.js";
