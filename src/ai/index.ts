export type { Approval, ToolQuestion } from "../tools/questions.js";
export { type Agent, type AgentOptions, type AgentState, createAgent } from "./agent.js";
export { fromChat } from "./chat-input.js";
export { type ChatResponseOptions, toChatResponse } from "./chat-response.js";
export type { AgentEvent } from "./events.js";
export { handoff } from "./handoff.js";
export {
  type Message,
  type MessageRemoval,
  type MessagesUpdate,
  MessagesValue,
  messages,
  type NewMessage,
  removeMessage,
  textOf,
} from "./messages.js";
export {
  type MessagesState,
  type ModelOptions,
  type ModelSettings,
  type ModelUpdate,
  modelNode,
} from "./model-node.js";
export { modelRetry } from "./retry.js";
export { type ToolNodeOptions, type ToolUpdate, toolNode } from "./tool-node.js";
export { type ToolRequest, toolRequest, toolRouter } from "./tool-router.js";
