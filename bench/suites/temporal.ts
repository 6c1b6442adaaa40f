// What Temporal adds to a run, and how throughput grows with workers. All processes share this machine.
import assert from "node:assert/strict";
import type { ChildProcess } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { bundleWorkflow, remoteGraph } from "stepgraph/temporal";
import { startPostgres } from "../../test/support/postgres.js";
import { endProcess, startTemporal, startWorkerProcess } from "../../test/support/temporal.js";
import { figure, median, printTable, timed } from "../report.js";
import { graphsOn, TASK_QUEUE } from "../temporal/graphs.js";

const [SLOTS, JOBS, WAIT_MS] = [3, 48, 800];

const folder = mkdtempSync(join(tmpdir(), "stepgraph-bench-"));
const bundle = join(folder, "workflow.js");
const [postgres, temporal, { code }] = await Promise.all([startPostgres(), startTemporal(), bundleWorkflow()]);
writeFileSync(bundle, code);

const checkpointer = new PostgresCheckpointer(postgres.url);
const local = graphsOn(checkpointer);
const options = { address: temporal.address, taskQueue: TASK_QUEUE };
const steps = await remoteGraph<typeof local.steps>("steps", options);
const fanOut = await remoteGraph<typeof local.fanOut>("fanOut", options);
const clock = await remoteGraph<typeof local.clock>("clock", options);
const workers: ChildProcess[] = [];

let threads = 0;
const newThread = () => ({ threadId: `thread-${++threads}` });

async function growTo(count: number): Promise<void> {
  const script = join(import.meta.dirname, "../temporal/worker.ts");
  const start = () =>
    startWorkerProcess(["--import", "tsx", script, temporal.address, postgres.url, bundle, `${SLOTS}`], {});
  workers.push(...(await Promise.all(Array.from({ length: count - workers.length }, start))));
  await manyRuns(count * SLOTS * 2, 20);
}

async function oneRun(left: number, waitMs = 0): Promise<void> {
  assert.equal((await steps.invoke({ left, waitMs }, newThread())).values.left, 0);
}

async function manyRuns(count: number, waitMs: number): Promise<void> {
  await Promise.all(Array.from({ length: count }, () => oneRun(1, waitMs)));
}

async function wideRun(width: number, waitMs: number): Promise<void> {
  const { values } = await fanOut.invoke({ width, waitMs }, newThread());
  assert.deepEqual(values.done, [...Array(width).keys()]);
}

async function latency(): Promise<void> {
  const rows = [];
  for (const left of [1, 10, 100]) {
    const [here, there]: [number[], number[]] = [[], []];
    for (let round = 0; round < 15; round++) {
      here.push(await timed(() => local.steps.invoke({ left }, newThread())));
      there.push(await timed(() => oneRun(left)));
    }
    const [a, b] = [median(here), median(there)];
    rows.push({ steps: left, "in process, ms": a, "on a worker, ms": b, "added, ms": b - a });
  }
  printTable("One run at a time, on PostgreSQL (median of 15)", rows);
}

async function otherCalls(): Promise<void> {
  const thread = newThread();
  await steps.invoke({ left: 1 }, thread);
  const calls = {
    getState: async () => assert.equal((await steps.getState(thread))?.status, "done"),
    "stream, one step": async () => {
      for await (const chunk of steps.stream({ left: 1 }, newThread())) assert.deepEqual(chunk.data, { left: 0 });
    },
    "invoke, one queued task": () => wideRun(1, 0),
  };
  const rows = [];
  for (const [call, work] of Object.entries(calls)) {
    const times = [];
    for (let round = 0; round < 9; round++) times.push(await timed(work));
    rows.push({ call, ms: median(times) });
  }
  printTable("Other calls (median of 9)", rows);
}

async function chunkDelay(): Promise<void> {
  const rows = [];
  for (const waitMs of [10, 430]) {
    const [ticks, delays] = [Math.ceil(3_000 / waitMs), [] as number[]];
    for await (const chunk of clock.stream({ ticks, waitMs }, { ...newThread(), streamMode: "custom" }))
      delays.push(Date.now() - Number(chunk.data));
    assert.equal(delays.length, ticks);
    rows.push({ "between chunks, ms": waitMs, "from emit to the reader, ms": median(delays) });
  }
  printTable("The delay of a chunk (median)", rows);
}

async function throughput(): Promise<void> {
  const rates = [];
  for (const count of [1, 2, 4]) {
    await growTo(count);
    const runs = (JOBS * 1000) / (await timed(() => manyRuns(JOBS, WAIT_MS)));
    rates.push({ count, runs, tasks: (JOBS * 1000) / (await timed(() => wideRun(JOBS, WAIT_MS))) });
  }
  const base = rates[0]!;
  printTable(
    `${JOBS} jobs that each wait ${WAIT_MS} ms, with ${SLOTS} slots a worker`,
    rates.map(({ count, runs, tasks }) => ({
      workers: count,
      "many runs, per s": runs,
      "gain for runs": `${figure(runs / base.runs)}x`,
      "one fan-out, tasks per s": tasks,
      "gain for tasks": `${figure(tasks / base.tasks)}x`,
    })),
  );
}

/** With every slot taken, one worker is killed and one frozen. Their runs repeat their one step elsewhere. */
async function takeover(): Promise<void> {
  const waitMs = 2_000;
  const running = manyRuns(workers.length * SLOTS, waitMs);
  await sleep(waitMs / 2);
  workers[0]!.kill("SIGKILL");
  workers[1]!.kill("SIGSTOP");
  const ms = (await timed(() => running)) - waitMs;
  assert(ms > 0, "No run was on the workers that were struck.");
  printTable("One worker killed, and one frozen", [{ "until the last of their runs moves on, s": ms / 1000 }]);
}

try {
  await growTo(1);
  await latency();
  await otherCalls();
  await chunkDelay();
  await throughput();
  await takeover();
} finally {
  await Promise.all([
    ...workers.map((worker) => endProcess(worker)),
    steps.close(),
    fanOut.close(),
    clock.close(),
    checkpointer.close(),
  ]);
  await Promise.all([postgres.stop(), temporal.stop()]);
  rmSync(folder, { recursive: true });
}
