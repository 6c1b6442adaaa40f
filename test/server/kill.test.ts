import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchFiles } from "../durable/support.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";

const RUNS = 200;
const createPath = scratchFiles();

async function killOneOfTwo(target: string, source: "settings" | "authorize") {
  const [ledger, flag] = [createPath(), createPath()];
  const startServer = async () => {
    const child = fork(join(import.meta.dirname, "host.mjs"), [target, ledger, flag, source]);
    onTestFinished(() => void child.kill("SIGKILL"));
    return { child, url: (await once(child, "message"))[0] as string };
  };
  const [doomed, survivor] = await Promise.all([startServer(), startServer()]);
  let isDead = false;
  const connect = (url: string, model: string) => {
    // As a load balancer would, it sends the requests for the dead server to the other.
    const route = (to: any, init: any) => fetch(isDead ? String(to).replace(doomed.url, survivor.url) : to, init);
    return new Client({
      apiUrl: url,
      apiKey: null,
      defaultHeaders: { "x-model": model },
      callerOptions: { maxRetries: 0, maxConcurrency: Infinity, fetch: route },
    });
  };
  // The runs of one client differ in their settings, and not in what authorize gives.
  const toModel = (name: string) => `for-${source === "settings" ? name : name.replace(/b$/, "")}`;
  const toLog = (name: string, from: number) => [0, 1, 2, 3].map((step) => `${name}/${from + step}/${toModel(name)}`);
  const toRun = (name: string, holdAt: number) => ({
    input: { name, holdAt },
    ...(source === "settings" && { context: { model: toModel(name) } }),
  });

  // Nine in ten runs start on the server that dies. Each is at another point of its steps, and some have input queued.
  let [holding, rejoined] = [0, 0];
  const follow = async (index: number) => {
    const [name, holdAt] = [`run${index}`, index % 4];
    const client = connect(index % 10 === 0 ? survivor.url : doomed.url, toModel(name));
    const { thread_id } = await client.threads.create();
    const options = {
      streamResumable: true,
      reconnectDelayMs: () => 50,
      onConnected: ({ kind }: any) => (rejoined += +(kind !== "initial")),
    };
    const stream = client.runs.stream(thread_id, "graph", {
      ...toRun(name, holdAt),
      ...options,
      streamMode: ["values", "custom"],
    });
    const [ids, expected] = [[] as number[], toLog(name, 0)];
    let [queued, last, isHolding]: any[] = [];
    for await (const { id, event, data } of stream) {
      if (event !== "gap") ids.push(Number(id));
      if (event === "values" || event === "error") last = data;
      if (data !== expected[holdAt] || isHolding) continue;
      isHolding = true;
      if (index % 3 === 0)
        queued = await client.runs.create(thread_id, "graph", {
          ...toRun(`${name}b`, -1),
          multitaskStrategy: "enqueue",
        });
      holding++;
    }
    expect(last.log).toEqual(expected);
    expect(ids).toEqual([...new Set(ids)].sort((a, b) => a - b));
    if (queued) expected.push(...toLog(`${name}b`, 4));
    if (queued) expect(await client.runs.join(thread_id, queued.run_id)).toMatchObject({ log: expected });
    expect((await client.runs.list(thread_id)).map(({ status }) => status)).toEqual(
      Array(queued ? 2 : 1).fill("success"),
    );
    return expected;
  };
  const following = Promise.all(Array.from({ length: RUNS }, (_, index) => follow(index)));
  await Promise.race([following, expect.poll(() => holding, { timeout: 120_000 }).toBe(RUNS)]);
  isDead = true;
  doomed.child.kill("SIGKILL");
  await once(doomed.child, "exit");
  writeFileSync(flag, "");

  const entries = (await following).flat();
  expect(readFileSync(ledger, "utf8").trim().split("\n").sort()).toEqual(entries.sort());
  expect(rejoined).toBe(RUNS * 0.9);
}

describe("when one of two servers is killed amid 200 streamed runs", { timeout: 300_000 }, () => {
  it("on SQLite, each run ends exact and each client rejoins", () => killOneOfTwo(createPath(), "settings"));

  it("also with the context that authorize gives", () => killOneOfTwo(createPath(), "authorize"));

  it.skipIf(lacksPostgres())("on PostgreSQL too", async () => {
    const server = await startPostgres(["fsync=off"]);
    onTestFinished(() => server.stop());
    await killOneOfTwo(server.url, "settings");
  });
});
