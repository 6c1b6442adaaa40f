import type { Checkpointer, ThreadInfo, ThreadMetadata, ThreadQuery } from "../index.js";
import { INTERNAL_PREFIX } from "../integration/index.js";
import type { Assistant } from "./assistant.js";
import { HttpError, InvalidRequestError, NotFoundError } from "./errors.js";
import { identifier, parseField } from "./schemas.js";

/** The keys of a thread's metadata that name its owner and its graph. No client can write them. */
export const OWNER_KEY = "server:owner";
export const GRAPH_KEY = "server:graph";

/** A thread whose owner has been checked. */
export interface OwnedThread {
  readonly id: string;
  readonly owner: string;
  /** Its graph, unless nothing has run on it yet. */
  readonly assistant: Assistant | undefined;
  readonly checkpointer: Checkpointer;
  readonly info: ThreadInfo;
}

/** What a run needs to write to a thread. */
export interface ThreadClaim {
  /** Ties the thread to the run's graph, in the run's first commit. */
  readonly metadata: ThreadMetadata | undefined;
  /** Checks again, once the run holds the thread, that it is still this owner's and this graph's. */
  readonly confirm: (metadata: ThreadMetadata) => void;
}

/**
 * The threads in the graphs' checkpointers, each for its owner only. A thread is made before its graph is known, so it
 * starts in the first checkpointer, and moves if its graph has another. Several may share one database.
 */
export class ThreadStore {
  private readonly checkpointers: readonly Checkpointer[];

  constructor(private readonly assistants: ReadonlyMap<string, Assistant>) {
    this.checkpointers = [...new Set([...assistants.values()].flatMap(({ graph }) => graph.checkpointer ?? []))];
  }

  async get(owner: string, id: string): Promise<OwnedThread> {
    const thread = await this.find(owner, id);
    if (!thread) throw new NotFoundError("thread", id);
    return thread;
  }

  async find(owner: string, id: string, likely?: Checkpointer): Promise<OwnedThread | undefined> {
    let unused: OwnedThread | undefined;
    for (const checkpointer of new Set(likely ? [likely, ...this.checkpointers] : this.checkpointers)) {
      const thread = this.toOwnedThread(
        owner,
        checkpointer,
        await checkpointer.getThread(parseField(identifier, id, "A thread's id")),
      );
      if (thread?.assistant) return thread;
      unused ??= thread;
    }
    return unused;
  }

  /** Makes a thread, unless its id is taken, by anyone. */
  async create(owner: string, id: string, assistant?: Assistant, tags?: ThreadMetadata): Promise<boolean> {
    const target = assistant ? requireCheckpointer(assistant) : this.checkpointers[0];
    if (!target)
      throw new InvalidRequestError(
        "No graph here has a checkpointer, so there are no threads. Run with null as the thread.",
      );
    if (id.startsWith(INTERNAL_PREFIX))
      throw new InvalidRequestError(`A thread's id must not start with '${INTERNAL_PREFIX}'.`);
    for (const other of this.checkpointers) if (other !== target && (await other.getThread(id))) return false;
    return target.createThread(id, {
      metadata: { ...tags, [OWNER_KEY]: owner, ...(assistant && { [GRAPH_KEY]: assistant.id }) },
    });
  }

  /** Readies an owner's thread for a graph. One thread serves one graph, since another might show its private keys. */
  async claim(owner: string, id: string, assistant: Assistant, create: boolean): Promise<ThreadClaim> {
    const target = requireCheckpointer(assistant);
    let thread = await this.find(owner, id, target);
    if (!thread && create) {
      await this.create(owner, id);
      thread = await this.find(owner, id, target);
    }
    const confirm = (metadata: ThreadMetadata): void => {
      if (metadata[OWNER_KEY] !== owner) throw new NotFoundError("thread", id);
      if ((metadata[GRAPH_KEY] ?? assistant.id) !== assistant.id)
        throw new HttpError(409, "OTHER_GRAPH", `Thread '${id}' belongs to the graph '${metadata[GRAPH_KEY]}'.`);
    };
    if (!thread) throw new NotFoundError("thread", id);
    const { checkpointer, info, assistant: tied } = thread;
    confirm(info.metadata);
    if (checkpointer !== target && (await target.createThread(id, { metadata: info.metadata })))
      await checkpointer.deleteThread(id);
    return { metadata: tied ? undefined : { [GRAPH_KEY]: assistant.id }, confirm };
  }

  /** An owner's threads that match. From each checkpointer, only the `first` in the query's order. */
  async list(
    owner: string,
    query: ThreadQuery,
    wanted: (thread: OwnedThread) => boolean,
    first: number,
  ): Promise<OwnedThread[]> {
    const found = new Map<string, OwnedThread>();
    for (const checkpointer of this.checkpointers) {
      let left = first;
      for await (const info of checkpointer.listThreads({
        ...query,
        metadata: { ...query.metadata, [OWNER_KEY]: owner },
      })) {
        const thread = this.toOwnedThread(owner, checkpointer, info);
        if (!thread || !wanted(thread)) continue;
        if (!found.get(thread.id)?.assistant) found.set(thread.id, thread);
        if (--left === 0) break;
      }
    }
    return [...found.values()];
  }

  private toOwnedThread(
    owner: string,
    checkpointer: Checkpointer,
    info: ThreadInfo | undefined,
  ): OwnedThread | undefined {
    if (info?.metadata[OWNER_KEY] !== owner) return undefined;
    const graph = info.metadata[GRAPH_KEY];
    const assistant = graph === undefined ? undefined : this.assistants.get(String(graph));
    // Without the graph that wrote a thread's state, the server cannot know which of its keys are private.
    const served = graph === undefined ? info.status === "empty" : assistant?.graph.checkpointer === checkpointer;
    return served ? { id: info.threadId, owner, assistant, checkpointer, info } : undefined;
  }
}

function requireCheckpointer({ id, graph }: Assistant): Checkpointer {
  if (graph.checkpointer) return graph.checkpointer;
  throw new InvalidRequestError(
    `The graph '${id}' has no checkpointer, so it has no threads. Run it with null as the thread.`,
  );
}
