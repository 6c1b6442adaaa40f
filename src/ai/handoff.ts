import { jsonSchema, type Tool } from "ai";
import { Command } from "../index.js";

/**
 * A tool with which an agent ends its turn and starts another node of the graph around it, usually another agent.
 * That one sees the conversation so far, with a result for every call.
 *
 * @example
 * const triage = createAgent({ model, tools: { toBilling: handoff("billing", "For invoices and refunds") } });
 */
export function handoff<const To extends string>(
  to: To,
  description = `Hands the conversation over to ${to}.`,
): Tool<Record<string, never>, Command.Parent<To, Record<never, never>>> {
  return {
    description,
    inputSchema: jsonSchema({ type: "object", properties: {}, additionalProperties: false }),
    execute: () => new Command({ goto: to, graph: Command.PARENT }),
  } as never;
}
