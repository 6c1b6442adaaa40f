import { entrypoint, GraphError, lastValue, MemoryCheckpointer, reducer, START, task } from "stepgraph";
import { messages } from "stepgraph/ai";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { basic, chain, collect, gate, logs, loose, saved, single } from "../helpers.js";
import { supportAgent } from "./agent.js";
import { payments, refused, SECRET, served, until, waiting } from "./support.js";

const MODES = ["values", "updates", "tasks", "checkpoints", "custom", "messages-tuple", "messages", "tools", "events"];

/** Starts a run with a command, and gives all that its thread's stream has, up to the end of that run. */
async function readThreadStream(post: (path: string, body: unknown) => Promise<Response>, id: string, input: unknown) {
  await post(`/threads/${id}/commands`, { id: 1, method: "run.start", params: { assistant_id: "graph", input } });
  const channels = ["values", "updates", "messages", "tools", "lifecycle", "input", "checkpoints", "tasks", "custom"];
  const { body } = await post(`/threads/${id}/stream/events`, { channels, depth: 9 });
  let text = "";
  for await (const piece of body!.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (/"namespace":\[\],"timestamp":\d+,"data":{"event":"(completed|failed|interrupted)"/.test(text)) break;
  }
  return text;
}

/** Runs a graph, and gives as text all that a client can learn about it. */
async function everythingSeen(graph: any, input: unknown, options = {}) {
  const { ann, newThread, errors, post } = await served({ graph }, options);
  const id = await newThread();
  const events = await collect<any>(ann.runs.stream(id, "graph", { input, streamMode: MODES, streamSubgraphs: true }));
  const { threads, runs } = ann;
  const reads = [threads.get(id), threads.search(), threads.getState(id), threads.getHistory(id), runs.list(id)];
  const seen = [events, await runs.join(id, events[0].data.run_id), ...(await Promise.all(reads))];
  return { text: JSON.stringify(seen) + (await readThreadStream(post, await newThread(), input)), errors };
}

describe("ownership", () => {
  it("answers another user on every route as if the thread did not exist", async () => {
    const { graph, open, started } = waiting();
    const { ann, bob, newThread } = await served({ graph }, { allow: "all" });
    const id = await newThread();
    const { run_id } = await ann.runs.create(id, "graph", { input: { value: "hers" } });
    await started();
    const { checkpoint } = await ann.threads.getState(id);
    const own = (await bob.threads.create()).thread_id;
    const start = { input: {}, multitaskStrategy: "interrupt" };
    const calls = [
      (id: string) => bob.threads.get(id),
      (id: string) => bob.threads.update(id, { metadata: { a: 1 } }),
      (id: string) => bob.threads.delete(id),
      (id: string) => bob.threads.getState(id),
      (id: string) => bob.threads.getState(id, checkpoint),
      (id: string) => bob.threads.getState(id, checkpoint.checkpoint_id),
      (id: string) => bob.threads.getHistory(id),
      (id: string) => bob.threads.updateState(id, { values: { value: 1 } }),
      (id: string) => bob.runs.wait(id, "graph", start),
      (id: string) => bob.runs.create(id, "graph", start),
      (id: string) => collect(bob.runs.stream(id, "graph", start)),
      (id: string) => bob.runs.list(id),
      (id: string) => bob.runs.get(id, run_id),
      (id: string) => bob.runs.join(id, run_id),
      (id: string) => collect(bob.runs.joinStream(id, run_id)),
      (id: string) => bob.runs.cancel(id, run_id),
    ];
    for (const call of calls) {
      const [hers, nobodys] = [await refused(call(id), 404), await refused(call("unknown"), 404)];
      expect({ ...hers, message: hers.message.replace(id, "unknown") }).toEqual(nobodys);
    }
    await refused(bob.runs.join(own, run_id), 404);
    await refused(collect(bob.runs.joinStream(null, run_id)), 404);
    await refused(bob.runs.wait(own, "graph", { checkpointId: checkpoint.checkpoint_id }), 404);
    await refused(bob.runs.wait(id, "graph", { ...start, ifNotExists: "create" }), 404);
    await refused(bob.threads.create({ threadId: id, ifExists: "do_nothing" }), 409);
    expect(await bob.threads.search({ ids: [id] })).toEqual([]);
    open();
    expect((await ann.runs.join(id, run_id)).log).toEqual(["hers"]);
  });

  it("is neither given nor found through metadata", async () => {
    const checkpointer = new MemoryCheckpointer();
    const { ann, bob, newThread } = await served({ graph: single(logs).compile({ checkpointer }) });
    const metadata = { owner: "ann", "server:owner": "ann" };
    const hers = await newThread();
    const { thread_id } = await bob.threads.create({ metadata });
    await bob.threads.update(thread_id, { metadata });
    await bob.runs.wait(thread_id, "graph", { input: {}, metadata });
    await checkpointer.updateThread(hers, { metadata: { note: SECRET } });
    expect(await ann.threads.search({ select: ["thread_id", "metadata"] })).toEqual([
      { thread_id: hers, metadata: {} },
    ]);
    expect(await bob.threads.search({ metadata })).toMatchObject([{ thread_id }]);
    expect((await checkpointer.getThread(thread_id))?.metadata.owner).toBeUndefined();
  });

  it("hides the application's own threads, until it names an owner and a graph", async () => {
    const graph = single(logs).compile(saved());
    const { ann } = await served({ graph });
    await graph.invoke({}, { threadId: "t" });
    await refused(ann.runs.wait("t", "graph", { input: {}, ifNotExists: "create" }), 404);
    await graph.invoke({}, { threadId: "t", metadata: { "server:owner": "ann", "server:graph": "graph" } });
    expect((await ann.threads.get("t")).values.log).toEqual(["a", "a"]);
  });

  it("is checked again when a queued run gets its turn", async () => {
    const checkpointer = new MemoryCheckpointer();
    const { graph, open, started } = waiting(checkpointer);
    const { ann, newThread } = await served({ graph });
    const id = await newThread();
    await ann.runs.create(id, "graph", { input: { value: 1 } });
    await started();
    const { run_id } = await ann.runs.create(id, "graph", { input: { value: 2 }, multitaskStrategy: "enqueue" });
    const stream = ann.runs.joinStream(id, run_id);
    await stream.next();
    const joined = collect<any>(stream);
    await checkpointer.updateThread(id, { metadata: { "server:owner": "bob" } });
    open();
    expect((await joined).at(-1).data.error).toBe("NOT_FOUND");
    await refused(ann.runs.join(id, run_id), 404);
    expect((await graph.getState({ threadId: id })).values.log).toEqual([1]);
  });

  it("keeps a thread to one graph, whose private keys another would show", async () => {
    const checkpointer = new MemoryCheckpointer();
    const other = single(() => {}, {}, { token: lastValue().optional() }).compile({ checkpointer });
    const { ann, newThread } = await served({ pay: payments(checkpointer).graph, other });
    const id = await newThread();
    await ann.runs.wait(id, "pay", { input: { amount: 1 } });
    await refused(ann.runs.wait(id, "other", { input: {} }), 409, "belongs to the graph 'pay'");
    await refused(ann.threads.update(id, { metadata: { graph_id: "other" } }), 422, "cannot be changed");
    await refused((await served({ other })).ann.threads.getState(id), 404);
  });

  it("refuses a request that authorize does not accept", async () => {
    const graphs = { graph: single(logs).compile() };
    expect((await fetch(`${(await served(graphs)).url}/assistants/graph`)).status).toBe(401);
    const failing = (thrown: unknown) => () => Promise.reject(thrown);
    const faults = [() => ({}), () => true, () => ({ owner: "" }), failing(SECRET), failing(new Error(SECRET))];
    for (const authorize of [...faults, failing(new GraphError("INVALID_INPUT", SECRET))] as any[]) {
      const { ann, errors } = await served(graphs, { authorize });
      expect(JSON.stringify(await refused(ann.assistants.get("graph"), 500))).not.toMatch(SECRET);
      expect(errors).toHaveLength(1);
    }
  });

  it("takes the context from authorize alone", async () => {
    const { bob } = await served({ graph: single((_: any, { context }: any) => ({ value: context })).compile() });
    expect((await bob.runs.wait(null, "graph", { input: {} })).value).toEqual({ user: "bob" });
    await refused(bob.runs.wait(null, "graph", { input: {}, context: { user: "ann" } }), 422, "authorize");
    const config = { configurable: { user: "ann" } };
    await refused(bob.runs.wait(null, "graph", { input: {}, config }), 422, "config.configurable.user");
  });
});

describe("an approval", () => {
  async function paused(options = {}) {
    const checkpointer = new MemoryCheckpointer();
    const { graph, paid } = payments(checkpointer);
    const { ann, newThread } = await served({ pay: graph }, options);
    const id = await newThread();
    const run = (request: object) => ann.runs.wait(id, "pay", request);
    await run({ input: { amount: 5 } });
    const before = async (node: string) =>
      (await ann.threads.getHistory(id, { limit: 100 })).find(({ next }: any) => next[0] === node).checkpoint;
    return { ann, id, run, paid, before, checkpointer };
  }

  it("is not passed by goto, an update, an edit, null or a fork", async () => {
    const { ann, id, run, paid, before } = await paused();
    await refused(run({ command: { goto: "pay" } }), 403, "allow: { goto: true }");
    await refused(run({ command: { goto: { node: "pay", input: { amount: 9 } } } }), 403, "goto");
    await refused(run({ command: { resume: true, update: { amount: 9 } } }), 403, "allow: { edits: true }");
    await refused(run({ command: { resume: true, update: [["amount", 9]] } }), 403, "edits");
    await refused(run({ command: { resume: true }, input: { amount: 9 } }), 422, "not both");
    await refused(ann.threads.updateState(id, { values: {}, asNode: "review" }), 403, "edits");
    await refused(run({ input: { amount: 9 }, checkpoint: await before("review") }), 409, "paused");
    expect((await run({ input: null })).__interrupt__).toHaveLength(1);
    expect((await run({ input: null, checkpoint: await before("check") })).__interrupt__).toHaveLength(1);
    expect(paid).toEqual([]);
  });

  it("is not used twice through a fork from behind it, even after pruning", async () => {
    const { run, paid, before, checkpointer } = await paused();
    await run({ command: { resume: true } });
    const checkpoint = await before("pay");
    await refused(run({ input: null, checkpoint }), 403, "allow: { replays: true }");
    await refused(run({ input: { amount: 9 }, config: { configurable: checkpoint } }), 403, "replays");
    await checkpointer.prune({ keepLast: 2 });
    await refused(run({ input: null, checkpointId: checkpoint.checkpoint_id }), 403, "replays");
    expect(paid).toEqual([5]);
  });

  it("is not given a second time by a tab that still shows it", async () => {
    const { ann, id, run, paid } = await paused();
    const { checkpoint, interrupts } = await ann.threads.getState(id);
    const byId = { command: { resume: { [interrupts[0].id]: true } }, checkpoint };
    await run(byId);
    for (const again of [byId, { command: { resume: true }, checkpoint }, { input: null, checkpoint }])
      await refused(run(again), 403, "allow: { replays: true }");
    expect(paid).toEqual([5]);
  });

  it("by a breakpoint is not given a second time", async () => {
    const graph = chain({ a: logs, b: logs }).compile({ ...saved(), interruptBefore: ["b"] });
    const { ann, newThread } = await served({ graph });
    const id = await newThread();
    await ann.runs.wait(id, "graph", { input: {} });
    const { checkpoint } = await ann.threads.getState(id);
    await ann.runs.wait(id, "graph", { checkpoint });
    await refused(ann.runs.wait(id, "graph", { checkpoint }), 403, "replays");
  });

  it("does not keep a later turn from being forked", async () => {
    const { run, before } = await paused();
    await run({ command: { resume: true } });
    await run({ input: { amount: 6 } });
    expect((await run({ checkpoint: await before("check") })).__interrupt__).toMatchObject([{ value: { amount: 6 } }]);
  });

  it("cannot be asked again where the server allows no forks", async () => {
    const { run, before } = await paused({ allow: { forks: false } });
    const checkpoint = await before("review");
    await run({ command: { resume: false }, checkpoint });
    await refused(run({ command: { resume: true }, checkpoint }), 403, "allow: { forks: true }");
  });

  it("is passed in each of these ways where all is allowed", async () => {
    const { run, paid, before } = await paused({ allow: "all", discardPause: true });
    await run({ input: { amount: 6 } });
    const { __interrupt__ } = await run({ command: { resume: true, update: { amount: 7 } } });
    expect(__interrupt__).toMatchObject([{ value: { amount: 7 } }]);
    await run({ command: { resume: true } });
    await run({ input: null, checkpoint: await before("pay") });
    await run({ command: { goto: "pay", update: [["amount", 8]] } });
    expect(paid).toEqual([7, 7, 8]);
  });

  it("by a breakpoint is the owner's to give, unless the server keeps that to itself", async () => {
    const graph = chain({ a: logs, b: logs }).compile({ ...saved(), interruptBefore: ["b"] });
    const [strict, usual] = [await served({ graph }, { allow: { breakpoints: false } }), await served({ graph })];
    const id = await strict.newThread();
    expect(await strict.ann.runs.wait(id, "graph", { input: {} })).toEqual({ log: ["a"], __interrupt__: [] });
    await refused(strict.ann.runs.wait(id, "graph", { input: null }), 403, "breakpoints");
    const { checkpoint } = await strict.ann.threads.getState(id);
    expect((await usual.ann.runs.wait(id, "graph", { input: null })).log).toEqual(["a", "b"]);
    await refused(strict.ann.runs.wait(id, "graph", { checkpoint }), 403, "breakpoints");
  });

  it("by a breakpoint in a subgraph is not given along with the answer to a question beside it", async () => {
    const ask = (_: any, { interrupt }: any) => ({ log: [interrupt("?")] });
    const stops = chain({ b: logs, c: logs }).compile({ interruptBefore: ["c"] });
    const inner = loose().addNodes({ ask }).addNode("stops", stops).addEdge(START, "ask").addEdge(START, "stops");
    const { ann, newThread } = await served(
      { graph: single(inner.compile()).compile(saved()) },
      { allow: { breakpoints: false } },
    );
    const id = await newThread();
    await ann.runs.wait(id, "graph", { input: {} });
    await refused(ann.runs.wait(id, "graph", { command: { resume: "yes" } }), 403, "breakpoints");
  });
});

describe("private state", () => {
  const hidden = { ...basic, token: lastValue().optional() };
  const writes = () => ({ token: SECRET, log: ["shown"] });
  const narrow = (node: any) => loose(hidden, { input: basic, output: basic }).addNode("a", node).addEdge(START, "a");
  const draft = task("a", async () => ({ log: [SECRET] }));
  const privateLog = loose(basic, { output: { value: basic.value } })
    .addNode("a", () => ({ log: [SECRET] }))
    .addEdge(START, "a")
    .compile();
  const quietly = (work: (runtime: any) => unknown) =>
    narrow(async (_: any, runtime: any) => void (await work(runtime)));

  it.each([
    ["a key outside the output", () => narrow(writes).compile(saved())],
    ["a subgraph's output that its parent keeps", () => narrow(single(writes, {}, hidden).compile()).compile(saved())],
    ["a subgraph's own key with a public name", () => narrow(privateLog).compile(saved())],
    [
      "a graph that a node invokes",
      () =>
        quietly(() =>
          single(() => ({ log: [SECRET] }))
            .compile()
            .invoke({}),
        ).compile(saved()),
    ],
    ["the result of a task with its node's name", () => quietly(() => draft()).compile(saved())],
    ["a task of an entrypoint", () => entrypoint({ name: "a", ...saved() }, async () => Boolean(await draft()))],
    [
      "the tokens of a graph that shows no conversation",
      () => quietly(({ emitMessage }) => emitMessage({ type: "text-delta", text: SECRET })).compile(saved()),
    ],
    ["what a node throws", () => quietly(() => Promise.reject(new Error(SECRET))).compile(saved())],
    ["what a subgraph throws", () => narrow(quietly(() => Promise.reject(SECRET)).compile()).compile(saved())],
    ["an update that the state refuses", () => narrow(() => ({ [SECRET]: 1 })).compile(saved())],
  ])("stays on the server: %s", async (_, make) => {
    expect((await everythingSeen(make(), {})).text).not.toMatch(SECRET);
    expect((await everythingSeen(make(), {}, { allow: "all" })).text).toMatch(SECRET);
  });

  it("is not written through the input", async () => {
    const { ann, newThread } = await served({ graph: narrow(logs).compile(saved()) });
    const id = await newThread();
    await refused(ann.runs.wait(id, "graph", { input: { token: "mine" } }), 422, "'token', which is not an input key");
    await refused(ann.runs.wait(id, "graph", { input: { log: { __overwrite__: [] } } }), 422, "list of items");
    await refused(ann.runs.wait(id, "graph", { input: [["token", "mine"]] }), 422, "not an object");
    await refused(ann.runs.wait(id, "graph", { input: JSON.parse('{"__proto__":{"token":1}}') }), 422, "__proto__");
  });
});

describe("an error", () => {
  it("names its node to the client, and reaches onError whole", async () => {
    const cause = new Error(SECRET);
    const { ann, newThread, errors } = await served({ graph: single(() => Promise.reject(cause)).compile(saved()) });
    const id = await newThread();
    await expect(ann.runs.wait(id, "graph", { input: {} })).rejects.toThrow("NODE_FAILED: Node 'a' failed.");
    expect(errors.map((error) => error.cause)).toEqual([cause]);
    expect((await ann.threads.get(id)).status).toBe("error");
    expect(JSON.parse((await ann.threads.getState(id)).tasks[0].error).message).toBe("Node 'a' failed.");
  });

  it("of a tool is for the model and onError, in whatever way the run is followed", async () => {
    const { agent, failure, prompts } = supportAgent();
    const input = { messages: "Look" };
    const { text, errors } = await everythingSeen(agent, input);
    expect([text.includes(SECRET), text.includes("The tool call failed."), errors]).toEqual([
      false,
      true,
      [failure, failure],
    ]);
    expect(prompts.at(-1)).toMatch(SECRET);
    expect((await everythingSeen(agent, input, { allow: { errors: true } })).text).toMatch(SECRET);

    const nested = await served({ graph: single(agent, {}, { messages: messages() }).compile(saved()) });
    const id = await nested.newThread();
    const result = await nested.ann.runs.wait(id, "graph", { input });
    expect([JSON.stringify(result).includes(SECRET), nested.errors]).toEqual([false, [failure]]);
    await nested.ann.runs.wait(id, "graph", { input: { messages: [...result.messages, "Hi"] } });
    expect(prompts.at(-1)).toMatch(SECRET);
  });

  it("hides what a reducer or a schema throws at the input", async () => {
    const crash = (): never => {
      throw new Error(SECRET);
    };
    const state = { sum: reducer(crash, () => 0), name: z.string().refine(crash).optional() };
    const { ann } = await served({ graph: single(() => {}, {}, state).compile() });
    for (const input of [{ sum: 1 }, { name: "x" }]) {
      const { message } = await refused(ann.runs.wait(null, "graph", { input }), 422, Object.keys(input)[0]);
      expect(message).not.toMatch(SECRET);
    }
  });

  it("in an event that cannot be sent stops the run, and frees its thread", async () => {
    const { open, opened } = gate();
    const toJSON = () => {
      throw new Error(SECRET);
    };
    const node = (_: any, { emit }: any) => {
      emit({ toJSON });
      return opened;
    };
    const { ann, newThread } = await served({ graph: single(node).compile(saved()) });
    const id = await newThread();
    const events = await collect<any>(ann.runs.stream(id, "graph", { input: {}, streamMode: "custom" }));
    expect(events.at(-1)).toMatchObject({ event: "error", data: { message: "The server ran into an error." } });
    open();
    await until(async () => (await ann.threads.get(id)).status).toBe("idle");
  });
});
