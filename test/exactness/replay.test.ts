import { Command, entrypoint, getRuntime, interrupt, lastValue, list, Send, START, task, typed } from "stepgraph";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { chain, failure, gate, logs, loose, noop, parallel, single, sleep, thread } from "../helpers.js";
import { onEachBackend } from "./backends.js";

const resume = (answer: unknown, update?: object) => new Command({ resume: answer, update }) as any;

class Declined extends Error {
  constructor(readonly reason: string) {
    super("declined");
  }
}

onEachBackend((open) => {
  /** Each call is made by another process, as far as the checkpointer can tell. */
  const flow = (body: (input: any) => unknown, options: object = {}, storage: object = {}) => {
    const create = (): any => entrypoint({ name: "flow", checkpointer: open(storage), ...options }, body as any);
    return {
      invoke: (input: unknown, more?: object) => create().invoke(input, { ...thread, ...more }),
      getState: () => create().getState(thread),
    };
  };

  describe("a call that starts late gets its input as it was given", () => {
    const echo = task("echo", (batch: { id: number; at: Date }[]) => batch.map(({ id, at }) => id + +at).join());
    const keyed = task("keyed", (_: unknown, batch: any[]) => echo(batch), { key: (_, batch) => `${batch[0].id}` });
    const child = entrypoint({ name: "child" }, ({ batch }: any) => echo(batch));
    const input: any = {};
    const calls = {
      "a task": echo,
      "a task with a key": (batch: any) => keyed(noop, batch),
      "a graph": async (batch: any) => (await child.invoke(Object.assign(input, { batch }))).values,
    };

    test.each(Object.entries(calls).flatMap((call) => [undefined, 1].map((limit) => [...call, limit] as const)))(
      "%s",
      async (_, call, maxConcurrency) => {
        const first = task("first", noop);
        const run = flow(async () => {
          // After a pause, new calls wait until this one's stored result has been handed over.
          const sending: unknown[] = [first()];
          interrupt("Send?");
          const batch = [];
          for (const id of [1, 2, 3]) {
            batch.push({ id, at: new Date(10) });
            sending.push(call(batch));
            batch.length = 0;
          }
          return (await Promise.all(sending)).slice(1);
        });
        await run.invoke({});
        expect((await run.invoke(resume(true), { maxConcurrency })).values).toEqual(["11", "12", "13"]);
      },
    );

    test("and still shares an object that only the tasks change", async () => {
      const count = task("count", async (stats: { done: number }) => (await 0) + stats.done++, { repeatable: true });
      const run = flow(async () => {
        const stats = { done: 0 };
        await Promise.all([1, 2, 3].map(() => count(stats)));
        return stats;
      });
      expect((await run.invoke({}, { maxConcurrency: 1 })).values).toEqual({ done: 3 });
    });
  });

  test("a task's result is a copy on the first run too, with its dates", async () => {
    const note = task("note", (due: Date) => ({ due }));
    const run = flow(async () => {
      const [day, notes] = [new Date(0), [] as { due: Date }[]];
      for (; notes.length < 3; day.setTime(+day + 1)) notes.push(await note(day));
      return notes.map(({ due }) => +due);
    });
    expect((await run.invoke({})).values).toEqual([0, 1, 2]);
  });

  test.each([
    ["as the payload", (rows: unknown) => rows, (payload: any) => payload],
    ["in a field", (rows: unknown) => ({ rows }), (payload: any) => payload.rows],
    ["beside a shared part", (rows: unknown, s: any) => ({ ...s, copy: rows }), (payload: any) => payload.copy],
  ])("Sends with equal copies %s still have one each after a restart", async (_, wrap, unwrap) => {
    const shift = (payload: unknown) => {
      interrupt("Shift?");
      const { due } = unwrap(payload)[0];
      return { log: [due.setTime(+due + 1)] };
    };
    const compile = () =>
      loose({ rows: lastValue(), log: list() })
        .addNode("shift", shift, { input: typed() })
        .addConditionalEdges(START, (s: any) =>
          [1, 2, 3].map(() => new Send("shift", wrap(structuredClone(s.rows), s))),
        )
        .compile({ checkpointer: open() });
    const rows = Array.from({ length: 50 }, (_, id) => ({ id, due: new Date(0) }));
    const { interrupts } = await compile().invoke({ rows }, thread);
    const answers = Object.fromEntries(interrupts.map(({ id }: any) => [id, true]));
    expect((await compile().invoke(resume(answers), thread)).values.log).toEqual([1, 1, 1]);
  });

  describe("stored outcomes come back in their first order", () => {
    test("so a race has the same winner", async () => {
      const slow = gate();
      const [first, second] = [task("first", () => slow.opened.then(() => "first")), task("second", () => "second")];
      const run = flow(async () => {
        const winner = await Promise.race([first(), second()]);
        slow.open();
        return [winner, interrupt(winner)];
      });
      await run.invoke({});
      expect((await run.invoke(resume(true))).values).toEqual(["second", true]);
    });

    test("so equal calls in concurrent branches each get their own result", async () => {
      let drawn = 0;
      const paid: string[] = [];
      const look = task("look", (ms: number) => sleep(ms));
      const newId = task("newId", () => ++drawn);
      const pay = task("pay", (name: string, id: number) => void paid.push(`${name}${id}`));
      const branch = async (name: string, ms: number) => look(ms).then(async () => pay(name, await newId()));
      const run = flow(() => Promise.all([branch("a", 30), branch("b", 0)]).then(() => interrupt("?")));
      await run.invoke({});
      expect((await run.invoke(resume(true))).status).toBe("done");
      expect(paid).toEqual(["b1", "a2"]);
    });

    test("so a timer that beat a task before a question beats it again", async () => {
      const slow = task("slow", () => sleep(40).then(() => "slow"));
      const run = flow(async () => {
        const winner = await Promise.race([slow(), sleep(5).then(() => "timer")]);
        return interrupt("?") && winner;
      });
      await run.invoke({});
      expect((await run.invoke(resume(true))).values).toBe("timer");
    });

    test.each([
      ["reads to the end", 2, [1, 2]],
      ["leaves early", 1, [1]],
    ])("so code that streams a graph and %s gets the same chunks", async (_, count, values) => {
      const child = chain({ a: () => ({ value: 1 }), b: () => ({ value: 2 }) }).compile();
      const run = flow(async () => {
        const seen = [];
        for await (const { data } of child.stream({})) if (seen.push(data.value) === count && count === 1) break;
        return interrupt("?") && seen;
      });
      await run.invoke({});
      expect((await run.invoke(resume(true))).values).toEqual(values);
    });

    test("and before any that is new", async () => {
      let isReplay = false;
      const [stored, live] = [task("stored", () => "stored"), task("live", () => "live")];
      const run = flow(async () => {
        const winner = await Promise.race(isReplay ? [live(), stored()] : [stored()]);
        isReplay = true;
        return interrupt("?") && winner;
      });
      await run.invoke({});
      expect((await run.invoke(resume(true))).values).toBe("stored");
    });
  });

  describe("a task's error", () => {
    const payment = (storage: object) => {
      const card = vi.fn(() => "card").mockImplementationOnce(() => Promise.reject(new Declined("expired")) as any);
      const invoice = vi.fn((reason: string) => `invoice: ${reason}`);
      const body = async () => {
        const how = await task("card", card)().catch((error) => {
          if (error instanceof Declined) return task("invoice", invoice)(error.reason);
          throw error;
        });
        return interrupt("?") && how;
      };
      return { card, invoice, run: flow(body, {}, storage) };
    };

    test("that was caught is thrown again, with its class and fields", async () => {
      const { card, invoice, run } = payment({ errors: [Declined] });
      await run.invoke({});
      expect((await run.invoke(resume(true))).values).toBe("invoice: expired");
      expect([card.mock.calls.length, invoice.mock.calls.length]).toEqual([1, 1]);
    });

    test("that failed its caller is forgotten, and one that was handled before it is not", async () => {
      const card = vi.fn(() => "card").mockRejectedValueOnce(new Error("declined"));
      const ship = vi.fn(() => "shipped").mockRejectedValueOnce(new Error("down"));
      const run = flow(async () => [
        await task("card", card)().catch(() => task("invoice", () => "invoice")()),
        await task("ship", ship)().catch((cause) => Promise.reject(new Error("cannot ship", { cause }))),
      ]);
      await failure(run.invoke({}), "NODE_FAILED");
      expect((await run.invoke(null)).values).toEqual(["invoice", "shipped"]);
    });

    test("keeps what can be stored of a response, and nothing of the request", async () => {
      const config = { auth: { password: "secret" }, adapter: noop };
      const response = { status: 404, socket: new AbortController(), config };
      const get = task("get", () => Promise.reject(Object.assign(new Error("404"), { response, config })));
      const parse = task("parse", () => z.string().parse(1));
      const run = flow(async () => {
        const [http, zod]: any[] = [await get().catch((error) => error), await parse().catch((error) => error)];
        return interrupt("?") && [{ ...http }, zod instanceof z.ZodError, zod.issues.length];
      });
      await run.invoke({});
      expect((await run.invoke(resume(true))).values).toEqual([{ response: { status: 404 } }, true, 1]);
    });

    test("can be another task's argument", async () => {
      const report = vi.fn((error: Error) => error.message);
      const run = flow(async () => {
        const message = await task("bad", () => Promise.reject(new Error("boom")))().catch(task("report", report));
        return interrupt("?") && message;
      });
      await run.invoke({});
      expect([(await run.invoke(resume(true))).values, report.mock.calls.length]).toEqual(["boom", 1]);
    });

    test("is tried again by its caller's retry", async () => {
      const flaky = vi.fn(() => "ok").mockRejectedValueOnce(new Error("busy"));
      const run = flow(() => task("flaky", flaky)(), { retry: { initialMs: 0 } });
      expect((await run.invoke({})).values).toBe("ok");
    });

    test("that nothing awaits fails its caller", async () => {
      const run = flow(() => void task("lost", () => Promise.reject(new Error("boom")))());
      await failure(run.invoke({}), "NODE_FAILED", "boom");
    });
  });

  describe("a call is known", () => {
    class Account {
      #id: string;
      constructor(id: string) {
        this.#id = id;
      }
      read() {
        return this.#id;
      }
    }
    const codec = { name: "Account", type: Account, encode: (one: Account) => one.read() };
    const codecs = [{ ...codec, decode: (id: string) => new Account(id) }];

    test("by its arguments as a codec stores them", async () => {
      const ids = ["a", "b"];
      const read = vi.fn((account: Account) => account.read());
      const body = async () => {
        const results = await Promise.all(ids.reverse().map((id) => task("read", read)(new Account(id))));
        return interrupt("?") && results;
      };
      const run = flow(body, {}, { codecs });
      await run.invoke({});
      expect([(await run.invoke(resume(true))).values, read.mock.calls.length]).toEqual([["a", "b"], 2]);
    });

    test.each([
      ["an instance", new Account("a")],
      ["a function", noop],
    ])("or is refused before it runs, if one is %s", async (_, argument) => {
      const work = vi.fn();
      const run = flow(() => task("work", work)(argument).catch(noop));
      await failure(run.invoke({}), "UNSTORABLE_VALUE", "task 'work'", "Close over it");
      expect(work).not.toHaveBeenCalled();
    });
  });

  describe("a replay that calls a task with other arguments", () => {
    const drifting = (options?: () => object | undefined) => {
      let clock = 0;
      const ids: string[] = [];
      const send = vi.fn((_to: string, at: number) => ids.push(getRuntime().taskId) && at);
      const run = flow(async () => {
        const sent = await task("send", send, options?.())("ada", ++clock).catch(() => "swallowed");
        return interrupt("?") && sent;
      });
      return { ids, send, run };
    };

    test("is refused before the call, and a key frees its thread", async () => {
      let options: object | undefined;
      const { send, run } = drifting(() => options);
      await run.invoke({});
      await failure(run.invoke(resume(true)), "REPLAY_DIVERGED", "task 'send'", "key");
      options = { key: (to: string) => to };
      expect([(await run.invoke(null)).values, send.mock.calls.length]).toEqual([1, 1]);
    });

    test("is refused if an earlier attempt failed with those arguments", async () => {
      const charge = vi.fn((_: number) => "paid").mockRejectedValueOnce(new Error("busy"));
      const body = async () => (await task("charge", charge)(getRuntime().attempt)) && interrupt("?");
      const run = flow(body, { retry: { initialMs: 0 } });
      await run.invoke({});
      await failure(run.invoke(resume(true)), "REPLAY_DIVERGED");
      expect(charge).toHaveBeenCalledTimes(2);
    });

    test("is refused after a second answer to the same question", async () => {
      const [pay, mail] = [vi.fn(), vi.fn().mockRejectedValueOnce(new Error("down"))];
      const run = flow(() => task("pay", pay)(interrupt("How much?")).then(() => task("mail", mail)()));
      await run.invoke({});
      await failure(run.invoke(resume(100)), "NODE_FAILED");
      await failure(run.invoke(resume(90)), "REPLAY_DIVERGED");
      expect([(await run.invoke(resume(100))).status, pay.mock.calls]).toEqual(["done", [[100]]]);
    });

    test("runs it again if it is repeatable", async () => {
      const { run } = drifting(() => ({ repeatable: true }));
      await run.invoke({});
      expect((await run.invoke(resume(true))).values).toBe(2);
    });

    test("keeps the taskId of a keyed call that had failed", async () => {
      let clock = 0;
      const ids: string[] = [];
      const send = (_: number) => ids.push(getRuntime().taskId) > 1 || Promise.reject(new Error("lost"));
      const run = flow(() => task("send", send, { key: () => "once" })(++clock));
      await failure(run.invoke({}), "NODE_FAILED");
      await run.invoke(null);
      expect(ids).toEqual([ids[0], ids[0]]);
    });

    test("runs it after an update", async () => {
      const quote = task("quote", (amount: number) => amount * 2);
      const builder = single(async (s: any) => ({ log: [await quote(s.value), interrupt("?")] }));
      await builder.compile({ checkpointer: open() }).invoke({ value: 1 }, thread);
      const run = await builder.compile({ checkpointer: open() }).invoke(resume(true, { value: 5 }), thread);
      expect(run.values.log).toEqual([10, true]);
    });

    test("is refused for a graph too, unless the call has a key", async () => {
      let [clock, key]: [number, string | undefined] = [0, undefined];
      const pay = vi.fn(logs);
      const child = single(pay).compile();
      const builder = single(async (_: any, runtime: any) => {
        await runtime.invoke(child, { value: ++clock }, { key });
        return { value: runtime.interrupt("?") };
      });
      const invoke = (input: unknown) => builder.compile({ checkpointer: open() }).invoke(input, thread);
      await invoke({});
      await failure(invoke(resume(true)), "REPLAY_DIVERGED", "key");
      key = "payment";
      expect([(await invoke(null)).values.value, pay.mock.calls.length]).toEqual([true, 1]);
    });
  });

  describe("what has finished stays finished:", () => {
    test("a node whose router throws", async () => {
      const pay = vi.fn(logs);
      const route = vi.fn(() => "b").mockImplementationOnce(() => JSON.parse("{"));
      const builder = single(pay).addNode("b", logs).addConditionalEdges("a", route);
      await failure(builder.compile({ checkpointer: open() }).invoke({}, thread), "NODE_FAILED");
      expect((await builder.compile({ checkpointer: open() }).invoke(null, thread)).values.log).toEqual(["a", "b"]);
      expect(pay).toHaveBeenCalledOnce();
    });

    test("a node that was aborted, and never read its signal", async () => {
      const controller = new AbortController();
      const pay = vi.fn(async () => {
        controller.abort();
        await sleep();
        return { log: ["paid"] };
      });
      const graph = chain({ pay, b: logs }).compile({ checkpointer: open() });
      await failure(graph.invoke({}, { ...thread, signal: controller.signal }), "ABORTED");
      expect((await graph.invoke(null, { ...thread, whenBusy: "wait" })).values.log).toEqual(["paid", "b"]);
      expect(pay).toHaveBeenCalledOnce();
    });

    test("a task that ends after its caller timed out, and before the retry", async () => {
      const charge = vi.fn(() => sleep(60).then(() => "paid"));
      const run = flow(() => task("charge", charge)(), { timeout: 30, retry: { initialMs: 300 } });
      expect([(await run.invoke({})).values, charge.mock.calls.length]).toEqual(["paid", 1]);
    });

    test("an invoked graph's steps, when the graph gets a name", async () => {
      const pay = vi.fn(logs);
      const child = chain({ pay, ask: () => void interrupt("?") });
      await flow(() => child.compile().invoke({})).invoke({});
      await flow(() => child.compile({ name: "payment" }).invoke({})).invoke(resume(true));
      expect(pay).toHaveBeenCalledOnce();
    });

    test("a subgraph's steps, when new input follows its failure", async () => {
      const flaky = vi.fn(logs).mockRejectedValueOnce(new Error("boom"));
      const builder = single(chain({ pay: logs, flaky }).compile());
      await failure(builder.compile({ checkpointer: open() }).invoke({}, thread), "NODE_FAILED");
      const run = await builder.compile({ checkpointer: open() }).invoke({ log: ["again"] }, thread);
      expect(run.values.log).toEqual(["pay", "again", "pay", "flaky"]);
    });

    test("a sibling that did its work at once, before the next has started", async () => {
      const seen: unknown[] = [];
      const block = (state: unknown, runtime: any) => {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
        return logs(state, runtime);
      };
      const reader = parallel({ a: logs, b: logs }).compile({ checkpointer: open() });
      const look = async () => void seen.push((await reader.getState(thread)).values.log);
      await parallel({ a: block, b: look }).compile({ checkpointer: open() }).invoke({}, thread);
      expect(seen).toEqual([["a"]]);
    });
  });

  describe("a task that is called after an open question", () => {
    const effects = () => {
      const ledger: string[] = [];
      return { ledger, call: (name: string) => task(name, () => void ledger.push(name))() };
    };

    test("waits, if the pause is passing through its catch or finally", async () => {
      const { ledger, call } = effects();
      const run = flow(async () => {
        try {
          await call(interrupt<string>("?"));
        } catch (error) {
          await call("refund");
          throw error;
        } finally {
          await call("unlock");
        }
      });
      expect([(await run.invoke({})).status, ledger]).toEqual(["paused", []]);
      expect([(await run.invoke(resume("ship"))).status, ledger]).toEqual(["done", ["ship", "unlock"]]);
    });

    test("runs, if it is another branch's", async () => {
      const { ledger, call } = effects();
      await flow(() => Promise.all([(async () => interrupt("?"))(), call("sibling")])).invoke({});
      expect(ledger).toEqual(["sibling"]);
    });
  });

  test("a loop of quick tasks lets timers run", async () => {
    let isDue = false;
    const tick = task("tick", (count: number) => count + 1);
    const run = flow(async () => {
      setTimeout(() => (isDue = true));
      for (let count = 0; !isDue && count < 50_000; ) count = await tick(count);
      return isDue;
    });
    expect((await run.invoke({})).values).toBe(true);
  });
});
