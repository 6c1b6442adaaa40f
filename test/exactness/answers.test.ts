import { Command, interrupt } from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { aborted, chain, collect, failure, gate, logs, noop, parallel, single, sleep, thread } from "../helpers.js";
import { onEachBackend } from "./backends.js";

const resume = (answer: unknown, update?: object) => new Command({ resume: answer, update }) as any;
const asks = (_: unknown, { node }: any) => ({ log: [interrupt(node)] });
const waiting = { ...thread, whenBusy: "wait" };

onEachBackend((open) => {
  const compile = (builder: any, options?: object) => builder.compile({ checkpointer: open(), ...options });

  describe("a pause is passed only by a call that could have seen it", () => {
    test.each(["by id", "bare"])("an answer %s lifts no breakpoint", async (how) => {
      const wire = vi.fn(logs);
      const builder = parallel({ ask: asks, bank: chain({ wire }).compile({ interruptBefore: ["wire"] }) });
      const { interrupts } = await compile(builder).invoke({}, thread);
      const run = await compile(builder).invoke(resume(how === "bare" ? "yes" : { [interrupts[0].id]: "yes" }), thread);
      expect([run.status, run.next, wire.mock.calls.length]).toEqual(["paused", ["bank"], 0]);
      expect((await compile(builder).invoke(null, thread)).values.log).toEqual(["yes", "wire"]);
    });

    test("a second click on Continue stops at the next breakpoint", async () => {
      const wire = vi.fn(logs);
      const graph = compile(chain({ check: () => sleep(20), wire }), { interruptBefore: ["check", "wire"] });
      await graph.invoke({}, thread);
      const runs = await Promise.all([graph.invoke(null, waiting), graph.invoke(null, waiting)]);
      expect([runs.map(({ next }) => next), wire.mock.calls.length]).toEqual([[["wire"], ["wire"]], 0]);
    });

    test("a second click on Approve does not answer the next question", async () => {
      const builder = chain({ first: asks, slow: () => sleep(20), second: asks });
      await compile(builder).invoke({}, thread);
      const [one, other] = [compile(builder), compile(builder)];
      await Promise.all([one.getState(thread), other.getState(thread)]);
      const runs = await Promise.allSettled([one.invoke(resume(true), waiting), other.invoke(resume(true), waiting)]);
      expect(runs.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
      expect((await one.getState(thread)).interrupts).toMatchObject([{ value: "second" }]);
    });

    test("carrying on after an abort stops at the breakpoint that was reached", async () => {
      const controller = new AbortController();
      const builder = chain({ a: () => controller.abort(), wire: logs });
      const graph = compile(builder, { interruptBefore: ["wire"] });
      await failure(graph.invoke({}, { ...thread, signal: controller.signal }), "ABORTED");
      expect(await graph.invoke(null, waiting)).toMatchObject({ status: "paused", next: ["wire"] });
      expect((await graph.invoke(null, thread)).values.log).toEqual(["wire"]);
    });
  });

  describe("an answer is used, refused or reported", () => {
    test("one whose question has changed is listed, and a key frees the thread", async () => {
      let [clock, key]: [number, string | undefined] = [0, undefined];
      const builder = single(() => ({ value: interrupt(++clock, { key }) }));
      await compile(builder).invoke({}, thread);
      const unusedAnswers = [{ node: "a", value: 1, answer: "yes" }];
      expect(await compile(builder).invoke(resume("yes"), thread)).toMatchObject({ status: "paused", unusedAnswers });
      expect(await compile(builder).getState(thread)).toMatchObject({ unusedAnswers });
      await failure(compile(builder).invoke(resume("yes"), thread), "UNCLAIMED_ANSWER", "key");
      key = "now";
      expect((await compile(builder).invoke(resume("yes"), thread)).values.value).toBe("yes");
    });

    test("one that is not asked for again is listed in a run that is done", async () => {
      const builder = single((s: any) => (s.value ? noop() : { log: [interrupt("?")] }));
      await compile(builder).invoke({}, thread);
      expect(await compile(builder).invoke(resume("yes", { value: true }), thread)).toMatchObject({
        status: "done",
        unusedAnswers: [{ value: "?", answer: "yes" }],
      });
    });

    test("one that fails its node can be given again", async () => {
      const builder = single(() => ({ value: JSON.parse(interrupt("JSON?")) }));
      await compile(builder).invoke({}, thread);
      await failure(compile(builder).invoke(resume("{"), thread), "NODE_FAILED");
      expect((await compile(builder).getState(thread)).interrupts).toMatchObject([{ value: "JSON?" }]);
      expect((await compile(builder).invoke(resume("[1]"), thread)).values.value).toEqual([1]);
    });
  });

  test("a Command with one refused answer runs no sibling, and leaves no update", async () => {
    const pay = vi.fn();
    const builder = parallel({
      a: () => pay(interrupt("pay?")),
      b: () => sleep().then(() => ({ log: [interrupt("how many?", { answer: z.number() })] })),
    });
    const [a, b] = (await compile(builder).invoke({}, thread)).interrupts.map(({ id }: any) => id);
    const before = await collect(compile(builder).getStateHistory(thread));
    const command = resume({ [a]: true, [b]: "many" }, { value: "edited" });
    await failure(compile(builder).invoke(command, thread), "INVALID_ANSWER");
    expect(pay).not.toHaveBeenCalled();
    expect(await collect(compile(builder).getStateHistory(thread))).toEqual(before);
    expect((await compile(builder).invoke(resume({ [a]: true, [b]: 2 }), thread)).values).toEqual({ log: [2] });
  });

  test("a question is announced before its slowest sibling ends, under the id that answers it", async () => {
    const slow = gate();
    const graph = compile(parallel({ sub: single(asks).compile(), slow: () => slow.opened }));
    const ids = [];
    for await (const { type, data } of graph.stream({}, { ...thread, streamMode: "interrupts" })) {
      if (type === "interrupts") ids.push(data.id);
      slow.open();
    }
    expect((await graph.invoke(resume({ [ids[0]]: "yes" }), thread)).values.log).toEqual(["yes"]);
  });

  test("a run that its caller aborts is cancelled, and one whose child times out has failed", async () => {
    const controller = new AbortController();
    const hang = (_: unknown, { signal }: any) => aborted(signal);
    const own = compile(parallel({ hang, stop: () => controller.abort() }));
    await failure(own.invoke({}, { ...thread, signal: controller.signal }), "ABORTED");
    await vi.waitFor(async () => expect((await own.getState(thread)).status).toBe("cancelled"));

    const child = single(hang).compile();
    const parent = compile(single((_: any, { invoke }: any) => invoke(child, {}, { signal: AbortSignal.timeout(5) })));
    await failure(parent.invoke({}, { threadId: "other" }), "NODE_FAILED");
    expect((await parent.getState({ threadId: "other" })).status).toBe("failed");
  });

  test("a repeated request is known after a prune", async () => {
    const checkpointer = open();
    const graph = single(logs).compile({ checkpointer });
    for (const requestId of ["1", "2", "3"]) await graph.invoke({}, { ...thread, requestId });
    await checkpointer.prune({ keepLast: 1 });
    expect((await compile(single(logs)).invoke({}, { ...thread, requestId: "1" })).status).toBe("done");
    expect((await graph.getState(thread)).values.log).toEqual(["a", "a", "a"]);
  });
});
