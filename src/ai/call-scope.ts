// Some models number their calls, so an agent within a tool may use the id of a call that is running around it. A chat
// knows a call by its id alone. So the inner call's events and questions name the task of that tool as their `scope`.
import { share } from "../core/shared.js";
import type { Runtime } from "../index.js";
import { peekTaskId } from "../integration/index.js";
import { getLastExchange, getToolCalls } from "./calls.js";
import type { Message } from "./messages.js";

/** For the task of each running tool, the conversation that ends in its call. */
const running = /* @__PURE__ */ share(
  "runningTools",
  () => new Map<string, { readonly messages: readonly Message[] }>(),
);

/** Runs a tool, so that agents within it can see which ids are taken. */
export async function runInScope(runtime: Runtime, messages: readonly Message[], run: () => unknown): Promise<unknown> {
  const [taskId, entry] = [peekTaskId(runtime), { messages }];
  running.set(taskId, entry);
  try {
    return await run();
  } finally {
    // An attempt that has timed out may end after the next has begun.
    if (running.get(taskId) === entry) running.delete(taskId);
  }
}

/** The `scope` of a call of this task, if it needs one. The id of a task within a tool is that tool's, a slash, and more. */
export function findScope(runtime: Pick<Runtime, "taskId">, toolCallId: string): { scope: string } | undefined {
  const taskId = peekTaskId(runtime);
  const innermost = taskId.lastIndexOf("/");
  for (let end = innermost; end > 0; end = taskId.lastIndexOf("/", end - 1)) {
    const [answer] = getLastExchange(running.get(taskId.slice(0, end))?.messages ?? []);
    if (getToolCalls(answer).some((call) => call.toolCallId === toolCallId))
      return { scope: taskId.slice(0, innermost) };
  }
  return undefined;
}

/** The id by which a chat knows a call. */
export function toChatCallId({ toolCallId, scope }: { toolCallId: string; scope?: string | undefined }): string {
  return scope === undefined ? toolCallId : `${scope}/${toolCallId}`;
}
