import fc from "fast-check";
import {
  BaseStore,
  lastValue,
  MemoryCache,
  MemoryCheckpointer,
  MemoryStore,
  START,
  StateGraph,
  typed,
} from "stepgraph";
import { storeConformance } from "stepgraph/testing";
import { describe, expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { conforms } from "../durable/support.js";
import { collect, failure, single } from "../helpers.js";

describe("MemoryStore", () => conforms(storeConformance((options) => new MemoryStore(options))));

test("nodes share it across runs, also from a subgraph", async () => {
  const visit = new StateGraph({ visits: lastValue<number>().optional() })
    .addNode("count", async (_, { store }) => {
      const counts = store.collection(["counts"], typed<number>());
      const visits = ((await counts.get("ada"))?.value ?? 0) + 1;
      await counts.put("ada", visits);
      return { visits };
    })
    .addEdge(START, "count")
    .compile();
  const graph = single(visit, undefined, { visits: lastValue().optional() }).compile({ store: new MemoryStore() });
  await graph.invoke({});
  expect((await graph.invoke({})).values.visits).toBe(2);
});

test("a collection parses what is put, and sees only its own namespace", async () => {
  const store = new MemoryStore();
  const notes = store.collection(["notes"], z.object({ stars: z.number().default(3) }));
  await notes.put("a", {});
  await store.put(["notes", "below"], "b", "no note");
  await failure(notes.put("a", { stars: "five" as never }), "INVALID_INPUT", "item 'a'", "stars");
  const found = await notes.search();
  expectTypeOf(found[0]!.value).toEqualTypeOf<{ stars: number }>();
  expect(found.map(({ value }) => value)).toEqual([{ stars: 3 }]);
});

describe("a Shelf with only the methods that are required", () => {
  const open = (options?: object) => {
    const shelf = Object.create(new MemoryStore()["~shelf"], { putIf: { value: undefined } });
    return new BaseStore(shelf, options);
  };
  conforms(storeConformance(open));
  test("refuses update, and names what it lacks", () =>
    failure(open().update([], "k", String), "INVALID_OPTION", "putIf"));
});

test("updates of one process take turns, and one that fails holds up no other", async () => {
  const counts = new MemoryStore().collection(["counts"], z.number().max(50));
  let calls = 0;
  const add = async (count = 0) => ++calls && count + 1;
  const results = await Promise.allSettled(Array.from({ length: 52 }, () => counts.update("k", add)));
  expect(results.slice(49).map((one) => (one.status === "fulfilled" ? one.value : one.reason.code))).toEqual([
    50,
    "INVALID_INPUT",
    "INVALID_INPUT",
  ]);
  expect(calls).toBe(52);
  const reset = counts.update("k", () => 0);
  expectTypeOf(reset).toEqualTypeOf<Promise<number>>();
  expect(await reset).toBe(0);
});

test("an update that gives undefined or throws leaves the item as it was", async () => {
  const store = new MemoryStore();
  await store.put([], "k", [1]);
  expect(await store.update<any>([], "k", (list) => void list.push(2))).toEqual([1]);
  await expect(store.update([], "k", () => Promise.reject(new Error("no")))).rejects.toThrow("no");
  await failure(store.update([], "k", 5 as never), "INVALID_OPTION", "a function");
  await store.update([], "absent", (current) => current);
  expect((await store.search([])).map(({ value }) => value)).toEqual([[1]]);
});

test("every function of a store, a cache and a checkpointer refuses an unknown option", async () => {
  const [store, checkpointer, typo] = [new MemoryStore(), new MemoryCheckpointer(), { typo: 1 } as never];
  const notes = store.collection([], typed<string>());
  for (const call of [
    () => new MemoryStore(typo),
    () => new MemoryCache(typo),
    () => new MemoryCheckpointer(typo),
    () => store.put([], "k", 1, typo),
    () => store.update([], "k", String, typo),
    () => store.search([], typo),
    () => store.listNamespaces(typo),
    () => notes.put("k", "", typo),
    () => notes.update("k", String, typo),
    () => notes.search(typo),
    () => collect(checkpointer.listThreads(typo)),
    () => checkpointer.createThread("t", typo),
    () => checkpointer.updateThread("t", typo),
    () => checkpointer.prune(typo),
  ])
    await failure(call, "INVALID_OPTION", "'typo'");
});

test("the store's lifetime and fields are defaults", async () => {
  const embedded: string[] = [];
  const store = new MemoryStore({
    ttlMs: 60_000,
    fields: ["posts.title"],
    embed: (texts) => texts.map((text) => [embedded.push(text)]),
  });
  await store.put([], "a", { posts: [{ title: "one", body: "no" }, { title: "two" }] });
  await store.put([], "b", { other: "no" }, { ttlMs: Infinity });
  expect((await store.search([])).map(({ expiresAt }) => !!expiresAt)).toEqual([true, false]);
  expect(embedded).toEqual(["one\ntwo"]);
});

test("mistakes are refused, and leave the item as it was", async () => {
  let vector = [1, 0];
  const store = new MemoryStore({ embed: () => [vector] });
  await store.put(["a"], "k", "kept");
  for (const namespace of [undefined, "a", [undefined], [""], [1], ["a\x01b"], ["\ud800"], new Array(1)] as never[]) {
    await failure(store.search(namespace), "INVALID_OPTION", "namespace");
  }
  await failure(store.put(["a"], "k".repeat(800), 1), "INVALID_OPTION", "800");
  await failure(store.put(["a"], "k", { f() {} }), "UNSTORABLE_VALUE", "'k'.f");
  await failure(store.put(["a"], "k", 1, { ttlMs: 0 }), "INVALID_OPTION", "ttlMs");
  await failure(store.search([], { filter: { n: { $like: 1 } } }), "INVALID_OPTION", "$gte");
  await failure(store.search([], { filter: { user: undefined } }), "INVALID_OPTION", "'user'");
  await failure(store.search([], { limit: -1 }), "INVALID_OPTION", "limit");
  await failure(new MemoryStore().search([], { query: "cat" }), "INVALID_OPTION", "embed");
  vector = [1, 0, 0];
  await failure(store.search([], { query: "cat" }), "INVALID_OPTION", "'k'", "2 dimensions");
  vector = [Number.NaN];
  await failure(store.put(["a"], "k", "new"), "INVALID_OPTION", "embed");
  expect((await store.get(["a"], "k"))?.value).toBe("kept");
});

test("any sequence of puts and deletes reads back as a list of items says", async () => {
  const label = fc.constantFrom("a", "ab", "a\x02", "\x02", "b");
  const namespace = fc.array(label, { maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(namespace, label, fc.option(fc.nat()), namespace), { size: "medium" }),
      async (steps) => {
        const [store, model] = [new MemoryStore(), new Map<string, [string[], string, number]>()];
        for (const [place, key, value, prefix] of steps) {
          await (value === null ? store.delete(place, key) : store.put(place, key, value));
          if (value === null) model.delete(`${place}/${key}`);
          else model.set(`${place}/${key}`, [place, key, value]);
          const expected = [...model.values()].filter(([labels]) =>
            prefix.every((one, index) => labels[index] === one),
          );
          expect((await store.search(prefix)).map((item) => [item.namespace, item.key, item.value]).sort()).toEqual(
            expected.sort(),
          );
          const namespaces = new Set(expected.map(([labels]) => labels.slice(0, 2).join()));
          expect((await store.listNamespaces({ prefix, maxDepth: 2 })).map(String).sort()).toEqual(
            [...namespaces].sort(),
          );
        }
      },
    ),
    { seed: 6, numRuns: 50 },
  );
});
