import type { CancellationToken } from "../../core/cancellation.js";
import { GraphError } from "../../core/errors.js";
import { Lru } from "../../core/lru.js";
import { findAttempt } from "../../integration/index.js";

/** The contexts of so many runs that are queued or waiting are kept. */
const MAX_CONTEXTS = 100_000;

/** The contexts that `authorize` gave for runs that have not ended. They may hold secrets, so they are never stored. */
export class ContextKeeper {
  private readonly contexts = new Lru<unknown>(MAX_CONTEXTS, Infinity);

  set(runId: string, context: unknown): void {
    this.contexts.set(runId, context, 0);
  }

  delete(runId: string): void {
    this.contexts.delete(runId);
  }

  has(runId: string): boolean {
    return this.contexts.get(runId) !== undefined;
  }

  /**
   * A run's context. In place of one that is lost, it gives a stand-in which fails the run when it is read, even if the
   * reader catches that. So a graph that never reads its context carries on, and no other runs on a wrong one.
   */
  get(runId: string, token: CancellationToken): unknown {
    const context = this.contexts.get(runId);
    if (context !== undefined) return context;
    const refuse = (): never => {
      const problem =
        "The run reads the context that authorize gave, which is not stored, and was lost with its process.";
      const error = new GraphError("INVALID_CONTEXT", `${problem} Make it with the option context of createHandler.`);
      token.cancel(error);
      // A stopped run keeps what a node returns, unless that node has read its signal.
      void Object(findAttempt()).signal;
      throw error;
    };
    const get = (_: object, key: string | symbol): undefined => (key === "then" ? undefined : refuse());
    return new Proxy({}, { get, has: refuse, ownKeys: refuse, getOwnPropertyDescriptor: refuse });
  }
}
