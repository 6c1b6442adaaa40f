// A shop in one process, on one SQLite file. Kill it at any point and start it again, and every order carries on.
//
//   npx tsx examples/shop/main.ts [--patience 30] [--cron "* * * * *"] [--data folder] [--port 3000]
//
//   curl localhost:3000/orders/17 -X PUT -d '{ "item": "kettle" }'
//   curl localhost:3000/orders/17                      shows its question, with an id
//   curl localhost:3000/orders/17/answers -d '{ "<id>": true }'
//   curl localhost:3000/webhook -d '{ "event": "e1", "order": "17", "mail": { "name": "paid", "data": { "cents": 4900 } } }'
//
// Its letters are files in the data folder. It checks nobody's identity, and so listens on this machine only.
import { mkdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { Command, GraphError } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { createOrders, createReport, type ShopContext } from "./graph.js";

const { values: flags } = parseArgs({
  options: {
    patience: { type: "string", default: "30" },
    cron: { type: "string", default: "0 3 * * *" },
    data: { type: "string", default: ".stepgraph/shop" },
    port: { type: "string", default: "3000" },
  },
});
mkdirSync(join(flags.data, "letters"), { recursive: true });

const shop: ShopContext = {
  patienceMs: Number(flags.patience) * 1_000,
  async send(key, text) {
    await writeFile(join(flags.data, "letters", encodeURIComponent(key)), text);
    console.log(text);
  },
};
const checkpointer = new SqliteCheckpointer(join(flags.data, "shop.db"));
const orders = createOrders(checkpointer);
const runner = createRunner({
  graphs: { orders, report: createReport(checkpointer) },
  context: { orders: () => shop, report: () => shop },
  schedules: { nightly: { graph: "report", cron: flags.cron, timeZone: "Europe/Oslo", input: {} } },
});

const app = new Hono()
  .put("/orders/:id", async (c) => {
    const input: { item: string } = await c.req.json();
    await runner.start("orders", input, {
      threadId: c.req.param("id"),
      requestId: "order",
      metadata: { kind: "order" },
    });
    return c.body(null, 202);
  })
  .get("/orders/:id", async (c) => {
    const order = await orders.getState({ threadId: c.req.param("id") });
    if (!order) return c.notFound();
    return c.json({ status: order.status, ...order.values, questions: order.interrupts, wakeAt: order.wakeAt });
  })
  .post("/orders/:id/answers", async (c) => {
    const resume: Record<string, boolean> = await c.req.json();
    const run = await runner.start("orders", new Command({ resume }), { threadId: c.req.param("id") });
    return c.json({ status: (await run.result()).status });
  })
  .post("/webhook", async (c) => {
    const { event, order, mail } = await c.req.json();
    await orders.deliver(mail, { threadId: order, requestId: event });
    return c.body(null, 204);
  })
  .onError((error, c) => c.text(error.message, error instanceof GraphError && /^INVALID/.test(error.code) ? 400 : 500));

const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(flags.port) }, ({ port }) =>
  console.log(`The shop is at http://127.0.0.1:${port}`),
);
await runner.run();
server.close();
await checkpointer.close();
