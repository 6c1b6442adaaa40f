import { lastValue, list, START, StateGraph, typed } from "stepgraph";
import { z } from "zod";

export const shipment = new StateGraph(
  { log: list<string>() },
  {
    context: z.object({ user: z.string().default("nobody") }),
    inbox: { paid: z.object({ cents: z.number().int() }), note: typed<string>() },
  },
)
  .addNode("approve", (_, { interrupt }) => ({
    log: [`${interrupt("Ship it?", { deadline: "2d", otherwise: "late" })}`],
  }))
  .addNode("collect", (_, { receive }) => ({ log: [`${receive(["paid"]).data.cents} cents`] }))
  .addNode("coolOff", (_, { sleep }) => sleep("3d"))
  .addNode("nap", (_, { sleep, context }) => {
    sleep(300);
    return { log: [`woke as ${context.user}`] };
  })
  .addEdge(START, "approve")
  .addEdge("approve", "collect")
  .addEdge("collect", "coolOff")
  .addEdge("coolOff", "nap")
  .compile({ name: "shipment" });

export const escalation = new StateGraph({ log: list<string>() })
  .addNode(
    "ask",
    (_, { interrupt }) => ({
      log: [`${interrupt("Send it?", { deadline: "1d", otherwise: "late" })}`, `${interrupt("Wipe it?")}`],
    }),
    { answer: z.boolean() },
  )
  .addEdge(START, "ask")
  .compile();

export const parcel = new StateGraph(
  { log: list<string>() },
  { inbox: { sent: typed<{ to: string; note?: string }>(), lost: z.object({}), remark: typed<string>() } },
)
  .addNode("track", (_, { receive }) => ({ log: [JSON.stringify(receive(["sent", "lost"]))] }))
  .addEdge(START, "track")
  .compile();

export const report = new StateGraph({ topic: lastValue<string>() })
  .addNode("write", () => {})
  .addEdge(START, "write")
  .compile();

export const devSchedules = {
  yearly: { graph: "report", cron: "0 3 1 1 *", timeZone: "Europe/Oslo", input: { topic: "the year" } },
  restock: { graph: "parcel", cron: "0 3 1 1 *", threadId: "restock", input: {} },
};
