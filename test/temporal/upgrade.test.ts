// Workflows that release 0.1.0 left in mid-flight. See fixtures/record.mjs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "@temporalio/worker";
import pg from "pg";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { describe, expect, onTestFinished, test } from "vitest";
import { createGraphs, TASK_QUEUE } from "./fixtures/scenario.mjs";
import { lacksServers, useServers } from "./setup.js";

const read = (name: string) => readFileSync(join(import.meta.dirname, "fixtures", name), "utf8");
const workflows = read("0.1.0.workflows.jsonl")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

function decodeInput({ history }) {
  const [{ data }] = history.events[0].workflowExecutionStartedEventAttributes.input.payloads;
  return JSON.parse(Buffer.from(data, "base64").toString());
}

describe.skipIf(lacksServers())("workflows of release 0.1.0", { timeout: 60_000 }, () => {
  const servers = useServers();

  test("replay on today's workflow code", async () => {
    expect(workflows.map(({ status }) => status).sort()).toEqual(["COMPLETED", ...Array(4).fill("RUNNING")]);
    for (const { history, workflowId } of workflows)
      await Worker.runReplayHistory({ workflowBundle: servers.workflowBundle }, history, workflowId);
  });

  test("finish on today's workers, and repeat only the nodes that were running", async () => {
    const url = await servers.postgres.createDatabase();
    const database = new pg.Client(url);
    await database.connect();
    await database.query(read("0.1.0.postgres.sql")).finally(() => database.end());
    const running = workflows.filter(({ status }) => status === "RUNNING");
    for (const one of running) {
      const options = { workflowId: one.workflowId, taskQueue: TASK_QUEUE, args: [decodeInput(one)] };
      await servers.client.workflow.start("stepgraphCall", options);
    }

    const [checkpointer, notes] = [new PostgresCheckpointer(url), [] as string[]];
    onTestFinished(() => checkpointer.close());
    const graphs = createGraphs(
      checkpointer,
      (note) => notes.push(note),
      async () => {},
    );
    await servers.work(graphs, { taskQueue: TASK_QUEUE, keepMs: Infinity });
    const remote = await servers.connect("plain", { taskQueue: TASK_QUEUE });
    const runs = running.filter((one) => decodeInput(one).kind === "run");
    const results = await Promise.all(runs.map(({ workflowId }) => remote.result(workflowId)));

    expect(results.map(({ values }) => values.log)).toEqual(Array(3).fill(["first", new Date(5), "last"]));
    expect(results.map(({ values }) => values.text?.length).sort()).toEqual([33_000, undefined, undefined]);
    expect(notes.sort()).toEqual([
      ...["large first", "large last", "large prepare", "large slow"],
      ...["queued last", "queued slow", "streamed last", "streamed slow"],
    ]);
  });
});
