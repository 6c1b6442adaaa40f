import type { Fields } from "../core/freeze.js";
import type { StateOf, UpdateOf } from "../index.js";
import { GraphError, getRuntime, type Runtime } from "../index.js";
import { peekTaskId, readState } from "../integration/index.js";

/**
 * How an agent's tools reach its state. Both functions work within a tool's `execute`, and `read` in `needsApproval`.
 *
 * @example
 * const createTools = ({ read }: ToolState<typeof state>) => ({ count: tool({ inputSchema, execute: () => read().cart.length }) });
 */
export interface ToolState<State> {
  /** The state as it was when the model had answered. It lacks the writes of this answer's calls. */
  read(this: void): StateOf<State>;
  /** Writes along with the call's result. If the tool throws, nothing is written. */
  write(this: void, update: UpdateOf<State>): void;
}

/** The writes of the tool calls that are at work, for one agent. */
export class ToolWrites {
  private readonly byAttempt = new Map<string, Fields[]>();

  /** What the agent's `tools` function gets. */
  readonly access = {
    read: (): Fields => readState(getRuntime()),
    write: (update: Fields): void => {
      const writes = this.byAttempt.get(identifyAttempt(getRuntime()));
      if (!writes)
        throw new GraphError("OUTSIDE_NODE", "write() works only within a tool's execute, and not in a task().");
      writes.push(update);
    },
  };

  /** Runs a tool call, and adds its writes to a list. */
  async collect<T>(runtime: Runtime, writes: Fields[], work: () => Promise<T>): Promise<T> {
    const id = identifyAttempt(runtime);
    this.byAttempt.set(id, writes);
    return work().finally(() => this.byAttempt.delete(id));
  }
}

/** An attempt that has timed out may go on beside the next. */
function identifyAttempt(runtime: Runtime): string {
  return `${peekTaskId(runtime)} ${runtime.attempt}`;
}
