// An order waits for a manager, then for a director if the manager stays silent, and then for its payment.
import { type Checkpointer, END, getRuntime, lastValue, START, StateGraph, task, typed } from "stepgraph";
import { z } from "zod";
import { createOrdersRoutes, createReportRoutes } from "./graph.routes.gen.js";

/** What the shop's graphs need of the world. */
export interface ShopContext {
  /** Sends a letter. A repeat with the same key must send nothing. */
  send(key: string, text: string): Promise<void>;
  /** How long each approver has. */
  readonly patienceMs: number;
}

const context = typed<ShopContext>();

/** A kill may come between the letter and its record. The task then runs again with the same id, which is the letter's key. */
const send = task("send", (text: string) => {
  const { context, taskId } = getRuntime<ShopContext>();
  return context.send(taskId, text);
});

export function createOrders(checkpointer: Checkpointer) {
  const state = { item: z.string().min(1), outcome: lastValue<"shipped" | "refused" | "unpaid">().optional() };
  const inbox = { paid: z.object({ cents: z.number().int().positive() }), declined: z.object({}) };
  return new StateGraph(state, { context, inbox })
    .addNode(
      "approve",
      async (s, { interrupt, context }) => {
        for (const approver of ["manager", "director"]) {
          await send(`To the ${approver}: please approve the ${s.item}.`);
          const verdict = interrupt({ approver, item: s.item }, { deadline: context.patienceMs, otherwise: "late" });
          if (verdict === true) return {};
          if (verdict === false) break;
        }
        return { outcome: "refused" as const };
      },
      { ask: typed<{ approver: string; item: string }>(), answer: z.boolean() },
    )
    .addNode("collect", async (s, { receive }) => {
      const mail = receive(["paid", "declined"], { deadline: "1h" });
      if (mail?.name !== "paid") return { outcome: "unpaid" as const };
      await send(`To the warehouse: ship the ${s.item}, paid with ${mail.data.cents} cents.`);
      return { outcome: "shipped" as const };
    })
    .addEdge(START, "approve")
    .addConditionalEdges("approve", (s) => (s.outcome ? END : "collect"), ["collect"])
    .compile({ name: "orders", checkpointer, leaseMs: 2_000, routes: createOrdersRoutes });
}

/** The nightly job: it tells the owner how many orders are still open. */
export function createReport(checkpointer: Checkpointer) {
  const countOpen = task("countOpen", async () => {
    let count = 0;
    for await (const _ of checkpointer.listThreads({ status: "paused", metadata: { kind: "order" } })) count++;
    return count;
  });
  return new StateGraph({}, { context })
    .addNode("report", async () => send(`To the owner: ${await countOpen()} orders are open.`))
    .addEdge(START, "report")
    .compile({ name: "report", checkpointer, leaseMs: 2_000, routes: createReportRoutes });
}
