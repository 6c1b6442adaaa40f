import type { ToolSet } from "ai";
import type { Channels, CompileOptions, InboxSchemas } from "../index.js";
import type { Approval, ToolQuestion } from "../tools/questions.js";
import { buildAgent } from "./agent-graph.js";
import type { Agent, AgentOptions, NoKeys, SpentKey } from "./agent-types.js";
import type { Limits } from "./limits.js";

/**
 * A graph that calls a model, runs the tools that it asks for, and calls it again, until it answers without a call.
 * Each tool call is a task of its own. A tool with `needsApproval` pauses the run, and takes `true` or `false`.
 *
 * @example
 * const agent = createAgent({ model, tools, system: "Be brief.", checkpointer: new MemoryCheckpointer() });
 * await agent.invoke({ messages: [{ role: "user", content: "Hi" }] }, { threadId: "t1" });
 */
export function createAgent<
  Tools extends ToolSet = NoKeys,
  Given extends CompileOptions["checkpointer"] = undefined,
  Context = undefined,
  ContextIn = Context,
  Value = never,
  Ask = ToolQuestion,
  Answer = Approval,
  Keys extends Channels = NoKeys,
  Before = NoKeys,
  After = NoKeys,
  Limited extends Limits | undefined = undefined,
  Names extends string = never,
  Inbox extends InboxSchemas = NoKeys,
  Name extends string | undefined = undefined,
>(
  options: AgentOptions<
    Tools,
    Given,
    Context,
    ContextIn,
    Value,
    Ask,
    Answer,
    Keys,
    Before,
    After,
    Limited,
    Names,
    Inbox,
    Name
  >,
): NoInfer<
  Agent<Tools, Given, Context, ContextIn, Value, Ask, Answer, Keys, Before & After, SpentKey<Limited>, Inbox>
> {
  return buildAgent((options ?? {}) as never) as never;
}
