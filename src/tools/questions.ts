import type { Runtime, Schema } from "../index.js";
import { listAskedValues } from "../integration/index.js";

/** A model's call of a tool. */
export interface ToolCall {
  readonly toolCallId: string;
  readonly toolName: string;
  /** The arguments, as JSON. */
  readonly input: unknown;
  /** The tool is not known by type, as those of an MCP server are not. A chat shows its calls in another way. */
  readonly dynamic?: boolean | undefined;
  /** Tells the call from one with the same id, within whose tool its agent runs. */
  readonly scope?: string | undefined;
}

/** What a tool node pauses with. An `approval` takes an {@link Approval}. A tool without code asks for its `result`. */
export interface ToolQuestion extends ToolCall {
  readonly type: "approval" | "result";
}

/** The answer to an approval. The model is told the `reason` of a refusal. */
export type Approval = boolean | ApprovalDecision;

/** An {@link Approval} in its long form. */
export interface ApprovalDecision {
  readonly approved: boolean;
  readonly reason?: string | undefined;
}

/** The result of a call that was left open, as by new input in place of its approval. */
export const NO_RESULT = "This call was interrupted, and has no result.";

const approvalSchema: Schema<Approval> = {
  "~standard": {
    version: 1,
    vendor: "stepgraph",
    validate: (value) =>
      isApproval(value)
        ? { value }
        : { issues: [{ message: "An approval takes true or false, or { approved, reason }" }] },
  },
};

/** Whether a value is an answer to an approval. */
export function isApproval(value: unknown): value is Approval {
  if (typeof value === "boolean") return true;
  const { approved, reason = "", ...others } = Object(value);
  return typeof approved === "boolean" && typeof reason === "string" && Object.keys(others).length === 0;
}

/** Pauses until the call is approved or refused. */
export function askApproval(
  { toolCallId, toolName, input, dynamic, scope }: ToolCall,
  runtime: Runtime,
): ApprovalDecision {
  const question = {
    type: "approval",
    toolCallId,
    toolName,
    input,
    ...(dynamic && { dynamic }),
    ...(scope && { scope }),
  };
  const answer = runtime.interrupt(question, { answer: approvalSchema });
  return typeof answer === "boolean" ? { approved: answer } : answer;
}

/** Pauses until someone gives the call's result. */
export function askResult({ toolCallId, toolName, input, scope }: ToolCall, runtime: Runtime): unknown {
  return runtime.interrupt({ type: "result", toolCallId, toolName, input, ...(scope && { scope }) });
}

/** Whether this task asked for an approval before it was run again. */
export function hasAskedApproval(runtime: Runtime): boolean {
  return listAskedValues(runtime).some((value) => Object(value).type === "approval" && "toolCallId" in Object(value));
}
