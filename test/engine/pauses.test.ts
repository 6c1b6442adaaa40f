import { Command, interrupt, Overwrite, Send, START, typed } from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { chain, collect, failure, logs, loose, noop, parallel, saved, single, sleep, thread } from "../helpers.js";

const resume = (answer: unknown, update?: object) => new Command({ resume: answer, update });
const asks = (_: any, { node, interrupt }: any) => ({ log: [`${node}:${interrupt(node)}`] });
const valuesOf = (run: any) => run.interrupts.map(({ value }: any) => value);

describe("interrupt", () => {
  test("runs the node again from its top with the same taskId, and not its finished siblings", async () => {
    const [sibling, ids] = [vi.fn(logs), [] as string[]];
    const a = async (_: any, { taskId }: any) => {
      ids.push(taskId);
      await sleep();
      return { log: [interrupt("first"), interrupt("second")] };
    };
    const graph = parallel({ a, sibling }).compile(saved());
    expect(await graph.invoke({}, thread)).toMatchObject({
      status: "paused",
      values: { log: ["sibling"] },
      next: ["a"],
    });
    const second = await graph.invoke(resume("1"), thread);
    expect(await graph.getState(thread)).toMatchObject({
      status: "paused",
      next: ["a"],
      interrupts: second.interrupts,
    });
    expect(valuesOf(second)).toEqual(["second"]);
    expect((await graph.invoke(resume("2"), thread)).values.log).toEqual(["1", "2", "sibling"]);
    expect([sibling.mock.calls.length, ids.length, new Set(ids).size]).toEqual([1, 3, 1]);
  });

  test("needs a checkpointer, even if the node catches the error, and needs a node", async () => {
    const swallows = () => {
      try {
        interrupt("?");
      } catch {}
    };
    await failure(single(swallows, { onError: noop }).compile().invoke({}), "MISSING_CHECKPOINTER", "'a'", "compile()");
    await failure(
      single(noop)
        .compile({ interruptBefore: ["a"] })
        .invoke({}),
      "MISSING_CHECKPOINTER",
    );
    await failure(() => interrupt("?"), "OUTSIDE_NODE");
  });

  test("cannot be swallowed, retried or rescued", async () => {
    const onError = vi.fn();
    for (const handle of [() => ({ value: "swallowed" }), () => Promise.reject(new Error("wrapped"))]) {
      const a = vi.fn(() => {
        try {
          return { value: interrupt("?") };
        } catch {
          return handle();
        }
      });
      const graph = single(a, { retry: { initialMs: 0 }, onError }).compile(saved());
      expect(await graph.invoke({}, thread)).toMatchObject({ status: "paused", values: { log: [] } });
      expect((await graph.invoke(resume("ok"), thread)).values.value).toBe("ok");
      expect(a).toHaveBeenCalledTimes(2);
    }
    expect(onError).not.toHaveBeenCalled();
  });

  test("works in a router", async () => {
    const graph = single(asks)
      .addNode("b", logs)
      .addConditionalEdges("a", () => interrupt("a"))
      .compile(saved());
    await graph.invoke({}, thread);
    await graph.invoke(resume("x"), thread);
    expect((await graph.invoke(resume("b"), thread)).values.log).toEqual(["a:x", "b"]);
  });

  test("checks the question against ask", async () => {
    await failure(
      single(asks, { ask: z.number() }).compile(saved()).invoke({}, thread),
      "INVALID_INTERRUPT",
      "Node 'a'",
    );
  });
});

describe("answers", () => {
  test.each([null, false, 0, "", [], {}, { abc: 1 }, { ["a".repeat(32)]: 1 }, new Date(0), 1n])(
    "%o is one",
    async (answer) => {
      const graph = single(() => ({ value: interrupt("?") })).compile(saved());
      await graph.invoke({}, thread);
      expect((await graph.invoke(resume(answer), thread)).values.value).toEqual(answer);
    },
  );

  test("several questions need ids, and answering some leaves the others as they are", async () => {
    const b = vi.fn(asks);
    const graph = parallel({ a: asks, b }).compile(saved());
    const [first, second] = (await graph.invoke({}, thread)).interrupts;
    await failure(graph.invoke(resume("x"), thread), "INVALID_RESUME", first.id, second.id);
    expect(await graph.invoke(resume({ [first.id]: 1 }), thread)).toMatchObject({ next: ["b"], interrupts: [second] });
    expect(b).toHaveBeenCalledOnce();
    await failure(graph.invoke(resume({ [first.id]: 1 }), thread), "INVALID_RESUME", "no open interrupt");
    expect((await graph.invoke(resume({ [second.id]: 2 }), thread)).values.log).toEqual(["a:1", "b:2"]);
  });

  test("Sends that ask the same question each get their own", async () => {
    const graph = loose()
      .addNode("w", (n: number) => ({ log: [`${n}${interrupt("same")}`] }), { input: typed() })
      .addConditionalEdges(START, () => [1, 2].map((n) => new Send("w", n)))
      .compile(saved());
    const { interrupts } = await graph.invoke({}, thread);
    expect(
      (await graph.invoke(resume({ [interrupts[1].id]: "b", [interrupts[0].id]: "a" }), thread)).values.log,
    ).toEqual(["1a", "2b"]);
  });

  test("concurrent questions cannot swap, and equal ones are answered in order", async () => {
    let flip = false;
    const ask = async (name: string, ms: number) => sleep(ms).then(() => `${name}=${interrupt(name)}`);
    const a = async () => {
      flip = !flip;
      return {
        log: [...(await Promise.all([ask("x", flip ? 0 : 5), ask("y", flip ? 5 : 0)])), interrupt("z"), interrupt("z")],
      };
    };
    const graph = single(a).compile(saved());
    let [run, count] = [await graph.invoke({}, thread), 0];
    while (run.status === "paused") run = await graph.invoke(resume(`${run.interrupts[0].value}${count++}`), thread);
    expect(run.values.log).toEqual(["x=x0", "y=y1", "z2", "z3"]);
  });

  test("a changed question is asked anew, and one that changes twice is an error", async () => {
    const drafts = ["one", "two", "two"];
    const graph = single(() => ({ value: interrupt({ draft: drafts.shift() ?? Math.random() }) })).compile(saved());
    await graph.invoke({}, thread);
    expect(valuesOf(await graph.invoke(resume("for one"), thread))).toEqual([{ draft: "two" }]);
    expect((await graph.invoke(resume("for two"), thread)).values.value).toBe("for two");

    await graph.invoke({}, thread);
    await graph.invoke(resume(1), thread);
    await failure(graph.invoke(resume(2), thread), "UNCLAIMED_ANSWER", "key", "task");
  });

  test("a key matches a question whose value changes", async () => {
    const graph = single(() => ({ value: interrupt(Math.random(), { key: "k" }) })).compile(saved());
    await graph.invoke({}, thread);
    expect((await graph.invoke(resume("ok"), thread)).values.value).toBe("ok");
  });

  test("an update that comes with one is applied once, and kept if the node pauses again", async () => {
    const graph = single(() => ({ log: [interrupt(1), interrupt(2)] })).compile(saved());
    await graph.invoke({}, thread);
    expect((await graph.invoke(resume("x", { log: ["edit"] }), thread)).values.log).toEqual(["edit"]);
    expect((await graph.invoke(resume("y"), thread)).values.log).toEqual(["edit", "x", "y"]);
  });

  test("an update that comes with one follows a finished sibling's Overwrite", async () => {
    const graph = parallel({ a: () => ({ log: new Overwrite(["a"]) }), b: () => void interrupt("?") }).compile(saved());
    const { interrupts } = await graph.invoke({}, thread);
    await failure(graph.invoke(resume({ [interrupts[0].id]: undefined }), thread), "INVALID_RESUME", "undefined");
    expect((await graph.invoke(resume(1, { log: ["human"] }), thread)).values.log).toEqual(["a", "human"]);
  });

  test("one is parsed once, and kept when the node then fails", async () => {
    const work = vi.fn().mockRejectedValueOnce(new Error("boom"));
    const a = async () => ({ value: interrupt("?"), log: [await work()].slice(1) });
    const graph = single(a, { answer: z.string().transform((text) => `${text}!`) }).compile(saved());
    await graph.invoke({}, thread);
    await failure(graph.invoke(resume("yes"), thread), "NODE_FAILED");
    expect((await graph.invoke(null, thread)).values.value).toBe("yes!");
  });

  test.each([
    ["a node", (node: any) => node],
    ["a subgraph", (node: any) => single(node.compile())],
    [
      "a graph that a node invokes",
      (node: any) => ((inner) => single(async () => (await inner.invoke({})).values))(node.compile()),
    ],
  ])("a refused one leaves the thread as it was, in %s", async (_, wrap) => {
    const graph = wrap(single(asks, { answer: z.boolean() })).compile(saved());
    await graph.invoke({}, thread);
    const before = await collect(graph.getStateHistory(thread));
    await failure(graph.invoke(resume("yes", { log: ["edit"] }), thread), "INVALID_ANSWER", "Node 'a'");
    expect(await collect(graph.getStateHistory(thread))).toEqual(before);
    expect((await graph.invoke(resume(true), thread)).values.log).toEqual(["a:true"]);
  });

  test("a schema for one question parses its answer, and leaves it open if it refuses", async () => {
    const graph = single(() => ({ value: interrupt("?", { answer: z.string().transform(Number) }) })).compile(saved());
    await graph.invoke({}, thread);
    const before = await graph.getState(thread);
    await failure(graph.invoke(resume(1), thread), "INVALID_ANSWER", "Node 'a'");
    expect(await graph.getState(thread)).toEqual(before);
    expect((await graph.invoke(resume("1"), thread)).values.value).toBe(1);
  });

  test("there has to be a thread, a question and a checkpoint", async () => {
    const graph = single(asks).compile(saved());
    await failure(graph.invoke(resume(1), thread), "UNKNOWN_THREAD", "'t'");
    expect(await graph.getState(thread)).toBeUndefined();
    await graph.invoke({}, thread);
    await failure(graph.invoke(resume(1), { ...thread, checkpointId: "1-nope" }), "UNKNOWN_CHECKPOINT");
    await graph.invoke(resume(1), thread);
    await failure(graph.invoke(resume(1), thread), "INVALID_RESUME", "no open question");
  });
});

describe("a paused thread", () => {
  test("refuses new input, unless the pause is discarded", async () => {
    const graph = parallel({ a: asks, b: logs }).compile(saved());
    await graph.invoke({}, thread);
    await failure(graph.invoke({ log: ["new"] }, thread), "THREAD_PAUSED", "discardPause");
    expect((await graph.invoke({ log: ["new"] }, { ...thread, discardPause: true })).values.log).toEqual([
      "b",
      "new",
      "b",
    ]);
  });

  test("asks the same question again on null", async () => {
    const graph = single(asks).compile(saved());
    const first = await graph.invoke({}, thread);
    expect(await graph.invoke(null, thread)).toEqual(first);
  });

  test("carries on from a breakpoint with null, and stops at it each time", async () => {
    const graph = chain({ a: logs, b: logs })
      .addConditionalEdges("b", (s: any) => (s.log.length < 4 ? "a" : []))
      .compile({ ...saved(), interruptBefore: ["a"], interruptAfter: ["b"] });
    const stops = [await graph.invoke({}, thread)];
    await failure(graph.invoke(resume(1), thread), "INVALID_RESUME", "null");
    while (stops.at(-1).status === "paused") stops.push(await graph.invoke(null, thread));
    expect(stops.map(({ values, next }) => [values.log.join(""), next])).toEqual([
      ["", ["a"]],
      ["ab", ["a"]],
      ["abab", []],
      ["abab", undefined],
    ]);
  });

  test("takes a Command's update, and adds its goto to the pending tasks", async () => {
    const graph = chain({ a: logs, b: logs }).compile({ ...saved(), interruptBefore: ["b"] });
    await graph.invoke({}, thread);
    const run = await graph.invoke(new Command({ update: { log: ["edit"] }, goto: "a" }), thread);
    expect(run).toMatchObject({ values: { log: ["a", "edit", "a", "b"] }, next: ["b"] });
  });
});
