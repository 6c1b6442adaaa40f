import {
  Command,
  entrypoint,
  interrupt,
  lastValue,
  list,
  MemoryCheckpointer,
  Send,
  START,
  StateGraph,
  sleep,
  task,
  typed,
  untracked,
} from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { checkReplay, DEADLINE, mockClock, trackEffect } from "stepgraph/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { onEachBackend } from "../exactness/backends.js";

const DAY = 86_400_000;
const thread = { threadId: "t" };
const inbox = { paid: z.number() };
const around = (node: any, options: object = {}, compile: object = {}): any =>
  StateGraph.dynamic({ log: list<unknown>() }, { inbox })
    .addNode("a", node, options)
    .addEdge(START, "a")
    .compile(compile);
const later = () => new Promise((resolve) => setTimeout(resolve, 3));

onEachBackend((open) => {
  describe("mockClock", () => {
    const create = (node: any) => around(node, {}, { name: "g", checkpointer: open() });

    test("ends a sleep of three days after three days, and no sooner", async () => {
      const graph = create(() => {
        sleep("3d");
        sleep("1d");
      });
      const clock = mockClock(graph);
      await graph.invoke({}, thread);
      clock.advance("71h");
      const first = await graph.invoke(null, thread);
      expect(first.wakeAt - +clock.now()).toBeCloseTo(DAY / 24, -5);
      clock.advance("1h");
      const second = await graph.invoke(null, thread);
      expect(second.wakeAt - +clock.now()).toBeCloseTo(DAY, -5);
      clock.advance(second.wakeAt);
      expect((await graph.invoke(null, thread)).status).toBe("done");
    });

    test("lets a deadline pass, so that a later answer or later mail is too late", async () => {
      const graph = create((_: any, { receive }: any) => ({
        log: [
          interrupt("ok?", { deadline: "1d", otherwise: "late" }),
          receive("paid", { deadline: "1h" })?.data ?? "unpaid",
        ],
      }));
      const clock = mockClock(graph);
      await graph.invoke({}, thread);
      clock.advance("1d");
      await expect(graph.invoke(new Command({ resume: true }), thread)).rejects.toThrow("too late");
      await graph.invoke(null, thread);
      clock.advance("2h");
      await graph.deliver({ name: "paid", data: 5 }, thread);
      expect((await graph.invoke(null, thread)).values.log).toEqual(["late", "unpaid"]);
    });

    test("moves a runner's sleeps, delayed runs and schedules, also of a runner that was there first", async () => {
      const ran: string[] = [];
      const graph = create((s: any) => {
        if (s.log[0] === "sleeper") sleep("3d");
        ran.push(s.log[0]);
      });
      const schedules = { yearly: { graph: "g", cron: "0 0 29 2 *", timeZone: "UTC", input: { log: ["scheduled"] } } };
      const runner = createRunner({ graphs: { g: graph }, schedules, onError: (error) => expect.fail(String(error)) });
      const clock = mockClock(graph);
      const tick = async (time: any) => {
        clock.advance(time);
        await runner.tick();
        return ran.splice(0);
      };
      await runner.start("g", { log: ["sleeper"] }, thread);
      await runner.tick();
      clock.advance("2d");
      await runner.start("g", { log: ["delayed"] }, { threadId: "u", at: "2d" });
      const rounds = [await tick("23h"), await tick("1h"), await tick("1d")];
      expect(rounds.map((names) => names.filter((name) => name !== "scheduled"))).toEqual([
        [],
        ["sleeper"],
        ["delayed"],
      ]);
      expect(await tick("1500d")).toEqual(["scheduled"]);
    });

    test("takes no thread from a run, moves no other checkpointer, and can be undone", async () => {
      const checkpointer = open();
      const clock = mockClock(checkpointer);
      const graph = around(
        async () => {
          clock.advance("1w");
          await expect(graph.invoke({}, thread)).rejects.toMatchObject({ code: "THREAD_BUSY" });
        },
        {},
        { checkpointer },
      );
      await graph.invoke({}, thread);
      const wakeIn = async (one: any, threadId: string) =>
        (await around(() => sleep("1d"), {}, { name: "g", checkpointer: one }).invoke({}, { threadId })).wakeAt -
        Date.now();
      expect(await wakeIn(checkpointer, "a")).toBeCloseTo(8 * DAY, -5);
      expect(await wakeIn(open(), "b")).toBeCloseTo(DAY, -5);
      expect(mockClock(graph)).toBe(clock);
      clock.restore();
      expect(await wakeIn(checkpointer, "c")).toBeCloseTo(DAY, -5);
    });
  });

  describe("checkReplay", () => {
    const check = (node: any, options: object = {}, nodeOptions?: object) =>
      checkReplay(around(node, nodeOptions), {}, { checkpointer: open(), ...options }) as Promise<any>;

    test("crashes a sound run at every point, runs each task once, and gives its result", async () => {
      const charge = vi.fn();
      const effect = trackEffect("charge", charge);
      const newId = task("newId", () => Math.random());
      const pay = task("pay", (id: number) => effect(id));
      const node = vi.fn(async (_: any, { receive }: any) => {
        const id = await newId();
        await pay(id);
        const answers = [interrupt({ id }), interrupt("more?", { deadline: "1d", otherwise: "late" })];
        sleep("3d");
        const { data } = receive("paid");
        await pay(id);
        effect("last");
        return { log: [...answers, data] };
      });
      const result = await check(node, { answers: ["yes", DEADLINE], mail: [{ name: "paid", data: 5 }] });
      // After the input, three tasks, and the start and the end of four waits.
      expect(result).toMatchObject({ status: "done", values: { log: ["yes", "late", 5] }, crashes: 12, pauses: 4 });
      expect(charge).toHaveBeenCalledTimes(3);
      expect(node).toHaveBeenCalledTimes(12);
    });

    test("names a task whose arguments drift", async () => {
      const pay = task("pay", (_: number) => {});
      await expect(check(() => pay(Date.now()))).rejects.toThrow("called task 'pay' with other arguments");
    });

    test("names a task that a replay leaves out, or calls by another name", async () => {
      let runs = 0;
      const mail = task("mail", () => {});
      await expect(check(async () => void (runs++ === 0 && (await mail())))).rejects.toMatchObject({
        code: "REPLAY_DIVERGED",
        message: expect.stringContaining("Node 'a' was replayed, and did not call task 'mail'"),
      });
      await expect(check(() => task(`step ${runs++}`, () => {})())).rejects.toThrow("did not call task 'step 2'");
    });

    test.each([[["yes"]], [[]]])("names a question that drifts, with the answers %j", async (answers) => {
      let runs = 0;
      await expect(check(() => void interrupt({ offer: runs++ }), { answers })).rejects.toThrow(
        "Node 'a' was replayed, and did not ask { offer: 0 }",
      );
    });

    test.each<[string, (send: () => void) => unknown, string]>([
      ["a question", (send) => [send(), interrupt("ok?")].length, "Node 'a'"],
      ["a sleep", (send) => [send(), sleep("1d")].length, "Node 'a'"],
      ["a task", async (send) => [send(), await task("next", () => {})()].length, "Node 'a'"],
      [
        "a task that fails",
        async (send) => [send(), await task("next", () => expect.fail())().catch(() => {})].length,
        "Node 'a'",
      ],
      ["a question in its task", (send) => task("ask", () => [send(), interrupt("ok?")])(), "Task 'ask' in node 'a'"],
    ])("names an effect before %s, and stops the repeat", async (_, body, who) => {
      const send = vi.fn();
      const tracked = trackEffect("send", send);
      await expect(check(async () => void (await body(tracked)))).rejects.toMatchObject({
        code: "REPEATED_EFFECT",
        message: expect.stringContaining(`${who} was replayed, and repeated the effect 'send'`),
      });
      expect(send).toHaveBeenCalledTimes(1);
    });

    test("allows what no library can prevent: work that a crash cuts off, and a retry", async () => {
      const send = trackEffect("send");
      let failures = 0;
      const graph = new StateGraph({ log: list<number>() })
        .addNode(
          "each",
          async (n) => {
            send();
            if (n === 0 && failures++ === 0) throw new Error("flaky");
            for (let i = 0; i < n; i++) await later();
            return { log: [n] };
          },
          { input: typed<number>(), retry: { initialMs: 1, retryOn: () => true } },
        )
        .addConditionalEdges(START, () => [0, 2, 9].map((n) => new Send("each", n)))
        .compile();
      const { values, crashes } = await checkReplay(graph, {}, { checkpointer: open() });
      expect(values.log).toEqual([0, 2, 9]);
      expect(crashes).toBeGreaterThan(1);
    });

    test("goes through subgraphs, graphs that a node invokes, and breakpoints", async () => {
      const create = (ask: () => unknown) => {
        const inner = StateGraph.dynamic({ log: list<unknown>() })
          .addSequence({ one: () => ({ log: [1] }), two: () => ({ log: [ask()] }) })
          .addEdge(START, "one")
          .compile({ interruptBefore: ["two"] });
        return around(around(async (_: any, { invoke }: any) => (await invoke(inner, {})).values));
      };
      const options = { checkpointer: open(), answers: ({ value }: any) => `${value}!` };
      expect(
        (
          await checkReplay(
            create(() => interrupt("hi")),
            {},
            options,
          )
        ).values,
      ).toEqual({ log: [1, "hi!"] });
      await expect(
        checkReplay(
          create(() => interrupt(Math.random())),
          {},
          options,
        ),
      ).rejects.toThrow("Node 'two' was replayed");
    });

    test("checks an entrypoint, and leaves its thread in the given checkpointer", async () => {
      const checkpointer = open();
      const double = task("double", (n: number) => 2 * n);
      const workflow = entrypoint({ name: "w" }, async (n: number) =>
        (await Promise.all([double(n), double(n + 1)])).join(),
      );
      expect((await checkReplay(workflow, 1, { checkpointer, ...thread })).values).toBe("2,4");
      expect((await checkpointer.getThread("t"))?.status).toBe("done");
      await expect(checkReplay(workflow, 1, { checkpointer, ...thread })).rejects.toThrow("a new thread");
    });

    test("by default uses only the codecs of the graph's own checkpointer", async () => {
      class Money {
        constructor(readonly cents: number) {}
      }
      const codecs = [
        {
          name: "Money",
          test: (v: unknown) => v instanceof Money,
          encode: (m: any) => m.cents,
          decode: (c: any) => new Money(c),
        },
      ];
      const checkpointer = open({ codecs });
      const graph = around(
        async () => ({ log: [await task("price", () => new Money(5))()] }),
        {},
        { name: "g", checkpointer },
      );
      expect(((await checkReplay(graph, {}, thread)) as any).values.log).toEqual([new Money(5)]);
      expect(await checkpointer.getThread("t")).toBeUndefined();
    });
  });
});

describe("checkReplay", () => {
  test("shows that an untracked value does not survive a crash", async () => {
    const graph = new StateGraph({ client: untracked<object>(), has: lastValue<boolean>().optional() })
      .addSequence({ open: () => ({ client: {} }), use: (s) => ({ has: s.client !== undefined }) })
      .addEdge(START, "open")
      .compile();
    expect((await checkReplay(graph, {})).values.has).toBe(false);
  });

  test("gives a paused result for what it has no answer or mail for", async () => {
    expect(
      await checkReplay(
        around(() => void interrupt("ok?")),
        {},
      ),
    ).toMatchObject({ status: "paused", interrupts: [{ value: "ok?" }] });
    expect(
      await checkReplay(
        around((_: any, { receive }: any) => void receive("paid")),
        {},
      ),
    ).toMatchObject({ status: "paused" });
  });

  test("names a question that drifts while its deadline passes", async () => {
    let count = 0;
    const create = (ask: () => unknown) => around(() => void interrupt(ask(), { deadline: "1d", otherwise: null }));
    const check = (ask: () => unknown) => checkReplay(create(ask), {}, { answers: [DEADLINE] });
    await expect(check(() => count++)).rejects.toThrow("Node 'a' was replayed, and did not ask 0 as it had before");
    expect((await check(() => 0)).status).toBe("done");
  });

  test("sees an effect that a replay repeats through a run on another thread", async () => {
    const bill = around(trackEffect("bill"), {}, { checkpointer: new MemoryCheckpointer() });
    const create = (options: object) => around(() => bill.invoke({}, options).then(() => void interrupt("ok?")));
    const check = (options: object) => checkReplay(create(options), {}, { answers: [true] });
    await expect(check({ threadId: "a" })).rejects.toThrow("Node 'a' was replayed, and repeated the effect 'bill'");
    expect((await check({ threadId: "b", requestId: "once" })).status).toBe("done");
  });

  test("passes a question with a key, and a task that is repeatable", async () => {
    const look = task("look", (_: number) => {}, { repeatable: true });
    const graph = around(async () => {
      await look(Math.random());
      interrupt(Math.random(), { key: "k" });
    });
    expect((await checkReplay(graph, {}, { answers: [true] })).status).toBe("done");
  });

  const send = trackEffect("send");
  const work = task("work", async (n: number) => {
    send();
    for (let i = 0; i < n; i++) await later();
    return n;
  });
  const decline = task("decline", () => Promise.reject(new Error("declined")));
  const child = around(async () => ({ log: [await work(0), interrupt("inner?")] }));
  const write = (value: Promise<unknown>) => value.then((one) => ({ log: [one] }));
  test.each<[string, any, unknown, object?]>([
    ["does not await a task", async () => void [work(0), work(1)], undefined],
    [
      "starts a task after a timer, and does not await it",
      () => later().then(() => void [work(0), work(1)]),
      undefined,
    ],
    ["races tasks", () => write(Promise.race([work(9), work(0)])), 0],
    ["runs equal tasks side by side", () => write(Promise.all([work(1), work(1), work(0)])), [1, 1, 0]],
    ["waits between tasks in one branch", () => write(Promise.all([work(0), later().then(() => work(1))])), [0, 1]],
    ["asks in one branch", () => write(Promise.all([work(2), work(0).then(() => interrupt("ok?"))])), [2, true]],
    ["asks in two branches", () => write(Promise.all([1, 2].map(async (n) => interrupt(n)))), [true, true]],
    ["makes up for a task that fails", () => write(decline().catch(() => work(0))), 0],
    [
      "cleans up after a question",
      () =>
        write(
          work(0)
            .then(() => interrupt("ok?"))
            .finally(() => work(1)),
        ),
      true,
    ],
    [
      "invokes a graph twice",
      (_: any, { invoke }: any) =>
        write(
          invoke(child, {})
            .then(() => invoke(child, {}))
            .then(({ values }: any) => values.log),
        ),
      [0, true],
    ],
    [
      "is rescued",
      () => work(0).then(() => decline()),
      true,
      { onError: () => write(work(1).then(() => interrupt("ok?"))) },
    ],
    ["is cached", () => write(work(0)), 0, { cache: {} }],
  ])("passes a node that %s", async (_, node, logged, options) => {
    const result: any = await checkReplay(around(node, options), {}, { answers: () => true });
    expect([result.status, result.values.log[0]]).toEqual(["done", logged]);
    expect(result.crashes).toBeGreaterThan(1);
  });

  test("works under fake timers", async () => {
    vi.useFakeTimers();
    try {
      expect(
        (
          await checkReplay(
            around(() => sleep("3d")),
            {},
          )
        ).status,
      ).toBe("done");
    } finally {
      vi.useRealTimers();
    }
  });

  test.each<[string, any, any, string]>([
    ["the run's own error", () => Promise.reject(new Error("boom")), {}, "boom"],
    ["an answer too many", () => {}, { answers: [1] }, "never asked for the last answer"],
    ["mail too much", () => {}, { mail: [{ name: "paid", data: 1 }] }, "never waited for the mail 'paid'"],
    ["a deadline that is not there", () => void interrupt(1), { answers: [DEADLINE] }, "has no deadline"],
    ["an endless run", () => new Command({ goto: "a" }), { maxStops: 5 }, "stopped 5 times"],
    ["an unknown option", () => {}, { answer: [] }, "Did you mean 'answers'?"],
  ])("rejects for %s", async (_, node, options, message) => {
    await expect(checkReplay(around(node), {}, options)).rejects.toThrow(message);
  });
});

test("mockClock refuses a graph that stores nothing, and a time that is none", () => {
  expect(() => mockClock(around(() => {}))).toThrow("no checkpointer");
  expect(() => mockClock({} as any)).toThrow("a compiled graph or a checkpointer");
  expect(() =>
    mockClock(around(() => {}, {}, { name: "g", checkpointer: new MemoryCheckpointer() })).advance("3 days" as any),
  ).toThrow('"3d"');
});
