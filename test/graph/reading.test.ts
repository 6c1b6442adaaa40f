// What the types promise a node, and what the run does to keep that promise.
import fc from "fast-check";
import { Command, ephemeral, lastValue, list, reducer, remainingSteps, Send, START } from "stepgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, failure, loose, saved, single, thread } from "../helpers.js";

const sum = () =>
  reducer(
    (total: number, amount: number) => total + amount,
    () => 0,
  );

describe("a state that is spread into an update", () => {
  const state = { notes: list(), draft: lastValue().optional() };

  test.each([
    ["an update", (s: any) => ({ ...s, draft: "text" })],
    ["a Command", (s: any) => new Command({ update: { ...s, draft: "text" } })],
    ["a part of it", ({ notes }: any) => ({ notes, draft: "text" })],
  ])("gives no reducer its own value: %s", async (_, node) => {
    const graph = chain({ a: node, b: node }, state).compile(saved());
    expect((await graph.invoke({ notes: ["one"] }, thread)).values).toEqual({ notes: ["one"], draft: "text" });
    expect((await graph.invoke({ notes: ["two"] }, thread)).values.notes).toEqual(["one", "two"]);
  });

  test("still writes the keys that it sets, and a copy of a list", async () => {
    const graph = chain({ a: (s: any) => ({ ...s, notes: ["new"] }), b: (s: any) => ({ notes: [...s.notes] }) }, state);
    expect((await graph.compile().invoke({ notes: ["old"] })).values.notes).toEqual(["old", "new", "old", "new"]);
  });

  test("never doubles a sum beside a list, and leaves a maximum as it is", async () => {
    const highest = reducer(Math.max, () => 0);
    const spread = (s: any) => ({ ...s, draft: "text" });
    const graph = single(spread, {}, { ...state, total: sum(), highest }).compile();
    const property = fc.asyncProperty(fc.nat(3), fc.nat(3), async (total, top) => {
      const running = graph.invoke({ total, highest: top });
      if (total > 0) await failure(running, "INVALID_UPDATE", "the reducer of 'total' would take in its own value");
      else expect((await running).values).toMatchObject({ total, highest: top });
    });
    await fc.assert(property, { seed: 14, numRuns: 30 });
  });

  test("is not suspected where a node adds what the sum happens to hold", async () => {
    const add = () => ({ total: 1, notes: ["x"] });
    const graph = chain({ a: add, b: add }, { notes: list(), total: sum() }).compile();
    expect((await graph.invoke({})).values).toEqual({ total: 2, notes: ["x", "x"] });
  });
});

test.each([undefined, () => undefined])("a default of undefined makes a key optional: %s", async (value) => {
  const state = { error: lastValue<string | undefined>().default(value) };
  const graph = single(() => ({ error: undefined }), {}, state).compile(saved());
  expect((await graph.invoke({ error: "old" }, thread)).values).toStrictEqual({});
  expect((await graph.getState(thread)).values).toStrictEqual({});
});

test("undefined is no write to a key with any other default", async () => {
  const graph = single(() => ({ n: undefined }), {}, { n: lastValue<number>().default(0) }).compile();
  expect((await graph.invoke({ n: 5 })).values).toEqual({ n: 5 });
});

describe("a Send", () => {
  test("reads the keys that it leaves out from the state, unless they may be empty", async () => {
    const state = {
      topic: lastValue(),
      tries: lastValue().default(0),
      notes: list(),
      left: remainingSteps(),
      hint: lastValue().optional(),
      parsedHint: z.string().optional(),
      flash: ephemeral(),
    };
    const seen: unknown[] = [];
    const graph = loose(state)
      .addNode("work", (s: any) => void seen.push(s))
      .addConditionalEdges(START, () => new Send("work", { topic: "sent" }), ["work"])
      .compile();
    await graph.invoke({ topic: "own", notes: ["a"], hint: "h", parsedHint: "h", flash: 1 }, { recursionLimit: 5 });
    expect(seen).toEqual([{ topic: "sent", tries: 0, notes: ["a"], left: 5 }]);
    expect(Object.isFrozen(seen[0])).toBe(true);
  });

  test.each([
    ["alone", () => new Send("work", 1), [1]],
    ["in a list, beside an update", () => [new Send("work", 1), { log: [0] }, new Send("work", 2)], [0, 1, 2]],
  ])("may be returned by a node: %s", async (_, node, log) => {
    const graph = single(node, { ends: ["work"] }).addNode("work", (n: number) => ({ log: [n] }), {
      input: z.number(),
    });
    expect((await graph.compile().invoke({})).values.log).toEqual(log);
  });

  test("from a node stays within its ends", async () => {
    const graph = single(() => new Send("a", {}), { ends: [] }).compile();
    await failure(graph.invoke({}), "INVALID_ROUTE", "not among its declared targets");
  });
});

test("a spread state is not parsed again", async () => {
  const state = { title: z.string().transform((text) => `${text}!`), count: z.number().default(0) };
  const graph = single((s: any) => ({ ...s, count: 1 }), {}, state).compile();
  expect((await graph.invoke({ title: "Hi" })).values).toEqual({ title: "Hi!", count: 1 });
});
