import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { END, lastValue, list, MemoryCheckpointer, reducer, Send, START, typed } from "stepgraph";
import { describe, expect, test } from "vitest";
import { collect, loose, noop, parallel, saved, single, sleep, thread } from "../helpers.js";
import { cold, storedTexts } from "./support.js";

class Message {
  constructor(readonly text: string) {}
}
const codecs = [
  {
    name: "Message",
    type: Message,
    encode: ({ text }: any) => ({ text }),
    decode: ({ text }: any) => new Message(text),
  },
];
const text = (turn: number) => `${turn} `.padEnd(2000, String.fromCharCode(97 + (turn % 26)));
const folding = (fold: (all: any, one: string) => unknown, empty: unknown) =>
  single(noop, undefined, { all: reducer(fold, () => empty) });
const dated = {
  all: reducer(
    (all: any[], text: string) => [...all, { text, at: new Date(0) }],
    () => [],
  ),
};
const plain = {
  all: reducer(
    (all: any[], text: string) => [...all, { text }],
    () => [],
  ),
};
const sending = (state: any, payloadOf: (state: any, index: number) => unknown, node: any = noop) =>
  loose(state)
    .addNode("a", node, { input: typed() })
    .addConditionalEdges(START, (s: any) => [0, 1, 2].map((index) => new Send("a", payloadOf(s, index))));

const SHAPES: Record<string, () => any> = {
  "a reducer that spreads": () => single(noop, undefined, plain),
  "a reducer that copies every item": () => folding((all, text) => [...structuredClone(all), { text }], []),
  "a reducer that prepends": () => folding((all, text) => [{ text }, ...all], []),
  "a reducer that also changes an old item": () =>
    folding(
      (all, text) => [...all.map((one: any, index: number) => ({ ...one, last: index === all.length - 1 })), { text }],
      [],
    ),
  "messages with dates": () => single(noop, undefined, dated),
  "class instances": () => folding((all, text) => [...all, new Message(text)], []),
  "a sliding window": () => folding((all, text) => [...all, { text, at: new Date(0) }].slice(-20), []),
  "a growing text": () => folding((all, text) => all + text, ""),
  "a text that keeps its end": () => folding((all, text) => (all + text).slice(-30_000), ""),
  "a text that grows at its start": () => folding((all, text) => text + all, ""),
  "a growing Map": () => folding((all, text) => new Map([...all, [all.size, { text }]]), new Map()),
  "a growing Set": () => folding((all, text) => new Set([...all, text]), new Set()),
  "growing bytes": () => folding((all, text) => Buffer.concat([all, Buffer.from(text.slice(0, 1501))]), Buffer.of()),
  "a growing record": () => folding((all, text) => ({ [text.slice(0, 4)]: { text }, ...all }), {}),
  "a list deep in an object": () =>
    folding((all, text) => ({ chat: { list: [...all.chat.list, text] } }), { chat: { list: [] } }),
  "a subgraph that receives the list": () =>
    single(single(single(noop, undefined, dated).compile(), undefined, dated).compile(), undefined, dated),
  "a graph that a node invokes under other names": () => {
    const inner = single(noop, undefined, { history: list() }).compile();
    return single(async ({ all }: any) => void (await inner.invoke({ history: ["system", ...all] })), undefined, plain);
  },
  "Sends that copy the state": () => sending(plain, (s, index) => ({ ...s, index })),
  "Sends that nest and extend the list": () => sending(dated, (s, index) => ({ job: { history: [...s.all, index] } })),
  "Sends from a task that ends before its sibling": () =>
    parallel({ a: noop, slow: () => sleep() }, plain)
      .addNode("b", noop, { input: typed() })
      .addConditionalEdges("a", (s: any) => new Send("b", s.all)),
  "a last value that is written before a sibling ends": () =>
    parallel(
      { a: ({ all }: any) => ({ mirror: all }), slow: () => sleep() },
      { ...plain, mirror: lastValue().optional() },
    ),
  "questions that show the list": () =>
    sending(
      plain,
      (s) => s,
      (s: any, { interrupt }: any) => void interrupt(s),
    ),
};

describe.each(["sync", "exit"])("under %s, storage grows with what changed", (durability) => {
  test.each(Object.keys(SHAPES))("%s", async (name) => {
    const checkpointer = new MemoryCheckpointer({ codecs });
    const fresh = () => SHAPES[name]!().compile({ checkpointer: cold(checkpointer, { codecs }) });
    let [graph, result] = [fresh(), undefined as any];
    for (let turn = 0; turn < 80; turn++) {
      if (turn % 5 === 0) graph = fresh();
      result = await graph.invoke({ all: text(turn) }, { ...thread, durability, discardPause: true });
    }
    expect((await fresh().getState(thread)).values).toEqual(result.values);
    // Storing the state at each turn would take 40 times the text. One pause is stored as a change to the last.
    expect((await storedTexts(checkpointer)).join("").length / (80 * 2000)).toBeLessThan(
      name.startsWith("questions") && durability === "exit" ? 10 : 4,
    );
  });
});

test("pruning a pause with many copies of the state stores the state once", async () => {
  const checkpointer = new MemoryCheckpointer();
  const graph = loose(plain)
    .addNode("a", (s: any, { interrupt }: any) => void interrupt(s.index), { input: typed() })
    .addConditionalEdges(START, (s: any) => Array.from({ length: 100 }, (_, index) => new Send("a", { ...s, index })))
    .compile({ checkpointer });
  for (const all of ["a", "x".repeat(100_000)]) await graph.invoke({ all }, { ...thread, discardPause: true });
  await checkpointer.prune({ keepLast: 1 });
  expect((await storedTexts(checkpointer)).join("").length).toBeLessThan(200_000);
});

describe("300 Sends that share a value store it once, and encode and decode it a few times", () => {
  const rows = () =>
    Array.from({ length: 300 }, (_, id) => ({ id, at: new Date(id), note: new Message(`note ${id}`) }));
  test.each([
    ["the state", (s: any) => s],
    ["a part of the state, one level down", (s: any) => ({ job: { rows: s.value } })],
    ["rows that are in no state", (_: any, own: unknown) => ({ own })],
  ])("%s", async (_, share) => {
    let calls = 0;
    const counted = (convert: any) => (value: unknown) => {
      calls++;
      return convert(value);
    };
    const options = {
      codecs: codecs.map((one) => ({ ...one, encode: counted(one.encode), decode: counted(one.decode) })),
    };
    const checkpointer = new MemoryCheckpointer(options);
    const compile = (given: unknown) =>
      loose({ value: lastValue(), seen: list() })
        .addNode("a", (payload: any, { interrupt }: any) => ({ seen: [[interrupt(1), payload]] }), { input: typed() })
        .addConditionalEdges(START, (s: any) => {
          const [shared] = [share(s, rows())].map((one) => ({ ...one, text: "z".repeat(20_000) }));
          return s.value.map((_: unknown, index: number) => new Send("a", { ...shared, index }));
        })
        .compile({ checkpointer: given });
    await compile(checkpointer).invoke({ value: rows() }, thread);
    expect((await storedTexts(checkpointer)).join("").length).toBeLessThan(400_000);
    const graph = compile(cold(checkpointer, options));
    const { tasks } = await graph.getState(thread);
    expect(tasks[299].payload).toEqual({
      ...share({ value: rows(), seen: [] }, rows()),
      text: "z".repeat(20_000),
      index: 299,
    });
    expect((await graph.invoke(null, thread)).interrupts).toHaveLength(300);
    expect(calls).toBeLessThan(300 * 20);
  });
});

test("threads that keep a slice of a large text do not keep that text in memory", async () => {
  setFlagsFromString("--expose-gc");
  const measureHeap = () => {
    runInNewContext("gc")();
    return process.memoryUsage().heapUsed;
  };
  const slice = (text: string) => Buffer.alloc(500_000, text).toString().slice(0, 200);
  const graph = single(() => ({ value: [slice("page ")] })).compile(saved());
  const before = measureHeap();
  for (let index = 0; index < 200; index++) await graph.invoke({}, { threadId: slice(`${index} `) });
  expect(measureHeap() - before).toBeLessThan(30e6);
  expect((await graph.getState({ threadId: slice("0 ") })).values.value).toEqual(["page ".repeat(40)]);
});

describe("a cold read loads little more than the state", () => {
  async function loaded(checkpointer: MemoryCheckpointer) {
    const texts = await storedTexts(checkpointer);
    const [base] = JSON.parse(texts.at(-1)!.replace(/^\S+ \S+ /, ""));
    return texts.slice(base - 1).join("").length;
  }

  test("after thousands of steps, all of which stay in the history", async () => {
    const checkpointer = new MemoryCheckpointer();
    const graph = single(({ value }: any) => ({ value: value + 1 }))
      .addConditionalEdges("a", ({ value }: any) => (value < 3000 ? "a" : END))
      .compile({ checkpointer });
    await graph.invoke({ value: 0 }, { ...thread, recursionLimit: 3000 });
    expect(await loaded(checkpointer)).toBeLessThan(20_000);
    const values = (await collect(graph.getStateHistory(thread))).map((one: any) => one.values.value);
    expect(values).toEqual(Array.from({ length: 3001 }, (_, index) => 3000 - index));
  });

  test.each([(big: string) => big, (big: string) => [{ big }], (big: string) => ({ page: new Map([[1, big]]) })])(
    "after a large value has gone: %s",
    async (wrap) => {
      const checkpointer = new MemoryCheckpointer();
      const graph = single(noop).compile({ checkpointer });
      for (const big of ["x".repeat(1e6), ""]) await graph.invoke({ value: wrap(big) }, thread);
      expect(await loaded(checkpointer)).toBeLessThan(20_000);
    },
  );

  test("after large payloads have gone", async () => {
    const checkpointer = new MemoryCheckpointer();
    await sending(undefined, (_, index) => String(index).repeat(1e5))
      .compile({ checkpointer })
      .invoke({}, thread);
    expect(await loaded(checkpointer)).toBeLessThan(20_000);
  });
});
