// A worker in a process of its own, on the built package. Each node notes its start in a file.
import { appendFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { WorkflowClient } from "@temporalio/client";
import { list, Send, START, StateGraph, task, typed } from "stepgraph";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { createWorker } from "stepgraph/temporal";

const { ADDRESS: address, DATABASE, QUEUE: taskQueue, NOTES, BUNDLE, DIES_AT_SIGNAL } = process.env;
const checkpointer = new PostgresCheckpointer(DATABASE);

const note = ({ threadId, step }, what) =>
  appendFileSync(NOTES, `${JSON.stringify({ threadId, step, what, pid: process.pid })}\n`);
const work = (what, ms) => async (_, runtime) => {
  note(runtime, what);
  await sleep(ms);
  return { log: [what] };
};

const orders = new StateGraph({ log: list(), parts: list() })
  .addNode("check", work("check", 400))
  .addNode("part", (n, runtime) => work(`part ${n}`, 400)(n, runtime), { input: typed(), taskQueue })
  .addNode("ask", (_, { interrupt }) => ({ log: [interrupt("ok?")] }))
  .addNode("ship", work("ship", 400))
  .addEdge(START, "check")
  .addConditionalEdges("check", (s) => (s.parts.length > 0 ? s.parts.map((n) => new Send("part", n)) : "ask"))
  .addEdge("part", "ask")
  .addEdge("ask", "ship")
  .compile({ checkpointer });

/** Waits for a file of the test's to hold a word. */
async function heard(word, signal) {
  while (!(await readFile(`${NOTES}.said`, "utf8")).includes(word)) await sleep(20, undefined, { signal });
}

const prepare = task("prepare", async (threadId) => note({ threadId }, "prepare"));
const hold = async (_, runtime) => {
  await prepare(runtime.threadId);
  note(runtime, "hold");
  await heard(`[${runtime.threadId}]`, runtime.signal).catch((error) => {
    note(runtime, "aborted");
    throw error;
  });
  if (runtime.threadId === "fails") throw new Error("It was meant to.");
  return { log: ["hold"] };
};
const held = (options, name) =>
  new StateGraph({ log: list() }, name ? { inbox: { note: typed() } } : {})
    .addNode("first", work("first", 0))
    .addNode("hold", hold, options)
    .addNode("last", work("last", 0))
    .addEdge(START, "first")
    .addEdge("first", "hold")
    .addEdge("hold", "last")
    .compile({ name, checkpointer, leaseMs: 3_000 });

const sleepy = new StateGraph({ log: list() })
  .addNode("nap", (_, runtime) => runtime.sleep(500))
  .addNode("hold", hold)
  .addEdge(START, "nap")
  .addEdge("nap", "hold")
  .compile({ name: "sleepy", checkpointer, leaseMs: 3_000 });

// Its first signal would set the timer of a pause that it has committed.
if (DIES_AT_SIGNAL) WorkflowClient.prototype.signalWithStart = () => process.kill(process.pid, "SIGKILL");

const graphs = { orders, sleepy, held: held({}), queued: held({ taskQueue }), mailed: held({}, "mailed") };
const worker = await createWorker({
  graphs,
  address,
  taskQueue,
  slots: 50,
  workflowBundle: BUNDLE && { codePath: BUNDLE },
});
const running = worker.run();
console.log("running");
await running;
await checkpointer.close();
