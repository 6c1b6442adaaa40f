export type {
  Deadline,
  NodeNameOf,
  NodeRun,
  ReplayOptions,
  ReplayResult,
  RunNodeOptions,
  StandIns,
  TypedGraph,
} from "../../types/api/testing.js";
export type * from "../../types/api/verify.js";
export { verifyThreads } from "../verify/verify.js";
export { DEADLINE } from "./answers.js";
export type { Check } from "./check.js";
export { checkReplay } from "./check-replay.js";
export { type MockClock, mockClock } from "./clock.js";
export { checkpointerConformance, queueConformance, storeConformance } from "./conformance.js";
export { Coverage, type CoverageData, type CoverageReport, type CoveredEdge } from "./coverage.js";
export { trackEffect } from "./effects.js";
export { runNode } from "./run-node.js";
export {
  type ModelCall,
  type ModelPrompt,
  type PromptPart,
  type ReplyFunction,
  type ScriptedAnswer,
  type ScriptedModel,
  type ScriptedReply,
  type ScriptedToolCall,
  scriptedModel,
} from "./scripted-model.js";
export { withNodes } from "./with-nodes.js";
