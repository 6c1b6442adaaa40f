// What an import reads of LangGraph.js. The types are our own, so that package need not be installed to compile this one.
import type { Fields } from "../../core/freeze.js";

/** Names a checkpoint, or a thread's latest. */
interface Address {
  readonly configurable?: Fields | undefined;
}

/** A stored checkpoint, with the writes of the step that started from it. */
export interface CheckpointTuple {
  readonly config: Address;
  readonly checkpoint: { readonly id: string; readonly channel_values: Fields; readonly versions_seen: Fields };
  readonly metadata?: { readonly source: string } | undefined;
  readonly parentConfig?: Address | undefined;
  readonly pendingWrites?: readonly (readonly [taskId: string, channel: string, value: unknown])[] | undefined;
}

/** The reading half of a checkpointer. */
export interface Saver {
  getTuple(address: Address): Promise<CheckpointTuple | undefined>;
  list(address: Address, options?: { limit?: number; before?: Address }): AsyncIterable<CheckpointTuple>;
}

/** One task of a snapshot. */
export interface SourceTask {
  readonly id: string;
  readonly name: string;
  readonly path?: readonly unknown[] | undefined;
  readonly error?: unknown;
  readonly interrupts: readonly { readonly value?: unknown }[];
}

/** What `getState` gives. */
export interface SourceSnapshot {
  readonly values: unknown;
  readonly tasks: readonly SourceTask[];
}

/** A compiled graph of LangGraph.js. */
export interface SourceGraph {
  readonly nodes: object;
  readonly channels: object;
  readonly checkpointer?: Saver | boolean | undefined;
  readonly interruptBefore?: readonly unknown[] | "*" | undefined;
  readonly interruptAfter?: readonly unknown[] | "*" | undefined;
  getState(address: Address): Promise<SourceSnapshot>;
  getSubgraphsAsync(): AsyncIterable<readonly [string, object]>;
}

const PAGE_SIZE = 200;

/** The id of each thread that a checkpointer has, once. LangGraph can only list checkpoints. */
export async function* listThreadIds(saver: Saver): AsyncGenerator<string> {
  const seen = new Set<string>();
  // These would load all checkpoints at once, and sort them across threads, which is what paging needs.
  const limit = isKindOf(saver, /^(Postgres|Sqlite|MongoDB)Saver$/) ? PAGE_SIZE : undefined;
  let before: Address | undefined;
  do {
    const page = saver.list({ configurable: { checkpoint_ns: "" } }, { limit, before });
    before = undefined;
    for await (const { config } of page) {
      const threadId = String(config.configurable?.thread_id);
      if (limit) before = config;
      if (!seen.has(threadId)) yield threadId;
      seen.add(threadId);
    }
  } while (before);
}

function isKindOf(object: object | null, name: RegExp): boolean {
  return object !== null && (name.test(object.constructor?.name) || isKindOf(Object.getPrototypeOf(object), name));
}
