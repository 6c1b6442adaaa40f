import type { Fields } from "../../core/freeze.js";
import type { ForeignTask, HostedGraph } from "../../integration/index.js";
import { toConversation } from "../merge.js";
import { toolRequest, toolRouter } from "../tool-router.js";

/** LangGraph's `ToolNode` runs all calls in one task, or the one that a `Send` names. Ours has a task for each. */
export function toToolTasks(task: ForeignTask, values: Fields, graph: HostedGraph, lost: Set<string>): ForeignTask[] {
  const { target, questions = [], result } = task;
  const [node, payload] = typeof target === "string" ? [target, undefined] : [target.node, Object(target.payload)];
  if (graph.findInputSchema(node) !== toolRequest) return [task];
  const route = toolRouter(node)({ messages: toConversation(payload?.messages ?? values.messages ?? []) });
  const wanted: unknown = payload?.lg_tool_call?.id;
  const sends = (Array.isArray(route) ? route : []).filter(({ key }) => wanted === undefined || key === wanted);
  const [first] = sends;
  if (!first) throw new Error(`Node '${node}' is to run, and the last answer calls no tool.`);
  if (result || sends.length === 1) return [{ ...task, target: first }];
  if (questions.length > 0)
    lost.add(`The question of '${node}', since any of its calls may have asked it. invoke(null) runs them all again.`);
  return sends.map((send) => ({ target: send, isRouted: task.isRouted }));
}
