import { Document } from "@langchain/core/documents";
import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import { DynamicStructuredTool, StructuredTool, tool } from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import fc from "fast-check";
import { Command, END, getRuntime, interrupt, list, receive, reducer, START, typed, sleep as wait } from "stepgraph";
import { CANCEL_TOOL_CALLS, messages, toolNode, toolRequest, toolRouter } from "stepgraph/langchain";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { aborted, failure, gate, loose, noop, saved, sleep, thread } from "../helpers.js";
import { pass } from "../waiting/support.js";
import { calling, chat, fields, listCallIds, listen, mockModel, PROVIDERS, show } from "./support.js";

/** The loop of an agent. Its model is a real one, or gives these answers and then "Done". */
function agent(model: any, tools: any[], options?: any, schemas?: any) {
  const script = (list: any[]) => model[list.filter(({ type }) => type === "ai").length] ?? new AIMessage("Done");
  return loose({ messages: messages(), log: list() }, schemas)
    .addNode("model", async (s: any) => ({ messages: await (model.invoke?.(s.messages) ?? script(s.messages)) }))
    .addNode("tools", toolNode(tools, options), { input: toolRequest })
    .addEdge(START, "model")
    .addConditionalEdges("model", toolRouter("tools"))
    .addEdge("tools", "model");
}

const hi = { messages: "Hi" };
const cents = z.object({ cents: z.coerce.number() });
const define = (name: string, work: any, more: object = {}) => tool(work, { name, schema: z.object({}), ...more });
const results = ({ values }: any) => show(values.messages.filter(({ type }: any) => type === "tool"));
const resume = (answer: unknown) => new Command({ resume: answer as never });

function payments() {
  const paid: number[] = [];
  return { paid, pay: define("pay", ({ cents }: any) => `Payment ${paid.push(cents)}`, { schema: cents }) };
}

test("calls give the same messages as with LangGraph.js's ToolNode", { timeout: 240_000 }, async () => {
  class Upper extends StructuredTool {
    name = "class";
    description = "";
    schema = z.object({ input: z.string() });
    _call = async ({ input }: any) => input.toUpperCase();
  }
  const input = z.object({ input: z.string() });
  const tools = [
    define("echo", (args: any) => args.input, { schema: z.object({ input: z.any() }) }),
    define("default", (args: any) => args, { schema: z.object({ input: z.number().default(3) }) }),
    define("json", (args: any) => args, { schema: { type: "object", properties: { input: { type: "string" } } } }),
    define("string", (text: string) => `${text}!`, { schema: z.string() }),
    define("blocks", ({ input }: any) => [{ type: "text", text: input }], { schema: input }),
    define("artifact", (args: any) => ["Made", args], { schema: input, responseFormat: "content_and_artifact" }),
    define("message", (_: any, { toolCallId }: any) => new ToolMessage({ content: "Own", tool_call_id: toolCallId })),
    define("state", (_: any, { state }: any) => [state.messages.length, state.log]),
    define("mutates", (args: any) => args.input.push(1), { schema: z.object({ input: z.any() }) }),
    define("throws", () => Promise.reject(new Error("No luck"))),
    define("progress", async function* () {
      yield "Half";
      return "Whole";
    }),
    RunnableLambda.from((args: any) => ({ got: args })).asTool({ name: "runnable", schema: input }),
    new Upper(),
  ];
  const name = fc.constantFrom(...tools.map(({ name }) => name), "unknown", "constructor");
  const args = fc.oneof(fc.record({ input: fc.string() }), fc.record({ input: fc.jsonValue() }, { requiredKeys: [] }));
  const [graph, theirs, statuses] = [agent([], tools).compile(), new ToolNode(tools), new Set()];
  // The two word their own errors differently, and quote a tool's alike.
  const compare = (message: any) => {
    const { id, content, ...rest } = fields(message);
    const unwrapped = message.text.replace(/^Error: |\n Please fix your mistakes\.$/g, "");
    statuses.add(message.status);
    return {
      ...rest,
      content: /^(unknown|constructor)$/.test(message.name) || (message.status === "error" ? unwrapped : content),
    };
  };
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(name, args), { minLength: 1, maxLength: 5 }), async (calls) => {
      const answer = () => calling(...JSON.parse(JSON.stringify(calls)));
      const expected = await theirs.invoke({ messages: [answer()], log: [] });
      const { values } = await agent([answer()], tools).compile().invoke({});
      expect(values.messages.slice(1, -1).map(compare)).toEqual(expected.messages.map(compare));
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 150) },
  );
  expect(statuses).toEqual(new Set(["success", "error", undefined]));
  expect(show((await graph.invoke(hi)).values.messages)).toEqual(["human: Hi", "ai: Done"]);
});

describe.each(PROVIDERS)("%s", (provider) => {
  test("an agent streams, pauses for an approval, and sends each result back", async () => {
    const { pay, paid } = payments();
    const calls = [5, 500].map((cents) => ({ id: `pay${cents}`, name: "pay", args: JSON.stringify({ cents }) }));
    const { model, requests } = await mockModel(provider, (_, count) => (count === 1 ? { calls } : { text: "Paid" }));
    const needsApproval = { pay: ({ cents }: any) => cents > 100 };
    const graph = agent(model.bindTools([pay]), [pay], { needsApproval }).compile(saved());
    const first = await listen(graph, hi, thread);
    expect(paid).toEqual([5]);
    expect((await graph.getState(thread)).interrupts.map(({ value }: any) => value)).toEqual([
      { type: "approval", toolCallId: "pay500", toolName: "pay", input: { cents: 500 } },
    ]);
    const { events, values } = await listen(graph, resume(true), thread);
    expect(paid).toEqual([5, 500]);
    expect(show(values.messages)).toEqual(["human: Hi", "ai: ", "tool: Payment 1", "tool: Payment 2", "ai: Paid"]);
    expect([...first.events, ...events].filter(({ type }) => type === "tool-result")).toMatchObject(
      values.messages.slice(2, 4).map(({ id, text }: any) => ({ messageId: id, toolName: "pay", output: text })),
    );
    expect(JSON.stringify(requests[1])).toMatch(/pay5".*pay500".*Payment 1.*Payment 2/);
  });

  test("a call whose arguments were cut off does not run", async () => {
    const { pay, paid } = payments();
    const calls = [{ id: "c", name: "pay", args: '{"cents":10' }];
    const { model } = await mockModel(provider, (_, count) => (count === 1 ? { calls } : { text: "Sorry" }));
    const run = await listen(agent(model, [pay]).compile(), hi);
    expect(paid).toEqual([]);
    expect(results(run)).toEqual(["tool: The call's arguments were cut off, so it was not run."]);
  });

  // Without a stream, Anthropic sends arguments as an object.
  const ways = ["v0", "v1"].flatMap((version) => [true, false].map((streams) => [version, streams] as const));
  test.each(ways.filter(([, streams]) => streams || provider !== "anthropic"))(
    "a call with malformed JSON does not run, and is sent back with a result (%s, streamed: %s)",
    async (outputVersion, streams) => {
      for (const texts of [["{oops"], ['{"cents":1}{"cents":2}'], ["{oops", '{"cents":3}']]) {
        const { pay, paid } = payments();
        const calls = texts.map((args, index) => ({ id: `c${index}`, name: "pay", args }));
        const reply = (_: unknown, count: number) => (count === 1 ? { calls } : { text: "Sorry" });
        const { model, requests } = await mockModel(provider, reply, { outputVersion });
        const graph = agent(model, [pay]).compile(saved());
        const run = await (streams ? listen(graph, hi, thread) : graph.invoke(hi, thread));
        expect(paid).toEqual(texts.length > 1 ? [3] : []);
        expect(results(run)).toContainEqual(expect.stringContaining("so it was not run"));
        await graph.invoke(hi, thread);
        const expected = calls.flatMap(({ id }) => [`call ${id}`, `result ${id}`]).sort();
        expect(requests.slice(1).map((request) => listCallIds(request).sort())).toEqual([expected, expected]);
      }
    },
  );

  test("CANCEL_TOOL_CALLS answers a malformed call, which no other code is shown before", async () => {
    const calls = ["{oops", "{}"].map((args, index) => ({ id: `c${index}`, name: "pay", args }));
    const { model, requests } = await mockModel(provider, (_, count) => (count === 1 ? { calls } : { text: "Ok" }));
    const graph = agent(model, []).compile({ ...saved(), interruptBefore: ["tools"] });
    expect((await listen(graph, hi, thread)).values.messages[1].tool_calls).toMatchObject([{ id: "c1" }]);
    await graph.invoke({ messages: [CANCEL_TOOL_CALLS, "Stop"] }, { ...thread, discardPause: true });
    expect(listCallIds(requests[1]).sort()).toEqual(["call c0", "call c1", "result c0", "result c1"]);
  });

  test.each([true, false])("the last call before the token limit does not run (streamed: %s)", async (streams) => {
    const ran: unknown[] = [];
    const wipe = define("wipe", (args: unknown) => ran.push(args), { schema: cents.partial() });
    const calls = ['{"cents":1}', streams ? "" : "{}"].map((args, index) => ({ id: `c${index}`, name: "wipe", args }));
    const { model } = await mockModel(provider, (_, count) =>
      count === 1 ? { calls, isLimited: true } : { text: "Ok" },
    );
    const graph = agent(model, [wipe]).compile();
    const run = await (streams ? listen(graph, hi) : graph.invoke(hi));
    expect([ran, results(run)]).toEqual([[{ cents: 1 }], ["tool: 1", expect.stringContaining("cut off")]]);
  });

  test.each([
    ["a call's first argument", { calls: [{ id: "c", name: "wipe", args: '{"cents":1}' }], closeAt: /cen/ }],
    ["the end of its text", { text: "One two", closeAt: /two/ }],
  ])("a stream that closes before %s fails the node, and nothing of it is stored", async (_, reply) => {
    const logged = vi.spyOn(console, "error").mockImplementation(noop);
    onTestFinished(() => logged.mockRestore());
    const ran: unknown[] = [];
    const wipe = define("wipe", (args: unknown) => ran.push(args), { schema: cents.partial() });
    const { model } = await mockModel(provider, (_, count) => (count === 1 ? reply : { text: "Whole" }));
    const graph = agent(model, [wipe]).compile(saved());
    await failure(listen(graph, hi, thread), "NODE_FAILED", "broke off its answer");
    expect([show((await graph.invoke(null, thread)).values.messages), ran]).toEqual([["human: Hi", "ai: Whole"], []]);
  });

  test.each([true, false])("the provider is sent an edit of the calls (streamed: %s)", async (streams) => {
    const warned = vi.spyOn(console, "warn").mockImplementation(noop);
    onTestFinished(() => warned.mockRestore());
    for (const kept of [0, 1]) {
      const { pay, paid } = payments();
      const calls = [771, 772].map((cents, index) => ({
        id: `c${index}`,
        name: "pay",
        args: JSON.stringify({ cents }),
      }));
      const reply = (_: unknown, count: number) => (count === 1 ? { text: "Paying", calls } : { text: "Ok" });
      const { model, requests } = await mockModel(provider, reply);
      const graph = agent(model, [pay]).compile({ ...saved(), interruptBefore: ["tools"] });
      const [, answer] = (await (streams ? listen(graph, hi, thread) : graph.invoke(hi, thread))).values.messages;
      const tool_calls = answer.tool_calls.slice(0, kept).map((call: any) => ({ ...call, args: { cents: 999 } }));
      await graph.updateState(thread, { messages: new AIMessage({ ...answer, tool_calls }) });
      await graph.invoke(null, thread);
      await graph.invoke(hi, thread);
      expect([listCallIds(requests.at(-1)), paid]).toEqual(kept ? [["call c0", "result c0"], [999]] : [[], []]);
      expect(JSON.stringify(requests.at(-1)).match(/77\d|999/g)).toEqual(kept ? ["999"] : null);
    }
  });
});

describe("approvals", () => {
  const answer = calling(["pay", { cents: 500 }]);

  test("a refusal and its reason reach the model and the stream", async () => {
    const { pay, paid } = payments();
    const graph = agent([answer], [pay], { needsApproval: { pay: true } }).compile(saved());
    await graph.invoke(hi, thread);
    await failure(graph.invoke(resume("no"), thread), "INVALID_ANSWER");
    const run = await listen(graph, resume({ approved: false, reason: "Too much" }), thread);
    expect([results(run), run.values.messages[2].status, paid]).toEqual([["tool: Too much"], "error", []]);
    expect(run.events[0]).toMatchObject({ type: "tool-output-denied", toolCallId: "c0" });
  });

  test("CANCEL_TOOL_CALLS answers the calls that new input leaves open, and no others", async () => {
    const { pay, paid } = payments();
    const needsApproval = { pay: ({ cents }: any) => cents > 100 };
    const graph = agent([calling(["pay", { cents: 500 }], ["pay", { cents: 5 }])], [pay], { needsApproval }).compile(
      saved(),
    );
    const say = (text: string) =>
      graph.invoke({ messages: [CANCEL_TOOL_CALLS, text] }, { ...thread, discardPause: true });
    for (const text of ["Pay", "Stop"]) await say(text);
    expect(show((await say("Bye")).values.messages)).toEqual([
      ...["human: Pay", "ai: ", "tool: Payment 1", expect.stringContaining("tool: The call was cancelled")],
      ...["human: Stop", "ai: Done", "human: Bye", "ai: Done"],
    ]);
    expect(paid).toEqual([5]);
  });

  test("a refusal holds after a deploy that no longer asks", async () => {
    const [{ pay, paid }, stored] = [payments(), saved()];
    await agent([answer], [pay], { needsApproval: { pay: true } })
      .compile(stored)
      .invoke(hi, thread);
    await agent([answer], [pay]).compile(stored).invoke(resume(false), thread);
    expect(paid).toEqual([]);
  });

  test("a rule sees the arguments as the tool would, and nobody is asked about bad ones", async () => {
    const [{ pay }, seen] = [payments(), [] as unknown[]];
    const json = define("json", () => "", { schema: { type: "object", required: ["to"] } });
    const needsApproval = { pay: (args: any, { context }: any) => void seen.push(args, context), json: true };
    const model = [calling(["pay", { cents: "7" }], ["pay", { cents: "many" }], ["json", {}])];
    const graph = agent(model, [pay, json], { needsApproval }, { context: typed() }).compile(saved());
    const run = await graph.invoke(hi, { ...thread, context: "ada" });
    expect(seen).toEqual([{ cents: 7 }, "ada"]);
    expect(results(run)).toEqual(["tool: Payment 1", expect.stringMatching(/cents/), expect.stringMatching(/"to"/)]);
  });

  test("the question has the defaults that the tool runs with, also generated ones, and follows an edit", async () => {
    let count = 0;
    const schema = z.object({
      euros: z.number().transform((euros) => euros * 100),
      to: z.array(z.object({ bank: z.string().default("Home") })),
      reference: z.number().default(() => ++count),
    });
    const send = define("send", (args: unknown) => args, { schema });
    const model = [calling(["send", { euros: 2, to: [{}] }])];
    const graph = agent(model, [send], { needsApproval: { send: true } }).compile(saved());
    const first = await graph.invoke(hi, thread);
    expect(first.interrupts[0].value.input).toEqual({ euros: 2, to: [{ bank: "Home" }], reference: 1 });
    const { id } = first.values.messages[1];
    await graph.updateState(thread, { messages: Object.assign(calling(["send", { euros: 3, to: [] }]), { id }) });
    const { input } = (await graph.invoke(null, thread)).interrupts[0].value;
    expect(input).toEqual({ euros: 3, to: [], reference: expect.any(Number) });
    const run = await graph.invoke(resume(true), thread);
    expect(JSON.parse(run.values.messages[2].text)).toEqual({ ...input, euros: 300 });
  });

  test("a default that the schema transforms is transformed once", async () => {
    const schema = z.object({
      euros: z
        .number()
        .default(1)
        .transform((euros) => euros * 100),
    });
    const send = define("send", ({ euros }: any) => euros, { schema });
    const graph = agent([calling(["send", {}])], [send], { needsApproval: { send: true } }).compile(saved());
    await graph.invoke(hi, thread);
    expect(results(await graph.invoke(resume(true), thread))).toEqual(["tool: 100"]);
  });

  test("edited arguments are asked about anew, and a result from an edit spares the call", async () => {
    const { pay, paid } = payments();
    const graph = agent([answer], [pay], { needsApproval: { pay: true } }).compile(saved());
    const { values } = await graph.invoke(hi, thread);
    await graph.updateState(thread, {
      messages: Object.assign(calling(["pay", { cents: 9 }]), { id: values.messages[1].id }),
    });
    const asked = await graph.invoke(resume(true), thread);
    expect([asked.interrupts[0].value.input, paid]).toEqual([{ cents: 9 }, []]);
    await graph.updateState(thread, { messages: new ToolMessage("Paid in cash", "c0") });
    const run = await graph.invoke(null, thread);
    expect([run.status, results(run), paid]).toEqual(["done", ["tool: Paid in cash"], []]);
  });
});

test("a tool may ask, and its sibling does not run again", async () => {
  const { pay, paid } = payments();
  const ask = define("ask", () => interrupt("Colour?"));
  const graph = agent([calling(["ask", {}], ["pay", { cents: 1 }])], [ask, pay]).compile(saved());
  await graph.invoke(hi, thread);
  expect(results(await graph.invoke(resume("Red"), thread))).toEqual(["tool: Red", "tool: Payment 1"]);
  expect(paid).toEqual([1]);
});

test("a tool may sleep, wait for mail, and ask with a deadline", async () => {
  const tools = [
    define("nap", () => wait(20) ?? "Awake"),
    define("mail", () => receive("paid").data),
    define("ask", () => interrupt("Sure?", { deadline: 20, otherwise: "Late" })),
  ];
  const model = [calling(["nap", {}], ["ask", {}]), calling(["mail", {}])];
  const graph = agent(model, tools, {}, { inbox: { paid: z.string() } }).compile({ ...saved(), name: "agent" });
  await graph.deliver({ name: "paid", data: "Paid" }, thread);
  let run = await graph.invoke(hi, thread);
  expect(run.status).toBe("paused");
  while (run.status === "paused") run = await pass(run).then(() => graph.invoke(null, thread));
  expect(results(run)).toEqual(["tool: Awake", "tool: Late", "tool: Paid"]);
});

test("an artifact is stored as it is, or else as its JSON, and never fails a tool that has run", async () => {
  class Row {
    id = 7;
  }
  const artifacts = [[new Document({ pageContent: "Tides", metadata: { at: new Date(0) } })], new Row(), () => {}];
  const find = define("find", ({ cents }: any) => ["Found", artifacts[cents]], {
    schema: cents,
    responseFormat: "content_and_artifact",
  });
  const graph = agent([calling(...artifacts.map((_, cents): any => ["find", { cents }]))], [find]).compile(saved());
  await graph.invoke({}, thread);
  const stored = (await graph.getState(thread)).values.messages.slice(1, -1);
  expect(stored.map(({ artifact }: any) => artifact)).toStrictEqual([artifacts[0], { id: 7 }, undefined]);
});

test("LangGraph's interrupt in a tool fails the run, and the model is not told to go on", async () => {
  const ask = define("ask", () => langgraph.interrupt("Colour?"));
  const graph = agent([calling(["ask", {}])], [ask]).compile(saved());
  await failure(graph.invoke(hi, thread), "OUTSIDE_NODE", "Import it from stepgraph");
});

test("so does getCurrentTaskInput, and an interrupt that an old graph within a tool or a node swallows", async () => {
  const peek = define("peek", () => langgraph.getCurrentTaskInput());
  await failure(
    agent([calling(["peek", {}])], [peek])
      .compile()
      .invoke(hi),
    "OUTSIDE_NODE",
    "second argument",
  );

  const old = new langgraph.StateGraph(langgraph.MessagesAnnotation)
    .addNode("tools", new ToolNode([define("ask", () => langgraph.interrupt("Colour?"))]))
    .addEdge(START, "tools")
    .compile();
  const runOld = async () => (await old.invoke({ messages: calling(["ask", {}]) })).messages.length;
  const graphs = [agent([calling(["old", {}])], [define("old", runOld)]), chat(() => runOld().then(noop))];
  for (const graph of graphs) await failure(graph.compile().invoke(hi), "OUTSIDE_NODE", "Import it from stepgraph");
});

test("other leftovers of LangGraph.js are named", async () => {
  const command = new langgraph.Command({ resume: true });
  await failure(
    chat(() => command)
      .compile()
      .invoke(hi),
    "INVALID_UPDATE",
    "LangGraph's Command",
  );
  const asking = chat(() => void interrupt("Sure?")).compile(saved());
  await failure(asking.invoke(command, thread), "INVALID_INPUT", "LangGraph's Command");
  await asking.invoke(hi, thread);
  await failure(asking.invoke(command, thread), "THREAD_PAUSED", "LangGraph's Command");
  const old = new langgraph.StateGraph(langgraph.MessagesAnnotation).addNode("a", noop).addEdge(START, "a");
  await failure(() => chat(old.compile()), "INVALID_GRAPH", "LangGraph's CompiledStateGraph");
  const review = chat(() => new Command({ goto: "tools" }), { ends: ["tools"] }).addNode("tools", toolNode([]), {
    input: toolRequest,
  });
  await failure(review.compile().invoke(hi), "INVALID_ROUTE", "toolRouter");
  await failure(() => reducer(Math.max, 10 as never), "INVALID_OPTION", "two functions");
});

test("a message that a tool writes beside its result comes after the results of all calls", async () => {
  const { pay } = payments();
  const look = define("look", (_: unknown, { toolCallId }: any) => {
    return new Command({ update: { messages: [new ToolMessage("Taken", toolCallId), new HumanMessage("Picture")] } });
  });
  const build = (needsApproval = {}) =>
    agent([calling(["look", {}], ["pay", { cents: 1 }])], [look, pay], { needsApproval }).compile(saved());
  const { values } = await build().invoke(hi, thread);
  expect(show(values.messages).slice(2)).toEqual(["tool: Taken", "tool: Payment 1", "human: Picture", "ai: Done"]);

  const asking = build({ pay: true });
  await asking.invoke(hi, thread);
  const run = await asking.invoke({ messages: [CANCEL_TOOL_CALLS, "No"] }, { ...thread, discardPause: true });
  const cancelled = expect.stringContaining("tool: The call was cancelled");
  expect(show(run.values.messages).slice(2, -1)).toEqual(["tool: Taken", cancelled, "human: Picture", "human: No"]);
});

test("a router after the tool node is refused, and one after the next node sees all results", async () => {
  const tools = ["other", "direct"].map((name) => define(name, () => name));
  const seen: string[][] = [];
  const route = (s: any) => seen.push(results({ values: s })) && END;
  const build = () =>
    chat(() => ({ messages: calling(["other", {}], ["direct", {}]) }))
      .addNode("tools", toolNode(tools), { input: toolRequest })
      .addConditionalEdges("a", toolRouter("tools"));
  await failure(() => build().addConditionalEdges("tools", route).compile(), "INVALID_GRAPH", "one result at a time");
  await build().addNode("next", noop).addEdge("tools", "next").addConditionalEdges("next", route).compile().invoke(hi);
  expect(seen).toEqual([["tool: other", "tool: direct"]]);
});

test("calls that share an id, or have none, each run", async () => {
  const { pay, paid } = payments();
  const answer = (id: string | undefined, ...amounts: number[]) =>
    new AIMessage({ content: "", tool_calls: amounts.map((cents) => ({ id, name: "pay", args: { cents } })) });
  const graph = agent([answer("c", 1), answer("c", 2, 3), answer(undefined, 4, 5)], [pay]).compile(saved());
  expect(results(await graph.invoke(hi, thread))).toHaveLength(5);
  expect(paid).toEqual([1, 2, 3, 4, 5]);
});

test("a tool's Command applies, be it ours or LangGraph's, with one result for its call", async () => {
  const ours = define("ours", () => new Command({ update: { log: ["ours"] } }));
  const theirs = define("theirs", (_: unknown, { toolCallId }: any) => {
    const update = { log: ["theirs"], messages: [new ToolMessage("Noted", toolCallId)] };
    return new langgraph.Command({ update });
  });
  const run = await listen(agent([calling(["ours", {}], ["theirs", {}])], [ours, theirs]).compile(), hi);
  expect([run.values.log, results(run)]).toEqual([
    ["ours", "theirs"],
    ["tool: Done.", "tool: Noted"],
  ]);
  expect(run.events.filter(({ type }) => type === "tool-result")).toHaveLength(2);
});

test("a tool hands over to a node of the parent graph", async () => {
  const transfer = define("transfer", () => new Command({ goto: "billing", graph: Command.PARENT }));
  const graph = loose({ messages: messages() })
    .addNode("triage", agent([calling(["transfer", {}])], [transfer]).compile(), { ends: ["billing"] })
    .addNode("billing", () => ({ messages: new AIMessage("Refunded") }))
    .addEdge(START, "triage");
  const { values } = await graph.compile().invoke(hi);
  expect(show(values.messages)).toEqual(["human: Hi", "ai: ", "tool: Handed over to billing.", "ai: Refunded"]);
});

test("a tool gets the context, the thread, a writer and the runtime, and its model streams", async () => {
  const { model } = await mockModel();
  const look = define("look", async (_: unknown, { context, configurable, writer }: any) => {
    writer("Looking");
    return `${(await model.invoke(context)).text} in ${configurable.thread_id} at ${getRuntime().node}`;
  });
  const graph = agent([calling(["look", {}])], [look], {}, { context: typed() }).compile(saved());
  const run = await listen(graph, hi, { ...thread, context: "ada" });
  expect(results(run)).toEqual(["tool: You said ada in t at tools"]);
  expect(run.tokens).toEqual(["You ", "said ", "ada", "Done"]);
});

test("onToolError words the result, or fails the task", async () => {
  const tools = [define("broken", () => Promise.reject(new Error("Key hunter2 expired")))];
  const build = (onToolError: unknown) => agent([calling(["broken", {}])], tools, { onToolError }).compile();
  const run = await build((_: unknown, { toolName }: any) => `${toolName} failed`).invoke(hi);
  expect(results(run)).toEqual(["tool: broken failed"]);
  await failure(build((error: unknown) => Promise.reject(error)).invoke(hi), "NODE_FAILED", "expired");
});

describe("an aborted run", () => {
  async function abortDuring(one: any, started: Promise<void>, after = () => {}) {
    const [graph, controller] = [agent([calling(["slow", {}])], [one]).compile(saved()), new AbortController()];
    const run = failure(graph.invoke(hi, { ...thread, signal: controller.signal }), "ABORTED");
    await started;
    controller.abort();
    await run;
    after();
    return graph.invoke(null, { ...thread, whenBusy: "wait" });
  }

  test("keeps the result of a tool that never looked at its signal", async () => {
    const [started, finished] = [gate(), gate()];
    let runs = 0;
    const slow = define("slow", async () => {
      await sleep(5);
      started.open();
      await finished.opened;
      return `Run ${++runs}`;
    });
    expect([results(await abortDuring(slow, started.opened, finished.open)), runs]).toEqual([["tool: Run 1"], 1]);
  });

  test.each<[string, (signal: AbortSignal) => Promise<unknown>]>([
    ["listens", aborted],
    ["combines it", (signal) => aborted(AbortSignal.any([signal]))],
    [
      "polls",
      async (signal) => {
        while (!signal.aborted) await sleep(1);
      },
    ],
  ])("stops a tool that %s, and runs it again later", async (_, wait) => {
    const started = gate();
    let runs = 0;
    const slow = define("slow", async (_: unknown, { signal }: any) => {
      started.open();
      if (++runs === 1) await wait(signal);
      return `Run ${runs}`;
    });
    expect(results(await abortDuring(slow, started.opened))).toEqual(["tool: Run 2"]);
  });

  test("stops a tool that was made with new, as an MCP server's are", async () => {
    const started = gate();
    let runs = 0;
    const func = async (_: unknown, __: unknown, { signal }: any) => {
      started.open();
      if (++runs === 1) await aborted(signal);
      return `Run ${runs}`;
    };
    const slow = new DynamicStructuredTool({ name: "slow", description: "", schema: z.object({}), func });
    expect(results(await abortDuring(slow, started.opened))).toEqual(["tool: Run 2"]);
  });

  test("drops the request of a model within a tool", async () => {
    const started = gate();
    const { model, dropped } = await mockModel("openai", (_, count) => {
      started.open();
      return { text: "Yes", hold: count === 1 ? new Promise(() => {}) : undefined };
    });
    const slow = define("slow", async () => (await model.invoke("Hi")).text);
    expect(results(await abortDuring(slow, started.opened))).toEqual(["tool: Yes"]);
    await expect.poll(() => dropped.length).toBe(1);
  });
});

test("mistakes are refused", async () => {
  const { pay } = payments();
  await failure(() => toolNode({ pay } as never), "INVALID_OPTION", "a list of LangChain's tools");
  await failure(() => toolNode([pay, payments().pay]), "INVALID_OPTION", "two tools named 'pay'");
  await failure(() => toolNode([pay], { handleToolErrors: false } as never), "INVALID_OPTION", "handleToolErrors");
  await failure(() => toolNode([pay], { needsApproval: { pya: true } }), "INVALID_OPTION", "pya");
  await failure(() => toolNode([pay], { needsApproval: true as never }), "INVALID_OPTION", "needsApproval");
  await failure(() => toolNode([pay], { needsApproval: { pay: "yes" as never } }), "INVALID_OPTION", "a boolean");
  await failure(() => toolRouter([pay] as never, "tools"), "INVALID_OPTION", "the name of the tool node");
  const unrouted = loose({ messages: messages() })
    .addNode("tools", toolNode([pay]))
    .addEdge(START, "tools");
  await failure(unrouted.compile().invoke(hi), "INVALID_ROUTE", "toolRouter");
});
