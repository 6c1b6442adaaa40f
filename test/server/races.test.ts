// Two users send requests of every kind at once, for the same few thread ids, through two handlers. The seed decides the
// requests, and how long each body and each call of the database takes. All that a user sends holds that user's secret.
import { AsyncLocalStorage } from "node:async_hooks";
import { Checkpointer, END, list, MemoryCheckpointer, MemoryStore, START, StateGraph } from "stepgraph";
import { createHandler } from "stepgraph/server";
import { expect, it } from "vitest";
import { z } from "zod";
import { Random } from "../simulator/random.js";

const USERS = ["ann", "bob"];
const SEED = Number(process.env.SEED ?? 1);
const SEEDS = Number(process.env.RUNS ?? 12);
const REQUESTS = 60;

const toSecret = (user: string) => `secret-of-${user}`;
const hasOthersSecret = (user: string, text: string) =>
  USERS.some((one) => one !== user && text.includes(toSecret(one)));

/** Each route, as a method, a path and a body. `known` has ids that either user was given. */
function listRequests(user: string, thread: string, known: Record<string, string>): [string, string, unknown?][] {
  const secret = toSecret(user);
  const [at, metadata] = [`/threads/${thread}`, { [secret]: secret }];
  const run = {
    assistant_id: "graph",
    input: { log: [secret] },
    context: { secret },
    metadata,
    if_not_exists: "create",
  };
  const answer = { assistant_id: "graph", command: { resume: secret } };
  const cron = { assistant_id: "graph", schedule: "0 3 * * *", input: run.input, metadata };
  const reads: [string, string, unknown?][] = [
    ["GET", at],
    ["POST", "/threads/search", {}],
    ["GET", `${at}/state`],
    ["GET", `${at}/state/${known.checkpoint_id}`],
    ["POST", `${at}/state/checkpoint`, {}],
    ["POST", `${at}/history`, {}],
    ["GET", `${at}/runs`],
    ["POST", `${at}/stream/events`, { channels: ["values", "input", "lifecycle"] }],
    ["POST", "/runs/crons/search", {}],
    ["POST", "/runs/crons/count", {}],
    ["GET", `/store/items?namespace=a&key=${thread}`],
    ["POST", "/store/items/search", {}],
    ["POST", "/store/namespaces", {}],
  ];
  const ofRuns = [at, ""].flatMap((base): [string, string, unknown?][] => [
    ["POST", `${base}/runs`, run],
    ["POST", `${base}/runs/wait`, run],
    ["POST", `${base}/runs/stream`, { ...run, stream_resumable: true }],
    ["POST", `${base}/runs/crons`, cron],
    ...["", "/join", "/stream"].map((end): [string, string] => ["GET", `${base}/runs/${known.run_id}${end}`]),
    ["POST", `${base}/runs/${known.run_id}/cancel`],
  ]);
  const writes: [string, string, unknown?][] = [
    ["PATCH", at, { metadata }],
    ["POST", `${at}/state`, { values: run.input }],
    ["POST", `${at}/state`, { values: null, as_node: END }],
    ["POST", `${at}/runs/wait`, answer],
    ["POST", `${at}/runs/wait`, { ...run, checkpoint_id: known.checkpoint_id }],
    ["POST", `${at}/runs`, { ...run, multitask_strategy: "enqueue" }],
    ["POST", `${at}/runs`, { ...run, multitask_strategy: "interrupt" }],
    ["POST", `${at}/runs`, { ...run, after_seconds: 0.001 }],
    ["POST", `${at}/commands`, { id: 1, method: "run.start", params: { assistant_id: "graph", input: run.input } }],
    [
      "POST",
      `${at}/commands`,
      { id: 1, method: "input.respond", params: { interrupt_id: known.id, response: secret } },
    ],
    ["POST", `${at}/mail`, { name: "note", data: secret }],
    ["PATCH", `/runs/crons/${known.cron_id}`, { metadata }],
    ["DELETE", `/runs/crons/${known.cron_id}`],
    ["PUT", "/store/items", { namespace: ["a", secret], key: thread, value: secret }],
    ["PUT", "/store/items", { namespace: ["a"], key: thread, value: secret }],
    ["DELETE", "/store/items", { namespace: ["a"], key: thread }],
  ];
  return [...reads, ...ofRuns, ...writes];
}

async function race(seed: number, succeeded: Set<number>): Promise<string[]> {
  const [random, leaks, caller] = [new Random(seed), [] as string[], new AsyncLocalStorage<string>()];
  const dawdle = async () => {
    for (let turns = random.pick([0, 0, 0, 0, 0, 1, 1, 2, 60]); turns > 0; turns--) await new Promise(setImmediate);
  };
  const memory: any = new MemoryCheckpointer()["~threads"].log;
  const getOwner = async (threadId: string) => (await memory.describe(threadId))?.metadata["server:owner"];
  /** Slows each call, and looks at what a thread is given or loses just as it happens. */
  const slow = (target: any, names: string[]) =>
    Object.fromEntries(
      names.map((name) => [
        name,
        async (...args: any[]) => {
          await dawdle();
          const threadId = args[0]?.threadId ?? args[0];
          const owner = /^(append|post|remove|tag)$/.test(name) && (await getOwner(threadId));
          const result = await target[name](...args);
          const written = name === "tag" ? await memory.describe(threadId) : args;
          if (owner && hasOthersSecret(owner, JSON.stringify(written ?? "")))
            leaks.push(`${name} on a thread of ${owner}`);
          if (owner && name === "remove" && owner !== caller.getStore()) leaks.push(`a thread of ${owner} was deleted`);
          return result;
        },
      ]),
    );
  const queue = slow(memory.queue, [
    "post",
    "withdraw",
    "listMail",
    "listRequests",
    "findMessages",
    "findNext",
    "findDue",
  ]);
  const methods = Object.keys(memory).filter((name) => typeof memory[name] === "function" && name !== "isTransient");
  const checkpointer = new Checkpointer({ ...slow(memory, methods), queue } as any);
  const graph = StateGraph.dynamic({ log: list<string>() }, { inbox: { note: z.string() }, context: z.any() })
    .addNode("read", (_, { receive, context }: any) => ({
      log: [context, receive(["note"], { deadline: 0 })?.data ?? ""],
    }))
    .addNode("ask", ({ log }, { interrupt }: any) => ({ log: [log.length % 2 ? interrupt(log) : ""] }))
    .addEdge(START, "read")
    .addEdge("read", "ask")
    .compile({ name: "graph", checkpointer, store: new MemoryStore() });
  const handlers = [0, 1].map(() =>
    createHandler({
      graphs: { graph },
      authorize: ({ headers }) => ({ owner: headers.get("x-user")! }),
      settings: { graph: z.object({ secret: z.string().optional() }) },
      context: { graph: ({ owner, settings }) => `${toSecret(owner)} ${settings.secret}` },
      allow: "all",
      discardPause: true,
    }),
  );

  const known: Record<string, string> = {};
  const leave = new AbortController();
  const send = async (user: string, [method, path, json]: [string, string, unknown?]) => {
    const pull = async (controller: ReadableStreamDefaultController) => {
      await dawdle();
      controller.enqueue(new TextEncoder().encode(JSON.stringify(json)));
      controller.close();
    };
    const body = json ? new ReadableStream({ pull }, { highWaterMark: 0 }) : null;
    const headers = { "x-user": user, "content-type": "application/json" };
    const request = new Request(`http://app.test${path}`, {
      method,
      headers,
      body,
      duplex: "half",
      signal: leave.signal,
    } as any);
    const response = await caller.run(user, () => random.pick(handlers)(request));
    const text = await response.text();
    if (response.status >= 500 || hasOthersSecret(user, text)) leaks.push(`${user}: ${method} ${path} gave ${text}`);
    for (const [, name, id] of text.matchAll(/"(run_id|cron_id|checkpoint_id|id)":"([^"]+)"/g)) known[name!] = id!;
    return response.ok;
  };
  const open: Promise<unknown>[] = [];
  const sendAny = async (user: string) => {
    for (let count = 0; count < REQUESTS; count++) {
      const requests = listRequests(user, "t", known);
      const kind = random.pick([...requests.keys()]);
      const sending = send(user, requests[kind]!).then((isOk) => isOk && succeeded.add(kind));
      // These may last until the client leaves.
      if (/join|stream/.test(requests[kind]![1])) open.push(sending);
      else await sending;
    }
  };
  // Meanwhile the id changes hands as fast as it can.
  let isRacing = true;
  const takeTurns = async (user: string) => {
    while (isRacing) {
      if (
        await send(user, [
          "POST",
          "/threads",
          { thread_id: "t", metadata: { graph_id: "graph", note: toSecret(user) } },
        ])
      )
        await send(user, ["POST", "/threads/t/state", { values: { log: [toSecret(user)] } }]);
      for (let turns = random.pick([1, 1, 10, 100]); turns > 0; turns--) await new Promise(setImmediate);
      await send(user, ["DELETE", "/threads/t"]);
    }
  };
  const takers = USERS.map(takeTurns);
  await Promise.all([...USERS, ...USERS].map(sendAny));
  isRacing = false;
  leave.abort();
  await Promise.all([...takers, ...open]);
  await Promise.all(handlers.map((handler) => handler.drain()));
  return leaks;
}

it("lets nothing of one user reach another, however their requests race", { timeout: 600_000 }, async () => {
  const succeeded = new Set<number>();
  for (let seed = SEED; seed < SEED + SEEDS; seed++)
    expect({ seed, leaks: await race(seed, succeeded) }).toEqual({ seed, leaks: [] });
  // Timers also order the events, so which rare requests succeed differs from run to run.
  expect(succeeded.size).toBeGreaterThan(listRequests("ann", "t", {}).length * 0.75);
});
