// An agent whose process is killed within one of two tool calls. Started again, it carries on.
import { tool } from "ai";
import { createAgent, textOf } from "stepgraph/ai";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { scriptedModel } from "stepgraph/testing";
import { z } from "zod";

const checkpointer = new SqliteCheckpointer(process.argv[2]!);
const [thread, inputSchema] = [{ threadId: "t" }, z.object({})];
const isFirst = process.argv[3] === "first";

async function crash(): Promise<void> {
  while ((await agent.getState(thread))!.values.messages.length < 3) await new Promise(setImmediate);
  process.kill(process.pid, "SIGKILL");
}

const agent: any = createAgent({
  model: scriptedModel((prompt) => (prompt.length === 1 ? [{ tool: "mail" }, { tool: "slow" }] : "Done")),
  tools: {
    mail: tool({ inputSchema, execute: () => console.log("mail") }),
    slow: tool({ inputSchema, execute: () => (isFirst ? crash() : console.log("slow")) }),
  },
  checkpointer,
  leaseMs: 500,
});
const input = isFirst ? { messages: [{ role: "user", content: "Hi" }] } : null;
const { values } = await agent.invoke(input, { ...thread, whenBusy: "wait" });
console.log(values.messages.length, textOf(values.messages.at(-1)));
await checkpointer.close();
