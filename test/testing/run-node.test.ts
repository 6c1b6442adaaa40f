import {
  Command,
  END,
  getRuntime,
  interrupt,
  isLastStep,
  lastValue,
  list,
  MemoryCheckpointer,
  MemoryStore,
  Overwrite,
  reducer,
  Send,
  START,
  StateGraph,
  task,
  typed,
} from "stepgraph";
import { DEADLINE, runNode, withNodes } from "stepgraph/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";

const state = {
  topic: z.string(),
  tone: z.string().default("dry"),
  draft: z.string().trim().optional(),
  log: list<string>(),
};
const around = (node: any, options: object = {}, schemas: object = {}, compile: object = {}): any =>
  StateGraph.dynamic(state, schemas)
    .addNode("a", node, options)
    .addNode("b", () => expect.fail("b ran"))
    .addEdge(START, "a")
    .addEdge("a", "b")
    .compile(compile);
const given = { state: { topic: "tides" } };

describe("runNode", () => {
  test("gives what one node writes, parsed, and the state after its reducers", async () => {
    const graph = around((s: any) => ({ draft: ` ${s.tone} ${s.topic} `, log: ["wrote"] }));
    expect(await runNode(graph, "a", { state: { topic: "tides", log: ["began"] } })).toEqual({
      status: "done",
      update: { draft: "dry tides", log: ["wrote"] },
      values: { topic: "tides", tone: "dry", draft: "dry tides", log: ["began", "wrote"] },
      goto: [],
      events: [],
      interrupts: [],
      answered: [],
      sleeps: [],
    });
  });

  test("takes the state as a node reads it, and leaves the test's own objects alone", async () => {
    const graph = new StateGraph({
      n: z.string().transform(Number),
      sum: reducer(
        (a: number, b: number) => a + b,
        () => 100,
      ),
      item: lastValue<{ x: number }>(),
    })
      .addNode("a", (s) => ({ sum: s.n + s.item.x }))
      .addEdge(START, "a")
      .compile();
    const item = { x: 1 };
    expect((await runNode(graph, "a", { state: { n: 2, sum: 5, item } })).values.sum).toBe(8);
    expect(Object.isFrozen(item)).toBe(false);
  });

  test("lists where its Commands, Sends and routers go, END included", async () => {
    const goto = async (node: any, options?: object) => (await runNode(around(node, options), "a", given)).goto;
    expect(await goto(() => new Command({ goto: END }))).toEqual([END]);
    expect(await goto(async () => [new Command({ goto: "b" }), new Send("b", { topic: "x" })])).toEqual([
      "b",
      new Send("b", { topic: "x" }),
    ]);
    expect(await goto(() => Promise.reject(new Error("no")), { onError: () => new Command({ goto: END }) })).toEqual([
      END,
    ]);
    const routed = new StateGraph(state)
      .addNode("a", (s) => ({ draft: s.topic }))
      .addNode("b", () => {})
      .addEdge(START, "a")
      .addConditionalEdges("a", (s) => s.draft === "tides", { true: "b", false: END })
      .compile();
    expect((await runNode(routed, "a", given)).goto).toEqual(["b"]);
    expect((await runNode(routed, "a", { state: { topic: "x" } })).goto).toEqual([END]);
  });

  test("shows several writes to one key as one", async () => {
    const { update } = await runNode(
      around(() => [{ log: ["a"] }, { log: ["b"], draft: "d" }]),
      "a",
      given,
    );
    expect(update).toEqual({ log: ["a", "b"], draft: "d" });
    const replaced = await runNode(
      around(() => ({ log: new Overwrite(["c"]) })),
      "a",
      { state: { topic: "", log: ["a"] } },
    );
    expect(replaced.values.log).toEqual(["c"]);
  });

  test("answers each question in turn, runs the node once, and pauses when the answers run out", async () => {
    const graph = around(
      async (_: any, { emit }: any) => {
        emit("start");
        const first = interrupt("one?");
        const second = await task("ask", () => interrupt("two?"))();
        emit("end");
        return { log: [first, second] };
      },
      { answer: z.string().transform(async (text) => text.toUpperCase()) },
    );
    expect(await runNode(graph, "a", { ...given, answers: ["x", "y"] })).toMatchObject({
      update: { log: ["X", "Y"] },
      events: ["start", "end"],
      interrupts: [],
      answered: [
        { value: "one?", answer: "x" },
        { value: "two?", answer: "y" },
      ],
    });
    const paused = await runNode(graph, "a", { ...given, answers: ["x"] });
    expect(paused).toMatchObject({ status: "paused", events: ["start"], interrupts: [{ node: "a", value: "two?" }] });
    expect(paused.update).toEqual({});
    await expect(runNode(graph, "a", { ...given, answers: [1] })).rejects.toMatchObject({ code: "INVALID_ANSWER" });
    await expect(runNode(graph, "a", { ...given, answers: ["x", "y", "z"] })).rejects.toThrow(
      "never asked for the last answer",
    );
  });

  test("gives a retry the answers that the first attempt had", async () => {
    const node = (_: any, { attempt, interrupt }: any) => {
      const answer = interrupt("ok?");
      if (attempt === 1) throw new Error("flaky");
      return { log: [answer] };
    };
    const graph = around(node, { retry: { maxAttempts: 2, initialMs: 1, retryOn: () => true } });
    expect((await runNode(graph, "a", { ...given, answers: ["yes"] })).update).toEqual({ log: ["yes"] });
  });

  test("repeats a finished task in a retry only if a run would, which is without a checkpointer", async () => {
    const count = async (compile: object) => {
      let calls = 0;
      const charge = task("charge", () => ++calls);
      const node = async (_: any, { attempt }: any) => {
        const log = [`${await charge()}`, `${await charge()}`];
        if (attempt === 1) throw new Error("down");
        return { log };
      };
      return (await runNode(around(node, { retry: { initialMs: 1 } }, {}, compile), "a", given)).update.log;
    };
    expect(await count({ checkpointer: new MemoryCheckpointer() })).toEqual(["1", "2"]);
    expect(await count({})).toEqual(["3", "4"]);
  });

  class Client {}
  test.each<[string, any, unknown[]?]>([
    ["a write", () => ({ log: [new Client()] })],
    ["a payload", () => new Send("b", { topic: new Client() })],
    ["a task's argument", () => task("t", (_: Client) => {})(new Client())],
    ["a task's result", () => task("t", () => new Client())().then(() => {})],
    ["an answer", () => void interrupt("which?"), [new Client()]],
    [
      "a subgraph's own state",
      StateGraph.dynamic({ own: list() })
        .addNode("x", () => ({ own: [new Client()] }))
        .addEdge(START, "x")
        .compile(),
    ],
  ])("refuses %s that the graph's checkpointer could not store", async (_, node, answers = []) => {
    const run = (compile: object) => runNode(around(node, {}, {}, compile), "a", { ...given, answers });
    await expect(run({ checkpointer: new MemoryCheckpointer() })).rejects.toMatchObject({ code: "UNSTORABLE_VALUE" });
    expect((await run({})).status).toBe("done");
  });

  test("freezes an answer as a run does, and leaves the test's own object alone", async () => {
    const answer = { items: [] };
    const graph = around(() => void (interrupt("which?") as any).items.push(1));
    await expect(runNode(graph, "a", { ...given, answers: [answer] })).rejects.toThrow("not extensible");
    expect(Object.isFrozen(answer)).toBe(false);
  });

  test("skips sleeps, hands over mail, and lets deadlines pass", async () => {
    const inbox = { paid: z.string().transform(Number), other: z.null() };
    const graph = around(
      (_: any, { sleep, receive, interrupt }: any) => {
        sleep("3d");
        const verdict = interrupt("ok?", { deadline: "1d", otherwise: "late" });
        return { log: [verdict, typeof receive("paid").data, String(receive("paid", { deadline: "1h" }))] };
      },
      {},
      { inbox },
    );
    const mail = [
      { name: "other", data: null },
      { name: "paid", data: "5" },
    ];
    expect(await runNode(graph, "a", { ...given, answers: [DEADLINE], mail })).toMatchObject({
      update: { log: ["late", "number", "undefined"] },
      sleeps: [3 * 86_400_000],
    });
    expect(await runNode(graph, "a", { ...given, answers: ["yes"] })).toMatchObject({
      status: "paused",
      interrupts: [],
    });
    await expect(runNode(graph, "a", { ...given, mail: [{ name: "payd", data: "5" }] })).rejects.toThrow(
      "Did you mean 'paid'?",
    );
    await expect(
      runNode(
        around(() => void interrupt("ok?")),
        "a",
        { ...given, answers: [DEADLINE] },
      ),
    ).rejects.toThrow("has no deadline");
  });

  test("hands on the context, the store and the thread's id, and stores nothing", async () => {
    const [checkpointer, store] = [new MemoryCheckpointer(), new MemoryStore()];
    const node = async (_: any, { store, threadId }: any) => {
      await store.put(["users"], threadId, { name: await task("read", () => getRuntime<any>().context.user)() });
    };
    const graph = around(node, {}, { context: z.object({ user: z.string().default("ada") }) }, { checkpointer });
    await runNode(graph, "a", { ...given, context: {}, store, threadId: "t" });
    expect((await store.get(["users"], "t"))?.value).toEqual({ name: "ada" });
    expect(await checkpointer.getThread("t")).toBeUndefined();
    await expect(runNode(graph, "a", given)).rejects.toMatchObject({ code: "INVALID_CONTEXT" });
  });

  test("parses a payload", async () => {
    const graph = new StateGraph(state)
      .addNode("a", (n) => ({ log: [`${n + 1}`] }), { input: z.string().transform(Number) })
      .addConditionalEdges(START, () => new Send("a", "1"))
      .compile();
    expect((await runNode(graph, "a", { payload: "2" })).update).toEqual({ log: ["3"] });
    await expect(runNode(graph, "a", { payload: 2 as any })).rejects.toThrow("wrong payload to 'a'");
    await expect(runNode(graph, "a", given as any)).rejects.toThrow("needs a payload");
  });

  test("runs a subgraph node, and a node that hands over to the graph around it", async () => {
    const child = new StateGraph(state, { events: typed<string>() })
      .addNode(
        "ask",
        (_, { interrupt, emit }) => {
          emit("asking");
          return new Command({ graph: Command.PARENT, goto: "b", update: { log: [interrupt("who?")] } });
        },
        { answer: z.string() },
      )
      .addEdge(START, "ask")
      .compile();
    expect(await runNode(around(child), "a", { ...given, answers: ["me"] })).toMatchObject({
      update: { log: ["me"] },
      goto: ["b"],
      events: ["asking"],
    });
    expect((await runNode(around(child), "a", given)).interrupts).toMatchObject([{ node: "ask", path: ["a"] }]);
    expect(await runNode(child, "ask", { ...given, answers: ["me"] })).toMatchObject({
      goto: [],
      parent: { update: { log: ["me"] }, goto: ["b"] },
    });
  });

  test("says how many steps are left", async () => {
    const graph = new StateGraph({ isLast: isLastStep(), log: list<boolean>() })
      .addNode("a", (s) => ({ log: [s.isLast] }))
      .addEdge(START, "a")
      .compile();
    expect((await runNode(graph, "a")).update.log).toEqual([false]);
    expect((await runNode(graph, "a", { recursionLimit: 1 })).update.log).toEqual([true]);
  });

  test("never gives a cached result", async () => {
    const node = vi.fn(() => ({ draft: "d" }));
    const graph = around(node, { cache: {} });
    for (const _ of [1, 2]) await runNode(graph, "a", given);
    expect(node).toHaveBeenCalledTimes(2);
  });

  test.each<[string, any, any, string]>([
    ["an error of the node's", around(() => Promise.reject(new Error("boom"))), given, "boom"],
    ["a write that a schema refuses", around(() => ({ draft: 1 })), given, "'draft'"],
    [
      "a goto that is not declared",
      around(() => new Command({ goto: "a" }), { ends: ["b"] }),
      given,
      "declared targets",
    ],
    [
      "a question that its schema refuses",
      around(() => void interrupt(1), { ask: z.string() }),
      given,
      "invalid question",
    ],
    [
      "a question that cannot be stored",
      around(() => void interrupt(() => {}), {}, {}, { checkpointer: new MemoryCheckpointer() }),
      given,
      "the question",
    ],
    ["a key that the node needs", around(() => {}, { needs: ["draft"] }), given, "needs 'draft'"],
    ["a required key", around(() => {}), {}, "lacks 'topic'"],
    ["an unknown key", around(() => {}), { state: { topik: "" } }, "Did you mean 'topic'?"],
    ["an unknown option", around(() => {}), { answer: [] }, "Did you mean 'answers'?"],
    ["a payload for a node that reads the state", around(() => {}), { ...given, payload: 1 }, "no input option"],
    ["a builder", new StateGraph(state), given, "what compile() returns"],
  ])("rejects for %s", async (_, graph, options, message) => {
    await expect(runNode(graph, "a", options)).rejects.toThrow(message);
  });
});

describe("withNodes", () => {
  const create = () =>
    new StateGraph(state)
      .addNode("write", (s) => ({ draft: `real ${s.topic}` }), { cache: {}, onError: () => ({ log: ["rescued"] }) })
      .addNode("review", (s) => ({ log: [`saw ${s.draft}`] }))
      .addEdge(START, "write")
      .addEdge("write", "review")
      .compile();

  test("replaces nodes in a copy, which shares no cached result with the graph", async () => {
    const graph = create();
    const faked = withNodes(graph, { write: () => ({ draft: "fake" }) });
    const twice = withNodes(faked, { review: (s) => ({ log: [`skimmed ${s.draft}`] }) });
    const logs = [];
    for (const one of [graph, faked, twice, graph]) logs.push(...(await one.invoke({ topic: "tides" })).values.log);
    expect(logs).toEqual(["saw real tides", "saw fake", "skimmed fake", "saw real tides"]);
    expect(faked.describe()).toEqual(graph.describe());
  });

  test("keeps the node's policies, and checks what a stand-in writes", async () => {
    const failing = withNodes(create(), { write: () => Promise.reject(new Error("down")) });
    expect((await failing.invoke({ topic: "" })).values.log).toEqual(["rescued"]);
    await expect(withNodes(create(), { review: () => ({ drat: "" }) as any }).invoke({ topic: "" })).rejects.toThrow(
      "'drat'",
    );
  });

  test("shares the graph's threads, joins and breakpoints", async () => {
    const graph = new StateGraph(state)
      .addNodes({ a: () => ({ log: ["a"] }), b: () => ({ log: ["b"] }), c: () => ({ log: ["c"] }) })
      .addEdge(START, "a")
      .addEdge(START, "b")
      .addEdge(["a", "b"], "c")
      .compile({ checkpointer: new MemoryCheckpointer(), interruptBefore: ["c"] });
    const thread = { threadId: "t" };
    expect(
      (await withNodes(graph, { a: () => ({ log: ["A"] }), c: () => {} }).invoke({ topic: "" }, thread)).status,
    ).toBe("paused");
    expect((await graph.invoke(null, thread)).values.log).toEqual(["A", "b", "c"]);
  });

  test("replaces a subgraph by a function, or by a changed copy", async () => {
    const child = create();
    const parent = new StateGraph(state).addNode("child", child).addEdge(START, "child").compile();
    const flat = withNodes(parent, { child: () => ({ log: ["flat"] }) });
    expect((await flat.invoke({ topic: "" })).values.log).toEqual(["flat"]);
    expect(flat.describe().nodes).toEqual([{ name: "child" }]);
    const deep = withNodes(parent, { child: withNodes(child, { write: () => ({ draft: "deep" }) }) });
    expect((await deep.invoke({ topic: "" })).values.log).toEqual(["saw deep"]);
  });

  test("refuses an unknown node, and what is no node", () => {
    expect(() => withNodes(create(), { wrte: () => {} } as any)).toThrow("Did you mean 'write'?");
    expect(() => withNodes(create(), { write: {} } as any)).toThrow("a function or a compiled graph");
  });
});
