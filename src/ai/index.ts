export type { Approval, ToolQuestion } from "../tools/questions.js";
export { createAgent } from "./agent.js";
export type { Agent, AgentOptions, AgentState, AgentStep } from "./agent-types.js";
export { type ChatRequest, fromChat } from "./chat-input.js";
export { type ChatResponseOptions, toChatResponse } from "./chat-response.js";
export type { ToolErrorAnswer } from "./client-results.js";
export type { AgentEvent } from "./events.js";
export { handoff } from "./handoff.js";
export type { Limits, Spent } from "./limits.js";
export {
  type Message,
  type MessageDetails,
  type MessageRemoval,
  type MessagesUpdate,
  MessagesValue,
  messages,
  type NewMessage,
  removeMessage,
  textOf,
} from "./messages.js";
export { type CallChanges, type MessagesState, type ModelOptions, type ModelUpdate, modelNode } from "./model-node.js";
export type { ModelSettings } from "./options.js";
export { modelRetry } from "./retry.js";
export type { SummaryOptions } from "./summarize.js";
export { type ToolNodeOptions, type ToolUpdate, toolNode } from "./tool-node.js";
export { type ToolRequest, toolRequest, toolRouter } from "./tool-router.js";
export type { ToolState } from "./tool-state.js";
export { sumUsage, type Usage } from "./usage.js";
