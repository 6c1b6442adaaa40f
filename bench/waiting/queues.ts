// Each side queues its runs from 100 callers, and works them off in the same process. The clock stops when its tables
// say that all have ended, so neither side's way of waiting for a result counts.
import { setTimeout as delay } from "node:timers/promises";
import { DBOS } from "@dbos-inc/dbos-sdk";
import pg from "pg";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { createRunner } from "stepgraph/runner";
import { startPostgres } from "../../test/support/postgres.js";
import { median, timed } from "../report.js";
import { createCounter, repeat } from "./runner.js";

const ROUNDS = 5;

export async function compareQueues() {
  const server = await startPostgres();
  const observer = new pg.Client(server.url);
  await observer.connect();

  const checkpointer = new PostgresCheckpointer(server.url);
  const runner = createRunner({ graphs: { counter: createCounter(checkpointer, "counter") } });
  void runner.run();

  const count = async (start: number) => {
    let n = start;
    for (const name of ["a", "b", "c"]) n = await DBOS.runStep(async () => n + 1, { name });
    return n;
  };
  const workflow = DBOS.registerWorkflow(count, { name: "count" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: server.url, logLevel: "error" });
  await DBOS.launch();
  await DBOS.registerQueue("default");
  await DBOS.registerQueue("eager", { minPollingIntervalMs: 20 });
  const onDbos = (queueName: string) => ({
    start: () => DBOS.startWorkflow(workflow, { queueName })(0),
    open: "SELECT FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING') LIMIT 1",
  });
  const sides = [
    {
      start: () => runner.start("counter", { n: 0 }),
      open: "SELECT FROM stepgraph_threads WHERE graph = 'counter' AND due_at > 0 LIMIT 1",
    },
    onDbos("default"),
    onDbos("eager"),
  ];

  const rows = [];
  for (const runs of [300, 3_000]) {
    const times = sides.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++)
      for (const [index, { start, open }] of sides.entries()) {
        // DBOS polls on a fixed beat, which the rounds must not fall in with.
        await delay(Math.random() * 1_000);
        const work = async () => {
          await repeat(runs, start);
          while ((await observer.query(open)).rowCount) await delay(10);
        };
        times[index]!.push(await timed(work));
      }
    const [ours = 0, theirs = 0, eager = 0] = times.map((all) => (runs / median(all)) * 1_000);
    rows.push({
      runs,
      stepgraph: ours,
      DBOS: theirs,
      ratio: ours / theirs,
      "DBOS, polling every 20 ms": eager,
      "ratio to that": ours / eager,
    });
  }

  const {
    rows: [ended],
  } = await observer.query(`SELECT
    (SELECT count(*) FROM stepgraph_threads WHERE status = 'done') AS ours,
    (SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS') AS theirs`);
  if (Number(ended.ours) !== 3_300 * ROUNDS || Number(ended.theirs) !== 6_600 * ROUNDS)
    throw new Error(`Not all runs succeeded: ${JSON.stringify(ended)}`);
  await Promise.all([runner.shutdown(), DBOS.shutdown(), observer.end()]);
  await checkpointer.close();
  await server.stop();
  return rows;
}
