import type { Fields } from "../core/freeze.js";
import { markHandled } from "../core/promise.js";
import type { StateOf, UpdateOf } from "../index.js";
import { GraphError, getRuntime, type Runtime } from "../index.js";
import { checkUpdate, peekTaskId, readState } from "../integration/index.js";

/**
 * How an agent's tools reach its state. Both functions work within a tool's `execute`, and `read` in `needsApproval`.
 *
 * @example
 * const createTools = ({ read }: ToolState<typeof state>) => ({ count: tool({ inputSchema, execute: () => read().cart.length }) });
 */
export interface ToolState<State> {
  /** The state as it was when the model had answered. It lacks the writes of this answer's calls. */
  read(this: void): StateOf<State>;
  /** Writes along with the call's result. It throws if the update is invalid. If the tool throws, nothing is written. */
  write(this: void, update: UpdateOf<State>): void;
}

/** The writes of the tool calls that are at work, for one agent. */
export class ToolWrites {
  private readonly byAttempt = new Map<string, { readonly writes: Fields[]; readonly checks: unknown[] }>();

  /** What the agent's `tools` function gets. */
  readonly access = {
    read: (): Fields => readState(getRuntime()),
    write: (update: Fields): void => {
      const runtime = getRuntime();
      const call = this.byAttempt.get(identifyAttempt(runtime));
      if (!call)
        throw new GraphError("OUTSIDE_NODE", "write() works only within a tool's execute, and not in a task().");
      // A bad write is the tool's error. As its task's, it would have the tool run again.
      call.checks.push(markHandled(Promise.resolve(checkUpdate(runtime, update))));
      call.writes.push(update);
    },
  };

  /** Runs a tool, and adds its writes to a list. */
  async collect(runtime: Runtime, writes: Fields[], execute: () => unknown): Promise<unknown> {
    const [id, checks] = [identifyAttempt(runtime), []];
    this.byAttempt.set(id, { writes, checks });
    try {
      const output = await execute();
      await Promise.all(checks);
      return output;
    } finally {
      this.byAttempt.delete(id);
    }
  }
}

/** An attempt that has timed out may go on beside the next. */
function identifyAttempt(runtime: Runtime): string {
  return `${peekTaskId(runtime)} ${runtime.attempt}`;
}
