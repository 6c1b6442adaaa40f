import type { MessageEvent, NodeChunk } from "stepgraph";
import type { AgentEvent } from "stepgraph/ai";

/** Prints a chunk of the `messages` stream mode, under the name of the agent that it comes from. */
export function print({ path, data }: NodeChunk<"messages", string, MessageEvent>): void {
  const [name = "agent", event] = [path[0], data as AgentEvent];
  if (event.type === "text-start") process.stdout.write(`${name}: `);
  if (event.type === "text-delta") process.stdout.write(event.text);
  if (event.type === "text-end") process.stdout.write("\n");
  if (event.type === "tool-call") console.log(`${name} calls ${event.toolName} ${JSON.stringify(event.input)}`);
  if (event.type === "tool-result") console.log(`  ${JSON.stringify(event.output)}`);
  if (event.type === "tool-error") console.log(`  failed: ${event.error}`);
}
