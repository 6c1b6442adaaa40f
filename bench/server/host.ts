// The server under test, in a process of its own. /bare answers without the handler, and /gauge tells what it holds.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { lastValue, MemoryCheckpointer, START, StateGraph, typed } from "stepgraph";
import { createHandler } from "stepgraph/server";
import { median, timed } from "../report.js";

const checkpointer = new MemoryCheckpointer();
const state = { n: lastValue<number>() };
let running = 0;
let gathered = (): void => {};
let everyone = Promise.resolve();

const short = new StateGraph(state)
  .addSequence({ a: (s) => ({ n: s.n + 1 }), b: (s) => ({ n: s.n + 1 }), c: (s) => ({ n: s.n + 1 }) })
  .addEdge(START, "a")
  .compile({ checkpointer });

/** Waits until `n` runs are under way at once, and then emits 100 numbers. */
const crowd = new StateGraph(state, { events: typed<number>() })
  .addNode("count", async ({ n }, { emit }) => {
    if (++running === 1) {
      everyone = new Promise((resolve) => {
        gathered = resolve;
      });
    }
    if (running === n) gathered();
    await everyone;
    for (let number = 0; number < 100; number++) await Promise.all([emit(number), new Promise(setImmediate)]);
    running--;
  })
  .addEdge(START, "count")
  .compile({ checkpointer });

/** Emits texts of `n` characters until it is stopped. With 0, it only waits for that. */
const endless = new StateGraph(state, { events: typed<string>() })
  .addNode("talk", async ({ n }, { emit, signal }) => {
    running++;
    const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
    while (n > 0 && !signal.aborted) await emit("x".repeat(n));
    await stopped;
    running--;
  })
  .addEdge(START, "talk")
  .compile({ checkpointer });

const authorize = () => ({ owner: "bench" });
const handler = createHandler({ graphs: { short, crowd, endless }, authorize });
const impatient = createHandler({ graphs: { endless }, authorize, basePath: "/impatient", stallMs: 1_000 });

async function gauge(): Promise<Response> {
  globalThis.gc!();
  const sockets = await new Promise((resolve) => server.getConnections((_, count) => resolve(count)));
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return Response.json({ running, sockets, bytes: heapUsed + arrayBuffers });
}

async function inProcess(): Promise<Response> {
  const times: number[] = [];
  for (let run = 0; run < 2_000; run++)
    times.push(await timed(() => short.invoke({ n: 0 }, { threadId: `own-${run}` })));
  return Response.json(median(times));
}

async function route(request: Request): Promise<Response> {
  if (request.url.endsWith("/bare")) return Response.json(await request.json());
  if (request.url.endsWith("/gauge")) return gauge();
  if (request.url.endsWith("/cpu")) return Response.json(process.cpuUsage().user + process.cpuUsage().system);
  if (request.url.endsWith("/invoke")) return inProcess();
  return request.url.includes("/impatient/") ? impatient(request) : handler(request);
}

const server = createServer(getRequestListener(route));
// Node's default of 511 is less than the clients that connect at once.
server.listen({ host: "127.0.0.1", port: 0, backlog: 10_000 }, () =>
  process.send!((server.address() as AddressInfo).port),
);

// The host logs each stalled client that the handler cuts off.
const { error } = console;
console.error = (logged) => String(logged).includes("left its stream unread") || error(logged);
process.on("disconnect", () => process.exit());
