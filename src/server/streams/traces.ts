// The events of the mode `events`, in the form of LangChain's `streamEvents`. A node is a "chain" there.
import type { TaskEvent } from "../../../types/api/chunks.js";
import type { Fields } from "../../core/freeze.js";
import { type MessageChange, toMessageChunk } from "./message-tracker.js";

/** The event for a node's start or end. `updates` are those of its writes that may be seen. */
export function toTaskTrace(task: TaskEvent, updates: readonly unknown[], origin: Fields): Fields | undefined {
  const { id, node, step, status } = task;
  const trace = { name: node, run_id: id, tags: [], metadata: { ...origin, langgraph_step: step } };
  if (status === "started") return { event: "on_chain_start", ...trace, data: {} };
  const output = updates.length > 1 ? updates : updates[0];
  return status === "done" ? { event: "on_chain_end", ...trace, data: { output } } : undefined;
}

/** The event for what a model or a tool has done. */
export function toMessageTrace(change: MessageChange, { tags, ...metadata }: Fields): Fields | undefined {
  const { name, toolCallId: id } = "draft" in change ? { name: "model", toolCallId: change.draft.id } : change.call;
  const toTrace = (event: string, data: Fields): Fields => ({ event, name, run_id: id, tags, metadata, data });
  switch (change.type) {
    case "start":
      return toTrace("on_chat_model_start", {});
    case "finish":
      return toTrace("on_chat_model_end", { output: { ...change.draft.toMessage(), usage_metadata: change.usage } });
    case "tool-start":
      return toTrace("on_tool_start", { input: change.input });
    case "tool-progress":
      return toTrace("on_tool_stream", { chunk: change.output });
    case "tool-end":
      return change.message.status === "error"
        ? toTrace("on_tool_error", { error: change.message.content })
        : toTrace("on_tool_end", { output: change.message });
    default:
      return toTrace("on_chat_model_stream", { chunk: { ...toMessageChunk(change), response_metadata: {} } });
  }
}
