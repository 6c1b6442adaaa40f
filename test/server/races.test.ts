// Two users send requests of every kind at once, for the same few thread ids, through two handlers. The seed decides the
// requests, and how long each body and each call of the database takes. All that a user sends holds that user's secret.
import { AsyncLocalStorage } from "node:async_hooks";
import { Checkpointer, END, list, MemoryCheckpointer, MemoryStore, START, StateGraph } from "stepgraph";
import { createHandler } from "stepgraph/server";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { Random } from "../simulator/random.js";

const USERS = ["ann", "bob"];
const SEED = Number(process.env.SEED ?? 1);
const SEEDS = Number(process.env.RUNS ?? 8);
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

const passTurns = async (turns: number, isOver = () => false) => {
  for (let left = turns; left > 0 && !isOver(); left--) await new Promise(setImmediate);
};

/** Two handlers on one database. `dawdle` is awaited before each call of that database, and each read of a body. */
function createServers(random: Random, dawdle: (user: string | undefined) => Promise<void>) {
  const [leaks, caller] = [[] as string[], new AsyncLocalStorage<string>()];
  const memory: any = new MemoryCheckpointer()["~threads"].log;
  const getOwner = async (threadId: string) => (await memory.describe(threadId))?.metadata["server:owner"];
  /** Slows each call, and looks at what a thread is given or loses just as it happens. */
  const slow = (target: any, names: string[]) =>
    Object.fromEntries(
      names.map((name) => [
        name,
        async (...args: any[]) => {
          await dawdle(caller.getStore());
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
    .addNode("ask", ({ log }, { interrupt }: any) => ({ log: [log.length % 4 ? interrupt(log) : ""] }))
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
      await dawdle(user);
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
  const create = async (user: string) =>
    (await send(user, [
      "POST",
      "/threads",
      { thread_id: "t", metadata: { graph_id: "graph", note: toSecret(user) } },
    ])) && send(user, ["POST", "/threads/t/state", { values: { log: [toSecret(user)] } }]);
  const stop = async (open: Promise<unknown>[]) => {
    leave.abort();
    await Promise.all(open);
    await Promise.all(handlers.map((handler) => handler.drain()));
    return leaks;
  };
  return { send, create, known, stop };
}

async function race(seed: number): Promise<string[]> {
  const random = new Random(seed);
  const { send, create, known, stop } = createServers(random, () =>
    passTurns(random.pick([0, 0, 0, 0, 0, 1, 1, 2, 60])),
  );
  const open: Promise<unknown>[] = [];
  const sendAny = async (user: string) => {
    for (let count = 0; count < REQUESTS; count++) {
      const request = random.pick(listRequests(user, "t", known));
      // These may last until the client leaves.
      if (/join|stream/.test(request[1])) open.push(send(user, request));
      else await send(user, request);
    }
  };
  // Meanwhile the id changes hands as fast as it can.
  let isRacing = true;
  const takeTurns = async (user: string) => {
    while (isRacing) {
      await create(user);
      await passTurns(random.pick([1, 1, 10, 100]));
      await send(user, ["DELETE", "/threads/t"]);
    }
  };
  open.push(...USERS.map(takeTurns));
  await Promise.all([...USERS, ...USERS].map(sendAny));
  isRacing = false;
  return stop(open);
}

/** Holds one of Ann's requests at one of its calls, while her thread is deleted and Bob takes its id. */
async function overtake(kind: number, heldCall: number) {
  let [calls, isOver] = [-Infinity, false];
  let handingOver: Promise<unknown> | undefined;
  const { send, create, known, stop } = createServers(new Random(kind), async (user) => {
    if (user !== "ann" || handingOver || calls++ !== heldCall) return;
    handingOver = Promise.resolve()
      .then(async () => (await send("ann", ["DELETE", "/threads/t"])) && fill("bob"))
      .then(() => (isOver = true));
    // A request that has the thread locked holds up the deletion.
    await passTurns(300, () => isOver);
  });
  const fill = async (user: string) => {
    await create(user);
    await send(user, ["POST", "/threads/t/runs/crons", { assistant_id: "graph", schedule: "0 3 * * *", input: {} }]);
    await send(user, ["POST", "/threads/t/runs/wait", { assistant_id: "graph", input: {} }]);
    await send(user, ["GET", "/threads/t/runs"]);
    await send(user, ["GET", "/threads/t/state"]);
  };
  await fill("ann");
  calls = 0;
  const request = [...listRequests("ann", "t", known), ["DELETE", "/threads/t"] as [string, string]][kind]!;
  let isAnswered = false;
  const sending = send("ann", request).finally(() => (isAnswered = true));
  await passTurns(400, () => isAnswered);
  await handingOver;
  calls = -Infinity;
  const leaks = await stop([sending]);
  return { name: request.slice(0, 2).join(" "), leaks, wasHeld: handingOver !== undefined, isOk: await sending };
}

describe("nothing of one user reaches another", { timeout: 600_000 }, () => {
  it("however their requests race", async () => {
    for (let seed = SEED; seed < SEED + SEEDS; seed++)
      expect({ seed, leaks: await race(seed) }).toEqual({ seed, leaks: [] });
  });

  it("at whichever point of a request its thread changes hands", async () => {
    for (let kind = 0; kind <= listRequests("ann", "t", {}).length; kind++) {
      for (let call = 0, isLast = false; !isLast; call++) {
        const { name, leaks, wasHeld, isOk } = await overtake(kind, call);
        // The last time it has made all its calls undisturbed, which shows that it is a request that works.
        isLast = !wasHeld;
        expect({ name, call, leaks, isOk: isOk || wasHeld }).toEqual({ name, call, leaks: [], isOk: true });
      }
    }
  });
});
