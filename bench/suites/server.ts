import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@langchain/langgraph-sdk";
import { median, printTable, timed } from "../report.js";

const CLIENTS = Number(process.env.CLIENTS ?? 1_000);
const RUNS = 1_000;

const host = fork(join(import.meta.dirname, "../server/host.ts"));
const [port] = await once(host, "message");
const apiUrl = `http://127.0.0.1:${port}`;
const client = new Client({ apiUrl, apiKey: null, callerOptions: { maxConcurrency: Infinity, maxRetries: 0 } });
const keptAlive = new Agent({ keepAlive: true });

function send(path: string, body: unknown, agent: Agent | false = keptAlive): Promise<IncomingMessage> {
  const options = { method: "POST", agent, headers: { "content-type": "application/json" } };
  return new Promise((resolve, reject) =>
    request(apiUrl + path, options, resolve)
      .on("error", reject)
      .end(JSON.stringify(body)),
  );
}

const post = async (path: string, body: unknown = {}): Promise<string> => text(await send(path, body));
const newThread = async (): Promise<string> => JSON.parse(await post("/threads")).thread_id;
const times = <T>(count: number, work: () => Promise<T>): Promise<T[]> =>
  Promise.all(Array.from({ length: count }, work));

async function remove(path: string): Promise<void> {
  const [response] = await once(request(apiUrl + path, { method: "DELETE", agent: keptAlive }).end(), "response");
  await text(response);
  assert.equal(response.statusCode, 204);
}

async function latency(): Promise<void> {
  const alone = Number(await post("/invoke"));
  const [input, body] = [{ n: 0 }, { assistant_id: "short", input: { n: 0 } }];
  const calls: Record<string, (thread: string) => Promise<unknown>> = {
    "runs/wait": (thread) => post(`/threads/${thread}/runs/wait`, body),
    "runs/stream": (thread) => post(`/threads/${thread}/runs/stream`, body),
    "runs/wait, no thread": () => post("/runs/wait", body),
    "SDK runs.wait": async (thread) => JSON.stringify(await client.runs.wait(thread, "short", { input })),
    "SDK runs.stream": async (thread) => {
      let last: unknown;
      for await (const { data } of client.runs.stream(thread, "short", { input })) last = data;
      return JSON.stringify(last);
    },
    "an echo, without the handler": () => post("/bare", { n: 3 }),
  };
  const series = Object.entries(calls).map(([name, call]) => ({ name, call, taken: [] as number[] }));
  // The calls take turns, so that warming up and noise fall on all alike.
  for (let run = -RUNS / 2; run < RUNS; run++) {
    for (const { call, taken } of series) {
      const thread = await newThread();
      const ms = await timed(async () => assert.match(String(await call(thread)), /\{"n":3\}/));
      if (run >= 0) taken.push(ms);
    }
  }
  const rows = series.map(({ name, taken }) => ({
    call: name,
    "median ms": median(taken),
    "p99 ms": taken.toSorted((a, b) => a - b)[Math.floor(RUNS * 0.99)]!,
    "added to invoke(), ms": name.includes("echo") ? "" : median(taken) - alone,
  }));
  printTable("A run of three steps over loopback HTTP, with the client's own time", rows);
}

async function crowd(): Promise<void> {
  const threads: string[] = [];
  for (let count = 0; count < CLIENTS; count++) threads.push(await newThread());
  const follow = async (thread: string): Promise<unknown[]> => {
    const numbers: unknown[] = [];
    const stream = client.runs.stream(thread, "crowd", { input: { n: CLIENTS }, streamMode: "custom" });
    for await (const { event, data } of stream) if (event === "custom") numbers.push(data);
    return numbers;
  };
  let received: unknown[][] = [];
  const cpuBefore = Number(await post("/cpu"));
  const ms = await timed(async () => {
    received = await Promise.all(threads.map(follow));
  });
  const events = received.flat().length;
  const cpu = { "server CPU per event, µs": (Number(await post("/cpu")) - cpuBefore) / events };
  printTable("SDK clients that all stream at once, 100 events each", [
    { clients: CLIENTS, events, lost: CLIENTS * 100 - events, seconds: ms / 1_000, ...cpu },
  ]);
  for (const numbers of received) assert.deepEqual(numbers, [...Array(100).keys()]);
}

/** What the server holds, once so many nodes are running and at most so many sockets are open. */
async function settled(
  running: number,
  sockets = Infinity,
): Promise<{ running: number; sockets: number; bytes: number }> {
  for (const deadline = Date.now() + 30_000; ; await sleep(100)) {
    const gauge = JSON.parse(await post("/gauge"));
    if (gauge.running === running && gauge.sockets <= sockets) return gauge;
    assert(Date.now() < deadline, `The server still holds ${JSON.stringify(gauge)}`);
  }
}

/** Lets clients leave in some way, twice, and measures the second time, when the code is warm. */
async function leak(way: string, count: number, base: string, n: number): Promise<Record<string, string | number>> {
  const round = async () => {
    const threads = await times(count, async () => JSON.parse(await text(await send("/threads", {}, false))).thread_id);
    const start = (thread: string) =>
      send(
        `${base}/threads/${thread}/runs/stream`,
        { assistant_id: "endless", input: { n }, stream_mode: "custom" },
        false,
      );
    const responses = await Promise.all(threads.map(start));
    for (const response of responses) response.on("error", () => {});
    if (n === 0) {
      await settled(count);
      for (const response of responses) response.destroy();
    }
    await settled(0, 1);
    for (const response of responses) response.destroy();
    // A delete fails while a run holds the thread.
    for (const thread of threads) await remove(`${base}/threads/${thread}`);
    return settled(0, 1);
  };
  const [before, after] = [await round(), await round()];
  const left = { "nodes still running": after.running, "sockets still open": after.sockets - 1 };
  return { "clients that": way, count, ...left, "bytes left per client": (after.bytes - before.bytes) / count };
}

try {
  await latency();
  await crowd();
  printTable("What is left on the server once the threads are deleted", [
    await leak("disconnect", CLIENTS, "", 0),
    await leak("stall", CLIENTS / 20, "/impatient", 10_000),
  ]);
} finally {
  keptAlive.destroy();
  host.disconnect();
}
