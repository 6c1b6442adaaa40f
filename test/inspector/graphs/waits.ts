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

export const report = new StateGraph({ topic: lastValue<string>() })
  .addNode("write", () => {})
  .addEdge(START, "write")
  .compile();

export const devSchedules = {
  yearly: { graph: "report", cron: "0 3 1 1 *", timeZone: "Europe/Oslo", input: { topic: "the year" } },
};
