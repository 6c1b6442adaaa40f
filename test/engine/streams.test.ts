import { Command, START } from "stepgraph";
import { afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import {
  aborted,
  chain,
  collect,
  failure,
  logs,
  loose,
  noop,
  parallel,
  saved,
  single,
  sleep,
  thread,
} from "../helpers.js";

afterEach(() => vi.useRealTimers());

const emits = (s: any, runtime: any) => {
  runtime.emit(`from ${runtime.node}`);
  runtime.emitMessage({ type: "text-delta", text: runtime.node });
  return logs(s, runtime);
};

test("updates is the default mode", async () => {
  expect(await collect(chain({ a: logs, b: noop }).compile().stream({}))).toEqual([
    { type: "updates", node: "a", data: { log: ["a"] }, path: [] },
    { type: "updates", node: "b", data: {}, path: [] },
  ]);
});

test("every mode gives its chunks, in order", async () => {
  const graph = single(emits).compile(saved());
  const streamMode = ["values", "updates", "custom", "messages", "tasks", "checkpoints"];
  const chunks = await collect<any>(graph.stream({}, { ...thread, streamMode }));
  expect(chunks).toMatchObject([
    { type: "values", data: { log: [] } },
    { type: "checkpoints", data: { step: 0, next: ["a"] } },
    { type: "tasks", data: { node: "a", status: "started", step: 1 } },
    { type: "custom", node: "a", data: "from a" },
    { type: "messages", node: "a", data: { text: "a" } },
    { type: "tasks", data: { status: "done", updates: [{ log: ["a"] }] } },
    { type: "updates" },
    { type: "values", data: { log: ["a"] } },
    { type: "checkpoints", data: { step: 1, status: "done" } },
  ]);
  const checkpoints = chunks.filter(({ type }) => type === "checkpoints").map(({ data }) => data);
  expect(await collect(graph.getStateHistory(thread))).toEqual(checkpoints.reverse());
  await failure(collect(graph.stream({}, { ...thread, streamMode: "value" })), "INVALID_OPTION", "streamMode");
});

test("subgraphs give their chunks when asked, and those that a node runs as its own give their messages always", async () => {
  const inner = single(emits).compile();
  const graph = chain({
    sub: chain({ deep: inner }).compile(),
    calls: (_: any, { invoke }: any) => invoke(inner, {}).then(noop),
    bare: () => inner.invoke({}).then(noop),
  }).compile();
  const seen = async (options: object) =>
    (await collect<any>(graph.stream({}, options))).map(({ node, path }) => [...path, node].join("/"));
  expect(await seen({})).toEqual(["sub", "calls", "bare"]);
  expect(await seen({ subgraphs: true })).toEqual([
    "sub/deep/a",
    "sub/deep",
    "sub",
    "calls/a",
    "calls",
    "bare/a",
    "bare",
  ]);
  expect(await seen({ streamMode: "custom" })).toEqual([]);
  expect(await seen({ streamMode: "messages" })).toEqual(["sub/deep/a", "calls/a"]);
  expect(await seen({ streamMode: "messages", subgraphs: true })).toEqual(["sub/deep/a", "calls/a", "bare/a"]);
});

test("a stream's options also serve to read and edit its thread", async () => {
  const [graph, options] = [single(logs).compile(saved()), { ...thread, streamMode: "values" }];
  await collect(graph.stream({}, options));
  await graph.updateState(options, { value: 1 });
  expect((await graph.getState(options)).values).toEqual({ log: ["a"], value: 1 });
});

test("a node can stream a graph, and sees paths from there", async () => {
  const inner = single(logs).compile();
  const graph = single(async () => ({ value: await collect(inner.stream({})) })).compile(saved());
  expect((await graph.invoke({}, thread)).values.value).toEqual([
    { type: "updates", node: "a", data: { log: ["a"] }, path: [] },
  ]);
});

test("a key that is written twice hides neither write", async () => {
  const chunks = await collect<any>(
    single(() => [{ log: ["1"] }, { log: ["2"] }])
      .compile()
      .stream({}),
  );
  expect(chunks.map(({ data }) => data.log)).toEqual([["1"], ["2"]]);
});

test("a run that pauses ends with a paused chunk, whatever the modes", async () => {
  const graph = single((_: any, { interrupt }: any) => ({ value: interrupt("?") })).compile(saved());
  expect(await collect(graph.stream({}, { ...thread, streamMode: "custom" }))).toMatchObject([
    { type: "paused", path: [], data: { next: ["a"], interrupts: [{ value: "?" }] } },
  ]);
  expect(await collect(graph.stream(new Command({ resume: 1 }), thread))).toMatchObject([
    { type: "updates", data: { value: 1 } },
  ]);
});

test("events are parsed, whether or not anyone listens", async () => {
  const graph = loose(undefined, { events: z.number() }).addNode("a", emits).addEdge(START, "a").compile();
  await failure(graph.invoke({}), "INVALID_EVENT", "Node 'a'");
});

test("chunks come before the error", async () => {
  const seen: string[] = [];
  const graph = parallel({ a: logs, b: () => Promise.reject(new Error("boom")) }).compile();
  const read = async () => {
    for await (const { node } of graph.stream({})) await sleep(seen.push(node));
  };
  await failure(read, "NODE_FAILED");
  expect(seen).toEqual(["a"]);
});

test("leaving early stops the run, reaches running nodes, and frees the thread", async () => {
  const later = vi.fn(logs);
  const waits = vi.fn(logs).mockImplementationOnce(((_: any, { signal }: any) => aborted(signal)) as any);
  const graph = parallel({ a: logs, waits }).addNode("later", later).addEdge("a", "later").compile(saved());
  for await (const _ of graph.stream({}, thread)) break;
  expect(later).not.toHaveBeenCalled();
  expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "waits", "later"]);
});

test("a slow reader holds the run back, and a node that awaits emit", async () => {
  let [steps, emitted] = [0, 0];
  const looping = single(() => void steps++)
    .addEdge("a", "a")
    .compile()
    .stream({});
  const flooding = single(async (_: any, { emit, signal }: any) => {
    while (!signal.aborted) await emit(emitted++);
  })
    .compile()
    .stream({}, { streamMode: "custom" });
  await Promise.all([looping.next(), flooding.next()]);
  await sleep(20);
  expect([steps, emitted < 300]).toEqual([1, true]);
  await Promise.all([looping.return(), flooding.return()]);
});

test("a stream that is left unread for five minutes aborts its run", async () => {
  vi.useFakeTimers();
  const graph = chain({ a: logs, b: logs, c: logs }).compile(saved());
  const stream = graph.stream({}, thread);
  await stream.next();
  await vi.advanceTimersByTimeAsync(299_000);
  await stream.next();
  await vi.advanceTimersByTimeAsync(299_000);
  await failure(graph.invoke(null, thread), "THREAD_BUSY");
  await vi.advanceTimersByTimeAsync(2_000);
  await failure(stream.next(), "ABORTED", "five minutes");
  expect((await graph.invoke(null, thread)).values.log).toEqual(["a", "b", "c"]);
});
