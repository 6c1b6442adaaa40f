import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { Client } from "@langchain/langgraph-sdk";
import { Command, END, lastValue, list, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createHandler, type HandlerOptions } from "stepgraph/server";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { aborted, gate, single } from "../helpers.js";

export const SECRET = "hunter2";

/** Serves a function on a free port of the loopback address, until the test ends. */
export async function listen(fetch: (request: Request) => Response | Promise<Response>) {
  const server = serve({ fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false }) as Server;
  await new Promise((resolve) => server.once("listening", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** Serves graphs to the users that the header x-user names, and gives an SDK client for two of them. */
export async function served(graphs: any, options: Partial<HandlerOptions> = {}) {
  const errors: any[] = [];
  const authorize = ({ headers }: Request) => {
    const owner = headers.get("x-user");
    return owner ? { owner, context: { user: owner } } : undefined;
  };
  const handler = createHandler({ graphs, authorize, onError: (error) => errors.push(error), ...options });
  const { server, url } = await listen(handler);
  // Its runner would poll for as long as the file's tests last.
  onTestFinished(() => void handler.drain());
  const as = (user: string): any =>
    new Client({
      apiUrl: url + (options.basePath ?? ""),
      apiKey: null,
      defaultHeaders: { "x-user": user },
      callerOptions: { maxRetries: 0, maxConcurrency: Infinity },
    });
  const ann = as("ann");
  const post = (path: string, body: unknown, init: RequestInit = {}) =>
    fetch(url + path, {
      method: "POST",
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: { "x-user": "ann", "content-type": "application/json" },
      ...init,
    });
  const newThread = async (): Promise<string> => (await ann.threads.create()).thread_id;
  return { handler, server, url, errors, as, ann, bob: as("bob"), post, newThread };
}

/** Asserts that a call of the SDK is answered with this status, and gives the body. */
export async function refused(call: Promise<unknown>, status: number, text: string | RegExp = ""): Promise<any> {
  const error = await call.then(
    (value) => expect.fail(`expected ${status}, and got ${JSON.stringify(value)}`),
    (thrown) => thrown,
  );
  expect({ status: error.status, message: error.message }).toMatchObject({ status });
  const body = JSON.parse(error.text);
  expect(body.message).toMatch(text);
  return body;
}

/** Waits for a condition. */
export const until = (read: () => unknown) => expect.poll(read, { timeout: 20_000, interval: 5 });

/** A payment that must be approved, with a private key. `paid` lists what has really been paid. */
export function payments(checkpointer: any = new MemoryCheckpointer()) {
  const paid: number[] = [];
  const [amount, log] = [z.number(), list<string>()];
  const state = { amount, log, token: lastValue<string>().optional() };
  const graph = new StateGraph(state, { input: { amount }, output: { amount, log } })
    .addNode("check", () => ({ token: SECRET, log: ["checked"] }))
    .addNode("review", (s, { interrupt }) => new Command({ goto: interrupt({ amount: s.amount }) ? "pay" : END }), {
      answer: z.boolean(),
      ends: ["pay", END],
    })
    .addNode("pay", (s) => {
      paid.push(s.amount);
      return { log: ["paid"] };
    })
    .addEdge(START, "check")
    .addEdge("check", "review")
    .compile({ checkpointer });
  return { graph, paid };
}

/** A graph whose node waits until `open` is called or it is aborted, and then logs the input's `value`. */
export function waiting(checkpointer: any = new MemoryCheckpointer()) {
  const { open, opened } = gate();
  const signals: AbortSignal[] = [];
  const graph = single(async ({ value }: any, { signal, emit }: any) => {
    signals.push(signal);
    emit("started");
    await Promise.race([opened, aborted(signal)]);
    return { log: [value] };
  }).compile(checkpointer ? { checkpointer } : {});
  return { graph, open, signals, started: (count = 1) => until(() => signals.length).toBe(count) };
}
