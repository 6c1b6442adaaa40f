import { PostgresCheckpointer } from "stepgraph/postgres";
import { createWorker } from "stepgraph/temporal";
import { graphsOn, TASK_QUEUE } from "./graphs.js";

const [address, database, codePath, slots] = process.argv.slice(2);
const worker = await createWorker({
  graphs: graphsOn(new PostgresCheckpointer(database!)),
  address: address!,
  taskQueue: TASK_QUEUE,
  slots: Number(slots),
  workflowBundle: { codePath: codePath! },
});
const running = worker.run();
console.log("running");
await running;
