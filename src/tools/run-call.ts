// What becomes of one tool call, whichever library its tool and its messages come from. A tool node finds the tool,
// parses the arguments, calls `runToolCall`, and turns the outcome into a message of its own kind.
import { Command, isInterrupt, type Runtime } from "../index.js";
import { askApproval, hasAskedApproval, type ToolCall } from "./questions.js";
import { addTraceNote } from "./trace-notes.js";

/** How a call ended. `text` is what the model is told. */
export type ToolOutcome =
  | { readonly type: "result"; readonly output: unknown }
  | { readonly type: "command"; readonly command: Command; readonly text: string }
  | { readonly type: "denied"; readonly reason: string | undefined; readonly text: string }
  | { readonly type: "error"; readonly error: unknown; readonly text: string };

/** A call whose tool exists, and whose arguments are valid. */
export interface ToolRun {
  readonly call: ToolCall;
  /** What the router decided. It is stored with the task, so that a refusal holds whoever resumes the run. */
  readonly needsApproval: boolean;
  /** Whether a function decided that, which may say something else after an edit. */
  readonly isApprovalComputed: boolean;
  execute(): unknown;
  /** Gives the text for what `execute` threw. If it throws, the task fails. */
  describeError(error: unknown): string | PromiseLike<string>;
}

/** What the model is told of a refusal that came without a reason. */
const DENIED = "The user denied this call, so it was not run.";

/** Asks for an approval if one is needed, and runs the tool. Pauses, and the errors of a stopped run, pass through. */
export async function runToolCall(run: ToolRun, runtime: Runtime): Promise<ToolOutcome> {
  // An edit of the messages makes the router decide again. An approval that has been asked for still has to be given.
  if (run.needsApproval || (run.isApprovalComputed && hasAskedApproval(runtime))) {
    const { approved, reason } = askApproval(run.call, runtime);
    if (!approved) return { type: "denied", reason, text: reason || DENIED };
  }
  try {
    const output = await run.execute();
    return output instanceof Command
      ? { type: "command", command: output, text: describeCommand(output) }
      : { type: "result", output };
  } catch (error) {
    if (isInterrupt(error) || runtime.signal.aborted) throw error;
    const text = await run.describeError(error);
    addTraceNote(runtime, { type: "tool-error", error });
    return { type: "error", error, text };
  }
}

/** What a model is told of something that was thrown. */
export function getErrorText(error: unknown): string {
  const message: unknown = typeof error === "string" ? error : Object(error).message;
  return typeof message === "string" ? message : (JSON.stringify(error) ?? "Unknown error");
}

function describeCommand({ goto }: Command): string {
  const names = goto.map((target) => (typeof target === "string" ? target : target.node));
  return names.length > 0 ? `Handed over to ${names.join(", ")}.` : "Done.";
}
