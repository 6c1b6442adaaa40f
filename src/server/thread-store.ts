// A thread's id can be deleted and taken by someone else at any moment, so a check of its owner is out of date as soon
// as it is made. Each check therefore yields the thread's identity: the metadata that made the check pass. A write
// happens only if the thread still has it, which the database or the lease decides. A read is kept only if the thread
// still has it afterwards.
import { GraphError } from "../core/errors.js";
import type { Checkpointer, ThreadInfo, ThreadMetadata, ThreadQuery } from "../index.js";
import { deleteThreadIf, INTERNAL_PREFIX, lockThreadId, updateThreadIf } from "../integration/index.js";
import type { Assistant } from "./assistant.js";
import { HttpError, InvalidRequestError, NotFoundError } from "./errors.js";
import { identifier, parseField } from "./schemas.js";

/** The keys of a thread's metadata that name its owner and its graph. No client can write them. */
export const OWNER_KEY = "server:owner";
export const GRAPH_KEY = "server:graph";
/** Random, to tell a thread from an earlier one with its id and its owner. */
const TOKEN_KEY = "server:token";
/** Is followed by the name of a user with whom the thread is shared. The value is that user's role. */
const SHARED_PREFIX = "server:shared:";

/** What a user may do with a thread. An `"approver"` reads it and answers its questions. An `"owner"` may do all. */
export type ThreadRole = "owner" | "approver";

export const ROLES: readonly ThreadRole[] = ["owner", "approver"];

/** A thread to which a user has access. */
export interface OwnedThread {
  readonly id: string;
  /** Who made it, which need not be this user. */
  readonly owner: string;
  readonly role: ThreadRole;
  readonly identity: ThreadMetadata;
  /** Its graph, unless nothing has run on it yet. */
  readonly assistant: Assistant | undefined;
  readonly checkpointer: Checkpointer;
  readonly info: ThreadInfo;
}

/**
 * The threads in the graphs' checkpointers, each for its users only. A thread is made before its graph is known, so it
 * starts in the first checkpointer, and moves if its graph has another. Several may share one database.
 */
export class ThreadStore {
  readonly checkpointers: readonly Checkpointer[];

  constructor(private readonly assistants: ReadonlyMap<string, Assistant>) {
    this.checkpointers = [...new Set([...assistants.values()].flatMap(({ graph }) => graph.checkpointer ?? []))];
  }

  async get(user: string, id: string): Promise<OwnedThread> {
    const thread = await this.find(user, id);
    if (!thread) throw new NotFoundError("thread", id);
    return thread;
  }

  async find(user: string, id: string, likely?: Checkpointer): Promise<OwnedThread | undefined> {
    parseField(identifier, id, "A thread's id");
    let unused: OwnedThread | undefined;
    for (const checkpointer of new Set(likely ? [likely, ...this.checkpointers] : this.checkpointers)) {
      const thread = this.toOwnedThread(user, checkpointer, await checkpointer.getThread(id));
      if (thread?.assistant) return thread;
      unused ??= thread;
    }
    return unused;
  }

  /** Gives what `read` gives or throws, unless the thread has been replaced meanwhile. That is a 404. */
  read<T>(thread: OwnedThread, read: () => Promise<T>): Promise<T> {
    return read().finally(async () => {
      const now = await thread.checkpointer.getThread(thread.id);
      // A thread that the application made has no token.
      const isSame = now && +now.createdAt === +thread.info.createdAt;
      checkIdentity(thread, isSame ? now.metadata : {});
    });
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
    const own = { [OWNER_KEY]: owner, [TOKEN_KEY]: crypto.randomUUID() };
    return target.createThread(id, { metadata: { ...tags, ...own, ...(assistant && { [GRAPH_KEY]: assistant.id }) } });
  }

  /** Changes a thread's metadata, unless it has been replaced. */
  update({ checkpointer, id, identity }: OwnedThread, changes: Partial<ThreadMetadata>): Promise<void> {
    return updateThreadIf(checkpointer, id, changes, identity);
  }

  /** Gives a user a role in a thread, or with `undefined` takes it away. */
  async share(id: string, user: string, role: ThreadRole | undefined): Promise<void> {
    let isKnown = false;
    for (const checkpointer of this.checkpointers)
      if (await checkpointer.updateThread(id, { metadata: { [SHARED_PREFIX + user]: role } })) isKnown = true;
    if (!isKnown) throw new GraphError("UNKNOWN_THREAD", `Cannot share thread '${id}': it does not exist.`);
  }

  /** Deletes a thread. `prepare` is called while it is held, and throws to keep it. */
  delete(thread: OwnedThread, prepare: (metadata: ThreadMetadata) => void | Promise<void>): Promise<void> {
    const admit = (metadata: ThreadMetadata): void | Promise<void> => {
      checkIdentity(thread, metadata);
      return prepare(metadata);
    };
    return this.lock(thread, () => deleteThreadIf(thread.checkpointer, thread.id, admit));
  }

  /** Makes a write that holds no lease and takes no condition, while no handler can delete the thread. */
  lock<T>(thread: OwnedThread, write: () => Promise<T>): Promise<T> {
    return lockThreadId(thread.checkpointer, thread.id, () => this.read(thread, async () => {}).then(write));
  }

  /** Readies a thread for a graph, and gives it as it is in that graph's checkpointer. */
  async claim(user: string, id: string, assistant: Assistant, create: boolean): Promise<OwnedThread> {
    const target = requireCheckpointer(assistant);
    let thread = await this.find(user, id, target);
    if (!thread && create) {
      await this.create(user, id);
      thread = await this.find(user, id, target);
    }
    if (!thread) throw new NotFoundError("thread", id);
    checkGraph(id, assistant, thread.info.metadata);
    if (thread.checkpointer === target) return thread;
    requireOwner(thread, "start its first run");
    const metadata = { ...thread.info.metadata, [GRAPH_KEY]: assistant.id };
    // Two checkpointers on one database both have the thread already.
    if (await target.createThread(id, { metadata })) await this.delete(thread, (now) => checkGraph(id, assistant, now));
    const moved = this.toOwnedThread(user, target, await target.getThread(id));
    if (!moved) throw new NotFoundError("thread", id);
    return moved;
  }

  /** A user's threads that match. From each checkpointer and for each role, only the `first` in the query's order. */
  async list(
    user: string,
    query: ThreadQuery,
    wanted: (thread: OwnedThread) => boolean | Promise<boolean>,
    first: number,
  ): Promise<OwnedThread[]> {
    const found = new Map<string, OwnedThread>();
    const grants = [{ [OWNER_KEY]: user }, ...ROLES.map((role) => ({ [SHARED_PREFIX + user]: role }))];
    for (const checkpointer of this.checkpointers) {
      for (const grant of grants) {
        let left = first;
        for await (const info of checkpointer.listThreads({ ...query, metadata: { ...query.metadata, ...grant } })) {
          const thread = this.toOwnedThread(user, checkpointer, info);
          if (!thread || !(await wanted(thread))) continue;
          if (!found.get(thread.id)?.assistant) found.set(thread.id, thread);
          if (--left === 0) break;
        }
      }
    }
    return [...found.values()];
  }

  private toOwnedThread(
    user: string,
    checkpointer: Checkpointer,
    info: ThreadInfo | undefined,
  ): OwnedThread | undefined {
    const { [OWNER_KEY]: owner, [GRAPH_KEY]: graph, [TOKEN_KEY]: token } = info?.metadata ?? {};
    const role = owner === user ? "owner" : ROLES.find((one) => one === info?.metadata[SHARED_PREFIX + user]);
    if (!info || !role || typeof owner !== "string") return undefined;
    const assistant = graph === undefined ? undefined : this.assistants.get(String(graph));
    // Without the graph that wrote a thread's state, the server cannot know which of its keys are private.
    const isServed = graph === undefined ? info.status === "empty" : assistant?.graph.checkpointer === checkpointer;
    const identity = {
      [OWNER_KEY]: owner,
      ...(token && { [TOKEN_KEY]: token }),
      ...(owner !== user && { [SHARED_PREFIX + user]: role }),
    };
    return isServed ? { id: info.threadId, owner, role, identity, assistant, checkpointer, info } : undefined;
  }
}

/** Answers 404 unless this is the metadata of the thread that was checked. */
export function checkIdentity({ id, identity }: Pick<OwnedThread, "id" | "identity">, metadata: ThreadMetadata): void {
  if (Object.entries(identity).some(([key, value]) => metadata[key] !== value)) throw new NotFoundError("thread", id);
}

/** Whether an identity is of this thread, for whichever of its users. */
export function isOnThread(identity: ThreadMetadata, { identity: own }: OwnedThread): boolean {
  return identity[OWNER_KEY] === own[OWNER_KEY] && identity[TOKEN_KEY] === own[TOKEN_KEY];
}

/** One thread serves one graph, since another might show its private keys. */
export function checkGraph(threadId: string, assistant: Assistant, metadata: ThreadMetadata): void {
  if ((metadata[GRAPH_KEY] ?? assistant.id) !== assistant.id)
    throw new HttpError(409, "OTHER_GRAPH", `Thread '${threadId}' belongs to the graph '${metadata[GRAPH_KEY]}'.`);
}

/** Refuses an approver. `action` continues "Only an owner may". */
export function requireOwner({ id, role }: OwnedThread, action: string): void {
  if (role !== "owner")
    throw new HttpError(403, "FORBIDDEN", `You may read thread '${id}' and answer it. Only an owner may ${action}.`);
}

/** The graph of a thread on which one has run. */
export function requireAssistant({ id, assistant }: OwnedThread): Assistant {
  if (assistant) return assistant;
  throw new InvalidRequestError(`Thread '${id}' has no graph yet. Create it with a graphId, or run one on it.`);
}

/** The checkpointer of a graph that has threads. */
export function requireCheckpointer({ id, graph }: Assistant): Checkpointer {
  if (graph.checkpointer) return graph.checkpointer;
  throw new InvalidRequestError(
    `The graph '${id}' has no checkpointer, so it has no threads. Run it with null as the thread.`,
  );
}
