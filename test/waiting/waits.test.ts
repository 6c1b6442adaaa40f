import { Command, entrypoint, receive, Send, START, sleep, task } from "stepgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { onEachBackend } from "../exactness/backends.js";
import { basic, collect, failure, gate, logs, loose, parallel, saved, single, thread } from "../helpers.js";
import { inbox, pass, steps } from "./support.js";

const DAY = 86_400_000;
const paid = (cents: number) => ({ name: "paid", data: { cents } });
const note = (data: string) => ({ name: "note", data });

onEachBackend((open) => {
  const compile = (builder: any, options?: object) => builder.compile({ name: "g", checkpointer: open(), ...options });
  const count = async (graph: any) => (await collect(graph.getStateHistory(thread))).length;

  describe("sleep", () => {
    test("pauses until a time that no call, restart or deploy moves", async () => {
      let runs = 0;
      const build = (time: string) =>
        compile(
          steps({
            a: (_: any, r: any) => {
              runs++;
              r.sleep(time);
            },
            b: logs,
          }),
        );
      const graph = build("3d");
      const before = Date.now();
      const paused = await graph.invoke({}, thread);
      expect(paused).toMatchObject({ status: "paused", interrupts: [], waits: [{ kind: "sleep", node: "a" }] });
      expect(paused.wakeAt - before).toBeGreaterThan(3 * DAY - 1_000);
      expect(paused.wakeAt - Date.now()).toBeLessThanOrEqual(3 * DAY);

      const checkpoints = await count(graph);
      expect(await build("5d").invoke(null, thread)).toEqual(paused);
      expect([runs, await count(graph)]).toEqual([1, checkpoints]);
      expect(await graph.getState(thread)).toMatchObject({
        wakeAt: paused.wakeAt,
        waits: paused.waits,
        interrupts: [],
      });
      await failure(graph.invoke(new Command({ resume: 1 }), thread), "INVALID_RESUME");
      await failure(graph.invoke(new Command({ resume: { [paused.waits[0].id]: 1 } }), thread), "INVALID_RESUME");
      await failure(graph.invoke({}, thread), "THREAD_PAUSED");

      await graph.endWait(thread);
      expect(await build("5d").invoke(null, thread)).toMatchObject({ status: "done", values: { log: ["b"] } });
    });

    test("ends by the clock, and one that is over already does not pause", async () => {
      const graph = compile(
        steps({
          a: () => {
            sleep(0);
            sleep(new Date(0));
            sleep(30);
          },
          b: logs,
        }),
      );
      await pass(await graph.invoke({}, thread));
      expect(await graph.invoke(null, thread)).toEqual({ status: "done", values: { log: ["b"] }, unmetJoins: [] });
    });

    test("in a loop with random times, sleeps once for each round", async () => {
      const polls: number[] = [];
      const poll = task("poll", (round: number) => void polls.push(round));
      const flow = entrypoint({ name: "g", checkpointer: open() }, async () => {
        for (const round of [1, 2, 3]) {
          await poll(round);
          sleep(DAY + Math.random() * DAY);
        }
        return "end";
      }) as any;
      let result = await flow.invoke(0, thread);
      for (const expected of [[1], [1, 2], [1, 2, 3]]) {
        expect([polls, result.waits.length]).toEqual([expected, 1]);
        await flow.endWait(thread);
        result = await flow.invoke(null, thread);
      }
      expect(result).toMatchObject({ status: "done", values: "end" });
    });

    test("keeps each branch's own time, also a random one", async () => {
      const sent: number[] = [];
      const send = task("send", (days: number) => void sent.push(days));
      const branch = async (days: number) => {
        sleep(days * DAY + Math.random() * 1_000);
        await send(days);
      };
      const graph = compile(single(async () => void (await Promise.all([2, 1, 3, 4].map(branch)))));
      let { waits } = await graph.invoke({}, thread);
      for (const [first, expected] of [
        [1, [1]],
        [0, [1, 2]],
        [1, [1, 2, 4]],
        [0, [1, 2, 4, 3]],
      ] as const) {
        await graph.endWait({ ...thread, id: waits[first].id });
        const left = waits.toSpliced(first, 1);
        ({ waits = [] } = await graph.invoke(null, thread));
        expect([waits, sent]).toEqual([left, expected]);
      }
    });

    test("may follow branches that have slept", async () => {
      const node = async () => {
        await Promise.all(["1d", "2d"].map(branch));
        sleep("3d");
      };
      const graph = compile(single(node));
      await graph.invoke({}, thread);
      await graph.endWait(thread);
      expect(Math.round(((await graph.invoke(null, thread)).wakeAt - Date.now()) / DAY)).toBe(3);
    });

    test("twice in a row beside another branch's is refused, until each has a key", async () => {
      const build = (isKeyed: boolean) => {
        const nap = async (...times: any[]) => times.map((time) => sleep(time, isKeyed ? { key: time } : {}));
        return compile(single(async () => void (await Promise.all([nap("1d", "2d"), nap("5d")]))));
      };
      const [first] = (await build(false).invoke({}, thread)).waits;
      await build(false).endWait({ ...thread, id: first.id });
      await failure(build(false).invoke(null, thread), "REPLAY_DIVERGED", "key");
      const { waits } = await build(true).invoke(null, thread);
      expect(waits.map(({ until }: any) => Math.round((until - Date.now()) / DAY)).sort()).toEqual([2, 5]);
    });

    test("in a loop that catches everything still sleeps one round after another", async () => {
      const rounds = () => {
        for (const _ of [1, 2, 3])
          try {
            sleep("1d");
          } catch {}
      };
      const graph = compile(single(rounds));
      for (const input of [{}, null, null]) {
        expect((await graph.invoke(input, thread)).waits).toHaveLength(1);
        await graph.endWait(thread);
      }
      expect((await graph.invoke(null, thread)).status).toBe("done");
    });

    test("and mail in onError are the handler's own", async () => {
      const wait = (time: any) => {
        sleep(time);
        return receive("note")!.data;
      };
      const node = () => Promise.reject(new Error(String(wait(0))));
      const onError = (error: Error) => ({ log: [error.message, wait("1d")] });
      const graph = compile(loose(basic, { inbox }).addNode("a", node, { onError }).addEdge(START, "a"));
      for (const text of ["1", "2"]) await graph.deliver(note(text), thread);
      expect((await graph.invoke({}, thread)).waits).toMatchObject([{ kind: "sleep" }]);
      await graph.endWait(thread);
      expect((await graph.invoke(null, thread)).values.log).toEqual(["1", "2"]);
    });

    test.each([(days: number) => days * DAY, (days: number) => new Date(Date.UTC(2100, 0, days))])(
      "takes the time that an edit gives it",
      async (toTime) => {
        const graph = compile(single((s: any) => sleep(toTime(s.value))));
        await graph.invoke({ value: 1 }, thread);
        await graph.updateState(thread, { value: 9 });
        await graph.endWait(thread);
        expect((await graph.invoke(null, thread)).wakeAt - Date.now()).toBeGreaterThan(7 * DAY);
        await graph.updateState(thread, { log: ["something else"] });
        await graph.endWait(thread);
        expect((await graph.invoke(null, thread)).status).toBe("done");
      },
    );

    test("works in a task, a subgraph and a graph that a node invokes, and wakes only what is due", async () => {
      const ran: string[] = [];
      const nap = (name: string) => () => {
        ran.push(name);
        sleep("1d");
      };
      const invoked = single(nap("invoked")).compile();
      const graph = compile(
        parallel({
          inTask: () => task("nap", nap("task"))(),
          sub: single(nap("sub")).compile(),
          caller: async (_: any, r: any) => void (await r.invoke(invoked, {})),
        }),
      );
      const { waits } = await graph.invoke({}, thread);
      expect(waits.map(({ path, node }: any) => [...path, node].join()).sort()).toEqual([
        "caller,a",
        "inTask",
        "sub,a",
      ]);
      ran.length = 0;
      await graph.endWait({ ...thread, id: waits.find(({ path }: any) => path[0] === "sub").id });
      expect((await graph.invoke(null, thread)).waits).toHaveLength(2);
      expect(ran).toEqual(["sub"]);
      await graph.endWait(thread);
      expect((await graph.invoke(null, thread)).status).toBe("done");
    });

    test("is not passed by a bare answer, an edit or the lifting of a breakpoint", async () => {
      const held = steps({ first: logs, second: logs }).compile({ interruptBefore: ["second"] });
      const graph = compile(
        parallel({ ask: (_: any, r: any) => ({ value: r.interrupt("?") }), nap: () => sleep("1d"), held }),
      );
      const { wakeAt, interrupts } = await graph.invoke({}, thread);
      expect(interrupts).toHaveLength(1);
      await graph.invoke(new Command({ resume: "yes" }), thread);
      await graph.updateState(thread, { log: ["edit"] });
      expect(await graph.invoke(null, thread)).toMatchObject({ next: ["nap"], wakeAt, values: { value: "yes" } });
    });

    test("of a Send that an edit replaces starts anew", async () => {
      const graph = compile(
        loose()
          .addNode("a", () => {})
          .addNode("nap", (days: number) => sleep(days * DAY), { input: z.number() })
          .addEdge(START, "a")
          .addConditionalEdges("a", (s: any) => new Send("nap", s.value), ["nap"]),
      );
      await graph.invoke({ value: 9 }, thread);
      await graph.updateState(thread, { value: 2 });
      expect(Math.round(((await graph.invoke(null, thread)).wakeAt - Date.now()) / DAY)).toBe(2);
    });
  });

  describe("a deadline", () => {
    const asking = (deadline: any) =>
      compile(
        single((_: any, r: any) => ({ value: r.interrupt("ok?", { deadline, otherwise: "late" }) }), {
          answer: z.boolean(),
        }),
      );

    test("lets an answer in time through", async () => {
      const graph = asking("2d");
      const paused = await graph.invoke({}, thread);
      expect(paused.interrupts).toMatchObject([{ value: "ok?", deadline: paused.wakeAt }]);
      expect(await graph.invoke(null, thread)).toEqual(paused);
      expect((await graph.invoke(new Command({ resume: true }), thread)).values.value).toBe(true);
    });

    test("refuses a late answer, also before anything has woken the run", async () => {
      const graph = asking(20);
      const paused = await graph.invoke({}, thread);
      await pass(paused);
      await failure(graph.invoke(new Command({ resume: true }), thread), "INVALID_RESUME", "too late");
      expect(await graph.invoke(null, thread)).toEqual({
        status: "done",
        values: { log: [], value: "late" },
        unmetJoins: [],
      });
      await failure(
        graph.invoke(new Command({ resume: { [paused.interrupts[0].id]: true } }), thread),
        "INVALID_RESUME",
      );
    });

    test("that has passed cannot be answered after its node fails", async () => {
      const graph = compile(
        single((_: any, r: any) => {
          throw new Error(r.interrupt("ok?", { deadline: "1d", otherwise: "late" }));
        }),
      );
      await graph.invoke({}, thread);
      await graph.endWait(thread);
      await failure(graph.invoke(null, thread), "NODE_FAILED", "late");
      await failure(graph.invoke(new Command({ resume: "yes" }), thread), "INVALID_RESUME");
      await failure(graph.invoke(null, thread), "NODE_FAILED", "late");
    });

    test("that a deploy has removed leaves the question open", async () => {
      const graph = asking("1d");
      await graph.invoke({}, thread);
      await graph.endWait(thread);
      const plain = compile(single((_: any, r: any) => ({ value: r.interrupt("ok?") })));
      expect(await plain.invoke(null, thread)).toMatchObject({ status: "paused", interrupts: [{ value: "ok?" }] });
      expect((await plain.invoke(new Command({ resume: 1 }), thread)).values.value).toBe(1);
    });

    test("of a question that changes on each replay fails, and does not wait for ever", async () => {
      const graph = compile(
        single((_: any, r: any) => void r.interrupt(Math.random(), { deadline: "1d", otherwise: 0 })),
      );
      await graph.invoke({}, thread);
      await graph.endWait(thread);
      await graph.invoke(null, thread);
      await graph.endWait(thread);
      await failure(graph.invoke(null, thread), "UNCLAIMED_ANSWER");
    });
  });

  describe("mail", () => {
    const take = (names: any, options?: object) => (_: any, r: any) => ({
      log: [r.receive(names, options)?.data ?? "none"],
    });

    test("may come before the thread exists, and is taken in order, once", async () => {
      const graph = compile(steps({ a: take("note"), b: take(["note", "paid"]), c: take("note"), d: take("note") }));
      await Promise.all([note("1"), paid(5), note("2")].map((mail) => graph.deliver(mail, thread)));
      expect(await open().getThread("t")).toBeUndefined();
      const paused = await graph.invoke({}, thread);
      expect(paused).toMatchObject({
        values: { log: ["1", { cents: 5 }, "2"] },
        waits: [{ kind: "mail", names: ["note"] }],
      });
      expect(paused.wakeAt).toBeUndefined();
      await failure(graph.endWait(thread), "INVALID_RESUME", "Deliver");
      await graph.deliver(paid(6), thread);
      expect(await graph.invoke(null, thread)).toEqual(paused);
      await graph.deliver(note("3"), thread);
      expect((await graph.getState(thread)).mail).toEqual([paid(6), note("3")]);
      expect((await graph.invoke(null, thread)).values.log.at(-1)).toBe("3");
      expect((await graph.getState(thread)).mail).toEqual([paid(6)]);
    });

    test("is stored once under a requestId, also after it was read and the thread pruned", async () => {
      const graph = compile(steps({ a: take("note") }));
      const deliver = () => graph.deliver(note("once"), { ...thread, requestId: "r" });
      await Promise.all([deliver(), deliver()]);
      await graph.deliver(note("other"), { threadId: "other", requestId: "r" });
      await graph.invoke({}, thread);
      await open().prune({ keepLast: 1 });
      await deliver();
      expect((await graph.getState(thread)).mail).toEqual([]);
      expect((await graph.invoke({}, { threadId: "other" })).values.log).toEqual(["other"]);
    });

    test("that comes after the deadline is left for the next receive, and mail before it wins however late the run", async () => {
      const graph = compile(steps({ a: take("note", { deadline: 20 }), b: take("note") }));
      await pass(await graph.invoke({}, thread));
      await graph.deliver(note("late"), thread);
      expect((await graph.invoke(null, thread)).values.log).toEqual(["none", "late"]);

      const other = { threadId: "other" };
      const patient = compile(steps({ a: take("note", { deadline: "1d" }) }));
      await patient.invoke({}, other);
      await patient.deliver(note("in time"), other);
      await new Promise((resolve) => setTimeout(resolve, 5));
      await patient.endWait(other);
      expect((await patient.invoke(null, other)).values.log).toEqual(["in time"]);
    });

    test.each(["sync", "async", "exit"])("steers a run between its steps (%s)", async (durability) => {
      const look = take("note", { deadline: 0 });
      const graph = compile(steps({ a: look, b: () => graph.deliver(note("turn left"), thread), c: look, d: look }));
      expect((await graph.invoke({}, { ...thread, durability })).values.log).toEqual(["none", "turn left", "none"]);
      expect((await graph.getState(thread)).mail).toEqual([]);
    });

    test("is given again to a node that is retried or replayed, and never to another", async () => {
      const seen: unknown[] = [];
      const node = (_: any, r: any) => {
        seen.push(r.receive("note").data, r.receive("paid", { deadline: 0 }));
        if (seen.length < 6) throw new Error("again");
      };
      const graph = compile(
        loose(basic, { inbox })
          .addNode("a", node, { retry: { maxAttempts: 2, initialMs: 0, retryOn: () => true } })
          .addEdge(START, "a"),
      );
      await graph.deliver(note("1"), thread);
      await graph.deliver(note("2"), thread);
      await failure(graph.invoke({}, thread), "NODE_FAILED");
      await graph.deliver(paid(1), thread);
      expect((await graph.getState(thread)).interrupts).toEqual([]);
      await graph.invoke(null, thread);
      expect(seen).toEqual(["1", undefined, "1", undefined, "1", undefined]);
      expect((await graph.getState(thread)).mail).toEqual([note("2"), paid(1)]);
    });

    test("goes to one of several waiters, and a subgraph's inbox is its parent's too", async () => {
      const graph = compile(
        parallel({ x: steps({ a: take("note") }).compile(), y: () => ({ log: [receive("note")!.data] }) }),
      );
      await graph.invoke({}, thread);
      await graph.deliver(note("1"), thread);
      expect(await graph.invoke(null, thread)).toMatchObject({ values: { log: ["1"] }, waits: [{ kind: "mail" }] });
      await graph.deliver(note("2"), thread);
      expect((await graph.invoke(null, thread)).values.log).toEqual(["1", "2"]);
    });

    test("is not taken by a catch that a pause strays into", async () => {
      const node = () => {
        try {
          return { value: receive("paid").data };
        } catch {
          return { value: receive("note").data };
        }
      };
      const graph = compile(steps({ node }));
      await graph.deliver(note("kept"), thread);
      await graph.invoke({}, thread);
      await graph.invoke(null, thread);
      await graph.deliver(paid(1), thread);
      expect((await graph.invoke(null, thread)).values.value).toEqual({ cents: 1 });
      expect((await graph.getState(thread)).mail).toEqual([note("kept")]);
    });

    test("that came after a fixed deadline is taken by none of the receives that share it", async () => {
      const auction = (s: any) => {
        const log = [];
        for (let bid = receive("note", { deadline: s.value }); bid; bid = receive("note", { deadline: s.value }))
          log.push(bid.data);
        return { log };
      };
      const graph = compile(steps({ auction }));
      for (const text of ["1", "2"]) await graph.deliver(note(text), thread);
      const wakeAt = new Date(Date.now() + 10);
      await pass({ wakeAt });
      await graph.deliver(note("late"), thread);
      expect((await graph.invoke({ value: wakeAt }, thread)).values.log).toEqual(["1", "2"]);
    });

    test("stays with its receive when a deploy adds a name, and is reported if none takes it", async () => {
      const build = (names: string[]) =>
        compile(
          steps({ a: () => ({ value: [names.length > 0 && receive(names)!.data, sleep("1d", { key: "nap" })][0] }) }),
        );
      const results = [];
      for (const names of [["note", "paid"], []]) {
        await build(["note"]).deliver(note("kept"), thread);
        await build(["note"]).invoke({}, thread);
        await build(names).endWait(thread);
        results.push(await build(names).invoke(null, thread));
      }
      expect(results).toMatchObject([{ values: { value: "kept" } }, { unusedAnswers: [{ answer: note("kept") }] }]);
    });

    test("that no longer fits its schema is handed to no node, and is kept", async () => {
      const build = (schema: any) => compile(steps({ a: take("note") }, { inbox: { note: schema } }));
      await build(z.string()).invoke({}, thread);
      await build(z.string()).deliver(note("old"), thread);
      await failure(build(z.number()).invoke(null, thread), "MIGRATION_NEEDED", "'note'");
      expect((await build(z.number().or(z.string())).invoke(null, thread)).values.log).toEqual(["old"]);
    });

    test("in a backlog does not count against the limit of steps, as it would not had it come slowly", async () => {
      const graph = compile(steps({ a: take("note"), b: () => {} }).addEdge("b", "a"));
      for (const text of "abcdef") await graph.deliver(note(text), thread);
      expect((await graph.invoke({}, { ...thread, recursionLimit: 3 })).values.log).toEqual([..."abcdef"]);
    });

    test("stays unread if the call that would have taken it is refused", async () => {
      const ask = (_: any, r: any) => void r.interrupt("?", { answer: z.number() });
      const graph = compile(
        loose(basic, { inbox })
          .addNodes({ ask, wait: take("note") })
          .addEdge(START, "ask")
          .addEdge(START, "wait"),
      );
      await graph.invoke({}, thread);
      await graph.deliver(note("kept"), thread);
      await failure(graph.invoke(new Command({ resume: "no number" }), thread), "INVALID_ANSWER");
      expect((await graph.getState(thread)).mail).toEqual([note("kept")]);
      expect(await graph.invoke(new Command({ resume: 1 }), thread)).toMatchObject({
        status: "done",
        values: { log: ["kept"] },
      });
    });

    test("is used once by a run that is aborted and carried on", async () => {
      const [took, stop] = [gate(), new AbortController()];
      const node = async (_: any, r: any) => {
        const { data } = r.receive("note");
        took.open();
        if (!stop.signal.aborted) await new Promise((_, reject) => r.signal.addEventListener("abort", reject));
        return { log: [data] };
      };
      const graph = compile(steps({ a: node }));
      for (const text of ["1", "2"]) await graph.deliver(note(text), thread);
      const running = graph.invoke({}, { ...thread, signal: stop.signal });
      await took.opened;
      stop.abort();
      await failure(running, "ABORTED");
      expect((await graph.invoke(null, { ...thread, whenBusy: "wait" })).values.log).toEqual(["1"]);
      expect((await graph.getState(thread)).mail).toEqual([note("2")]);
    });

    test("is validated, goes with its thread, and has a limit", async () => {
      const graph = compile(steps({ a: logs }));
      await graph.invoke({}, thread);
      await failure(graph.deliver({ name: "payd", data: {} }, thread), "INVALID_MAIL", "Did you mean 'paid'");
      await failure(graph.deliver({ name: "paid", data: { cents: "5" } }, thread), "INVALID_MAIL", "cents");
      await failure(graph.deliver(paid(1), {}), "INVALID_OPTION", "threadId");
      await failure(graph.deliver(paid(1), { ...thread, requestID: "r" }), "INVALID_OPTION", "requestId");
      await failure(graph.deliver(note("x".repeat(64_000_000)), thread), "QUEUE_FULL", "64 MB");
      expect((await graph.getState(thread)).mail).toEqual([]);
      await graph.deliver(paid(1), thread);
      await open().deleteThread("t");
      await graph.invoke({}, thread);
      expect((await graph.getState(thread)).mail).toEqual([]);
    });
  });
});

test("a thread holds 10,000 pieces of unread mail, and a run takes them all", async () => {
  const drain = (_: any, r: any) => {
    let value = 0;
    while (r.receive("note", { deadline: 0 })?.data === String(value)) value++;
    return { value };
  };
  const graph = steps({ drain }).compile({ name: "g", ...saved() });
  for (let n = 0; n < 10_000; n++) await graph.deliver(note(String(n)), thread);
  await failure(graph.deliver(note("more"), thread), "QUEUE_FULL", "10000");
  expect((await graph.invoke({}, thread)).values.value).toBe(10_000);
  await graph.deliver(note("more"), thread);
});

test.each([
  [(r: any) => r.sleep("3 days"), "INVALID_OPTION", '"3 days"'],
  [(r: any) => r.sleep(-1), "INVALID_OPTION", "from 0 up"],
  [(r: any) => r.sleep(Number.NaN), "INVALID_OPTION", "NaN"],
  [(r: any) => r.sleep(), "INVALID_OPTION", "undefined"],
  [(r: any) => r.sleep(new Date("never")), "INVALID_OPTION", "invalid Date"],
  [(r: any) => r.sleep(Date.now() + 5), "INVALID_OPTION", "pass a Date"],
  [(r: any) => r.sleep(1, { deadline: 1 }), "INVALID_OPTION", "no option"],
  [(r: any) => r.interrupt(1, { deadline: 1 }), "INVALID_OPTION", "otherwise"],
  [(r: any) => r.interrupt(1, { otherwise: 1 }), "INVALID_OPTION", "deadline"],
  [(r: any) => r.receive([]), "INVALID_OPTION", "name"],
  [(r: any) => r.receive("payd"), "INVALID_MAIL", "Did you mean 'paid'"],
])("%s fails its node, whatever that catches", async (call, code, text) => {
  const node = (_: any, r: any) => {
    try {
      call(r);
    } catch {}
  };
  const graph = steps({ node }).compile({ name: "g", ...saved() });
  await failure(graph.invoke({}, thread), code, text);
  expect((await graph.getState(thread)).waits).toEqual([]);
});

test("a graph that waits needs a checkpointer and a name", async () => {
  await failure(
    single(() => sleep(1))
      .compile()
      .invoke({}),
    "MISSING_CHECKPOINTER",
  );
  await failure(
    single(() => sleep(1))
      .compile(saved())
      .invoke({}, thread),
    "INVALID_GRAPH",
    "name",
  );
  await failure(
    () =>
      loose(basic, { inbox: { "~x": z.string() } })
        .addNode("a", logs)
        .addEdge(START, "a")
        .compile(),
    "INVALID_GRAPH",
    "inbox",
  );
});

const branch = async (time: any) => sleep(time);
const handler = () => {
  try {
    sleep("1d");
  } catch {
    sleep("1h");
  }
};

test.each([
  ["a catch", handler, 1],
  ["a catch in an async function", async () => handler(), 1],
  ["a branch", () => Promise.all(["1d", "1h"].map(branch)), 2],
  ["a branch of an async function", async () => void (await Promise.all(["1d", "1h"].map(branch))), 2],
])(
  "a sleep in %s, behind an open one, begins only if it is a branch, in a node, a task and an entrypoint",
  async (_, code, count) => {
    const options = () => ({ name: "g", ...saved() });
    const graphs = [
      single(code).compile(options()),
      entrypoint(options(), code as any),
      entrypoint(options(), () => task("t", code as any)()),
    ];
    for (const graph of graphs) expect((await graph.invoke({}, thread)).waits).toHaveLength(count);
  },
);
