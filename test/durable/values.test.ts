import { deepStrictEqual } from "node:assert";
import { inspect } from "node:util";
import fc from "fast-check";
import { type ClassCodec, END, GraphError, lastValue, MemoryCheckpointer, MemoryStore } from "stepgraph";
import { describe, expect, test } from "vitest";
import { decode } from "../../src/durable/codec/decode.js";
import { Draft } from "../../src/durable/delta/draft.js";
import { failure, noop, single, thread } from "../helpers.js";
import { cold } from "./support.js";

class Money {
  constructor(readonly parts: unknown) {}
}
const codecs: ClassCodec<any, any>[] = [
  { name: "Money", type: Money, encode: (m) => m.parts, decode: (parts) => new Money(parts) },
];
const TAGS = [
  "$Date",
  "$Map",
  "$Set",
  "$URL",
  "$RegExp",
  "$Buffer",
  "$Float64Array",
  "$undefined",
  "$number",
  "$bigint",
  "$object",
  "$bare",
  "$array",
  "$class",
];
const key = fc.oneof(
  fc.constantFrom(
    "a",
    "b",
    "0",
    "7",
    "",
    "__proto__",
    "constructor",
    "prototype",
    "toJSON",
    "length",
    "values",
    ...TAGS,
  ),
  fc.string(),
);
const text = fc.oneof(
  fc.string({ unit: fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit)) }),
  fc.constantFrom("\0", "\ud800", "x".repeat(300)),
);

const { value } = fc.letrec<{ value: unknown }>((tie) => {
  const [items, entries] = [
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie("value")), { maxLength: 3 }),
  ];
  const leaf = fc.oneof(
    fc.constantFrom(undefined, null, true, false, -0, Number.NaN, Infinity, -Infinity),
    fc.double(),
    fc.bigInt(),
    text,
    fc.date({ noInvalidDate: true }),
    fc.uint8Array(),
    fc.float64Array(),
    fc.bigInt64Array(),
    fc
      .uint8Array({ minLength: 2 })
      .chain((bytes) =>
        fc.constantFrom<unknown>(Buffer.from(bytes), bytes.subarray(1), bytes.buffer, new DataView(bytes.buffer, 1)),
      ),
    fc.constantFrom(new URL("https://example.com/a b?c#d"), /a\/\n/giu),
  );
  return {
    value: fc.oneof(
      { maxDepth: 4 },
      leaf,
      items,
      entries.map(Object.fromEntries),
      entries.map((all) => Object.setPrototypeOf(Object.fromEntries(all), null)),
      fc.sparseArray(tie("value"), { maxLength: 6 }),
      items.map((all) => new Set(all)),
      fc.array(fc.tuple(tie("value"), tie("value")), { maxLength: 3 }).map((pairs) => new Map(pairs)),
      tie("value").map((parts) => new Money(parts)),
    ),
  };
});

const graphOn = (checkpointer: unknown) =>
  single(noop, undefined, { value: lastValue().optional() }).compile({ checkpointer });
const write = (value: unknown) => graphOn(new MemoryCheckpointer()).invoke({ value }, thread);
const nested = (depth: number, wrap = (inner: unknown): unknown => [inner]) =>
  Array.from({ length: depth }).reduce(wrap, 0);

test("any supported value comes back equal, also when it is stored as a change to another", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(value, { minLength: 1, maxLength: 3 }), async (values) => {
      const [checkpointer, store] = [new MemoryCheckpointer({ codecs }), new MemoryStore({ codecs })];
      for (const one of values) {
        await graphOn(checkpointer).invoke({ value: one }, thread);
        deepStrictEqual((await graphOn(cold(checkpointer, { codecs })).getState(thread)).values.value, one);
        deepStrictEqual((await graphOn(checkpointer).getState(thread)).values.value, one);
        await store.put([], "k", one);
        deepStrictEqual((await store.get([], "k"))?.value, one);
      }
    }),
    { seed: 1, numRuns: Number(process.env.RUNS ?? 600) },
  );
});

test("changing an object after it was stored, or after it was read, changes no checkpoint", async () => {
  const [graph, map] = [graphOn(new MemoryCheckpointer()), new Map([["a", [1]]])];
  await graph.invoke({ value: [map] }, thread);
  map.get("a")!.push(2);
  (await graph.getState(thread)).values.value[0].get("a").push(3);
  expect((await graph.getState(thread)).values.value).toEqual([new Map([["a", [1]]])]);
});

test("an object that is changed in place and written again is stored as it now is", async () => {
  const createRow = (id: number) => ({
    id,
    at: new Date(id),
    tags: new Set(["a"]),
    byName: new Map([["a", { n: 1 }]]),
    bytes: Buffer.alloc(80),
    price: new Money({ cents: id }),
    inner: [{ at: new Date(0), gap: undefined }],
  });
  const changes = [
    noop,
    (row: any) => row.at.setTime(+row.at + 1),
    (row: any) => row.tags.add(row.tags.size),
    (row: any) => row.byName.get("a").n++,
    (row: any) => row.bytes[79]++,
    (row: any) => row.price.parts.cents++,
    (row: any) => row.inner[0].at.setTime(Number.NaN),
  ];
  const wraps = [(rows: any[]) => rows, (rows: any[]) => [...rows], (rows: any[]) => [...rows, createRow(9)]];
  const turn = fc.tuple(fc.nat(2), fc.constantFrom(...changes), fc.constantFrom(...wraps), fc.nat(2));
  await fc.assert(
    fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 4 }), async (turns) => {
      const checkpointer = new MemoryCheckpointer({ codecs });
      const show = (values: unknown) => inspect(values, { depth: null, maxArrayLength: null, breakLength: Infinity });
      const describeRows = (rows: any[]) => show(rows.map((row) => ({ ...row, bytes: [...row.bytes] })));
      await graphOn(checkpointer).invoke({ value: [0, 1, 2].map(createRow) }, thread);
      for (const [index, change, wrap, steps] of turns) {
        let left = steps;
        const node = ({ value }: any) => {
          change(value[index]);
          return { value: wrap(value) };
        };
        const { values } = await single(node)
          .addConditionalEdges("a", () => (left-- > 0 ? "a" : END))
          .compile({ checkpointer })
          .invoke({}, thread);
        const stored = await graphOn(cold(checkpointer, { codecs })).getState(thread);
        expect(describeRows(stored.values.value)).toBe(describeRows(values.value));
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});

test.each([
  ["a symbol as a key", (row: any) => ({ ...row, [Symbol("s")]: 1 })],
  ["a field 'zone' of its own", () => ({ at: Object.assign(new Date(0), { zone: "UTC" }) })],
])("a value that only looks like the stored one is refused: %s", async (words, change) => {
  const graph = graphOn(new MemoryCheckpointer());
  await graph.invoke({ value: [{ at: new Date(0) }] }, thread);
  await failure(graph.invoke({ value: [change({ at: new Date(0) })] }, thread), "UNSTORABLE_VALUE", "value[0]", words);
});

describe("is refused with its path", () => {
  const cycle: any = { list: [] };
  cycle.list.push(new Map([["back", cycle]]));
  const shared = nested(60, (inner) => [inner, inner]);
  test.each([
    ["a cycle", cycle, /value\.list\[0\]\.back.*cycle/],
    ["a function", { a: [noop] }, /value\.a\[0\]: it is a function/],
    ["a symbol", { a: Symbol() }, /value\.a: it is a symbol/],
    ["a symbol as a key", { a: { [Symbol()]: 1 } }, /value\.a: it has a symbol/],
    ["an instance without a codec", { price: new Money(1) }, /value\.price: it is an instance of Money/],
    ["a subclass of a built-in", [new (class Bag extends Set {})()], /value\[0\]: it is an instance of Bag/],
    ["a built-in with fields of its own", [Object.assign(new Date(0), { zone: "UTC" })], /value\[0\]: .*'zone'/],
    ["a long text", "x".repeat(2 ** 26), /larger than 64 MB/],
    ["many bytes", { image: new Uint8Array(2 ** 28) }, /value\.image: .*larger than 64 MB/],
    ["a value that is huge only through sharing", shared, /larger than 64 MB/],
    ["deep nesting", nested(1001, (inner) => new Set([inner])), /more than 1000 levels/],
  ])("%s", async (_, value, message) => {
    await failure(write(value), "UNSTORABLE_VALUE", message);
  });
});

test("a value at the limit of depth is kept", async () => {
  for (const value of [
    nested(999),
    nested(999, (inner) => ({ $a: inner })),
    nested(999, (inner) => new Set([inner])),
  ]) {
    const checkpointer = new MemoryCheckpointer();
    await graphOn(checkpointer).invoke({ value }, thread);
    await checkpointer.prune({ keepLast: 1 });
    let [part, depth] = [(await graphOn(cold(checkpointer)).getState(thread)).values.value, 0];
    for (; part !== 0; depth++) part = part.$a ?? [...part][0];
    expect(depth).toBe(999);
  }
});

test("a list that grows past the limit of size is refused too", async () => {
  const graph = single(noop).compile({ checkpointer: new MemoryCheckpointer() });
  await graph.invoke({ log: ["x".repeat(2 ** 20)] }, thread);
  await failure(graph.invoke({ log: ["x".repeat(2 ** 26 - 2 ** 19)] }, thread), "UNSTORABLE_VALUE", "log[1]");
});

test("a value whose codec is missing names the codec and the thread", async () => {
  const checkpointer = new MemoryCheckpointer({ codecs });
  await graphOn(checkpointer).invoke({ value: new Money(1) }, thread);
  await failure(graphOn(cold(checkpointer)).getState(thread), "STORAGE_DAMAGED", "thread 't'", 'codec "Money"');
});

describe("mangled data is refused or read, and touches no prototype", () => {
  const { json } = fc.letrec<{ json: unknown }>((tie) => ({
    json: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(key, fc.constantFrom(null, 0, 1, 2, -1, 0.5, 2 ** 32 - 1, 1e308, "Money", "NaN")),
      fc.array(tie("json"), { maxLength: 4 }),
      fc.array(fc.tuple(key, tie("json")), { maxLength: 2 }).map(Object.fromEntries),
      fc
        .tuple(fc.constantFrom(...TAGS), fc.array(tie("json"), { maxLength: 3 }))
        .map(([tag, body]) => ({ [tag]: body })),
    ),
  }));
  const prototypes = () =>
    [Object, Array, Function, String].map(({ prototype }) => Object.getOwnPropertyDescriptors(prototype));
  const before = prototypes();
  const parsed = (tree: unknown) => JSON.parse(JSON.stringify(tree));

  test("as a value", () => {
    const outcomes = new Set();
    fc.assert(
      fc.property(json, (tree) => {
        try {
          const result = decode(parsed(tree), codecs);
          if (result?.constructor === Object) expect(Object.getPrototypeOf(result)).toBe(Object.prototype);
          outcomes.add("read");
        } catch (error) {
          if (!(error instanceof GraphError)) throw error;
          outcomes.add(error.code);
        }
      }),
      { seed: 2, numRuns: 5000 },
    );
    expect(outcomes).toEqual(new Set(["read", "STORAGE_DAMAGED"]));
    expect(() => decode(nested(100_000) as never, [])).toThrow("too deep");
    deepStrictEqual(prototypes(), before);
  });

  test("as edits", () => {
    const path = fc.array(
      fc.constantFrom<unknown>("a", "b", 0, 1, -1, 0.5, "__proto__", "constructor", "prototype", "length", [
        "__proto__",
      ]),
      { maxLength: 3 },
    );
    const runs = fc.array(
      fc.oneof(fc.tuple(fc.integer({ min: -1, max: 3 }), fc.constantFrom(0, 1, 2, -1, 2 ** 40)), fc.tuple(json)),
      { maxLength: 3 },
    );
    const edit = fc.tuple(
      fc.constantFrom("set", "delete", "append", "rebuild", "order", "copy", "other"),
      path,
      fc.oneof(json, path, runs),
    );
    fc.assert(
      fc.property(fc.array(edit), (edits) => {
        const draft = new Draft({ a: [{ b: "text" }, []], b: { a: 1 } });
        for (const one of parsed(edits)) {
          try {
            draft.apply(one);
          } catch {
            // The reader reports this as damage.
          }
        }
        expect(JSON.stringify(draft.share() ?? 0).length).toBeLessThan(100_000);
      }),
      { seed: 3, numRuns: 2000 },
    );
    deepStrictEqual(prototypes(), before);
  });
});
