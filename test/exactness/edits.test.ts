import { Command, END, interrupt, lastValue, list, Overwrite, reducer, Send, START, task, typed } from "stepgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { chain, failure, logs, loose, noop, parallel, thread } from "../helpers.js";
import { onEachBackend } from "./backends.js";

const state = { amount: lastValue<number>().optional(), note: lastValue<string>().optional(), log: list<string>() };
const resume = (answer: any, update?: any) => new Command({ resume: answer, update });
const pay = ({ amount }: any) => ({ log: [`pay ${amount} ${interrupt(`Pay ${amount}?`)}`] });
const wait = () => void interrupt("Go on?");
const nest = (graph: any, depth: number): any =>
  depth === 0 ? graph : nest(chain({ sub: graph.compile() }, state), depth - 1);

/** Says yes to each question that the thread shows, until it is done. */
async function approveAll(graph: any) {
  for (let round = 0; round < 4; round++) {
    const { interrupts } = await graph.getState(thread);
    const answers = Object.fromEntries(interrupts.map(({ id }: any) => [id, "yes"]));
    const run = await graph.invoke(interrupts.length > 0 ? resume(answers) : null, thread);
    if (run.status === "done") return run.values;
  }
}

onEachBackend((open) => {
  const start = async (builder: any, input: object = { amount: 5000 }, options?: object) => {
    await builder.compile({ checkpointer: open() }).invoke(input, { ...thread, ...options });
    return builder.compile({ checkpointer: open() });
  };

  describe("an edit reaches a Command's Send through the fields that copy the state:", () => {
    const sending = (to: any, payloads = (s: any) => [{ amount: s.amount }]) =>
      chain({ plan: (s: any) => payloads(s).map((payload) => new Send("to", payload)) }, state).addNode("to", to);
    const ends = (builder: any) => builder.addConditionalEdges("plan", () => [], ["to"]);

    test.each([
      ["a node", pay],
      ["a subgraph", chain({ pay }, state).compile()],
    ])("to %s", async (_, to) => {
      const graph = await start(ends(sending(to)));
      await graph.updateState(thread, { amount: 50 });
      expect((await approveAll(graph)).log).toEqual(["pay 50 yes"]);
    });

    test("also one that a finished sibling has yet to send", async () => {
      const graph = await start(ends(sending(pay)).addNode("wait", wait).addEdge(START, "wait"));
      await graph.updateState(thread, { amount: 50 });
      expect((await approveAll(graph)).log).toEqual(["pay 50 yes"]);
    });

    test("but not an item's own field, which only happens to be equal", async () => {
      const graph = await start(ends(sending(pay, () => [{ amount: 5000 }, { amount: 7 }])));
      await graph.updateState(thread, { amount: 50 });
      expect((await approveAll(graph)).log).toEqual(["pay 5000 yes", "pay 7 yes"]);
    });
  });

  describe.each([0, 1, 3])("an edit, %i subgraphs above a pause,", (depth) => {
    test("is what gets paid, and repeats no finished step", async () => {
      const graph = await start(nest(chain({ first: logs, pay }, state), depth));
      await graph.updateState(thread, { amount: 50 });
      expect(await approveAll(graph)).toEqual({ amount: 50, log: ["first", "pay 50 yes"] });
    });

    test("voids the approval that comes with it", async () => {
      const graph = await start(nest(chain({ pay }, state), depth));
      const run = await graph.invoke(resume("old", { amount: 50 }), thread);
      expect(run).toMatchObject({ interrupts: [{ value: "Pay 50?" }], unusedAnswers: [{ answer: "old" }] });
      expect((await approveAll(graph)).log).toEqual(["pay 50 yes"]);
    });

    test("beats what was written before it, by a finished step or a sibling", async () => {
      const earlier = chain({ quote: () => ({ amount: 7000 }), pay }, state);
      const sibling = parallel({ quote: () => ({ amount: 7000 }), wait }, state)
        .addNode("pay", pay)
        .addEdge("wait", "pay");
      const graph = await start(nest(parallel({ sub: sibling.compile() }, state), depth));
      await graph.updateState(thread, { amount: 50 });
      expect(await approveAll(graph)).toEqual({ amount: 50, log: ["pay 50 yes"] });
      await open().deleteThread(thread.threadId);
      const other = await start(nest(earlier, depth));
      await other.updateState(thread, { amount: 5000 });
      expect(await approveAll(other)).toEqual({ amount: 5000, log: ["pay 5000 yes"] });
    });

    test.each([
      ["adds to", ["edit"], ["input", "first", "edit"]],
      ["replaces", new Overwrite(["edit"]), ["edit"]],
    ])("%s a list, once", async (_, log, seen) => {
      const last = (s: any) => ({ note: s.log.join(), log: ["last"] });
      const graph = await start(nest(chain({ first: logs, wait, last }, state), depth), { log: ["input"] });
      expect((await graph.updateState(thread, { log })).values.log).toEqual(seen);
      expect(await approveAll(graph)).toEqual({ note: seen.join(), log: [...seen, "last"] });
    });

    test("empties a key", async () => {
      const graph = await start(nest(chain({ wait, pay }, state), depth));
      await graph.updateState(thread, { amount: undefined });
      expect(await approveAll(graph)).toEqual({ log: ["pay undefined yes"] });
    });

    test.each([
      [5000, 50, ["auto"]],
      [5000, 0, []],
      [50, 5000, ["pay 5000 yes"]],
    ])("from %i to %i asks the router again", async (amount, edited, log) => {
      const routed = loose(state)
        .addNodes({ first: noop, pay, auto: () => ({ log: [interrupt("Auto?") && "auto"] }) })
        .addEdge(START, "first")
        .addConditionalEdges("first", (s: any) => (s.amount > 100 ? "pay" : s.amount ? "auto" : END));
      const graph = await start(nest(routed, depth), { amount });
      await graph.updateState(thread, { amount: edited });
      expect(await approveAll(graph)).toEqual({ amount: edited, log });
    });

    test("reaches a Send's payload, and lets only the changed calls run", async () => {
      const quoted: unknown[] = [];
      const quote = task("quote", (what: unknown) => quoted.push(what));
      const sending = loose(state)
        .addNode("pay", (s: any) => Promise.all([quote("fee"), quote(s.amount)]).then(() => pay(s)))
        .addConditionalEdges(START, (s: any) => new Send("pay", { ...s }));
      const graph = await start(nest(sending, depth));
      await graph.updateState(thread, { amount: 50 });
      expect((await approveAll(graph)).log).toEqual(["pay 50 yes"]);
      expect(quoted).toEqual(["fee", 5000, 50]);
    });

    test("lifts no breakpoint", async () => {
      const held = chain({ first: logs, wire: (s: any) => ({ log: [`wire ${s.amount}`] }) }, state);
      const child = held.compile({ checkpointer: "inherit", interruptBefore: ["wire"] });
      const graph = await start(nest(parallel({ child, wait }, state), depth));
      expect(await graph.updateState(thread, { amount: 50 })).toMatchObject({ status: "paused", atBreakpoint: true });
      expect((await graph.invoke(resume("yes", { note: "n" }), thread)).status).toBe("paused");
      expect((await approveAll(graph)).log).toEqual(["first", "wire 50"]);
    });

    test("mends what made a node fail", async () => {
      const check = ({ amount }: any) =>
        amount > 100 ? Promise.reject(new Error("too much")) : { log: [`${amount}`] };
      const graph = nest(chain({ first: logs, check }, state), depth).compile({ checkpointer: open() });
      await failure(graph.invoke({ amount: 5000 }, thread), "NODE_FAILED");
      expect(await graph.updateState(thread, { amount: 50 })).toMatchObject({ status: "pending", error: undefined });
      expect((await graph.invoke(null, thread)).values.log).toEqual(["first", "50"]);
    });
  });

  test("an edit is added once to a sum that two subgraphs are adding to", async () => {
    const keys = {
      ...state,
      sum: reducer(
        (a: number, b: number) => a + b,
        () => 0,
      ),
    };
    const add = (sum: number) => chain({ add: () => ({ sum }), wait, again: () => ({ sum }) }, keys).compile();
    const graph = await start(parallel({ a: add(1), b: add(10) }, keys), { sum: 100 });
    await graph.updateState(thread, { sum: 1000 });
    await graph.updateState(thread, { sum: 10_000 });
    expect((await approveAll(graph)).sum).toBe(11_122);
  });

  test("an edit leaves alone a key that the subgraph did not take", async () => {
    const child = loose(state, { input: { note: state.note }, output: { log: state.log } })
      .addSequence({ own: () => ({ amount: 1 }), pay })
      .addEdge(START, "own");
    const graph = await start(chain({ child: child.compile() }, state));
    await graph.updateState(thread, { amount: 50 });
    expect(await approveAll(graph)).toEqual({ amount: 50, log: ["pay 1 yes"] });
  });

  test("an edit beats what a subgraph has written to a key that is only its output", async () => {
    const child = loose(state, { input: { note: state.note } })
      .addSequence({ quote: () => ({ amount: 7000 }), pay })
      .addEdge(START, "quote");
    const graph = await start(chain({ child: child.compile() }, state));
    await graph.updateState(thread, { amount: 50 });
    expect(await approveAll(graph)).toEqual({ amount: 50, log: ["pay 50 yes"] });
  });

  test("an edit comes after a handoff that waits for its sibling", async () => {
    const handOver = () =>
      new Command({ graph: Command.PARENT, update: { amount: 7000, log: ["handoff"], note: "n" } });
    const graph = await start(chain({ child: parallel({ handOver, wait }, {}).compile(), pay }, state));
    await graph.updateState(thread, { amount: 50, log: ["edit"] });
    expect(await approveAll(graph)).toEqual({ amount: 50, note: "n", log: ["handoff", "edit", "pay 50 yes"] });
  });

  test("a graph that a node invokes gets its new input, and no old approval", async () => {
    const child = chain({ pay }, state).compile({ checkpointer: "inherit" });
    const call = async ({ amount }: any, { invoke }: any) => ({ log: (await invoke(child, { amount })).values.log });
    const graph = await start(chain({ call }, state));
    await graph.invoke(resume("old", { amount: 50 }), thread);
    expect((await approveAll(graph)).log).toEqual(["pay 50 yes"]);
  });

  test("a subgraph's router reads its own context in an edit", async () => {
    const child = loose(state, { context: z.object({ limit: z.number().default(100) }) })
      .addNodes({ pay, auto: logs })
      .addConditionalEdges(START, (s: any, { context }: any) => (s.amount > context.limit ? "pay" : "auto"));
    const graph = await start(chain({ child: child.compile() }, state), undefined, { context: {} });
    await failure(graph.updateState(thread, { amount: 50 }), "INVALID_CONTEXT");
    await graph.updateState(thread, { amount: 50 }, { context: {} });
    expect((await graph.invoke(null, { ...thread, context: {} })).values.log).toEqual(["auto"]);
  });

  describe("what a subgraph's finished steps wrote is kept by an edit that", () => {
    const child = () => chain({ charge: logs, wait }, state).compile();
    const routing = (route: (s: any) => unknown) =>
      loose(state).addNodes({ child: child(), other: logs }).addConditionalEdges(START, route, ["child", "other"]);
    const byAmount = (s: any) => (s.amount > 0 ? "child" : "other");

    test.each([0, 2])("routes away from it, %i subgraphs down", async (depth) => {
      const graph = await start(nest(routing(byAmount), depth));
      await graph.updateState(thread, { amount: 0 });
      expect((await approveAll(graph)).log).toEqual(["charge", "other"]);
    });

    test.each(["child", "other"])("counts as the node '%s'", async (asNode) => {
      const graph = await start(routing(byAmount));
      expect((await graph.updateState(thread, { note: "skipped" }, { asNode })).values.log).toEqual(["charge"]);
    });

    test.each([
      ["keep", ["charge", "other"]],
      ["redo", ["other"]],
    ])("drops its Send, but only under keep (%s)", async (finishedSends, log) => {
      const graph = await start(routing((s) => (s.amount > 0 ? new Send("child", {}) : "other")));
      await graph.updateState(thread, { amount: 0 }, { finishedSends });
      expect((await approveAll(graph)).log).toEqual(log);
    });
  });

  test.each([1, 3])("an edit that would undo a field that was written %i subgraphs down is refused", async (depth) => {
    const charge = (s: any) => ({ note: { ...s.note, paid: true } });
    const graph = await start(nest(chain({ charge, wait }, state), depth), { note: { paid: false, to: "Rome" } });
    const moved = async (path: string[]) => ({
      note: { ...(await graph.getState({ ...thread, path })).values.note, to: "Oslo" },
    });
    await failure(graph.updateState(thread, await moved([])), "INVALID_UPDATE", "'note.paid'");
    await graph.updateState(thread, await moved(Array(depth).fill("sub")));
    expect((await approveAll(graph)).note).toEqual({ paid: true, to: "Oslo" });
  });

  test.each([false, true])("an edit reaches the Sends of a node that ran twice (in this step: %s)", async (waits) => {
    const builder = loose(state)
      .addNodes({ check: noop, pay, wait })
      .addConditionalEdges(START, (s: any) => [new Send("check", s), new Send("check", s), ...(waits ? ["wait"] : [])])
      .addConditionalEdges("check", ({ amount }: any) => new Send("pay", { amount }));
    const graph = await start(builder);
    await graph.updateState(thread, { amount: 50 }, { finishedSends: "keep" });
    expect((await approveAll(graph)).log).toEqual(["pay 50 yes", "pay 50 yes"]);
  });

  test("a finished Send's approval does not outlive an edit of what its question showed", async () => {
    const send = (s: any) => ["ann", "bob"].map((key) => new Send("pay", s, { key }));
    const graph = await start(loose(state).addNode("pay", pay).addConditionalEdges(START, send));
    const [first] = (await graph.getState(thread)).interrupts;
    await graph.invoke(resume({ [first.id]: "yes" }), thread);
    await graph.updateState(thread, { note: "unseen" });
    await failure(graph.updateState(thread, { amount: 50 }), "FINISHED_SEND", "ann");
    await failure(graph.invoke(resume("yes", { amount: 50 }), thread), "FINISHED_SEND", "ann");
    await graph.updateState(thread, { amount: 50 }, { finishedSends: "redo" });
    expect((await approveAll(graph)).log).toEqual(["pay 50 yes", "pay 50 yes"]);
  });

  describe("a subgraph's own state", () => {
    const keys = { ...state, fee: z.number().default(1) };
    const charge = (s: any) => pay({ amount: s.amount + s.fee });

    test("is edited through its schemas, and what it shares reaches its parents", async () => {
      const graph = await start(nest(chain({ charge }, keys), 2));
      const address = { ...thread, path: ["sub", "sub"] };
      await failure(graph.updateSubgraphState(address, { fee: "none" }), "INVALID_UPDATE");
      const edited = await graph.updateSubgraphState(address, { fee: 2, amount: 50, log: ["edit"] });
      expect(edited).toMatchObject({ source: "edit", status: "paused", values: { fee: 2 } });
      expect(await approveAll(graph)).toEqual({ amount: 50, log: ["edit", "pay 52 yes"] });
    });

    test("takes the result of a node that waits, in one of several tasks", async () => {
      const sending = loose(state)
        .addNode("sub", chain({ charge }, keys).compile())
        .addConditionalEdges(START, () => [10, 20].map((amount) => new Send("sub", { amount })));
      const graph = await start(sending);
      const path = [(await graph.getState(thread)).tasks[1].id];
      await graph.updateSubgraphState({ ...thread, path }, { log: ["by hand"] }, { asNode: "charge" });
      expect((await graph.getState(thread)).interrupts).toMatchObject([{ value: "Pay 11?" }]);
      expect((await approveAll(graph)).log).toEqual(["pay 11 yes", "by hand"]);
    });

    test("is edited between turns, if it remembers", async () => {
      const raise = ({ fee }: any) => ({ fee: fee + 1, amount: fee });
      const graph = await start(chain({ sub: chain({ raise }, keys).compile({ checkpointer: "thread" }) }, state));
      const edited = await graph.updateSubgraphState({ ...thread, path: ["sub"] }, { fee: 9 });
      expect(edited).toMatchObject({ source: "edit", values: { fee: 9 } });
      expect((await graph.getState(thread)).status).toBe("done");
      expect((await graph.invoke({}, thread)).values.amount).toBe(9);
    });

    test("is not edited where no subgraph is under way", async () => {
      const graph = await start(chain({ wait, sub: chain({ charge }, keys).compile() }, state));
      await failure(graph.updateSubgraphState({ ...thread, path: ["sub"] }, { fee: 2 }), "INVALID_OPTION", "under way");
    });
  });

  test("an update that stands for a node whose router failed comes after what the node wrote", async () => {
    const graph = chain({ quote: () => ({ amount: 5000, log: ["quote"] }) }, state)
      .addNode("last", logs)
      .addConditionalEdges("quote", (s: any) => (s.amount > 100 ? Promise.reject(new Error("too much")) : "last"))
      .compile({ checkpointer: open() });
    await failure(graph.invoke({}, thread), "NODE_FAILED");
    await graph.updateState(thread, { amount: 50 }, { asNode: "quote" });
    expect(await approveAll(graph)).toEqual({ amount: 50, log: ["quote", "last"] });
  });

  describe("an edit of what was sent", () => {
    const keys = { ...state, items: lastValue<[string, number][]>() };
    const items = [
      ["ann", 10],
      ["bob", 5000],
    ];

    /** Pays each item, and asks first if it is large. */
    async function startPaying(isKeyed: boolean, extra: (s: any) => object = () => ({}), input = { items }) {
      const paid: string[] = [];
      const payItem = ({ to, amount }: any) => {
        if (amount > 100) interrupt(`Pay ${to} ${amount}?`);
        return { log: [paid[paid.push(`${to} ${amount}`) - 1]] };
      };
      const send = (s: any) =>
        s.items.map(
          ([to, amount]: any) => new Send("pay", { ...extra(s), to, amount }, { key: isKeyed ? to : undefined }),
        );
      const builder = loose(keys).addNode("pay", payItem, { input: typed() }).addConditionalEdges(START, send);
      return { paid, graph: await start(builder, input) };
    }

    describe.each([false, true])("with keys: %s", (isKeyed) => {
      test.each([
        [
          "corrects a waiting one",
          [
            ["ann", 10],
            ["bob", 500],
          ],
        ],
        ["drops a waiting one", [["ann", 10]]],
        [
          "reorders",
          [
            ["bob", 5000],
            ["ann", 10],
          ],
        ],
        [
          "inserts",
          [
            ["eve", 1],
            ["ann", 10],
            ["bob", 5000],
          ],
        ],
        [
          "adds an equal one",
          [
            ["ann", 10],
            ["ann", 10],
            ["bob", 5000],
          ],
        ],
      ])("%s, and each is paid once", async (_, edited) => {
        const { graph, paid } = await startPaying(isKeyed);
        await graph.updateState(thread, { items: edited });
        const expected = edited.map((item) => item.join(" "));
        expect((await approveAll(graph)).log).toEqual(expected);
        expect(paid.sort()).toEqual(expected.sort());
      });

      test.each([
        [
          "changes",
          [
            ["ann", 20],
            ["bob", 5000],
          ],
          ["ann 10", "bob 5000"],
          ["ann 20", "bob 5000"],
        ],
        ["drops", [["bob", 5000]], ["ann 10", "bob 5000"], ["bob 5000"]],
      ])("is refused if it %s a finished one, unless it says what to do", async (what, edited, kept, redone) => {
        const { graph } = await startPaying(isKeyed);
        const before = await graph.getState(thread);
        await failure(graph.updateState(thread, { items: edited }), "FINISHED_SEND", what, "ann");
        expect(await graph.getState(thread)).toEqual(before);
        for (const [finishedSends, log] of [
          ["keep", kept],
          ["redo", redone],
        ]) {
          await graph.updateState(
            { ...thread, checkpointId: before.checkpointId },
            { items: edited },
            { finishedSends },
          );
          expect((await approveAll(graph)).log).toEqual(log);
        }
      });

      test("needs to say so only once", async () => {
        const { graph, paid } = await startPaying(isKeyed);
        await graph.updateState(
          thread,
          {
            items: [
              ["ann", 20],
              ["bob", 5000],
            ],
          },
          { finishedSends: "keep" },
        );
        await graph.updateState(thread, {
          items: [
            ["ann", 20],
            ["bob", 500],
            ["eve", 1],
          ],
        });
        await graph.updateState(
          thread,
          {
            items: [
              ["bob", 500],
              ["eve", 1],
            ],
          },
          { finishedSends: "keep" },
        );
        await graph.updateState(thread, { items: [["bob", 500]] });
        expect((await approveAll(graph)).log).toEqual(["ann 10", "bob 500"]);
        expect(paid).toEqual(["ann 10", "bob 500"]);
      });

      test("by a Command leaves a finished one that only copies the edited key", async () => {
        const { graph, paid } = await startPaying(isKeyed, (s) => s);
        expect((await graph.invoke(resume("yes", { note: "approved" }), thread)).status).toBe("done");
        expect(paid).toEqual(["ann 10", "bob 5000"]);
      });

      test("by a Command applies no approval to a corrected one", async () => {
        const { graph, paid } = await startPaying(isKeyed);
        const run = await graph.invoke(
          resume("yes", {
            items: [
              ["ann", 10],
              ["bob", 900],
            ],
          }),
          thread,
        );
        expect(run).toMatchObject({ interrupts: [{ value: "Pay bob 900?" }], unusedAnswers: [{ answer: "yes" }] });
        expect(paid).toEqual(["ann 10"]);
      });
    });

    test.each([
      ["bob 900, eve 1", ["ann 10", "bob 900", "eve 1"]],
      ["ann 20, bob 5000, eve 1", ["ann 10", "bob 5000", "eve 1"]],
      ["eve 1, bob 5000", ["ann 10", "bob 5000", "eve 1"]],
    ])("to %s keeps finished work only if keys say whose it is", async (text, expected) => {
      const edited = text.split(", ").map((item) => [item.split(" ")[0], Number(item.split(" ")[1])]);
      const edit = (graph: any) => graph.updateState(thread, { items: edited }, { finishedSends: "keep" });
      const { graph } = await startPaying(false);
      const before = await graph.getState(thread);
      await failure(edit(graph), "FINISHED_SEND", "ann", "{ key }");
      expect(await graph.getState(thread)).toEqual(before);

      await approveAll(graph);
      const keyed = await startPaying(true);
      await edit(keyed.graph);
      await approveAll(keyed.graph);
      expect(keyed.paid.sort()).toEqual(expected);
    });

    test("of a plain value keeps finished work by its place", async () => {
      const { graph, paid } = await startPaying(false, (s) => ({ memo: `Re: ${s.note}` }));
      await graph.updateState(thread, { note: "rent" }, { finishedSends: "keep" });
      await approveAll(graph);
      expect(paid).toEqual(["ann 10", "bob 5000"]);
    });

    test("by a Command runs none that it has dropped", async () => {
      const { graph, paid } = await startPaying(false, undefined, { items: [["bob", 5000]] });
      const run = await graph.invoke(resume("yes", { items: [] }), thread);
      expect(run).toMatchObject({ status: "done", unusedAnswers: [{ answer: "yes" }] });
      expect(paid).toEqual([]);
    });

    test("by a Command follows no other route", async () => {
      const sending = loose(state)
        .addNode("pay", pay)
        .addConditionalEdges(START, (s: any) => (s.note ? END : new Send("pay", { amount: s.amount })));
      const run = await (await start(sending)).invoke(resume("yes", { note: "approved" }), thread);
      expect(run.values.log).toEqual(["pay 5000 yes"]);
    });

    test("does not pay again for a dropped item that was kept, and is put back", async () => {
      const { graph, paid } = await startPaying(false);
      await graph.updateState(thread, { items: items.slice(1) }, { finishedSends: "keep" });
      await graph.updateState(thread, { items });
      expect((await approveAll(graph)).log).toEqual(paid);
      expect(paid).toEqual(["ann 10", "bob 5000"]);
    });

    test("does not finish for one item what a subgraph began for another", async () => {
      const own = { ...state, to: lastValue<string>() };
      const child = chain(
        {
          charge: ({ to }: any) => ({ log: [`charge ${to}`] }),
          wait,
          ship: ({ to }: any) => ({ log: [`ship ${to}`] }),
        },
        own,
      );
      const sending = loose(keys)
        .addNode("order", child.compile())
        .addConditionalEdges(START, (s: any) => s.items.map(([to]: any) => new Send("order", { to })));
      const graph = await start(sending, { items: [["ann"]] });
      await failure(graph.updateState(thread, { items: [["eve"]] }), "FINISHED_SEND", "ann");
      await graph.updateState(thread, { items: [["eve"]] }, { finishedSends: "redo" });
      expect((await approveAll(graph)).log).toEqual(["charge eve", "ship eve"]);
    });

    test("reaches the subgraph of a Send with a key", async () => {
      const send = (s: any) => s.items.map(([to, amount]: any) => new Send("sub", { amount }, { key: to }));
      const sending = loose(keys).addNode("sub", chain({ first: logs, pay }, state).compile());
      const graph = await start(sending.addConditionalEdges(START, send), { items });
      await graph.updateState(thread, {
        items: [
          ["bob", 50],
          ["ann", 10],
        ],
      });
      expect((await approveAll(graph)).log).toEqual(["first", "pay 50 yes", "first", "pay 10 yes"]);
    });
  });
});
