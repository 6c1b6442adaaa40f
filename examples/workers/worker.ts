// Start `temporal server start-dev`, and then this in two terminals:
// DATABASE_URL=postgres://localhost/postgres npx tsx examples/workers/worker.ts
import { PostgresCheckpointer } from "stepgraph/postgres";
import { createWorker } from "stepgraph/temporal";
import { createReview } from "./graph.js";

const { DATABASE_URL, TEMPORAL_ADDRESS = "localhost:7233" } = process.env;
if (!DATABASE_URL) throw new Error("Set DATABASE_URL to a PostgreSQL database that all workers share.");

const checkpointer = new PostgresCheckpointer(DATABASE_URL);
const worker = await createWorker({
  graphs: { review: createReview(checkpointer) },
  address: TEMPORAL_ADDRESS,
  taskQueue: "reviews",
  slots: 2,
});
console.log(`Process ${process.pid} serves the queue "reviews". Ctrl-C drains it.`);
await worker.run();
await checkpointer.close();
