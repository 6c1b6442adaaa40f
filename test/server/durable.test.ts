import { readFileSync } from "node:fs";
// Each handler here has a connection of its own to one file, as a server of its own would.
import { Checkpointer, list, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { createHandler } from "stepgraph/server";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { scratchFiles } from "../durable/support.js";
import { basic, chain, collect, failure, gate, logs, loose, saved, single } from "../helpers.js";
import { supportAgent } from "./agent.js";
import { refused, SECRET, served, until, waiting } from "./support.js";

const createPath = scratchFiles();
const withoutContext = { authorize: ({ headers }: Request) => ({ owner: headers.get("x-user")! }) };

async function twoServers(
  create: (checkpointer: Checkpointer) => any,
  options: object = withoutContext,
  other = options,
) {
  const path = createPath();
  const serve = async (given: object) => {
    const made = create(new SqliteCheckpointer(path));
    return { ...made, ...(await served({ graph: made.graph ?? made.agent }, given)) };
  };
  const [a, b] = [await serve(options), await serve(other)];
  return { a, b, id: await a.newThread() };
}

async function readUntil(stream: AsyncIterator<any>, isLast: (event: any) => boolean) {
  const events = [];
  while (events.length === 0 || !isLast(events.at(-1))) events.push((await stream.next()).value);
  return events;
}

describe("another server", () => {
  it("reports a run, streams its tokens as they come, and joins it", async () => {
    const { a, b, id } = await twoServers(supportAgent);
    const { run_id } = await a.ann.runs.create(id, "graph", { input: { messages: "A story" } });
    expect([(await b.ann.runs.get(id, run_id)).status, (await b.ann.threads.get(id)).status]).toEqual([
      "running",
      "busy",
    ]);
    const stream = b.ann.runs.joinStream(id, run_id);
    const early = await readUntil(stream, ({ event, data }) => event === "messages" && data[0].content === "a ");
    a.finish();
    expect([...early, ...(await collect(stream))]).toEqual(await collect(a.ann.runs.joinStream(id, run_id)));
    expect(await b.ann.runs.join(id, run_id)).toEqual(await a.ann.runs.join(id, run_id));
  });

  it("gives the last values of a run that ended before it was asked, and says that events are missing", async () => {
    const { a, b, id } = await twoServers((checkpointer) => ({ graph: single(logs).compile({ checkpointer }) }));
    const { run_id } = await a.ann.runs.create(id, "graph", { input: {} });
    await a.ann.runs.join(id, run_id);
    await a.ann.runs.wait(id, "graph", { input: {} });
    expect(await collect(b.ann.runs.joinStream(id, run_id))).toMatchObject([
      { event: "metadata" },
      { event: "gap" },
      { event: "values", data: { log: ["a"] } },
    ]);
  });

  it("cancels a run", async () => {
    const { a, b, id } = await twoServers(waiting);
    const { run_id } = await a.ann.runs.create(id, "graph", { input: { value: 1 } });
    await a.started();
    await b.ann.runs.cancel(id, run_id, true, "interrupt", { reason: "Enough" });
    await until(() => a.signals[0].aborted).toBe(true);
    for (const { open } of [a, b]) open();
    expect((await b.ann.runs.wait(id, "graph", { input: { value: 2 } })).log).toEqual([2]);
    expect(await b.ann.runs.get(id, run_id)).toMatchObject({ status: "interrupted", cancel_reason: "Enough" });
  });

  it("hides why a run failed, as the first does", async () => {
    const fails = () => Promise.reject(new Error(SECRET));
    const { a, b, id } = await twoServers((checkpointer) => ({ graph: single(fails).compile({ checkpointer }) }));
    const { run_id } = await a.ann.runs.create(id, "graph", { input: {} });
    expect(await b.ann.runs.join(id, run_id)).toEqual({
      __error__: { error: "NODE_FAILED", message: "Node 'a' failed." },
    });
    await until(() => a.errors).toHaveLength(1);
  });

  it("with fewer permissions shows no more of a run than it would of its own", async () => {
    const { open, opened } = gate();
    const create = (checkpointer: Checkpointer) => {
      const builder = loose({ ...basic, token: z.string().optional() }, { output: basic });
      builder.addSequence({ a: () => ({ token: SECRET }), b: () => opened.then(() => ({ log: ["b"] })) });
      return { graph: builder.addEdge(START, "a").compile({ checkpointer }) };
    };
    const { a, b, id } = await twoServers(create, { ...withoutContext, allow: "all" }, withoutContext);
    const { run_id } = await a.ann.runs.create(id, "graph", { input: {} });
    const stream = b.ann.runs.joinStream(id, run_id);
    await stream.next();
    open();
    const text = JSON.stringify(await collect(stream));
    expect([text.includes(SECRET), text.includes('"log":["b"]')]).toEqual([false, true]);
  });

  it("has the stream of a thread whose commands go to the first", async () => {
    const { a, b, id } = await twoServers(supportAgent);
    const thread = b.ann.threads.stream(id, { assistantId: "graph" });
    onTestFinished(() => thread.close());
    const events = (await thread.subscribe({ channels: ["messages", "lifecycle", "input"] }))[Symbol.asyncIterator]();
    const params = { assistant_id: "graph", input: { messages: "A story" } };
    await a.post(`/threads/${id}/commands`, { id: 1, method: "run.start", params });
    await readUntil(events, ({ params }) => params.data.delta?.text === "a ");
    a.finish();
    await readUntil(events, ({ params }) => params.data.event === "completed");
  });
});

describe("a drain", () => {
  const twoSteps = (checkpointer: Checkpointer) => {
    const { open, opened } = gate();
    const ran: string[] = [];
    const step = async (_: unknown, { node, emit }: any) => {
      ran.push(node);
      emit(node);
      if (node === "a") await opened;
      return { log: [node] };
    };
    return { graph: chain({ a: step, b: step }).compile({ checkpointer }), open, ran };
  };

  it("takes no more runs, and hands on those that it has with their clients", async () => {
    // The host logs the error with which a stream is broken off.
    const log = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    const { a, b, id } = await twoServers(twoSteps);
    const readHealth = async () => {
      const response = await fetch(`${a.url}/health`);
      return [response.status, await response.json()];
    };
    expect(await readHealth()).toEqual([200, { status: "ok" }]);
    const options = { input: {}, streamMode: "custom", streamResumable: true, maxReconnectAttempts: 0 };
    const stream = a.ann.runs.stream(id, "graph", options);
    const [{ data }, first] = await readUntil(stream, ({ event }) => event === "custom");
    const drained = a.handler.drain();
    expect(await readHealth()).toEqual([503, { status: "draining" }]);
    await refused(a.ann.runs.wait(await a.newThread(), "graph", { input: {} }), 503, "shutting down");
    a.open();
    await drained;
    await expect(collect(stream)).rejects.toThrow();
    await collect(b.ann.runs.joinStream(id, data.run_id, { lastEventId: first.id }));
    expect([await b.ann.runs.join(id, data.run_id), a.ran, b.ran]).toEqual([{ log: ["a", "b"] }, ["a"], ["b"]]);
  });

  it("tells a client that waits to join again, and does not cancel its run", async () => {
    const { a, b, id } = await twoServers(twoSteps);
    const waited = a.ann.runs.wait(id, "graph", { input: {}, raiseError: false });
    await until(() => a.ran).toEqual(["a"]);
    void a.handler.drain();
    a.open();
    expect((await waited).__error__.error).toBe("DRAINED");
    await until(async () => (await b.ann.threads.getState(id)).values.log).toEqual(["a", "b"]);
  });
});

describe("the context that authorize gives", () => {
  const authorize = ({ headers }: Request) => {
    const owner = headers.get("x-user")!;
    return { owner, context: { token: `${owner}:${SECRET}`, greet: () => "hi" } };
  };
  const readContext = (_: unknown, { context }: any) => ({ log: [context.greet?.(), context.token?.[0], context.id] });

  /** Starts a run on a server that is gone before that run reads its context, and then starts another server. */
  async function restart(options: object, request = {}, first = (_: any): unknown => undefined, later = options) {
    const path = createPath();
    const { open, opened } = gate();
    const serve = async (given: object) => {
      const a = (_: unknown, runtime: any) => opened.then(() => first(runtime));
      const graph = chain({ a, b: readContext }).compile({ checkpointer: new SqliteCheckpointer(path) });
      return { graph, ...(await served({ graph }, given)) };
    };
    const before = await serve(options);
    const id = await before.newThread();
    const { run_id: runId } = await before.ann.runs.create(id, "graph", { input: {}, ...request });
    const drained = before.handler.drain();
    open();
    await drained;
    const after = await serve(later);
    const readLog = async () => (await after.graph.getState({ threadId: id }))?.values.log ?? [];
    return { ...after, path, id, runId, readLog };
  }

  it.for([
    ["was cut short", {}, undefined],
    ["was delayed", { afterSeconds: 0.5 }, undefined],
    ["slept", {}, ({ sleep }: any) => sleep(200)],
  ] as const)("is not stored, and a run that %s waits for its own user", async ([, request, first]) => {
    const { ann, bob, handler, errors, path, id, runId, readLog } = await restart({ authorize }, request, first);
    await handler.share(id, "bob", "owner");
    await bob.runs.list(id);
    await until(() => errors).toMatchObject([{ code: "INVALID_CONTEXT", message: expect.stringContaining("waits") }]);
    expect([await readLog(), (await bob.runs.get(id, runId)).status]).toEqual([[], expect.stringMatching(/ing$/)]);
    expect((await ann.runs.join(id, runId)).log).toEqual(["hi", "a", null]);
    for (const file of [path, `${path}-wal`]) expect(readFileSync(file).includes(SECRET)).toBe(false);
  });

  it("also comes back with a run that is queued behind the one that waits", async () => {
    const { ann, id } = await restart({ authorize });
    const { log } = await ann.runs.wait(id, "graph", { input: {}, multitaskStrategy: "enqueue" });
    expect(log).toEqual(["hi", "a", null, "hi", "a", null]);
  });

  it("is stored if it only names the user, so that its run needs no request", async () => {
    const { readLog, errors } = await restart({ authorize: () => ({ owner: "ann", context: { id: "ann" } }) });
    await until(readLog).toEqual([undefined, undefined, "ann"]);
    expect(errors).toEqual([]);
  });

  it.each([
    ["authorize gives other data", { authorize: () => ({ owner: "ann", context: { id: "ann", token: null } }) }],
    ["a function makes it", { ...withoutContext, context: { graph: ({ owner }: any) => ({ id: owner }) } }],
  ])("is not guessed at once %s", async (_, later) => {
    const { ann, id, runId } = await restart({ authorize }, {}, undefined, later);
    expect((await ann.runs.join(id, runId)).__error__.error).toBe("INVALID_CONTEXT");
    expect((await ann.runs.wait(id, "graph", { input: null })).log).toEqual([null, null, "ann"]);
  });

  it("makes no schedule, which no request would bring it to", async () => {
    const { ann } = await served({ graph: single(logs).compile(saved()) }, { authorize, allow: { crons: true } });
    await refused(ann.crons.create("graph", { input: {}, schedule: "* * * * *" }), 422, "context.graph");
  });
});

it("is unhealthy while its database does not answer, and tells only onError why", async () => {
  const log = { ...new MemoryCheckpointer()["~threads"].log, describe: () => Promise.reject(new Error(SECRET)) };
  const { url, errors } = await served({ graph: single(logs).compile({ checkpointer: new Checkpointer(log) }) });
  const response = await fetch(`${url}/health`);
  expect([response.status, await response.json(), errors.length]).toEqual([503, { status: "unavailable" }, 1]);
});

describe("a run that waits", () => {
  it("for afterSeconds is stored, keeps no thread busy, and is started by whichever server is left", async () => {
    const { a, b, id } = await twoServers((checkpointer) => ({
      graph: single(({ value }: any) => ({ log: [value] })).compile({ checkpointer }),
    }));
    const never = await a.ann.runs.create(id, "graph", { input: { value: "never" }, afterSeconds: 3_600 });
    expect([never.status, (await b.ann.threads.get(id)).status]).toEqual(["pending", "idle"]);
    await a.ann.runs.wait(id, "graph", { input: { value: "now" } });
    const options = { input: { value: "soon" }, afterSeconds: 0.3, multitaskStrategy: "interrupt" };
    const soon = await a.ann.runs.create(id, "graph", options);
    await a.handler.drain();
    expect((await b.ann.runs.join(id, soon.run_id)).log).toEqual(["now", "soon"]);
    expect((await b.ann.runs.get(id, never.run_id)).status).toBe("interrupted");
    await refused(b.ann.runs.create(id, "graph", { input: { other: 1 }, afterSeconds: 1 }), 422, "'other'");
    await refused(b.ann.runs.create(id, "graph", { input: {}, afterSeconds: -1 }), 422, "after_seconds must be");
    await refused(b.ann.runs.create(null, "graph", { input: {}, afterSeconds: 1 }), 422, "needs a thread");
  });

  it("behind one that pauses goes on once that has been answered", async () => {
    const { agent, finish, refunds } = supportAgent();
    const { ann, newThread } = await served({ agent });
    const id = await newThread();
    await ann.runs.create(id, "agent", { input: { messages: "A story" } });
    const enqueue = (messages: string) =>
      ann.runs.create(id, "agent", { input: { messages }, multitaskStrategy: "enqueue" });
    const [refund, greeting] = [await enqueue("Refund it"), await enqueue("Hi")];
    finish();
    await ann.runs.join(id, refund.run_id);
    await ann.runs.cancel(id, refund.run_id, true);
    expect((await ann.threads.get(id)).status).toBe("interrupted");
    await ann.runs.wait(id, "agent", { command: { resume: true } });
    expect([(await ann.runs.join(id, greeting.run_id)).messages.at(-1).content, refunds]).toEqual(["Greeting 1", [7]]);
  });

  it("behind a cancelled one, whose node has yet to return, is not refused", async () => {
    const { open, opened } = gate();
    const graph = single(({ value }: any, { signal }: any) =>
      value === 1 && signal ? opened : { log: [value] },
    ).compile(saved());
    const { ann, newThread } = await served({ graph });
    const id = await newThread();
    await ann.runs.cancel(id, (await ann.runs.create(id, "graph", { input: { value: 1 } })).run_id, true);
    const next = await ann.runs.create(id, "graph", { input: { value: 2 } });
    open();
    expect((await ann.runs.join(id, next.run_id)).log).toEqual([2]);
  });

  it("is refused a second answer from the checkpoint that the first is leaving", async () => {
    const { open, opened } = gate();
    const graph = single((_: unknown, { interrupt }: any) => interrupt("?") && opened).compile(saved());
    const { ann, newThread } = await served({ graph });
    const id = await newThread();
    const [question] = (await ann.runs.wait(id, "graph", { input: {} })).__interrupt__;
    const { checkpoint } = await ann.threads.getState(id);
    const answer = { command: { resume: { [question.id]: true } }, checkpoint, multitaskStrategy: "enqueue" };
    await ann.runs.create(id, "graph", answer);
    await refused(ann.runs.create(id, "graph", answer), 403, "replays");
    open();
  });
});

it("cancels nothing for a request that it refuses, or for a second click on an answer", async () => {
  const { open, opened } = gate();
  const graph = single((_: unknown, { interrupt }: any) => interrupt("?") && opened.then(() => ({ log: ["paid"] })));
  const { ann, newThread } = await served({ graph: graph.compile(saved()) });
  const id = await newThread();
  const [question] = (await ann.runs.wait(id, "graph", { input: {} })).__interrupt__;
  const interrupt = (request: object) => ann.runs.create(id, "graph", { ...request, multitaskStrategy: "interrupt" });
  const answer = { command: { resume: { [question.id]: true } } };
  const [first, second] = [await interrupt(answer), await interrupt(answer)];
  await refused(interrupt({ input: { other: 1 } }), 422, "'other'");
  await refused(interrupt({ input: { other: 1 }, afterSeconds: 1 }), 422, "'other'");
  open();
  expect((await ann.runs.join(id, first.run_id)).log).toEqual(["paid"]);
  expect((await ann.runs.join(id, second.run_id)).__error__.error).toBe("INVALID_RESUME");
});

describe("a run's context", () => {
  const create = () =>
    chain({
      a: (_: unknown, { sleep }: any) => sleep(20),
      b: (_: unknown, { context }: any) => ({ log: [context] }),
    }).compile({ name: "graph", ...saved() });
  const runDelayed = async ({ ann, newThread }: any) => {
    const { thread_id, run_id } = await ann.runs.create(await newThread(), "graph", { input: {}, afterSeconds: 0.01 });
    return (await ann.runs.join(thread_id, run_id)).log;
  };

  it("is made by the handler that accepted it, beside one for other users", async () => {
    const graph = create();
    const serve = (role: string) => served({ graph }, { context: { graph: () => role } });
    const [, user] = [await serve("admin"), await serve("user")];
    expect(await Promise.all([1, 2, 3, 4].map(() => runDelayed(user)))).toEqual(Array(4).fill(["user"]));
  });

  it("is not mixed up with that of the application's runner", async () => {
    const graph = create();
    const runner = createRunner({ graphs: { graph }, context: { graph: () => "job" } });
    const server = await served({ graph }, { context: { graph: () => "client" } });
    const job = await runner.start("graph", {}, { contextSeed: 1 });
    expect(await runDelayed(server)).toEqual(["client"]);
    expect(await graph.getState({ threadId: job.threadId })).toBeUndefined();
    await until(() => runner.tick().then(() => graph.getState({ threadId: job.threadId }))).toMatchObject({
      values: { log: ["job"] },
    });
  });
});

describe("mail", () => {
  async function collecting(allow: object) {
    const graph = new StateGraph({ log: list<number>() }, { inbox: { tip: z.number(), paid: z.number() } })
      .addNode("collect", (_, { receive }) => ({ log: [receive(["tip", "paid"]).data] }))
      .addEdge(START, "collect")
      .compile({ name: "collect", ...saved() });
    const server = await served({ graph }, { allow });
    const id = await server.newThread();
    await server.ann.runs.wait(id, "graph", { input: {} });
    const deliver = async (body: object) => {
      const response = await server.post(`/threads/${id}/mail`, body);
      return `${response.status} ${await response.text()}`;
    };
    return { ...server, graph, id, deliver };
  }

  it("wakes a thread, which no inbox lists meanwhile", async () => {
    const { ann, graph, id, deliver } = await collecting({ mail: ["tip"] });
    expect([(await ann.threads.get(id)).status, await ann.threads.search({ status: "interrupted" })]).toEqual([
      "busy",
      [],
    ]);
    expect((await ann.threads.getState(id)).waits).toMatchObject([{ kind: "mail", names: ["paid", "tip"] }]);
    await refused(ann.runs.wait(id, "graph", { input: {} }), 409, "paused");
    expect(await deliver({ name: "paid", data: 1 })).toMatch(/^403.*allow.mail/);
    expect(await deliver({ name: "tip", data: "1" })).toMatch(/^422.*'tip' is invalid/);
    const [{ run_id, status }] = await ann.runs.list(id);
    const joined = ann.runs.join(id, run_id);
    for (const _ of [1, 2]) expect(await deliver({ name: "tip", data: 5, request_id: "r" })).toBe("202 ");
    expect([status, await joined]).toEqual(["pending", { log: [5] }]);
    await until(() => graph.getState({ threadId: id })).toMatchObject({
      status: "done",
      values: { log: [5] },
      mail: [],
    });
  });

  it("is not delivered by default, and its wait can be cancelled", async () => {
    const { ann, id, deliver, errors } = await collecting({});
    await expect(ann.runs.wait(null, "graph", { input: {} })).rejects.toThrow("MISSING_CHECKPOINTER");
    expect(errors[0].message).toMatch("no thread");
    expect(await deliver({ name: "tip", data: 1 })).toMatch(/^403.*mail: true/);
    await ann.runs.cancel(id, (await ann.runs.list(id))[0].run_id, true);
    expect((await ann.threads.get(id)).status).toBe("idle");
  });
});

describe("the runner", () => {
  const create = (checkpointer: Checkpointer = new MemoryCheckpointer()) =>
    single((_: unknown, { context }: any) => ({ log: [context?.owner ?? "nobody"] })).compile({
      name: "graph",
      checkpointer,
    });

  it("may be the application's, whose own runs a thread's owner can join", async () => {
    const graphs = { graph: create() };
    const runner = createRunner({ graphs, context: { graph: (seed) => seed } });
    const { ann, newThread } = await served(graphs, { runner });
    const id = await newThread();
    expect((await ann.runs.wait(id, "graph", { input: {} })).log).toEqual(["ann"]);
    const { runId } = await runner.start("graph", {}, { threadId: id, contextSeed: { owner: "app" } });
    await runner.tick();
    expect((await ann.runs.join(id, runId)).log).toEqual(["ann", "app"]);
    await runner.shutdown();
    await refused(ann.runs.wait(id, "graph", { input: {} }), 503, "shutting down");

    const options = { graphs, runner, authorize: () => undefined };
    await failure(
      () => createHandler({ ...options, context: { graph: () => ({}) } }),
      "INVALID_OPTION",
      "createRunner",
    );
    await failure(() => createHandler({ ...options, graphs: { graph: create() } }), "INVALID_OPTION", "another graph");
  });

  it("keeps its queue in memory for a back end that has none", async () => {
    const { queue, ...log } = new MemoryCheckpointer()["~threads"].log;
    const { graph, open, started } = waiting(new Checkpointer(log));
    const { ann, newThread } = await served({ graph });
    const id = await newThread();
    await ann.runs.create(id, "graph", { input: { value: 1 } });
    await started();
    const { run_id } = await ann.runs.create(id, "graph", { input: { value: 2 }, multitaskStrategy: "enqueue" });
    open();
    expect((await ann.runs.join(id, run_id)).log).toEqual([1, 2]);
    expect((await graph.getState({ threadId: id })).values.log).toEqual([1, 2]);
  });

  it("takes two graphs of one name", async () => {
    const checkpointer = new MemoryCheckpointer();
    const other = single(logs).compile({ name: "graph", checkpointer });
    const { ann, newThread } = await served({ other, graph: create(checkpointer) });
    for (const [graph, entry] of Object.entries({ graph: "nobody", other: "a" }))
      expect((await ann.runs.wait(await newThread(), graph, { input: {}, afterSeconds: 0.001 })).log).toEqual([entry]);
  });
});
