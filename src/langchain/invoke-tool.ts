import type { RunnableToolLike } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as provider } from "@langchain/core/singletons";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { mutableCopy } from "../core/freeze.js";
import type { Runtime } from "../index.js";
import { readState } from "../integration/index.js";
import { Caller } from "./caller.js";
import { fromLangGraphCommand } from "./commands.js";
import { TokenHandler } from "./handler.js";
import type { ToolRequest } from "./tool-router.js";
import { withToolSignal } from "./tool-signal.js";

/** One of LangChain's tools. */
export type AnyTool = StructuredToolInterface | RunnableToolLike;

/** Runs a tool as LangChain's agents do. It gives a `ToolMessage`, a `Command`, or what a runnable returns. */
export async function invokeTool(tool: AnyTool, { call, messages }: ToolRequest, runtime: Runtime): Promise<unknown> {
  const { toolCallId, toolName, input } = call;
  const toolCall = { type: "tool_call", id: toolCallId, name: toolName, args: Object(mutableCopy(input)) } as const;
  const caller = Caller.from(runtime);
  const outer = provider.getInstance().getStore();
  // `tool()` calls its function in an async context of its own making.
  const isToolCode = (): boolean => !isMadeByTool(tool) || provider.getInstance().getStore() !== outer;
  const output = await withToolSignal(runtime, isToolCode, (signal) => {
    const { context, emit: writer, threadId } = runtime;
    const callbacks = [new TokenHandler(caller, signal)];
    const config = { signal, callbacks, context, writer, toolCallId, state: { ...readState(runtime), messages } };
    const configurable = threadId === undefined ? {} : { thread_id: threadId };
    return (tool as StructuredToolInterface).invoke(toolCall, { ...config, configurable });
  });
  if (caller.leftover) throw caller.leftover.cause;
  return fromLangGraphCommand(output) ?? output;
}

/** Only its function tells a tool from `tool()` from one that was made with `new`, as those of MCP servers are. */
function isMadeByTool(tool: object): boolean {
  return String(Reflect.get(tool, "func")).includes("runWithConfig");
}
