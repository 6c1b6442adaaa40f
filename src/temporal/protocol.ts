// What passes through Temporal. The workflow imports this file, so it holds only types.
// Running workflows have these shapes in their histories, so a field cannot be renamed.
import type { EditOptions, RunOptions } from "../../types/api/run-options.js";
import type { PortableTask } from "../integration/index.js";

/** A short text itself, or the scratch log that holds a long one. */
export type PayloadRef = string | { readonly log: string; readonly pieces: number };

/** The input of a `stepgraphCall` workflow, and of its one activity. */
export interface WorkflowInput {
  readonly kind: "run" | "update" | "task";
  readonly graph: string;
  /** The serialized {@link RunArgs}. */
  readonly order: PayloadRef;
}

/** How the activity ended. */
export interface ActivityResult {
  /** The serialized result, or the serialized error if there is a `failure`. */
  readonly parcel: PayloadRef;
  /** What Temporal's own tools show of the error. */
  readonly failure?: { readonly code: string; readonly message: string } | undefined;
}

/** A database operation that a worker performs for a client. Each is safe to repeat. */
export type RpcOperation =
  | { readonly op: "write"; readonly log: string; readonly pieces: readonly string[]; readonly after?: number }
  | { readonly op: "read"; readonly log: string; readonly after: number; readonly wait: boolean }
  | { readonly op: "findThread"; readonly runId: string }
  | { readonly op: "findResult"; readonly runId: string; readonly wait: true }
  | { readonly op: "clear"; readonly workflowId: string }
  | { readonly op: "getState" | "getStateHistory"; readonly workflowId: string; readonly query: string };

/** The input of a `stepgraphRpc` workflow. With `wait`, the worker may hold its reads until one finds something. */
export type RpcRequest = { readonly graph: string; readonly operations: RpcOperation[]; readonly wait: boolean };

/** An operation's value, or its serialized error. */
export type RpcResult = { readonly value?: unknown; readonly error?: string };

/** The options that a run takes from its caller as they are. */
export type PlainOptions = Omit<RunOptions, "context" | "signal" | "drain" | "hooks">;

/** The scratch log for a streamed run's chunks, and which chunks are wanted. */
export type StreamArgs = { readonly log: string; readonly modes: readonly string[]; readonly subgraphs: boolean };

/** The arguments of a run. */
export interface RunArgs {
  readonly input: unknown;
  readonly options: PlainOptions & { readonly threadId: string };
  readonly seed: unknown;
  readonly stream?: StreamArgs | undefined;
}

/** The arguments of an edit. */
export type UpdateArgs = RunArgs & { readonly options: EditOptions & { asNode?: string; path?: readonly string[] } };

/** Where a queued task comes from: the workflow that waits for it, and its run if `start` began that. */
type TaskSender = { readonly senderId: string; readonly runId?: string | undefined };

/** The arguments of a queued task: its run's, with its own input. */
export type TaskArgs = RunArgs & PortableTask & TaskSender;

/** A thread of the graph with this key. It is the input of a `stepgraphThread` workflow. */
export type ThreadRef = { readonly graph: string; readonly threadId: string };

/** A call that a thread's workflow has a worker store. Each but `endWait` is safe to repeat. */
export interface ThreadRequest {
  /** The same for each copy of one call. */
  readonly id: string;
  readonly kind: "deliver" | "start" | "cancel" | "endWait";
  /** The serialized arguments. */
  readonly args: PayloadRef;
  /** The run that it starts or cancels. */
  readonly runId?: string | undefined;
  /** When it was made. */
  readonly sentAt: number;
}

/** How many requests a thread's workflow has received, and how many of those it has dealt with. */
export type RequestCounts = { received: number; stored: number };

/** How a request ended. With `awaits`, the workflow of the run that it started waits for a result. */
export type RequestResult = ActivityResult & { readonly awaits?: boolean };

/** What a look at a thread has found. */
export interface ThreadOutlook {
  /** 0 if it is due, and absent if only a caller can move it on. */
  readonly dueInMs: number | undefined;
  /** The awaited runs whose workflows now have their results. */
  readonly settled: readonly string[];
}

/** The activities of the workflows that wake threads and fire schedules. */
export interface WakeActivities {
  /** `isAwaited` tells whether its caller has stayed for the answer. */
  storeRequest(thread: ThreadRef, request: ThreadRequest, isAwaited: boolean): Promise<RequestResult>;
  inspectThread(thread: ThreadRef, awaited: readonly string[]): Promise<ThreadOutlook>;
  /** Tells whether the thread has moved on. */
  wakeThread(thread: ThreadRef): Promise<boolean>;
  fireSchedule(name: string): Promise<void>;
}
