import { MemoryStore } from "stepgraph";
import { expect, it } from "vitest";
import { logs, single } from "../helpers.js";
import { refused, served } from "./support.js";

async function withStore(options = {}) {
  const store = new MemoryStore();
  return {
    store,
    ...(await served({ graph: single(logs).compile({ store }) }, { allow: { store: true }, ...options })),
  };
}

it("keeps each user to a namespace of their own", async () => {
  const { store, ann, bob } = await withStore();
  await store.put(["notes"], "a", { text: "the application's" });
  await ann.store.putItem(["notes"], "a", { text: "hers", stars: 5 });
  await ann.store.putItem(["notes", "old"], "b", { stars: 1 }, { ttl: 1 });
  await bob.store.putItem([], "a", { text: "his" });
  await bob.store.deleteItem(["notes"], "a");

  expect(await ann.store.getItem(["notes"], "a")).toMatchObject({ namespace: ["notes"], value: { text: "hers" } });
  expect((await store.get(["owners", "ann", "notes", "old"], "b"))?.expiresAt).toBeInstanceOf(Date);
  expect(await bob.store.getItem(["notes"], "a")).toBeNull();
  expect((await bob.store.searchItems([])).items).toMatchObject([{ namespace: [], value: { text: "his" } }]);
  expect((await ann.store.searchItems(["notes"], { filter: { stars: { $gt: 2 } } })).items).toMatchObject([
    { key: "a" },
  ]);
  expect(await ann.store.listNamespaces()).toEqual({ namespaces: [["notes"], ["notes", "old"]] });
  expect(await ann.store.listNamespaces({ maxDepth: 1 })).toEqual({ namespaces: [["notes"]] });
  await ann.store.deleteItem(["notes"], "a");
  expect(await ann.store.getItem(["notes"], "a")).toBeNull();
});

it("puts that namespace where the server says", async () => {
  const { store, ann } = await withStore({ storeNamespace: (owner: string) => ["users", owner, "public"] });
  await ann.store.putItem(["a"], "b", { c: 1 });
  expect(await store.listNamespaces()).toEqual([["users", "ann", "public", "a"]]);
  await refused((await withStore({ storeNamespace: () => [] })).ann.store.searchItems([]), 500);
});

it("is closed by default, and refuses what it cannot do", async () => {
  await refused((await withStore({ allow: {} })).ann.store.getItem(["a"], "b"), 403, "allow: { store: true }");
  const without = await served({ graph: single(logs).compile() }, { allow: "all" });
  await refused(without.ann.store.getItem(["a"], "b"), 422, "do not have one store");
  const { ann, errors } = await withStore();
  await refused(ann.store.putItem([""], "b", {}), 422, "namespace must be");
  await refused(ann.store.putItem(["a"], "b".repeat(1_000), {}), 422, "at most 800");
  await refused(ann.store.putItem(["a"], "b", undefined), 422, "value is missing");
  await refused(ann.store.searchItems([], { limit: 1_001 }), 422, "limit must be");
  await refused(ann.store.searchItems([], { query: "cats" }), 422, "embed");
  await refused(ann.store.searchItems([], { filter: { $regex: "a" } }), 422, "operator must be one of");
  await refused(ann.store.listNamespaces({ suffix: ["a"] }), 422, "suffix is not supported");
  expect(errors).toEqual([]);
});
