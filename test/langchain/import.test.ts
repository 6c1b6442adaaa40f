import { readFileSync } from "node:fs";
import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import fc from "fast-check";
import * as stepgraph from "stepgraph";
import { messages as aiMessages } from "stepgraph/ai";
import { importThreads, messages, toolNode, toolRequest, toolRouter } from "stepgraph/langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { scratchFiles } from "../durable/support.js";
import { collect, failure, loose, noop, saved, thread } from "../helpers.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";
import { lacksNativeSqlite } from "../support/programs.js";
import { calling, show } from "./support.js";

const { START, Annotation } = langgraph;
const createPath = scratchFiles();
const address = (thread_id = "t") => ({ configurable: { thread_id } });
const sum = (a: number, b: number) => a + b;

/** Builds the same graph with both libraries. `effects` lists what the nodes of both have logged. */
function twins(build: (kit: any) => any, options: any = {}, saver: any = new langgraph.MemorySaver()) {
  const effects: string[] = [];
  const log = (text: string) => {
    effects.push(text);
    return { log: [text] };
  };
  const theirs = Annotation.Root({
    messages: langgraph.MessagesAnnotation.spec.messages,
    log: Annotation<string[]>({ reducer: (a, b) => a.concat(b), default: () => [] }),
    total: Annotation<number>({ reducer: sum, default: () => 0 }),
    value: Annotation<unknown>(),
  });
  const ours = {
    messages: messages(),
    log: stepgraph.list(),
    total: stepgraph.reducer(sum, () => 0),
    value: stepgraph.lastValue().optional(),
  };
  const from = build({ ...langgraph, log, create: () => new langgraph.StateGraph(theirs), isOld: true });
  const to = build({ ...stepgraph, log, create: () => loose(ours) });
  const { checkpointer } = saved();
  return {
    checkpointer,
    from: from.compile({ checkpointer: saver, ...options }),
    to: to.compile({ checkpointer, ...options }),
    effects,
  };
}

/** Answers every question with its own value, until the run ends. */
async function finish(graph: any, threadId = "t") {
  for (let round = 0; round < 30; round++) {
    const { status, interrupts, values } = await graph.getState({ threadId });
    if (status === "done") return values;
    const resume = Object.fromEntries(interrupts.map(({ id, value }: any) => [id, value]));
    const run = await graph.invoke(interrupts.length > 0 ? new stepgraph.Command({ resume }) : null, { threadId });
    expect(run.unusedAnswers).toBeUndefined();
  }
  expect.fail("The run does not end.");
}

const clean = { imported: 1, unchanged: 0, skipped: 0, incomplete: [] };
const echo = ({ create, interrupt }: any) =>
  create()
    .addNode("echo", (s: any) => ({ messages: new AIMessage(`Re: ${s.messages.at(-1).text}`) }))
    .addNode("ask", (s: any) => (s.value ? { messages: interrupt(s.value), value: null } : {}))
    .addEdge(START, "echo")
    .addEdge("echo", "ask");

async function importsEveryThread(saver: any, count: number) {
  const { from, to, checkpointer } = twins(echo, {}, saver);
  const ids = Array.from({ length: count }, (_, index) => `t${index}`);
  for (const id of ids) await from.invoke({ messages: id, value: id === "t0" && "Sure?" }, address(id));
  const progress: unknown[] = [];
  const onProgress = ({ status }: any, done: number) => progress.push([status, done]);
  const metadata = (threadId: string) => ({ owner: `of ${threadId}` });
  expect(await importThreads({ from, to, onProgress, metadata })).toEqual({ ...clean, imported: count });
  expect(progress).toEqual(ids.map((_, index) => ["imported", index + 1]));
  for (const threadId of ids) {
    const [ours, theirs] = [await to.getState({ threadId }), await from.getState(address(threadId))];
    expect(ours.values).toMatchObject({
      messages: theirs.values.messages.map(({ id, content }: any) => ({ id, content })),
    });
    expect(ours.next).toEqual(theirs.next);
  }
  expect((await checkpointer.getThread("t1")).metadata.owner).toBe("of t1");
  expect(show((await finish(to, "t0")).messages)).toEqual(["human: t0", "ai: Re: t0", "human: Sure?"]);
  expect((await to.invoke({ messages: "More" }, { threadId: "t1" })).values.messages).toHaveLength(4);
  expect(await importThreads({ from, to })).toEqual({ ...clean, imported: 0, unchanged: count });
}

test("every thread in memory is imported", () => importsEveryThread(new langgraph.MemorySaver(), 3));

test.skipIf(lacksNativeSqlite())(
  "every thread in SQLite is imported, over several pages, and the file stays as it was",
  async () => {
    const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
    const path = createPath();
    const saver = SqliteSaver.fromConnString(path);
    await importsEveryThread(saver, 60);
    saver.db.close();
    const [before, reopened] = [readFileSync(path), SqliteSaver.fromConnString(path)];
    const { from, to } = twins(echo, {}, reopened);
    expect(await importThreads({ from, to })).toMatchObject({ imported: 60 });
    reopened.db.close();
    expect(readFileSync(path).equals(before)).toBe(true);
  },
);

test.skipIf(lacksPostgres())("every thread in PostgreSQL is imported", { timeout: 240_000 }, async () => {
  const server = await startPostgres();
  const saver = PostgresSaver.fromConnString(server.url);
  onTestFinished(() => saver.end().then(() => server.stop()));
  await saver.setup();
  await importsEveryThread(saver, 60);
});

test("a thread that is imported at any pause ends as one that stepgraph ran from its start", {
  timeout: 240_000,
}, async () => {
  const kind = fc.constantFrom("plain", "ask", "ask", "command", "send", "subgraph", "deferred");
  const layers = fc.array(fc.record({ kinds: fc.array(kind, { minLength: 1, maxLength: 3 }), skew: fc.boolean() }), {
    minLength: 1,
    maxLength: 3,
  });
  const build = (plan: any[]) => (kit: any) => {
    const { create, log, interrupt, Command, Send } = kit;
    const builder = create().addNode("gate0", noop).addEdge(START, "gate0");
    for (const [depth, { kinds, skew }] of plan.entries()) {
      const [gate, after] = [`gate${depth}`, `gate${depth + 1}`];
      builder.addNode(after, () => ({ ...log(after), total: 1 }));
      const ends = kinds.map((kind: string, index: number) => {
        const name = `${kind}${depth}${index}`;
        const say = (text: string) => ({ messages: new HumanMessage({ id: text, content: log(text).log[0] }) });
        if (kind === "plain" || kind === "deferred")
          builder.addNode(name, () => log(name), { defer: kind !== "plain" });
        if (kind === "ask") builder.addNode(name, (s: any) => log(interrupt(`${name} saw ${s.log.length}`)));
        if (kind === "command" || kind === "send") {
          const goto = kind === "send" ? [1, 2].map((value) => new Send(`${name}b`, { value })) : `${name}b`;
          builder.addNode(name, () => new Command({ goto, update: { total: 10 } }), { ends: [`${name}b`] });
          builder.addNode(`${name}b`, (s: any) => log(s.value === 2 ? interrupt(`${name} 2`) : `${name} ${s.value}`));
        }
        if (kind === "subgraph") {
          // LangGraph hands a subgraph's whole state back, so this one shares only a key that merges by id.
          const state = kit.isOld
            ? new langgraph.StateGraph(langgraph.MessagesAnnotation)
            : loose({ messages: messages() });
          const child = state.addNode("one", () => say(name)).addNode("two", () => say(interrupt(`${name}?`)));
          builder.addNode(name, child.addEdge(START, "one").addEdge("one", "two").compile());
        }
        if (skew && index === 0) builder.addConditionalEdges(gate, () => name, [name]);
        else builder.addEdge(gate, name);
        return kind === "command" || kind === "send" ? `${name}b` : name;
      });
      builder.addEdge(ends, after);
    }
    return builder;
  };
  const summarize = ({ log, total, messages }: any) => [log.toSorted(), total, show(messages).toSorted()];
  let paused = 0;
  await fc.assert(
    fc.asyncProperty(layers, fc.nat(3), async (plan, answers) => {
      const whole = twins(build(plan));
      await whole.to.invoke({}, thread);
      const expected = await finish(whole.to);

      const { from, to, effects } = twins(build(plan));
      let run = await from.invoke({}, address());
      for (let left = answers; left > 0 && run.__interrupt__; left--) {
        const [{ id, value }] = run.__interrupt__;
        run = await from.invoke(new langgraph.Command({ resume: { [id]: value } }), address());
      }
      expect(await importThreads({ from, to })).toEqual(clean);
      const asked = (list: any[] = []) => list.map(({ value }) => value).toSorted();
      expect(asked((await to.getState(thread)).interrupts)).toEqual(asked(run.__interrupt__));
      if (run.__interrupt__) paused++;
      expect(summarize(await finish(to))).toEqual(summarize(expected));
      expect(effects.toSorted()).toEqual(whole.effects.toSorted());
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 60) },
  );
  expect(paused).toBeGreaterThan(15);
});

test("a subgraph that is under way hands its parent what it had written, once", async () => {
  const { from, to, effects } = twins(({ create, log, interrupt }: any) => {
    const child = create()
      .addNode("one", () => ({ ...log("one"), total: 2, value: "set" }))
      .addNode("two", () => log(interrupt("two")));
    return create()
      .addNode("child", child.addEdge(START, "one").addEdge("one", "two").compile())
      .addEdge(START, "child");
  });
  await from.invoke({ log: ["input"], total: 5 }, address());
  await importThreads({ from, to });
  expect((await to.getState(thread)).interrupts).toMatchObject([{ node: "two", path: ["child"] }]);
  expect(await finish(to)).toMatchObject({ log: ["input", "one", "two"], total: 7, value: "set" });
  expect(effects).toEqual(["one", "two"]);
});

test("subgraphs are imported at any depth, from a Send, and at a breakpoint", async () => {
  const { from, to, effects } = twins(({ create, log, interrupt, Send }: any) => {
    const inner = create()
      .addNode("one", (s: any) => ({ messages: log(`one ${s.messages[0].content}`).log }))
      .addNode("two", (s: any) => ({ messages: log(interrupt(`two ${s.messages[0].content}`)).log }))
      .addEdge(START, "one")
      .addEdge("one", "two");
    const wrap = (options?: object) =>
      create().addNode("inner", inner.compile(options)).addEdge(START, "inner").compile();
    const send = (node: string, id: string) => new Send(node, { messages: [new HumanMessage({ id, content: id })] });
    return create()
      .addNode("asks", wrap())
      .addNode("holds", wrap({ interruptBefore: ["two"] }))
      .addConditionalEdges(START, () => [send("asks", "a"), send("asks", "b"), send("holds", "c")]);
  });
  await from.invoke({}, address());
  expect(await importThreads({ from, to })).toEqual(clean);
  expect(await to.getState(thread)).toMatchObject({
    atBreakpoint: true,
    interrupts: ["two a", "two b"].map((value) => ({ value, path: ["asks", "inner"] })),
  });
  const all = ["one a", "two a", "one b", "two b", "one c", "two c"];
  expect((await finish(to)).messages.map(({ text }: any) => text)).toEqual(all);
  expect(effects.toSorted()).toEqual(all.toSorted());
});

const line = (second: (kit: any) => unknown) => (kit: any) =>
  kit
    .create()
    .addNode("a", () => kit.log("a"))
    .addNode("b", () => second(kit))
    .addEdge(START, "a")
    .addEdge("a", "b");

test.each([{ interruptBefore: ["b"] }, { interruptAfter: ["a"] }])("a breakpoint holds: %j", async (options) => {
  const { from, to } = twins(
    line(({ log }) => log("b")),
    options,
  );
  await from.invoke({}, address());
  await importThreads({ from, to });
  expect(await to.getState(thread)).toMatchObject({ status: "paused", atBreakpoint: true, next: ["b"] });
  expect((await to.invoke(null, thread)).values.log).toEqual(["a", "b"]);
});

test("a thread that was edited or forked is imported as it stands last", async () => {
  const { from, to } = twins(
    line(({ log }) => log("b")),
    { interruptBefore: ["b"] },
  );
  await from.invoke({}, address());
  const { config } = await from.getState(address());
  await from.invoke(null, address());
  await from.updateState(config, { log: ["edit"] });
  expect(await importThreads({ from, to })).toEqual(clean);
  expect(await to.getState(thread)).toMatchObject({ status: "paused", next: ["b"] });
  expect((await finish(to)).log).toEqual(["a", "edit", "b"]);
});

test("a thread that failed or was stopped can be carried on, and nothing starts it by itself", async () => {
  const { from, to } = twins(line(({ log, isOld }) => (isOld ? Promise.reject(new Error("Broken")) : log("b"))));
  await from.invoke({}, address("failed")).catch(noop);
  await from.invoke({}, { ...address("stopped"), interruptBefore: ["b"] });
  await importThreads({ from, to });
  expect(await to.getState({ threadId: "failed" })).toMatchObject({ status: "failed", error: { message: "Broken" } });
  expect(await to.getState({ threadId: "stopped" })).toMatchObject({ status: "cancelled", next: ["b"] });
  for (const id of ["failed", "stopped"]) expect((await finish(to, id)).log).toEqual(["a", "b"]);
});

describe("an agent's pending tool calls", () => {
  const agent =
    (calls: number[], asks: boolean, sends = false) =>
    (kit: any) => {
      const work = ({ cents }: any) => kit.log(`paid ${asks && cents > 100 ? kit.interrupt(cents) : cents}`).log[0];
      const tools = [tool(work, { name: "pay", schema: z.object({ cents: z.number() }) })];
      const answer = () => calling(...calls.map((cents): any => ["pay", { cents }]));
      const toSends = (s: any) =>
        s.messages.at(-1).tool_calls.map((lg_tool_call: unknown) => new kit.Send("tools", { ...s, lg_tool_call }));
      return kit
        .create()
        .addNode("model", (s: any) => ({ messages: s.messages.length === 0 ? answer() : new AIMessage("Done") }))
        .addNode("tools", ...(kit.isOld ? [new ToolNode(tools)] : [toolNode(tools), { input: toolRequest }]))
        .addEdge(START, "model")
        .addConditionalEdges("model", kit.isOld ? (sends ? toSends : toolsCondition) : toolRouter("tools"))
        .addEdge("tools", "model");
    };

  test("wait at their breakpoint, each as a task, and follow an edit", async () => {
    const { from, to, effects } = twins(agent([1, 2], false), { interruptBefore: ["tools"] });
    await from.invoke({}, address());
    expect(await importThreads({ from, to })).toEqual(clean);
    const { values, next } = await to.getState(thread);
    expect(next).toEqual(["tools", "tools"]);
    const edited = Object.assign(calling(["pay", { cents: 3 }]), { id: values.messages[0].id });
    await to.updateState(thread, { messages: edited });
    expect(show((await finish(to)).messages)).toEqual(["ai: ", "tool: paid 3", "ai: Done"]);
    expect(effects).toEqual(["paid 3"]);
  });

  test.each([
    ["one call", agent([500], true), ["paid 500"]],
    ["a Send for each call", agent([5, 500], true, true), ["paid 5", "paid 500"]],
  ])("keep a tool's question: %s", async (_, build, paid) => {
    const { from, to, effects } = twins(build);
    await from.invoke({}, address());
    expect(await importThreads({ from, to })).toEqual(clean);
    expect((await to.getState(thread)).interrupts).toMatchObject([{ value: 500 }]);
    expect(show((await finish(to)).messages).slice(1, -1)).toEqual(paid.map((text) => `tool: ${text}`));
    expect(effects).toEqual(paid);
  });

  test("report a question that one of several calls has asked", async () => {
    const { from, to } = twins(agent([500, 600], true));
    await from.invoke({}, address());
    const { incomplete } = await importThreads({ from, to });
    expect(incomplete).toMatchObject([
      { status: "imported", problems: [expect.stringMatching(/question of 'tools'/)] },
    ]);
    expect((await to.invoke(null, thread)).interrupts).toMatchObject([{ value: 500 }, { value: 600 }]);
  });
});

test("a second import takes what has moved on, and never replaces work done here", async () => {
  const { from, to } = twins(echo);
  for (const id of ["theirs", "ours", "both"]) await from.invoke({ messages: "One", value: "Sure?" }, address(id));
  await importThreads({ from, to });
  for (const id of ["theirs", "both"]) await from.invoke(new langgraph.Command({ resume: "Yes" }), address(id));
  for (const id of ["ours", "both"]) await finish(to, id);
  await from.invoke({ messages: "Old" }, address("taken"));
  await to.invoke({ messages: "New" }, { threadId: "taken" });

  const problems = [expect.stringContaining("work that the source does not have")];
  expect(await importThreads({ from, to })).toEqual({
    ...{ imported: 1, unchanged: 1, skipped: 2 },
    incomplete: ["both", "taken"].map((threadId) => ({ threadId, status: "skipped", problems })),
  });
  const read = async (threadId: string) => (await finish(to, threadId)).messages.at(-1).text;
  expect(await Promise.all(["theirs", "ours", "both", "taken"].map(read))).toEqual([
    "Yes",
    "Sure?",
    "Sure?",
    "Re: New",
  ]);
  expect(await collect(to.getStateHistory({ threadId: "theirs" }))).toHaveLength(2);
});

test("earlier answers and unknown keys are listed, also on a second import", async () => {
  const { from } = twins(line(({ interrupt }) => ({ value: [interrupt("One"), interrupt("Two")] })));
  const to = loose({ value: stepgraph.lastValue().optional(), messages: messages(), total: z.number() })
    .addNode("b", (_: unknown, { interrupt }: any) => ({ value: [interrupt("One"), interrupt("Two")] }))
    .addEdge(START, "b")
    .compile(saved());
  await from.invoke({}, address());
  await from.invoke(new langgraph.Command({ resume: "First" }), address());
  const problems = ["The key 'log', which the graph does not have.", expect.stringMatching(/earlier answers to 'b'/)];
  for (const status of ["imported", "unchanged"])
    expect((await importThreads({ from, to })).incomplete).toEqual([{ threadId: "t", status, problems }]);
  const again = await to.invoke(new stepgraph.Command({ resume: "Second" }), thread);
  expect(again.interrupts).toMatchObject([{ value: "One" }]);
});

test("a value is checked by its key's schema, which may restore a date", async () => {
  const { from } = twins(line(() => ({ value: new Date(0) })));
  await from.invoke({}, address());
  const build = (value: unknown) => loose({ value }).addNode("a", noop).addEdge(START, "a").compile(saved());
  const [strict, coercing] = [build(z.date()), build(z.coerce.date())];
  expect((await importThreads({ from, to: strict })).incomplete).toMatchObject([
    { status: "skipped", problems: [expect.stringContaining("invalid 'value'")] },
  ]);
  await importThreads({ from, to: coercing });
  expect((await coercing.getState(thread)).values).toEqual({ value: new Date(0) });
});

test.each<[string, (kit: any) => unknown, string]>([
  [
    "a task that has finished",
    async ({ task, interrupt }) => interrupt(await task("pay", () => 1)()),
    "would run again",
  ],
  [
    "a graph that its node invokes",
    (kit) =>
      line(({ interrupt }) => interrupt("?"))(kit)
        .compile()
        .invoke({}),
    "would start it over",
  ],
])("a thread is skipped whole if it holds %s", async (_, second, reason) => {
  const { from, to, checkpointer } = twins(line(second));
  await from.invoke({}, address());
  expect((await importThreads({ from, to })).incomplete).toEqual([
    { threadId: "t", status: "skipped", problems: [expect.stringContaining(reason)] },
  ]);
  expect(await collect(checkpointer.listThreads())).toEqual([]);
});

test("a thread whose next node is gone is skipped, and the others go on", async () => {
  const [{ from }, { to }] = [twins(line(({ interrupt }) => void interrupt("?"))), twins(echo)];
  for (const id of ["paused", "done"]) await from.invoke({}, address(id));
  await from.invoke(new langgraph.Command({ resume: true }), address("done"));
  expect(await importThreads({ from, to, threadIds: ["paused", "unknown", "done"] })).toMatchObject({
    imported: 1,
    incomplete: [
      { problems: [expect.stringMatching(/'b'.*not a node/)] },
      { problems: ["The source has no such thread."] },
    ],
  });
});

describe("two graphs on the same databases", () => {
  const skipped = (reason: string) => ({
    ...{ imported: 0, unchanged: 0, skipped: 1 },
    incomplete: [{ threadId: "t", status: "skipped", problems: [expect.stringContaining(reason)] }],
  });

  /** Both ends of each graph, which has one node that asks, and one key beside its messages. */
  function share(...graphs: { node: string; key: string; name?: string; sends?: boolean }[]) {
    const [saver, stored] = [new langgraph.MemorySaver(), saved()];
    return graphs.map(({ node, key, name, sends }) => {
      const wire = (builder: any, { interrupt, Send }: any) =>
        builder
          .addNode(node, () => ({ [key]: interrupt("Sure?") }))
          .addConditionalEdges(START, () => (sends ? new Send(node, {}) : node), [node]);
      const theirs = Annotation.Root({ ...langgraph.MessagesAnnotation.spec, [key]: Annotation() });
      const ours = { messages: messages(), [key]: stepgraph.lastValue().optional() };
      return {
        from: wire(new langgraph.StateGraph(theirs), langgraph).compile({ checkpointer: saver }),
        to: wire(loose(ours), stepgraph).compile({ ...stored, name }),
      };
    });
  }

  test.each([false, true])("a thread keeps its question, in any order of imports (a Send: %s)", async (sends) => {
    const [a, b]: any[] = share({ node: "a", key: "value" }, { node: "b", key: "value", sends });
    await b.from.invoke({ messages: "Hi" }, address());
    expect(await importThreads(a)).toEqual(skipped("next node 'b'"));
    expect(await importThreads({ ...a, threadIds: ["t"] })).toEqual(skipped("next node 'b'"));
    expect(await importThreads(b)).toEqual(clean);
    expect(await importThreads(a)).toEqual(skipped("next node 'b'"));
    expect((await finish(b.to)).value).toBe("Sure?");
  });

  test.each([
    ["node", { node: "b", key: "value" }, "'b'"],
    ["key", { node: "a", key: "report" }, "'report'"],
  ])("a finished thread with a %s of the other graph is skipped, unless it is named", async (_, other, name) => {
    const [a, b]: any[] = share({ node: "a", key: "value" }, other);
    await b.from.invoke({ messages: "Hi" }, address());
    await b.from.invoke(new langgraph.Command({ resume: "Yes" }), address());
    expect(await importThreads(a)).toEqual(skipped(name));
    const { imported, incomplete } = await importThreads({ ...a, threadIds: ["t"] });
    expect([imported, incomplete.length]).toEqual([1, other.key === "report" ? 1 : 0]);
    expect((await importThreads({ ...b, threadIds: ["t"] })).incomplete).toEqual([]);
    expect((await finish(b.to))[other.key]).toBe("Yes");
  });

  test("a thread that fits both stays with the graph that has imported it", async () => {
    const [a, b]: any[] = share(...["one", "two"].map((name) => ({ node: "a", key: "value", name })));
    await a.from.invoke({ messages: "Hi" }, address());
    expect(await importThreads(a)).toEqual(clean);
    expect(await importThreads(b)).toEqual(skipped("imported for another graph"));
  });
});

test("a second import sets the metadata, and brings a key that the graph has gained", async () => {
  const { from, to, checkpointer } = twins(line(() => ({ value: 7 })));
  await from.invoke({}, address());
  const lacking = loose({ messages: messages() }).addNode("a", noop).addEdge(START, "a").compile({ checkpointer });
  await importThreads({ from, to: lacking, metadata: () => ({ team: "red" }) });
  expect(await importThreads({ from, to })).toEqual(clean);
  expect((await finish(to)).value).toBe(7);
  expect(await importThreads({ from, to, metadata: () => ({ owner: "ada" }) })).toMatchObject({ unchanged: 1 });
  expect((await checkpointer.getThread("t"))?.metadata).toMatchObject({ team: "red", owner: "ada" });
  await from.invoke({}, address());
  expect(await importThreads({ from, to })).toEqual(clean);
});

test("LangChain's messages are not imported into a conversation of the AI SDK", async () => {
  const { from } = twins(echo);
  await from.invoke({ messages: "Hi" }, address());
  const to = loose({ messages: aiMessages() }).addNode("a", noop).addEdge(START, "a").compile(saved());
  expect((await importThreads({ from, to })).incomplete).toMatchObject([
    { status: "skipped", problems: [expect.stringContaining("takes the AI SDK's")] },
  ]);
});

test.each([
  [0, "done"],
  [1, "paused"],
])("a question with a date takes its answer if the date is the same (%d ms later)", async (later, status) => {
  const { from, to } = twins(
    line(({ interrupt, isOld }) => ({ value: interrupt({ at: [new Date(isOld ? 0 : later)] }) })),
  );
  await from.invoke({}, address());
  await importThreads({ from, to });
  expect((await to.invoke(new stepgraph.Command({ resume: "Yes" }), thread)).status).toBe(status);
});

test("a Send to a node with a typed input is no tool call", async () => {
  const { from, to } = twins(({ create, log, interrupt, Send, isOld }: any) =>
    create()
      .addNode("work", (job: any) => log(interrupt(job.value)), isOld ? {} : { input: stepgraph.typed() })
      .addConditionalEdges(START, () => new Send("work", { value: "Job" })),
  );
  await from.invoke({}, address());
  expect(await importThreads({ from, to })).toEqual(clean);
  expect((await finish(to)).log).toEqual(["Job"]);
});

test("an import stops at its signal, and refuses what is no graph", async () => {
  const [{ from, to }, controller] = [twins(echo), new AbortController()];
  for (const id of ["a", "b"]) await from.invoke({ messages: "Hi" }, address(id));
  const stopping = importThreads({ from, to, signal: controller.signal, onProgress: () => controller.abort() });
  await expect(stopping).rejects.toThrow("aborted");
  expect(await importThreads({ from, to })).toMatchObject({ imported: 1, unchanged: 1 });
  await failure(importThreads({ from: to, to }), "INVALID_OPTION", "'from' must be");
  await failure(importThreads({ from, to: from }), "INVALID_OPTION", "'to' must be");
  await failure(importThreads({ from, to, threadIds: "a" }), "INVALID_OPTION", "a list of ids");
  await failure(importThreads({ from, to, dryRun: true } as never), "INVALID_OPTION", "dryRun");
});
