import { MemoryQueue } from "../backends/memory/queue.js";
import { share } from "../core/shared.js";
import { Checkpointer } from "../durable/checkpointer.js";
import type { Lease, ThreadLog } from "../durable/log/thread-log.js";

/** How long a thread that another process holds is left alone. */
const RETRY_MS = 200;

/** One for each checkpointer, so that all runners of a process share its queue. */
const extended = /* @__PURE__ */ share("queues", () => new WeakMap<Checkpointer, Checkpointer>());

/** The checkpointer, if its back end has a queue. Otherwise one on the same threads, whose queue is in this process. */
export function withQueue(checkpointer: Checkpointer): Checkpointer {
  const { manager, errorClasses: errors } = checkpointer["~graphs"];
  if (manager.log.queue) return checkpointer;
  const known =
    extended.get(checkpointer) ?? new Checkpointer(addQueue(manager.log), { codecs: manager.codecs, errors });
  extended.set(checkpointer, known);
  return known;
}

function addQueue(log: ThreadLog): ThreadLog {
  /** The owners of the leases that this process has, and the threads that it has just been refused. */
  const owners = new Map<string, string>();
  const refused = new Set<string>();
  const queue = new MemoryQueue((threadId) => owners.has(threadId) || refused.has(threadId));
  const letGo = ({ threadId, owner }: Lease): boolean => owners.get(threadId) === owner && owners.delete(threadId);
  return {
    ...log,
    queue,
    async acquire(lease) {
      const { threadId, owner } = lease;
      const head = await log.acquire(lease);
      if (head) owners.set(threadId, owner);
      else if (refused.add(threadId)) setTimeout(() => refused.delete(threadId), RETRY_MS);
      return head && { ...head, backlog: queue.getBacklog(threadId) };
    },
    async append(lease, { wake, changes = [], ...append }) {
      // What the commit takes is taken first, so that nobody can withdraw it while the commit is on its way.
      const taken = changes.filter(({ takes }) => takes);
      if (!queue.update(lease.threadId, { changes: taken }) || !(await log.append(lease, append))) return false;
      const rest = changes.filter(({ takes }) => !takes);
      queue.update(lease.threadId, { wake: wake ?? (append.release ? {} : undefined), changes: rest });
      if (append.release) letGo(lease);
      return true;
    },
    async release(lease, update) {
      if (owners.get(lease.threadId) === lease.owner && update) queue.update(lease.threadId, update);
      try {
        await log.release(lease);
      } finally {
        letGo(lease);
      }
    },
    async remove(lease) {
      const isRemoved = await log.remove(lease);
      if (isRemoved) queue.remove(lease.threadId);
      letGo(lease);
      return isRemoved;
    },
  };
}
