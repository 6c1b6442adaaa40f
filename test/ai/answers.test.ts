// How an answer ends: whole, cut short, paused by the provider, or stopped by the user.
import { Output, tool } from "ai";
import { Command, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createAgent, messages, modelNode, sumUsage } from "stepgraph/ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { brief, playing, spy, thread, toCall, user } from "./support.js";

const saved = () => ({ checkpointer: new MemoryCheckpointer() });
const text = (text: string) => ({ type: "text", text });

test.each([false, true])("an answer has its usage and finish reason (streamed: %s)", async (alwaysStream) => {
  const model = playing(
    { content: [toCall("a")], finish: "tool-calls" },
    { content: [text("The dose is")], finish: "length" },
  );
  const { values } = await createAgent({ model, tools: { a: spy() }, alwaysStream }).invoke(user("Hi"));
  expect(values.messages.map(({ finishReason }) => finishReason)).toEqual([
    undefined,
    "tool-calls",
    undefined,
    "length",
  ]);
  expect(sumUsage(values.messages)).toEqual({
    inputTokens: 20,
    outputTokens: 10,
    totalTokens: 30,
    reasoningTokens: 2,
    cacheReadTokens: 8,
    cacheWriteTokens: 0,
  });
  expect(JSON.stringify([...model.doGenerateCalls, ...model.doStreamCalls][1]!.prompt)).not.toMatch(
    /usage|finishReason/,
  );
});

test("an answer that ends for an unknown reason ends the run, and its calls do not run", async () => {
  const a = spy();
  const model = playing({ content: [toCall("a")], finish: "other" });
  const { values } = await createAgent({ model, tools: { a }, alwaysStream: true }).invoke(user("Hi"));
  expect([brief(values.messages), a.inputs]).toEqual([["Hi", "a()", "a: error-text"], []]);
});

test("the error for a call whose id is a number does not replace its answer", async () => {
  const model = playing({ content: [toCall("nope", {}, { toolCallId: "0" })] }, "Sorry");
  const { values } = await createAgent({ model }).invoke(user("Hi"));
  expect(brief(values.messages)).toEqual(["Hi", "nope()", "nope: error-text", "Sorry"]);
});

test.each([false, true])("calls that share an id get one error, and none runs (streamed: %s)", async (alwaysStream) => {
  const [a, b] = [spy(), spy({ needsApproval: true })];
  const model = playing({ content: ["a", "b"].map((name) => toCall(name, {}, { toolCallId: "x" })) }, "Sorry");
  const { values } = await createAgent({ model, tools: { a, b }, alwaysStream }).invoke(user("Hi"));
  expect([brief(values.messages), a.inputs]).toEqual([["Hi", "a()", "a: error-text", "Sorry"], []]);
});

test("an output that the token limit cuts fails with that reason", async () => {
  const model = playing({ content: [text('{"n":')], finish: "length" });
  const agent = createAgent({ model, output: Output.json(), retry: { maxAttempts: 1 } });
  await expect(agent.invoke(user("Hi"))).rejects.toThrow(/token limit/);
});

describe("a call that the provider leaves open", () => {
  const search: any = {
    type: "provider",
    id: "test.search",
    args: {},
    inputSchema: z.object({}),
    supportsDeferredResults: true,
    isProviderExecuted: true,
  };
  const open = toCall("search", {}, { providerExecuted: true });
  const found = { type: "tool-result", toolCallId: "call-search", toolName: "search", result: "found" };

  test("is sent back until its result comes, and only the last answer is the output", async () => {
    const model = playing(
      { content: [text("Looking"), open] },
      { content: [toCall("a")] },
      { content: [found, text('{"n":1}')] },
    );
    const output = Output.object({ schema: z.object({ n: z.number() }) });
    const { values } = await createAgent({ model, tools: { search, a: spy() }, output }).invoke(user("Hi"));
    expect(values.output).toEqual({ n: 1 });
    expect(model.doGenerateCalls).toHaveLength(3);
  });

  test.each([true, false])("that needs an approval pauses the run, and the provider is told %s", async (approved) => {
    const model = playing({ content: [open] }, approved ? { content: [found, text("Done")] } : "Done");
    const agent = createAgent({ model, tools: { search: { ...search, needsApproval: true } }, ...saved() });
    expect(await agent.invoke(user("Hi"), thread)).toMatchObject({
      interrupts: [{ value: { type: "approval", toolName: "search" } }],
    });
    expect((await agent.invoke(new Command({ resume: approved }), thread)).status).toBe("done");
    expect(model.doGenerateCalls.map(({ prompt }) => prompt.at(-1)!.content[0])).toMatchObject([
      {},
      { type: "tool-approval-response", approved },
    ]);
  });

  test("is left out after new input, also as the caller of our own calls", async () => {
    const called = toCall("pay", {}, { providerMetadata: { anthropic: { caller: { toolId: "call-search" } } } });
    const model = playing({ content: [open, called] }, "Fine");
    const agent = createAgent({ model, tools: { search, pay: spy({ needsApproval: true }) }, ...saved() });
    await agent.invoke(user("Hi"), thread);
    expect((await agent.invoke(user("No"), { ...thread, discardPause: true })).status).toBe("done");
    expect(brief(model.doGenerateCalls[1]!.prompt)).toEqual(["Hi", "pay()", "pay: error-text", "No"]);
    expect(JSON.stringify(model.doGenerateCalls[1]!.prompt)).not.toContain("call-search");
  });
});

describe("text that is stopped", () => {
  const half = { content: [{ type: "reasoning-start", id: "r" }, toCall("a"), text("The dose is")], hangs: true };
  const builders = {
    "an agent": (model: any) => createAgent({ model, tools: { a: spy() }, ...saved() }),
    "a model node": (model: any) =>
      new StateGraph({ messages: messages() })
        .addNode("model", modelNode({ model, tools: { a: spy() } }))
        .addEdge(START, "model")
        .compile(saved()),
    "a subgraph": (model: any) =>
      new StateGraph({ messages: messages() })
        .addNode("agent", createAgent({ model, tools: { a: spy() } }))
        .addEdge(START, "agent")
        .compile(saved()),
  };

  describe.each(Object.entries(builders))("in %s", (name, build) => {
    async function stop() {
      const model = playing(half, "Whole");
      const graph: any = build(model);
      for await (const { data } of graph.stream(user("Hi"), { ...thread, streamMode: "messages" }))
        if (data.text) break;
      return { graph, prompt: () => brief(model.doGenerateCalls[0]!.prompt) };
    }

    test("is in the thread, marked as incomplete", async () => {
      const { graph } = await stop();
      const snapshot = await graph.getState({ ...thread, ...(name === "a subgraph" && { path: ["agent"] }) });
      expect(snapshot).toMatchObject({ status: "cancelled", next: ["model"] });
      expect(snapshot.values.messages.at(-1)).toEqual({
        role: "assistant",
        content: [text("The dose is")],
        incomplete: true,
        id: expect.any(String),
      });
    });

    test("is replaced by carrying on", async () => {
      const { graph, prompt } = await stop();
      const { values } = await graph.invoke(null, thread);
      expect([brief(values.messages), prompt(), values.messages[1].incomplete]).toEqual([
        ["Hi", "Whole"],
        ["Hi"],
        undefined,
      ]);
    });

    test("is replaced by carrying on after an edit", async () => {
      const { graph, prompt } = await stop();
      await graph.updateState(thread, user("Briefly"));
      expect([brief((await graph.invoke(null, thread)).values.messages), prompt()]).toEqual([
        ["Hi", "Briefly", "Whole"],
        ["Hi", "Briefly"],
      ]);
    });

    test("is kept by new input", async () => {
      const { graph, prompt } = await stop();
      const { values } = await graph.invoke(user("Go on"), thread);
      expect([brief(values.messages), prompt()]).toEqual([
        ["Hi", "The dose is", "Go on", "Whole"],
        ["Hi", "The dose is", "Go on"],
      ]);
      expect(values.messages[1].incomplete).toBe(true);
    });
  });
});

describe("an input that its schema changes", () => {
  test("is approved and run as it was parsed the first time", async () => {
    let issued = 0;
    const pay = spy({
      needsApproval: true,
      inputSchema: z.object({
        key: z
          .number()
          .optional()
          .transform(() => ++issued),
      }),
    });
    const agent = createAgent({ model: playing({ content: [toCall("pay")] }), tools: { pay }, ...saved() });
    expect(await agent.invoke(user("Hi"), thread)).toMatchObject({ interrupts: [{ value: { input: { key: 1 } } }] });
    await agent.invoke(new Command({ resume: true }), thread);
    expect(pay.inputs).toEqual([{ key: 1 }]);
  });

  test("keeps the values that were shown beside those that JSON cannot hold", async () => {
    let issued = 0;
    const drawn = <T>(make: (n: number) => T) =>
      z
        .string()
        .optional()
        .transform(() => make(++issued));
    const inputSchema = z.object({ lines: z.array(z.object({ key: drawn(Number), at: drawn((n) => new Date(n)) })) });
    const [pay, odd] = [
      spy({ needsApproval: true, inputSchema }),
      spy({ inputSchema: z.object({ key: drawn((n) => new Set([n])) }) }),
    ];
    const model = playing({ content: [toCall("pay", { lines: [{}] })] }, { content: [toCall("odd")] });
    const agent = createAgent({ model, tools: { pay, odd }, ...saved() });
    const { interrupts }: any = await agent.invoke(user("Hi"), thread);
    const { values } = await agent.invoke(new Command({ resume: true }), thread);
    expect(pay.inputs).toEqual([{ lines: [{ key: 1, at: new Date(2) }] }]);
    expect(interrupts[0].value.input).toEqual(JSON.parse(JSON.stringify(pay.inputs[0])));
    expect([odd.inputs, brief(values.messages)[4]]).toEqual([[], "odd: error-text"]);
  });

  test("is parsed anew after an edit", async () => {
    const pay = spy({
      needsApproval: true,
      inputSchema: z.object({ euros: z.number().transform((euros) => euros * 100) }),
    });
    const agent = createAgent({
      model: playing({ content: [toCall("pay", { euros: 500 })] }),
      tools: { pay },
      ...saved(),
    });
    const answer: any = (await agent.invoke(user("Hi"), thread)).values.messages[1];
    await agent.updateState(thread, {
      messages: [{ ...answer, content: [{ ...answer.content[0], input: { euros: 5 } }] }],
    });
    expect(await agent.invoke(null, thread)).toMatchObject({ interrupts: [{ value: { input: { euros: 500 } } }] });
    await agent.invoke(new Command({ resume: true }), thread);
    expect(pay.inputs).toEqual([{ euros: 500 }]);
  });

  test("may become an instance that cannot be cloned", async () => {
    const inputSchema = z.object({ url: z.string().transform((url) => ({ getHost: () => new URL(url).host })) });
    const visit = tool({ inputSchema, execute: ({ url }) => url.getHost() });
    const model = playing({ content: [toCall("visit", { url: "https://example.com/a" })] }, "Done");
    const { values } = await createAgent({ model, tools: { visit }, ...saved() }).invoke(user("Hi"), thread);
    expect(brief(values.messages)[2]).toBe("visit: example.com");
  });
});
