import { entrypoint, lastValue, MemoryCheckpointer, task } from "stepgraph";
import { describe, expect, it } from "vitest";
import { chain, collect, logs, saved, single } from "../helpers.js";
import { payments, refused, served, until, waiting } from "./support.js";

const events = async (stream: AsyncIterable<any>) => (await collect(stream)).map(({ event, data }) => [event, data]);

describe("a run", () => {
  it("streams its values, pauses, and is resumed by a command", async () => {
    const { graph, paid } = payments();
    const { ann, newThread } = await served({ pay: graph });
    const id = await newThread();
    let created: any;
    const onRunCreated = (run: any) => {
      created = run;
    };
    const question = { id: expect.any(String), value: { amount: 5 }, node: "review", path: [] };
    expect(await events(ann.runs.stream(id, "pay", { input: { amount: 5 }, onRunCreated }))).toMatchObject([
      ["metadata", { run_id: created.run_id, thread_id: id }],
      ["values", { amount: 5, log: [] }],
      ["values", { amount: 5, log: ["checked"] }],
      ["values", { __interrupt__: [{ ...question, response_schema: { type: "boolean" } }] }],
    ]);
    expect((await ann.threads.get(id)).status).toBe("interrupted");
    await refused(ann.runs.wait(id, "pay", { command: { resume: "yes" } }), 422, "cannot take this answer");
    await refused(ann.runs.wait(id, "pay", { input: { amount: 6 } }), 409, "command.resume");
    expect(await ann.runs.wait(id, "pay", { command: { resume: true } })).toEqual({
      amount: 5,
      log: ["checked", "paid"],
    });
    expect(paid).toEqual([5]);
    await refused(ann.runs.wait(id, "pay", { command: { resume: true } }), 422, "no open question");
    expect((await ann.runs.list(id)).map((run: any) => run.status)).toEqual(["success", "success"]);
  });

  it.each([false, null, 0, ""])("takes %j as an answer", async (resume) => {
    const graph = single((_: any, { interrupt }: any) => ({ value: [interrupt("?")] })).compile(saved());
    const { ann, newThread } = await served({ graph });
    const id = await newThread();
    expect((await ann.runs.wait(id, "graph", { input: {} })).__interrupt__).toMatchObject([{ value: "?" }]);
    expect((await ann.runs.wait(id, "graph", { command: { resume } })).value).toEqual([resume]);
  });

  it("streams updates, tasks, checkpoints and custom events, also of subgraphs", async () => {
    const inner = single((_: any, { emit }: any) => {
      emit({ at: 1 });
      return { log: ["inner"] };
    }).compile();
    const { ann, newThread } = await served({ graph: chain({ "x|y\n": inner, b: logs }).compile(saved()) });
    const run = async (streamMode: string, streamSubgraphs = true) =>
      (await events(ann.runs.stream(await newThread(), "graph", { input: {}, streamMode, streamSubgraphs }))).slice(1);
    expect(await run("updates")).toEqual([
      ["updates|x%7Cy%0A", { a: { log: ["inner"] } }],
      ["updates", { "x|y\n": { log: ["inner"] } }],
      ["updates", { b: { log: ["b"] } }],
    ]);
    expect(await run("custom")).toEqual([["custom|x%7Cy%0A", { at: 1 }]]);
    expect((await run("tasks", false)).slice(2)).toMatchObject([
      ["tasks", { name: "b", status: "started", step: 2 }],
      ["tasks", { name: "b", status: "done", result: [["log", ["b"]]] }],
    ]);
    expect((await run("checkpoints", false)).map(([, { next, metadata }]) => [metadata.step, next])).toEqual([
      [0, ["x|y\n"]],
      [1, ["b"]],
      [2, []],
    ]);
  });

  it("forks from a checkpoint, and takes another answer there where replays are allowed", async () => {
    const { graph, paid } = payments();
    const { ann, newThread } = await served({ pay: graph }, { allow: { replays: true } });
    const id = await newThread();
    await ann.runs.wait(id, "pay", { input: { amount: 5 } });
    const { checkpoint } = await ann.threads.getState(id);
    await ann.runs.wait(id, "pay", { command: { resume: false } });
    expect(paid).toEqual([]);
    await ann.runs.wait(id, "pay", { command: { resume: true }, checkpoint });
    expect(paid).toEqual([5]);
    expect((await ann.threads.getState(id, checkpoint)).next).toEqual(["review"]);
    await refused(ann.runs.wait(id, "pay", { checkpointId: "nope" }), 404, "no checkpoint 'nope'");
  });

  it("needs its thread to exist, unless it is told to create it", async () => {
    const { ann } = await served({ graph: single(logs).compile(saved()) });
    await refused(ann.runs.wait("a/b c", "graph", { input: {} }), 404, "no thread 'a/b c'");
    expect(await ann.runs.wait("a/b c", "graph", { input: {}, ifNotExists: "create" })).toEqual({ log: ["a"] });
    await refused(ann.runs.wait("a/b c", "grahp", { input: {} }), 404, "no assistant 'grahp'");
  });

  it("runs without a thread, and stores nothing", async () => {
    const checkpointer = new MemoryCheckpointer();
    const { ann, newThread } = await served({ plain: single(logs).compile(), pay: payments(checkpointer).graph });
    expect(await ann.runs.wait(null, "plain", { input: {} })).toEqual({ log: ["a"] });
    expect((await events(ann.runs.stream(null, "plain", { input: {} }))).at(-1)).toEqual(["values", { log: ["a"] }]);
    const run = await ann.runs.create(null, "pay", { input: { amount: 1 } });
    expect((await ann.runs.join(run.thread_id, run.run_id)).__interrupt__).toHaveLength(1);
    expect(await collect(ann.runs.joinStream(null, run.run_id))).not.toHaveLength(0);
    expect(await collect(checkpointer.listThreads())).toEqual([]);
    await refused(ann.runs.wait(await newThread(), "plain", { input: {} }), 422, "no checkpointer");
  });

  it("serves an entrypoint, with a plain result as { value }", async () => {
    const double = task("double", async (n: number) => n * 2);
    const flow = entrypoint({ name: "flow", ...saved() }, async (input: any, { interrupt }) => {
      const doubled = await double(input.n);
      return interrupt("ok?") ? doubled + 1 : 0;
    });
    const { ann, newThread } = await served({ flow });
    const id = await newThread();
    expect((await ann.runs.wait(id, "flow", { input: { n: 2 } })).__interrupt__).toHaveLength(1);
    expect(await ann.runs.wait(id, "flow", { command: { resume: true } })).toEqual({ value: 5 });
    expect((await ann.threads.getState(id)).values).toEqual({ value: 5 });
  });

  it("spells out the values that JSON lacks", async () => {
    const value = {
      big: 2n ** 64n,
      at: new Date(0),
      map: new Map([[1n, new Set([Number.NaN])]]),
      bytes: new Uint8Array([0, 104, 105]).subarray(1),
      url: new URL("https://example.com/"),
    };
    const shown = {
      big: "18446744073709551616",
      at: "1970-01-01T00:00:00.000Z",
      map: [["1", ["NaN"]]],
      bytes: "aGk=",
      url: "https://example.com/",
    };
    const loop: any = { ...value };
    loop.self = loop;
    const node = (_: any, { emit }: any) => {
      emit(loop);
      return { value };
    };
    const { ann, newThread } = await served({
      graph: single(node, {}, { value: lastValue().optional() }).compile(saved()),
    });
    const id = await newThread();
    expect(
      (await events(ann.runs.stream(id, "graph", { input: {}, streamMode: ["custom", "values"] }))).slice(2),
    ).toEqual([
      ["custom", { ...shown, self: "[Circular]" }],
      ["values", { value: shown }],
    ]);
    expect((await ann.threads.getState(id)).values).toEqual({ value: shown });
  });
});

describe("a background run", () => {
  it("is joined, followed and listed", async () => {
    const { graph, open, started } = waiting();
    const { ann, newThread } = await served({ graph });
    const id = await newThread();
    const run = await ann.runs.create(id, "graph", { input: { value: "one" }, metadata: { job: 1 } });
    expect(run).toMatchObject({ thread_id: id, assistant_id: "graph", status: "running", metadata: { job: 1 } });
    await started();
    expect((await ann.threads.get(id)).status).toBe("busy");
    const following = events(ann.runs.joinStream(id, run.run_id, { streamMode: ["custom", "updates"] }));
    const joining = ann.runs.join(id, run.run_id);
    open();
    expect(await joining).toEqual({ log: ["one"], value: "one" });
    expect((await following).slice(1)).toEqual([
      ["custom", "started"],
      ["updates", { a: { log: ["one"] } }],
    ]);
    await ann.runs.wait(id, "graph", { input: { value: "two" } });
    expect((await ann.runs.join(id, run.run_id)).log).toEqual(["one"]);
    expect(await ann.runs.list(id, { offset: 1, select: ["run_id"] })).toEqual([{ run_id: run.run_id }]);
    await refused(
      collect(ann.runs.joinStream(id, run.run_id, { streamMode: "tasks" })),
      422,
      "does not record 'tasks'",
    );
  });

  it("is cancelled, and its thread carries on later", async () => {
    const { graph, open, signals, started } = waiting();
    const { ann, newThread, errors } = await served({ graph });
    const id = await newThread();
    const { run_id } = await ann.runs.create(id, "graph", { input: { value: "one" } });
    await started();
    await refused(ann.runs.cancel(id, run_id, true, "rollback"), 422, "not supported");
    await ann.runs.cancel(id, run_id, true, "interrupt", { reason: "Enough" });
    expect(signals[0]!.aborted).toBe(true);
    expect(await ann.runs.get(id, run_id)).toMatchObject({ status: "interrupted", cancel_reason: "Enough" });
    expect((await ann.threads.getState(id)).tasks[0].error).toMatch("cancelled");
    open();
    expect((await ann.runs.wait(id, "graph", { input: null })).log).toEqual(["one"]);
    expect(errors).toEqual([]);
  });
});

describe.each([
  ["this handler", false],
  ["another handler", true],
])("a thread that is busy in %s", (_, elsewhere) => {
  async function busyThread() {
    const held = waiting();
    const first = await served({ graph: held.graph });
    const { ann } = elsewhere ? await served({ graph: held.graph }) : first;
    const id = await first.newThread();
    await first.ann.runs.create(id, "graph", { input: { value: 0 } });
    await held.started();
    return { ...held, ann, id };
  }

  it("answers 409", async () => {
    const { ann, id, open } = await busyThread();
    await refused(ann.runs.wait(id, "graph", { input: {} }), 409, "busy");
    await refused(ann.runs.create(id, "graph", { input: {} }), 409, "busy");
    await refused(collect(ann.runs.stream(id, "graph", { input: {} })), 409, "busy");
    await refused(ann.threads.delete(id), 409, "busy");
    open();
  });

  it("queues runs in order, and drops one that is cancelled", async () => {
    const { ann, id, open } = await busyThread();
    const runs = [];
    for (const value of [1, 2, 3])
      runs.push(await ann.runs.create(id, "graph", { input: { value }, multitaskStrategy: "enqueue" }));
    expect(runs.map((run) => run.status)).toEqual(["pending", "pending", "pending"]);
    await ann.runs.cancel(id, runs[1].run_id, true);
    open();
    expect((await ann.runs.join(id, runs[2].run_id)).log).toEqual([0, 1, 3]);
  });

  it("queues no null and no bare answer, which would pass a pause unseen", async () => {
    const { ann, id, open } = await busyThread();
    for (const request of [{ input: null }, { command: { resume: true } }])
      await refused(ann.runs.create(id, "graph", { ...request, multitaskStrategy: "enqueue" }), 409, "busy");
    open();
  });
});

it("lets a newer run interrupt the one before it", async () => {
  const { graph, open, started } = waiting();
  const { ann, newThread } = await served({ graph });
  const id = await newThread();
  const old = await ann.runs.create(id, "graph", { input: { value: "old" } });
  await started();
  const newer = await ann.runs.create(id, "graph", { input: { value: "new" }, multitaskStrategy: "interrupt" });
  await until(async () => (await ann.runs.get(id, old.run_id)).status).toBe("interrupted");
  open();
  expect((await ann.runs.join(id, newer.run_id)).log).toEqual(["new"]);
});

it("bounds a thread's queue", async () => {
  const { graph, open } = waiting();
  const { ann, newThread } = await served({ graph });
  const id = await newThread();
  const enqueue = () => ann.runs.create(id, "graph", { input: { value: 1 }, multitaskStrategy: "enqueue" });
  for (let count = 0; count <= 100; count++) await enqueue();
  await refused(enqueue(), 429, "100 runs already wait");
  open();
  await until(async () => (await ann.threads.get(id)).values.log.length).toBe(101);
});
