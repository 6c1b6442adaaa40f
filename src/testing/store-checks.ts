import assert from "node:assert/strict";
import type { StoreItem } from "../../types/api/store.js";
import { BaseStore, type StoreOptions } from "../store/base.js";
import { AWKWARD_TEXTS, assertDefined, type Checks, createAwkwardValue, eventually } from "./check.js";

/** Counts three words, so that the checks know every ranking. */
export const CHECK_OPTIONS: StoreOptions = {
  embed: (texts) => texts.map((text) => ["cat", "dog", "fish"].map((word) => text.split(word).length - 1)),
};

const toKeys = (items: readonly StoreItem[]): string[] => items.map(({ key }) => key);

/** What users of a store rely on. */
export const STORE_CHECKS: Checks<BaseStore> = {
  async "a value comes back equal, as the reader's own copy"(store) {
    for (const value of [createAwkwardValue(), null, 0, "", [], "x".repeat(2 ** 21)]) {
      await store.put(["a"], "k", value);
      assert.deepEqual((await store.get(["a"], "k"))?.value, value);
    }
    await store.put([], "k", { list: [1] });
    assertDefined(await store.get<{ list: number[] }>([], "k")).value.list.push(2);
    assert.deepEqual((await store.get([], "k"))?.value, { list: [1] });
  },

  async "put replaces an item and keeps its creation time, and delete removes it"(store) {
    await store.put(["a", "b"], "k", 1);
    const first = assertDefined(await store.get(["a", "b"], "k"));
    assert.deepEqual(first, {
      namespace: ["a", "b"],
      key: "k",
      value: 1,
      createdAt: first.createdAt,
      updatedAt: first.createdAt,
    });
    await eventually(async () => {
      await store.put(["a", "b"], "k", 2);
      return assertDefined(await store.get(["a", "b"], "k")).updatedAt > first.updatedAt;
    });
    assert.deepEqual(
      (await store.search([])).map(({ value, createdAt }) => [value, createdAt]),
      [[2, first.createdAt]],
    );
    await store.delete(["a", "b"], "k");
    await store.delete(["a", "b"], "k");
    assert.deepEqual(
      [await store.get(["a", "b"], "k"), await store.search([]), await store.listNamespaces()],
      [undefined, [], []],
    );
  },

  async "updates that overlap are each kept once, unless the shelf has no putIf"(store) {
    const add = (target: BaseStore) => target.update<number>(["n"], "k", (count = 0) => count + 1);
    if (!store["~shelf"].putIf) return assert.rejects(add(store), { code: "INVALID_OPTION" });
    // Each stands for a process. The updates of one store take turns, and so would never meet in the database.
    const stores = [..."abcd"].map(() => new BaseStore(store["~shelf"]));
    const counts = await Promise.all([...stores, ...stores, ...stores].map(add));
    assert.deepEqual(
      counts.toSorted((a, b) => a - b),
      counts.map((_, index) => index + 1),
    );
    assert.equal((await store.get(["n"], "k"))?.value, 12);
  },

  async "an update sees a write or a removal that comes between, and sets lifetime and embedding as put does"(store) {
    if (!store["~shelf"].putIf) return assert.rejects(store.update([], "k", String), { code: "INVALID_OPTION" });
    await store.put([], "k", "expired", { ttlMs: 1 });
    await eventually(async () => !(await store.get([], "k")));
    const between = [() => store.put([], "k", "a"), () => store.put([], "k", "b"), () => store.delete([], "k")];
    const seen: unknown[] = [];
    await store.update([], "k", async (current) => {
      await between[seen.push(current) - 1]?.();
      return "dog";
    });
    assert.deepEqual(seen, [undefined, "a", "b", undefined]);
    const { createdAt } = assertDefined(await store.get([], "k"));
    assert.equal(await store.update([], "k", () => "cat", { ttlMs: 3_600_000 }), "cat");
    const item = assertDefined((await store.search([], { query: "cat" }))[0]);
    assert.deepEqual([item.score, item.createdAt, Number(item.expiresAt) - +item.updatedAt], [1, createdAt, 3_600_000]);
    await store.put([], "old", "expired", { ttlMs: 1 });
    await eventually(async () => !(await store.get([], "old")));
    assert.equal(await store.update([], "old", (current) => current ?? "new"), "new");
  },

  async "a prefix never matches a neighbour"(store) {
    const labels = [...AWKWARD_TEXTS, "user1", "user10", "user_", "user%", "User1", "user1.a", "user1/a", "user1\x02"];
    await Promise.all(labels.flatMap((label) => [store.put([label], label, 0), store.put([label, "a"], "below", 0)]));
    for (const label of labels) assert.deepEqual(toKeys(await store.search([label])), [label, "below"]);
    assert.deepEqual(await store.search(["user"]), []);
    assert.equal(await store.get(["user1"], "a"), undefined);
    await store.put(["\uffff".repeat(400)], "\uffff".repeat(397), "the longest");
  },

  async "a filter compares fields by value and type"(store) {
    const values = {
      a: { n: 1, tag: "x", by: { name: "Ada" }, at: new Date(10), list: [1, 2] },
      b: { n: 2, tag: "y%\0", by: { name: "x" }, at: new Date(20), list: [1] },
      c: { n: "2", tag: null },
      d: "x",
    };
    for (const [key, value] of Object.entries(values)) await store.put(["f"], key, value);
    const cases: [filter: unknown, keys: string][] = [
      [{}, "abcd"],
      [{ n: 2 }, "b"],
      [{ n: "2" }, "c"],
      [{ tag: "x" }, "a"],
      [{ tag: "y%\0" }, "b"],
      [{ tag: null }, "c"],
      [{ by: { name: "Ada" }, n: 1 }, "a"],
      [{ list: [1] }, "b"],
      [{ at: new Date(20) }, "b"],
      ["x", "d"],
      [{ n: { $gt: 1 } }, "b"],
      [{ n: { $gte: 1, $lt: 2 } }, "a"],
      [{ at: { $lte: new Date(10) } }, "a"],
      [{ tag: { $ne: "x" } }, "bcd"],
      [{ n: { $in: [1, "2"] } }, "ac"],
      [{ n: { $nin: [1, 2] } }, "cd"],
      [{ by: { $eq: { name: "x" } } }, "b"],
    ];
    for (const [filter, expected] of cases)
      assert.deepEqual([filter, toKeys(await store.search(["f"], { filter })).join("")], [filter, expected]);
  },

  async "pages of items and of namespaces neither skip nor repeat"(store) {
    const names = Array.from({ length: 520 }, (_, index) => String(1000 + index));
    await Promise.all(names.map((name, n) => store.put(["big"], name, { n })));
    await Promise.all(
      [["big", "x"], ["big", "x", "y"], ["big!"], ["c", "d"]].map((namespace) => store.put(namespace, "z", {})),
    );
    const all = await store.search(["big"]);
    assert.deepEqual(toKeys(all), [...names, "z", "z"]);
    assert.deepEqual(await store.search(["big"], { offset: 499, limit: 3 }), all.slice(499, 502));
    assert.deepEqual(await store.search(["big"], { after: all[517] }), all.slice(518));
    assert.deepEqual(
      await store.search(["big"], { filter: { n: { $gte: 510 } }, offset: 1, limit: 2 }),
      all.slice(511, 513),
    );
    assert.deepEqual(
      await store.search(["big"], { orderBy: "updatedAt", limit: 5 }),
      all.toSorted((a, b) => +b.updatedAt - +a.updatedAt).slice(0, 5),
    );
    assert.deepEqual(await store.listNamespaces(), [["big"], ["big", "x"], ["big", "x", "y"], ["big!"], ["c", "d"]]);
    assert.deepEqual(await store.listNamespaces({ maxDepth: 1 }), [["big"], ["big!"], ["c"]]);
    assert.deepEqual(await store.listNamespaces({ prefix: ["big"], offset: 1, limit: 1 }), [["big", "x"]]);
  },

  async "an item is gone after its lifetime, which each put sets anew"(store) {
    await store.put(["kept"], "hour", 1, { ttlMs: 3_600_000 });
    await store.put(["kept"], "renewed", 1, { ttlMs: 1 });
    await store.put(["kept"], "renewed", 1);
    await store.put(["gone"], "k", "cat", { ttlMs: 2 });
    await eventually(async () => !(await store.get(["gone"], "k")));
    const [hour, renewed, ...rest] = await store.search([]);
    assert.deepEqual(
      [Number(hour?.expiresAt) - Number(hour?.updatedAt), renewed?.expiresAt, rest],
      [3_600_000, undefined, []],
    );
    assert.deepEqual([await store.listNamespaces(), await store.search(["gone"], { query: "cat" })], [[["kept"]], []]);
    await store.put(["gone"], "k", 2);
    const again = assertDefined(await store.get(["gone"], "k"));
    assert.deepEqual(again.createdAt, again.updatedAt);
  },

  async "a query ranks the items of its prefix by their embeddings"(store) {
    await store.put(["pets"], "hidden", { text: "cat" }, { index: false });
    await store.put(["pets"], "both", { text: "cat", more: ["dog"] });
    await store.put(["pets"], "cats", { text: "fish" });
    await store.put(["pets"], "cats", { text: "cat cat" });
    await store.put(["pets"], "dogs", { text: "cat", by: { name: "dog" } }, { index: ["by.name"] });
    await store.put(["pets2"], "other", { text: "cat" });
    const found = await store.search(["pets"], { query: "a cat" });
    assert.deepEqual(
      found.map(({ key, score }) => [key, score?.toFixed(3)]),
      [
        ["cats", "1.000"],
        ["both", "0.707"],
        ["dogs", "0.000"],
        ["hidden", undefined],
      ],
    );
    assert.deepEqual(
      toKeys(await store.search(["pets"], { query: "dog", filter: { text: "cat" }, offset: 1, limit: 1 })),
      ["both"],
    );
  },
};
