// A server for the tests to kill. Each step pays once, by a line in a file, and one step waits until a flag file exists.
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { END, list, START, StateGraph, task } from "stepgraph";
import { createHandler } from "stepgraph/server";
import { z } from "zod";

const [target, ledger, flag, source] = process.argv.slice(2);
const checkpointer = target.startsWith("postgres:")
  ? new (await import("stepgraph/postgres")).PostgresCheckpointer(target)
  : new (await import("stepgraph/sqlite")).SqliteCheckpointer(target);

const pay = task("pay", (entry) => appendFileSync(ledger, `${entry}\n`));

const graph = StateGraph.dynamic({ log: list(), name: z.string(), holdAt: z.number() }, { context: z.string() })
  .addNode("step", async ({ log, name, holdAt }, { context, emit }) => {
    const entry = `${name}/${log.length}/${context}`;
    await pay(entry);
    await emit(entry);
    while (log.length === holdAt && !existsSync(flag)) await sleep(100);
    return { log: [entry] };
  })
  .addEdge(START, "step")
  .addConditionalEdges("step", ({ log }) => (log.length % 4 === 0 ? END : "step"))
  .compile({ checkpointer });

const CONTEXTS = {
  settings: {
    authorize: () => ({ owner: "ann" }),
    settings: { graph: z.object({ model: z.string() }) },
    context: { graph: ({ settings }) => settings.model },
  },
  authorize: { authorize: ({ headers }) => ({ owner: "ann", context: headers.get("x-model") }) },
};

const handler = createHandler({
  graphs: { graph },
  ...CONTEXTS[source],
  onError: (error) => console.error(String(error)),
});

serve({ fetch: handler, port: 0, hostname: "127.0.0.1" }, ({ port }) => process.send(`http://127.0.0.1:${port}`));
process.on("disconnect", () => process.exit());
