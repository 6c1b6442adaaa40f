export type { Approval, ToolCall, ToolQuestion } from "../tools/questions.js";
export { documentCodec, messageCodec } from "./codec.js";
export { toRunnableConfig } from "./config.js";
export { type ImportedThread, type ImportOptions, type ImportReport, importThreads } from "./import/import-threads.js";
export { REMOVE_ALL_MESSAGES } from "./merge.js";
export { type MessagesUpdate, MessagesValue, messages } from "./messages.js";
export { CANCEL_TOOL_CALLS } from "./open-calls.js";
export { type ApprovalRule, type ToolNodeOptions, type ToolUpdate, toolNode } from "./tool-node.js";
export { type ToolRequest, toolRequest, toolRouter } from "./tool-router.js";
