// Each option of `generateText` does in an agent what it does in the AI SDK's loop, or is refused.
import { readFileSync } from "node:fs";
import * as ai from "ai";
import { Command, MemoryCheckpointer, typed } from "stepgraph";
import { createAgent, modelNode } from "stepgraph/ai";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { brief, isVersion7, playing, replying, spy, thread, toCall, user } from "./support.js";

const saved = () => ({ checkpointer: new MemoryCheckpointer() });
const none = z.object({});
const create = (options: object): any => createAgent(options as never);

describe("refusals", () => {
  test("each option that the installed SDK reads is known: it is taken, or refused with what to use", () => {
    const source = readFileSync(
      `node_modules/${isVersion7 ? "ai-7" : "ai"}/src/generate-text/generate-text.ts`,
      "utf8",
    );
    const list =
      source.slice(source.indexOf("model: modelArg"), source.indexOf("_internal: {")) +
      source.slice(source.indexOf("_internal: {"), source.indexOf("...settings")).split("} = {},")[1];
    const names = [...list.matchAll(/^\s*(\w+)\b/gm)].map(([, name]) => name!);
    expect(names.length).toBeGreaterThan(25);
    const unknown = names.filter((name) => {
      try {
        create({ [name]: undefined, model: replying() });
        return false;
      } catch (error: any) {
        return !/\. Use /.test(error.message);
      }
    });
    expect(unknown).toEqual([]);
  });

  test.each([
    [{ temprature: 0 }, /Did you mean 'temperature'/],
    [{ stopWhen: ai.stepCountIs(3) }, /limits/],
    [{ experimental_transform: ai.smoothStream() }, /middleware/],
    [isVersion7 ? { experimental_context: {} } : { toolsContext: {} }, /belongs to version/],
    [{ tools: { a: () => 1 } }, /tool 'a'/],
    [{ state: { messages: z.string() } }, /own keys/],
    [{ beforeModel: () => {} }, /by name/],
    [{ limits: { calls: 1 } }, /no option 'calls'/],
    [{ limits: { tokens: -1 } }, /whole number/],
    [{ limits: { per: "day" } }, /"turn" or "thread"/],
    [{ summarize: {} }, /maxTokens/],
    [{ summarize: { maxTokens: 10, keepTokens: 10 } }, /less than/],
  ])("createAgent refuses %j", (options, message) => {
    expect(() => create({ model: replying(), ...options })).toThrow(
      expect.objectContaining({ code: "INVALID_OPTION", message: expect.stringMatching(message) }),
    );
  });

  test("a model node refuses what bears on running tools", () => {
    expect(() => modelNode({ model: replying(), experimental_onToolCallStart() {} } as never)).toThrow(/createAgent/);
  });

  test.each([
    [{ tools: { b: spy() } }, /activeTools/],
    [{ temprature: 0 }, /temperature/],
    [{ experimental_onToolCallStart() {} }, /createAgent/],
  ])("prepare cannot give %j", async (changes, message) => {
    const model = replying("Hello");
    await expect(create({ model, prepare: () => changes }).invoke(user("Hi"))).rejects.toThrow(message);
    expect(model.doGenerateCalls).toEqual([]);
  });
});

describe.each([false, true])("callbacks (streamed: %s)", (alwaysStream) => {
  /** What the callbacks of one loop are told, less ids, times and requests. */
  async function listen(run: (options: any) => Promise<unknown>, extra: object = {}) {
    const events: unknown[] = [];
    const KEPT =
      "stepNumber content toolResults text finishReason totalUsage usage toolCall toolOutput success output error toolContext experimental_context stoppedBy".split(
        " ",
      );
    const pick = (event: any): unknown => ({
      ...Object.fromEntries(KEPT.map((key) => [key, key === "output" && "steps" in event ? undefined : event[key]])),
      steps: event.steps?.map(pick),
      messages: event.messages && brief(event.messages).join(" "),
      response: event.response && brief(event.response.messages),
    });
    const names = [
      "experimental_onStart",
      "experimental_onStepStart",
      "experimental_onToolCallStart",
      "experimental_onToolCallFinish",
      "onStepFinish",
      "onFinish",
    ];
    const note = (name: string) => (event: any) => {
      events.push([name, pick(event)]);
      throw new Error("Ignored");
    };
    await run({
      model: playing(
        { content: [toCall("a"), toCall("nope")], finish: "tool-calls" },
        { content: [toCall("broken")], finish: "tool-calls" },
        "Done",
      ),
      tools: { a: spy(), broken: spy({ execute: () => Promise.reject("Out of order") }) },
      ...(isVersion7 ? { toolsContext: { a: { key: "K" } } } : { experimental_context: { key: "K" } }),
      ...Object.fromEntries(names.map((name) => [name, note(name)])),
      ...extra,
    });
    return JSON.parse(JSON.stringify(events, (key, value) => (key === "raw" ? undefined : value)));
  }

  test("are called as the SDK's loop calls them", async () => {
    const sdk = (options: any) =>
      (alwaysStream ? ai.streamText(options).consumeStream() : ai.generateText(options)) as Promise<unknown>;
    const theirs = await listen(sdk, { ...user("Hi"), stopWhen: ai.stepCountIs(5) });
    expect(theirs).toHaveLength(12);
    expect(await listen((options) => create(options).invoke(user("Hi")), { alwaysStream })).toEqual(theirs);
  });

  test("end with a pause, report a step whose run fails, and keep runs apart", async () => {
    const [steps, ends]: [string[], number[]] = [[], []];
    const agent = create({
      model: replying([{ tool: "a" }, { tool: "pay" }], [{ tool: "a" }], new TypeError("Down"), "One", "Two"),
      tools: { a: spy(), pay: spy({ needsApproval: true }) },
      onStepFinish: ({ stepNumber, toolResults }: any) =>
        steps.push(`${stepNumber}: ${toolResults.map(({ output }: any) => output)}`),
      onFinish: ({ steps }: any) => ends.push(steps.length),
      alwaysStream,
      ...saved(),
    });
    await agent.invoke(user("Hi"), thread);
    await expect(agent.invoke(new Command({ resume: true }), thread)).rejects.toThrow("Down");
    expect([steps, ends]).toEqual([["0: ran 1", "0: ran 2"], [1]]);
    await Promise.all(["x", "y"].map((threadId) => agent.invoke(user("Hi"), { threadId })));
    expect(ends).toEqual([1, 1, 1]);
  });
});

test("the run's context reaches a tool's input callbacks, and a tool is called as a method", async () => {
  const seen: unknown[] = [];
  const onInputAvailable = (options: any) => void seen.push(options.context ?? options.experimental_context);
  const a = {
    inputSchema: none,
    onInputAvailable,
    greeting: "Hello",
    execute(this: any) {
      return this.greeting;
    },
  };
  const agent = create({ model: replying([{ tool: "a" }], "Done"), tools: { a }, context: typed<string>() });
  const { values } = await agent.invoke(user("Hi"), { context: "ann" });
  expect([seen, brief(values.messages)[2]]).toEqual([["ann"], "a: Hello"]);
});

describe.runIf(isVersion7)("version 7", () => {
  test("toolCallConcurrency limits the calls of one run, and waiting is no timeout", async () => {
    let [running, most] = [0, 0];
    const order: number[] = [];
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    try {
      const slow = spy({
        execute: async ({ n }: any) => {
          order.push(n);
          most = Math.max(most, ++running);
          await new Promise((resolve) => setTimeout(resolve, 1_000));
          return `${running--}`;
        },
      });
      const model = replying(
        [0, 1, 2, 3, 4].map((n) => ({ tool: "slow", input: { n } })),
        "Done",
      );
      const run = create({ model, tools: { slow }, toolCallConcurrency: 2, toolTimeout: 1_500 }).invoke(user("Hi"));
      let isDone = false;
      run.finally(() => (isDone = true));
      while (!isDone) await vi.advanceTimersByTimeAsync(100);
      expect([most, order]).toEqual([2, [0, 1, 2, 3, 4]]);
      expect(brief((await run).values.messages).join()).not.toContain("error");
    } finally {
      vi.useRealTimers();
    }
  });

  test("a call that waits for its turn does not start after a stop", async () => {
    const stop = new AbortController();
    const execute = vi.fn(async () => stop.abort());
    const agent = create({
      model: replying([{ tool: "a" }, { tool: "a" }], "Done"),
      tools: { a: spy({ execute }) },
      toolCallConcurrency: 1,
      ...saved(),
    });
    await expect(agent.invoke(user("Hi"), { ...thread, signal: stop.signal })).rejects.toMatchObject({
      code: "ABORTED",
    });
    await vi.waitUntil(async () => (await agent.getState(thread)).status === "cancelled", 20_000);
    expect(execute).toHaveBeenCalledOnce();
    await agent.invoke(null, { ...thread, whenBusy: "wait" });
    expect(execute).toHaveBeenCalledTimes(2);
  });

  test("toolsContext is parsed by each tool's schema, and one that does not fit fails the run", async () => {
    const contextSchema = z.object({ key: z.string().toUpperCase() });
    const a = spy({
      contextSchema,
      description: ({ context }: any) => `For ${context.key}`,
      execute: (_: unknown, { context, experimental_sandbox }: any) => context.key + experimental_sandbox,
    });
    const model = replying([{ tool: "a" }], "Done", [{ tool: "a" }]);
    const { values } = await create({
      model,
      tools: { a },
      toolsContext: { a: { key: "k" } },
      experimental_sandbox: "!",
    }).invoke(user("Hi"));
    expect([brief(values.messages)[2], model.doGenerateCalls[0]!.tools]).toMatchObject([
      "a: K!",
      [{ description: "For k" }],
    ]);
    await expect(
      create({ model, tools: { a }, toolsContext: { a: { key: 1 } } }).invoke(user("Hi")),
    ).rejects.toMatchObject({ code: "INVALID_CONTEXT" });
  });

  test("a refined input is what is approved, run and sent back", async () => {
    const pay = spy({ needsApproval: true });
    const model = replying([{ tool: "pay", input: { n: 1 } }], "Done");
    const agent = create({
      model,
      tools: { pay },
      experimental_refineToolInput: { pay: ({ n }: any) => ({ n: n + 1 }) },
      ...saved(),
    });
    expect((await agent.invoke(user("Hi"), thread)).interrupts[0].value.input).toEqual({ n: 2 });
    await agent.invoke(new Command({ resume: true }), thread);
    expect([pay.inputs, model.doGenerateCalls[1]!.prompt[1]!.content]).toMatchObject([
      [{ n: 2 }],
      [{ input: { n: 2 } }],
    ]);
  });

  test.each([false, true])(
    "a tool search offers what it finds, also in a later run (streamed: %s)",
    async (alwaysStream) => {
      const weather = spy({ description: "The weather", deferLoading: true, needsApproval: true });
      const model = replying([{ tool: "search", input: { query: "weather" } }], [{ tool: "weather" }], "Done");
      const agent = create({ model, tools: { search: (ai as any).toolSearch(), weather }, alwaysStream, ...saved() });
      await agent.invoke(user("Hi"), thread);
      const { values } = await agent.invoke(new Command({ resume: true }), thread);
      expect(brief(values.messages)).toEqual(["Hi", "search()", "search: json", "weather()", "weather: ran 1", "Done"]);
      const offered = [...model.doGenerateCalls, ...model.doStreamCalls].map(({ tools }) =>
        tools!.map(({ name }) => name).join(),
      );
      expect(offered).toEqual(["search", "search,weather", "search,weather"]);
    },
  );

  test("a tool that may never be replayed is not run again after a stop", async () => {
    const stop = new AbortController();
    const execute = vi.fn(async (_, { abortSignal }) => {
      stop.abort();
      abortSignal.throwIfAborted();
    });
    const agent = create({
      model: replying([{ tool: "a" }], "Done"),
      tools: { a: spy({ execute, replay: "never" }) },
      ...saved(),
    });
    await expect(agent.invoke(user("Hi"), { ...thread, signal: stop.signal })).rejects.toThrow();
    const { values } = await agent.invoke(null, { ...thread, whenBusy: "wait" });
    expect(JSON.stringify(values.messages[2])).toContain("may have had its effect");
    expect(execute).toHaveBeenCalledOnce();
  });

  test.each([new Error("503"), "503"])(
    "a tool that is never replayed keeps its error %s under toolRetry",
    async (error) => {
      const [once, often] = [vi.fn(() => Promise.reject(error)), vi.fn(() => Promise.reject(error))];
      const { values } = await create({
        model: replying([{ tool: "a" }, { tool: "b" }], "Done"),
        tools: { a: spy({ execute: once, replay: "never" }), b: spy({ execute: often }) },
        toolRetry: { initialMs: 1 },
        ...saved(),
      }).invoke(user("Hi"), thread);
      expect(values.messages[2].content[0].output.value).toContain("503");
      expect([once.mock.calls.length, often.mock.calls.length]).toEqual([1, 3]);
    },
  );

  test("prepare's system replaces the agent's instructions", async () => {
    const model = replying("Hello");
    await create({ model, instructions: "Old", prepare: () => ({ system: "New" }) }).invoke(user("Hi"));
    expect(brief(model.doGenerateCalls[0]!.prompt)).toEqual(["New", "Hi"]);
  });
});
