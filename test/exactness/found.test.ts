// Faults that the simulator has found, each as the small program that it shrank to.
import {
  Checkpointer,
  Command,
  entrypoint,
  getRuntime,
  interrupt,
  MemoryCheckpointer,
  type ThreadLog,
  task,
} from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { aborted, chain, failure, gate, logs, parallel, saved, single, sleep, thread } from "../helpers.js";

const resume = (answer: unknown) => new Command({ resume: answer }) as any;
const flow = (body: () => unknown, options: object = saved()): any => entrypoint({ name: "flow", ...options }, body);

/** Answers each question with its own value, until the thread is done. */
async function finish(graph: any, input: unknown = {}): Promise<any> {
  let run = await graph.invoke(input, thread);
  while (run.status === "paused") {
    const [{ id, value }] = run.interrupts;
    run = await graph.invoke(resume({ [id]: value }), thread);
  }
  return run.values;
}

/** Lets so many rounds of microtasks go by, as layers of async functions do. */
async function hop(rounds: number): Promise<void> {
  for (let round = 0; round < rounds; round++) await null;
}

function wrapLog(wrap: (log: ThreadLog) => Partial<ThreadLog>) {
  const { log } = new MemoryCheckpointer()["~threads"];
  return { checkpointer: new Checkpointer({ ...log, ...wrap(log) }) };
}

describe("a branch beside a question", () => {
  test.each([0, 1, 2, 3, 4, 5, 6, 7, 8])(
    "keeps a call that it makes %i microtasks after an outcome",
    async (rounds) => {
      const ship = vi.fn();
      const work = async () => {
        await task("pack", () => {})();
        await hop(rounds);
        await task("ship", async () => void ship())();
      };
      await finish(flow(() => Promise.all([work(), (async () => interrupt("ok?"))()])));
      expect(ship).toHaveBeenCalledOnce();
    },
  );

  const branches: Record<string, (draw: () => Promise<number>) => Promise<unknown>> = {
    "asks in a helper": async (draw) => {
      await (async () => interrupt("first"))();
      return draw();
    },
    "asks twice": async (draw) => {
      interrupt("first");
      interrupt("second");
      return draw();
    },
    "asks again beside its call": async (draw) => {
      interrupt("first");
      const [, id] = await Promise.all([(async () => interrupt("second"))(), draw()]);
      return id;
    },
  };
  test.each(Object.keys(branches))("keeps the id that it drew, when the other %s", async (name) => {
    let last = 0;
    const draw = task("draw", () => ++last);
    expect(await finish(flow(() => Promise.all([branches[name]!(draw), draw()])))).toEqual([2, 1]);
  });

  test("keeps its results, when the other calls the same task with a key", async () => {
    const echo = (text: string) => text;
    const [plain, keyed] = [task("echo", echo), task("echo", echo, { key: echo })];
    const asks = async () => keyed(interrupt("a"));
    const works = async () => [await plain("b"), await plain("c")];
    expect(await finish(flow(() => Promise.all([asks(), works()])))).toEqual(["a", ["b", "c"]]);
  });

  test("keeps its answer after an edit, when the other goes on to a question with a key", async () => {
    const left = async (value: number) => [interrupt(`left ${value}`), interrupt("last", { key: "last" })];
    const right = async (value: number) => interrupt(`right ${value}`);
    const graph = single(async ({ value }: any) => ({
      log: (await Promise.all([left(value), right(value)])).flat(),
    })).compile(saved());
    const answerAll = ({ interrupts }: any) =>
      graph.invoke(resume(Object.fromEntries(interrupts.map(({ id, value }: any) => [id, value]))), thread);
    const first = await graph.invoke({ value: 1 }, thread);
    await graph.updateState(thread, { value: 2 });
    const last = await answerAll(await answerAll(await answerAll(first)));
    expect(last.values.log).toEqual(["left 2", "last", "right 2"]);
  });
});

test("an answer is used while another question is open, though a third branch waits for a timer", async () => {
  const [used, timed] = [vi.fn(), task("timed", () => {})];
  const timer = gate();
  let wait = timer.opened;
  const run = flow(() =>
    Promise.all([
      (async () => interrupt("open"))(),
      task("asks", () => void used(interrupt("answered")))(),
      task("slow", () => sleep(20))(),
      wait.then(timed),
    ]),
  );
  const first = run.invoke({}, thread);
  void sleep(5).then(timer.open);
  const { id } = (await first).interrupts.find(({ value }: any) => value === "answered");
  wait = sleep(20);
  await run.invoke(resume({ [id]: "yes" }), thread);
  expect(used.mock.calls).toEqual([["yes"]]);
});

test("no new call is made while an answer is checked", async () => {
  const pay = vi.fn((_: number) => {});
  const asks = async () => interrupt("ok?", { answer: z.boolean() });
  const graph = single(async ({ value }: any) => void (await Promise.all([asks(), task("pay", pay)(value)])));
  const run = graph.compile(saved());
  await run.invoke({ value: 1 }, thread);
  await run.updateState(thread, { value: 2 });
  await run.invoke(new Command({ resume: true, update: { value: 3 } }), thread);
  expect(pay.mock.calls).toEqual([[1], [3]]);
});

describe("equal calls beside an open question keep their results", () => {
  test("when the first has failed once", async () => {
    const next = vi.fn<() => string>();
    next
      .mockImplementationOnce(() => expect.fail("down"))
      .mockReturnValueOnce("second")
      .mockReturnValue("first");
    const [draw, ask] = [task("draw", next), async (question: string) => interrupt(question)];
    const run = flow(() => Promise.all([ask("a"), draw(), ask("b"), draw()]));
    const { interrupts } = await run.invoke({}, thread);
    const answers = Object.fromEntries(interrupts.map(({ id }: any) => [id, "yes"]));
    await failure(run.invoke(resume(answers), thread), "NODE_FAILED");
    expect((await run.invoke(null, thread)).values).toEqual(["yes", "first", "yes", "second"]);
  });

  test("when an edit has changed the question", async () => {
    let last = 0;
    const draw = task("draw", () => String(++last));
    const asks = async (value: number) => interrupt(value) && draw();
    const node = async ({ value }: any) => ({ log: await Promise.all([asks(value), draw()]) });
    const graph = single(node).compile(saved());
    await graph.invoke({ value: 1 }, thread);
    await graph.updateState(thread, { value: 2 });
    expect((await finish(graph, null)).log).toEqual(["2", "1"]);
  });

  test("when storage fails between their starts", async () => {
    let [last, commits] = [0, Infinity];
    const storage = wrapLog((log) => ({
      append: (lease, append) => (commits-- > 0 ? log.append(lease, append) : Promise.reject(new Error("disk full"))),
    }));
    const draw = task("draw", () => {
      if (last === 0) commits = 1;
      // So much work has the next call wait for a commit.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
      return ++last;
    });
    const run = flow(() => Promise.all([(async () => interrupt("ok?"))(), draw(), draw()]), storage);
    await failure(run.invoke({}, thread), "STORAGE_FAILED");
    commits = Infinity;
    expect((await run.invoke(resume("yes"), thread)).values[1]).toBe(1);
  });
});

describe("an answer that its question refuses", () => {
  const check = async () => interrupt("ok?", { answer: z.boolean() });

  test("lets no race be decided", async () => {
    const book = vi.fn();
    const run = flow(() =>
      Promise.race([task("ask", check)(), task("quote", () => sleep())()]).then(task("book", book)),
    );
    await run.invoke({}, thread);
    await failure(run.invoke(resume("no"), thread), "INVALID_ANSWER");
    expect(book).not.toHaveBeenCalled();
  });

  test("lets no other node of its subgraph run", async () => {
    const pay = vi.fn(() => {}).mockImplementationOnce(() => expect.fail("down"));
    const graph = single(parallel({ check, pay }).compile()).compile(saved());
    await failure(graph.invoke({}, thread), "NODE_FAILED");
    await failure(graph.invoke(resume("no"), thread), "INVALID_ANSWER");
    expect(pay).toHaveBeenCalledOnce();
  });

  test("does not hold up the thread, if its run ended before it could be taken back", async () => {
    let commits = Infinity;
    const storage = wrapLog((log) => ({
      append: (lease, append) => (commits-- > 0 ? log.append(lease, append) : Promise.reject(new Error("disk full"))),
    }));
    const run = flow(check, storage);
    await run.invoke({}, thread);
    commits = 1;
    await failure(run.invoke(resume("no"), thread), "STORAGE_FAILED");
    commits = Infinity;
    expect(await run.invoke(null, thread)).toMatchObject({ status: "paused", unusedAnswers: [{ answer: "no" }] });
    expect((await run.invoke(resume(true), thread)).values).toBe(true);
  });
});

test("a run whose last reply is lost succeeds, though a prune has rewritten its last record", async () => {
  const storage = wrapLog((log) => ({
    async append(lease, append) {
      const isStored = await log.append(lease, append);
      if (!append.release) return isStored;
      await storage.checkpointer.prune({ ...thread, keepLast: 1 });
      throw Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
    },
  }));
  expect((await single(logs).compile(storage).invoke({}, thread)).values.log).toEqual(["a"]);
});

test("code that has ignored its signal does not go on once its run has lost the thread", async () => {
  const goOn = vi.fn();
  const slow = (signal: AbortSignal) => task("slow", () => aborted(signal))();
  const storage = wrapLog(() => ({ renew: () => Promise.reject(new Error("disk full")) }));
  const run = flow(() => slow(getRuntime().signal).then(goOn), { ...storage, leaseMs: 100 });
  await failure(run.invoke({}, { ...thread, durability: "exit" }), "STORAGE_FAILED");
  expect(goOn).not.toHaveBeenCalled();
});

test("code is not given a result that could not be stored", async () => {
  let isDown = false;
  const storage = wrapLog((log) => ({
    append: (lease, append) => (isDown ? Promise.reject(new Error("disk full")) : log.append(lease, append)),
  }));
  const goOn = vi.fn();
  const run = flow(() => task("charge", () => (isDown = true))().then(goOn), storage);
  await failure(run.invoke({}, thread), "STORAGE_FAILED");
  expect(goOn).not.toHaveBeenCalled();
});

test("a call that a later one overtakes does not pass the breakpoint at which that one stopped", async () => {
  let delay: Promise<void> | undefined;
  const storage = wrapLog((log) => ({
    async acquire(lease) {
      const waiting = delay;
      delay = undefined;
      await waiting;
      return log.acquire(lease);
    },
  }));
  const graph = chain({ a: logs, b: logs }).compile({ ...storage, interruptBefore: ["a", "b"] });
  await graph.invoke({}, thread);
  const slow = gate();
  delay = slow.opened;
  const first = graph.invoke(null, thread);
  await graph.invoke(null, thread);
  slow.open();
  expect(await first).toMatchObject({ status: "paused", next: ["b"], values: { log: ["a"] } });
});

test("a call that is made while a pause is on its way to storage does not pass it", async () => {
  const [sent, stored] = [gate(), gate()];
  const storage = wrapLog((log) => ({
    async append(lease, append) {
      if (append.release) sent.open();
      await sleep();
      const isStored = await log.append(lease, append);
      if (append.release) stored.open();
      return isStored;
    },
    head: (threadId) => stored.opened.then(() => log.head(threadId)),
  }));
  const graph = chain({ a: logs, b: logs }).compile({ ...storage, interruptBefore: ["b"] });
  const first = graph.invoke({}, thread);
  await sent.opened;
  expect(await graph.invoke(null, { ...thread, whenBusy: "wait" })).toMatchObject({ status: "paused", next: ["b"] });
  await first;
});

describe("a graph that a node invokes", () => {
  test.each(["", ", also after it has failed"])("and that stores nothing runs again in its place%s", async (fails) => {
    const [work, pay] = [vi.fn(() => {}), task("pay", (whom: string) => whom)];
    const child = single(work).compile({ checkpointer: "none" });
    const run = flow(() =>
      Promise.all([(async () => pay(interrupt("whom?")))(), child.invoke({}).then(() => pay("bob"))]),
    );
    await run.invoke({}, thread);
    if (fails) {
      work.mockImplementationOnce(() => expect.fail("down"));
      await failure(run.invoke(resume("ann"), thread), "NODE_FAILED");
    }
    expect((await run.invoke(fails ? null : resume("ann"), thread)).values).toEqual(["ann", "bob"]);
  });

  test("and that remembers runs with its corrected input, though its first call had paused", async () => {
    const child = single(({ value }: any) => ({ log: [interrupt(`pay ${value}`)] })).compile({
      checkpointer: "thread",
    });
    const graph = single(async ({ value }: any) => ({
      log: (await getRuntime().invoke(child, { value })).values.log,
    })).compile(saved());
    await graph.invoke({ value: 5000 }, thread);
    await graph.updateState(thread, { value: 50 });
    expect((await finish(graph, null)).log).toEqual(["pay 50"]);
  });

  test("keeps its finished steps through a renamed node and an edit", async () => {
    const [storage, pay] = [saved(), vi.fn(() => {})];
    const create = (name: string, migrate?: object[]) => {
      const child = chain({ pay, [name]: () => void interrupt("ok?") }).compile({ name: "child", migrate });
      return single(async () => void (await getRuntime().invoke(child, {}))).compile(storage);
    };
    await create("ask").invoke({ value: 1 }, thread);
    const graph = create("confirm", [{ version: 1, renameNodes: { ask: "confirm" } }]);
    await graph.updateState(thread, { value: 2 });
    await finish(graph, null);
    expect(pay).toHaveBeenCalledOnce();
  });
});
