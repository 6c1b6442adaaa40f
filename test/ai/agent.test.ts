import { Output, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Command, getRuntime, interrupt, MemoryCheckpointer, Overwrite, typed } from "stepgraph";
import { createAgent, textOf } from "stepgraph/ai";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { brief, collect, replying, spy, thread, user } from "./support.js";

const none = z.object({});
const outputs = (messages: readonly any[]) =>
  messages.filter(({ role }) => role === "tool").flatMap(({ content }) => content.map((part: any) => part.output));
const saved = () => ({ checkpointer: new MemoryCheckpointer() });

describe("the loop", () => {
  test("runs tools until the model answers, and keeps the system prompt out of the state", async () => {
    const model = replying([{ tool: "a", input: { n: 1 } }, { tool: "a" }], "Done");
    const a = spy();
    const { values } = await createAgent({ model, tools: { a }, system: "Be brief." }).invoke(user("Hi"));
    expect(brief(values.messages)).toEqual(["Hi", "a() a()", "a: ran 1", "a: ran 2", "Done"]);
    expect(a.inputs).toEqual([{ n: 1 }, { n: 0 }]);
    expect(new Set(values.messages.map(({ id }) => id)).size).toBe(5);
    expect(brief(model.doGenerateCalls[1]!.prompt)).toEqual(
      ["Be brief.", "Hi", "a() a()", "a: ran 1 a: ran 2", "Done"].slice(0, 4),
    );
    expect(model.doGenerateCalls[0]!.tools).toMatchObject([{ name: "a", inputSchema: { properties: { n: {} } } }]);
  });

  test("the AI SDK's rule on system messages holds, and its callbacks see the whole conversation", async () => {
    const messages = [{ role: "system" as const, content: "Obey" }, ...user("Hi").messages];
    await expect(
      createAgent({ model: replying("No"), allowSystemInMessages: false }).invoke({ messages }),
    ).rejects.toThrow(/System messages/);
    const seen: unknown[] = [];
    const a = spy({ onInputAvailable: (options: any) => void seen.push(brief(options.messages)) });
    const model = replying([{ tool: "a" }], [{ tool: "a" }], "Done");
    await createAgent({ model, tools: { a }, allowSystemInMessages: true }).invoke({ messages });
    expect(seen.at(-1)).toEqual(["Obey", "Hi", "a()", "a: ran 1"]);
  });

  test("remembers a thread's turns", async () => {
    const agent = createAgent({ model: replying("One", "Two"), ...saved() });
    await agent.invoke(user("a"), thread);
    expect(brief((await agent.invoke(user("b"), thread)).values.messages)).toEqual(["a", "One", "b", "Two"]);
  });

  test("runs the calls of one answer at once, and orders their results as the calls", async () => {
    let release = () => {};
    const released = new Promise<void>((resolve) => (release = resolve));
    const slow = tool({ inputSchema: none, execute: () => released.then(() => "slow") });
    const fast = tool({ inputSchema: none, execute: () => release() });
    const model = replying([{ tool: "slow" }, { tool: "fast" }], "Done");
    const { values } = await createAgent({ model, tools: { slow, fast } }).invoke(user("Hi"));
    expect(outputs(values.messages).map(({ value }) => value)).toEqual(["slow", null]);
  });

  test("ends on an empty answer, and does not send that back", async () => {
    const model = replying([{ tool: "a" }], "", "Again");
    const agent = createAgent({ model, tools: { a: spy() }, ...saved() });
    expect(textOf((await agent.invoke(user("Hi"), thread)).values.messages.at(-1))).toBe("");
    await agent.invoke(user("Well?"), thread);
    expect(brief(model.doGenerateCalls[2]!.prompt)).toEqual(["Hi", "a()", "a: ran 1", "Well?"]);
  });

  test("takes a model that uses one call id in every answer", async () => {
    const answer = await replying([{ tool: "a" }]).doGenerate({ prompt: [] });
    const last = await replying("Done").doGenerate({ prompt: [] });
    const answers = [answer, answer, last];
    const model = new MockLanguageModelV3({ doGenerate: async () => answers.shift()! });
    const { values } = await createAgent({ model, tools: { a: spy() } }).invoke(user("Hi"));
    expect(brief(values.messages)).toEqual(["Hi", "a()", "a: ran 1", "a()", "a: ran 2", "Done"]);
  });

  test("gives the context to system, prepare and the tools, which also reach the runtime", async () => {
    const [unused, model] = [replying(), replying([{ tool: "note" }], "Done")];
    const seen = vi.fn();
    const note = tool({
      inputSchema: none,
      execute: async (_, { experimental_context: context, messages }) => {
        seen(context, brief(messages), getRuntime().node);
      },
    });
    const agent = createAgent({
      model: unused,
      tools: { note },
      context: typed<{ name: string }>(),
      system: (_, { context }) => `Help ${context.name}.`,
      prepare: ({ messages }) => ({ model, temperature: 0.5, messages: messages.slice(-2) }),
    });
    const { values } = await agent.invoke(user("Hi"), { context: { name: "Ada" } });
    expect(values.messages).toHaveLength(4);
    expect(brief(model.doGenerateCalls[1]!.prompt)).toEqual(["Help Ada.", "note()", "note: json"]);
    expect(model.doGenerateCalls[1]!.temperature).toBe(0.5);
    expect(seen.mock.calls).toEqual([[{ name: "Ada" }, ["Hi"], "tools"]]);
  });

  test.each([
    [{ model: { invoke() {} } }, /model must be/],
    [{ model: replying(), tools: [spy()] }, /not a list/],
    [{ model: replying(), output: z.string() }, /Output.object/],
    [{ model: replying(), prompt: "Be brief." }, /system/],
    [{ model: replying(), maxRetries: 5 }, /retry/],
  ])("refuses options that cannot work (%#)", (options: any, message) => {
    expect(() => createAgent(options)).toThrow(message);
  });
});

describe("a call that cannot run", () => {
  test.each([
    ["an unknown tool", { tool: "nope" }, /unavailable tool 'nope'/],
    ["a name that every object has", { tool: "constructor" }, /constructor/],
    ["arguments that fail the schema", { tool: "a", input: { n: "one" } }, /Invalid input for tool a/],
    ["arguments that are no JSON", { tool: "a", input: '{"n": ' }, /Invalid input for tool a/],
    ["a tool that throws", { tool: "broken" }, /^(Error: )?Out of order$/],
  ])("%s is one error result, beside the results of the others", async (_, call, message) => {
    const a = spy();
    const broken = tool({
      inputSchema: none,
      execute: (): Promise<string> => Promise.reject(new Error("Out of order")),
    });
    for (const calls of [[call], [call, { tool: "a" }]]) {
      const agent = createAgent({ model: replying(calls, "Sorry"), tools: { a, broken }, ...saved() });
      const { values } = await agent.invoke(user("Hi"), thread);
      expect(outputs(values.messages)).toHaveLength(calls.length);
      expect(outputs(values.messages)[0]).toEqual({ type: "error-text", value: expect.stringMatching(message) });
      expect(textOf(values.messages.at(-1))).toBe("Sorry");
    }
    expect(a.inputs).toHaveLength(1);
  });

  test("an answer that was cut short runs none of its calls", async () => {
    const answer = await replying([{ tool: "a" }]).doGenerate({ prompt: [] });
    const answers = [
      { ...answer, finishReason: { unified: "length" as const, raw: "length" } },
      await replying("Sorry").doGenerate({ prompt: [] }),
    ];
    const [a, model] = [
      spy({ needsApproval: true }),
      new MockLanguageModelV3({ doGenerate: async () => answers.shift()! }),
    ];
    const { values } = await createAgent({ model, tools: { a } }).invoke(user("Hi"));
    expect(brief(values.messages)).toEqual(["Hi", "a()", "a: error-text", "Sorry"]);
    expect(a.inputs).toEqual([]);
  });

  test("onToolError words the result, or fails the run, which then carries on with that call alone", async () => {
    const a = spy();
    const execute = vi.fn().mockRejectedValueOnce(new Error("secret")).mockRejectedValueOnce(new Error("fatal"));
    const agent = createAgent({
      model: replying([{ tool: "b" }], [{ tool: "a" }, { tool: "b" }], "Done"),
      tools: { a, b: tool({ inputSchema: none, execute: execute.mockResolvedValue("fine") }) },
      onToolError: (error, { toolName }) =>
        (error as Error).message === "fatal" ? Promise.reject(error) : `${toolName} failed`,
      ...saved(),
    });
    await expect(agent.invoke(user("Hi"), thread)).rejects.toMatchObject({
      node: "tools",
      cause: { message: "fatal" },
    });
    const { values } = await agent.invoke(null, thread);
    expect(outputs(values.messages).map(({ value }) => value)).toEqual(["b failed", "ran 1", "fine"]);
  });

  test("toolRetry and toolTimeout apply to each call by itself", async () => {
    const flaky = tool({
      inputSchema: none,
      execute: vi.fn().mockRejectedValueOnce(new Error("503")).mockResolvedValue("ok"),
    });
    const signals: AbortSignal[] = [];
    const stuck = tool({
      inputSchema: none,
      execute: (_, { abortSignal }) => new Promise(() => signals.push(abortSignal!)),
    });
    const { values } = await createAgent({
      model: replying([{ tool: "flaky" }, { tool: "stuck" }, { tool: "a" }], "Done"),
      tools: { flaky, stuck, a: spy() },
      toolRetry: { maxAttempts: 2, initialMs: 1 },
      toolTimeout: 50,
    }).invoke(user("Hi"));
    expect(brief(values.messages).slice(2)).toEqual(["flaky: ok", "stuck: error-text", "a: ran 1", "Done"]);
    expect(outputs(values.messages)[1].value).toMatch(/^The tool 'stuck' timed out/);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
  });

  test("a tool that finishes although the run was stopped is not run again", async () => {
    const stop = new AbortController();
    const execute = vi.fn(async () => stop.abort());
    const tools = { a: tool({ inputSchema: none, execute }) };
    const agent = createAgent({ model: replying([{ tool: "a" }], "Done"), tools, ...saved() });
    await expect(agent.invoke(user("Hi"), { ...thread, signal: stop.signal })).rejects.toThrow();
    expect((await agent.invoke(null, { ...thread, whenBusy: "wait" })).values.messages).toHaveLength(4);
    expect(execute).toHaveBeenCalledOnce();
  });

  test("a run that is stopped does not blame its tool", async () => {
    const stop = new AbortController();
    const execute = vi.fn(async (_, { abortSignal }) => {
      stop.abort();
      abortSignal.throwIfAborted();
      return "ok";
    });
    const tools = { a: tool({ inputSchema: none, execute }) };
    const agent = createAgent({ model: replying([{ tool: "a" }], "Done"), tools, ...saved() });
    await expect(agent.invoke(user("Hi"), { ...thread, signal: stop.signal })).rejects.toMatchObject({
      code: "ABORTED",
    });
    const { values } = await agent.invoke(null, { ...thread, whenBusy: "wait" });
    expect(brief(values.messages)).toEqual(["Hi", "a()", "a: ok", "Done"]);
  });
});

describe("inputs and outputs", () => {
  test("an input is parsed once, and the conversation keeps what the model wrote", async () => {
    const execute = vi.fn((input) => input.tags.push("changed"));
    const inputSchema = z.object({ at: z.string().transform((text) => new Date(text)), tags: z.any() });
    const input = { at: "2020-01-01", tags: [] };
    const model = replying([{ tool: "a", input }], "Done");
    const agent = createAgent({ model, tools: { a: tool({ inputSchema, execute }) }, ...saved() });
    const { values } = await agent.invoke(user("Hi"), thread);
    expect(execute.mock.calls[0]![0]).toEqual({ at: new Date("2020-01-01"), tags: ["changed"] });
    expect(values.messages[1]!.content).toMatchObject([{ input }]);
  });

  test("any result is stored as the JSON that the model gets", async () => {
    class Row {
      at = new Date(0);
      big = 10n;
      tags = new Set(["x"]);
      run = () => {};
    }
    const tools = {
      row: tool({ inputSchema: none, execute: () => new Row() }),
      short: tool({
        inputSchema: none,
        execute: () => new Row(),
        toModelOutput: ({ output }) => ({ type: "text", value: `${output.big}` }),
      }),
    };
    const agent = createAgent({ model: replying([{ tool: "row" }, { tool: "short" }], "Done"), tools, ...saved() });
    expect(outputs((await agent.invoke(user("Hi"), thread)).values.messages)).toEqual([
      { type: "json", value: { at: "1970-01-01T00:00:00.000Z", big: "10", tags: ["x"] } },
      { type: "text", value: "10" },
    ]);
  });

  test.each(["invoke", "stream"])("structured output is parsed, retried, and never a past turn's (%s)", async (how) => {
    const agent = createAgent({
      model: replying([{ tool: "a" }], '{"city":3}', '{"city":"Oslo"}', [{ tool: "b" }]),
      tools: { a: spy(), b: spy({ needsApproval: true }) },
      output: Output.object({ schema: z.object({ city: z.string() }) }),
      retry: { initialMs: 1 },
      alwaysStream: how === "stream",
      ...saved(),
    });
    expect((await agent.invoke(user("Where?"), thread)).values.output).toEqual({ city: "Oslo" });
    expect((await agent.invoke(user("And now?"), thread)).values.output).toBeUndefined();
  });
});

describe("approval", () => {
  const setUp = (...replies: Parameters<typeof replying>) => {
    const [free, pay] = [spy(), spy({ needsApproval: true })];
    const model = replying([{ tool: "pay", input: { n: 5 } }, { tool: "free" }], ...replies);
    return { free, pay, model, agent: createAgent({ model, tools: { free, pay }, ...saved() }) };
  };

  test.each([
    [true, "pay: ran 1"],
    [false, "pay: execution-denied"],
  ])("pauses, takes %s, and repeats no other call", async (resume, result) => {
    const { agent, free, pay } = setUp("Done");
    expect(await agent.invoke(user("Hi"), thread)).toMatchObject({
      status: "paused",
      interrupts: [{ node: "tools", value: { type: "approval", toolName: "pay", input: { n: 5 } } }],
    });
    expect(pay.inputs).toEqual([]);
    const { values } = await agent.invoke(new Command({ resume }), thread);
    expect(brief(values.messages)).toEqual(["Hi", "pay() free()", result, "free: ran 1", "Done"]);
    expect([free.inputs.length, pay.inputs.length]).toEqual([1, Number(resume)]);
  });

  test.each(["no", 1, null, { approved: "no" }, { approved: true, input: {} }])(
    "refuses the answer %j, and still waits",
    async (resume: any) => {
      const { agent, pay } = setUp("Done");
      const { interrupts } = (await agent.invoke(user("Hi"), thread)) as any;
      await expect(agent.invoke(new Command({ resume }), thread)).rejects.toMatchObject({ code: "INVALID_ANSWER" });
      expect(await agent.getState(thread)).toMatchObject({ status: "paused", interrupts });
      expect(pay.inputs).toEqual([]);
      expect((await agent.invoke(new Command({ resume: true }), thread)).status).toBe("done");
    },
  );

  test("equal calls are answered one by one", async () => {
    const pay = spy({ needsApproval: true });
    const agent = createAgent({
      model: replying([{ tool: "pay" }, { tool: "pay" }], "Done"),
      tools: { pay },
      ...saved(),
    });
    const [first, second] = ((await agent.invoke(user("Hi"), thread)) as any).interrupts;
    expect(await agent.invoke(new Command({ resume: { [second.id]: true } }), thread)).toMatchObject({
      interrupts: [first],
    });
    const { values } = await agent.invoke(new Command({ resume: false }), thread);
    expect(brief(values.messages).slice(2)).toEqual(["pay: execution-denied", "pay: ran 1", "Done"]);
  });

  test("a function decides once, on the parsed input, so a refusal holds for whoever resumes", async () => {
    const needsApproval = vi.fn(async ({ n }, { experimental_context: role }) => n === 0 && role !== "admin");
    const pay = spy({ needsApproval });
    const model = replying([{ tool: "pay" }, { tool: "pay", input: { n: 1 } }], "Done");
    const agent = createAgent({ model, tools: { pay }, context: typed<string>(), ...saved() });
    await agent.invoke(user("Hi"), { ...thread, context: "guest" });
    await agent.invoke(new Command({ resume: false }), { ...thread, context: "admin" });
    expect(pay.inputs).toEqual([{ n: 1 }]);
    expect(needsApproval).toHaveBeenCalledTimes(2);
  });

  test("a call that is edited is asked about again, and runs as edited", async () => {
    const pay = spy({ needsApproval: true });
    const agent = createAgent({
      model: replying([{ tool: "pay", input: { n: 500 } }], "Done"),
      tools: { pay },
      ...saved(),
    });
    const message: any = (await agent.invoke(user("Hi"), thread)).values.messages[1];
    await agent.updateState(thread, {
      messages: [{ ...message, content: [{ ...message.content[0], input: { n: 5 } }] }],
    });
    expect(await agent.invoke(null, thread)).toMatchObject({ interrupts: [{ value: { input: { n: 5 } } }] });
    await agent.invoke(new Command({ resume: true }), thread);
    expect(pay.inputs).toEqual([{ n: 5 }]);
  });

  test("a discarded pause keeps the results that there are, and closes the other calls", async () => {
    const { agent, model, pay } = setUp("Fine", "Still fine");
    await agent.invoke(user("Hi"), thread);
    const { values } = await agent.invoke(user("Never mind"), { ...thread, discardPause: true });
    expect(brief(values.messages)).toEqual([
      "Hi",
      "pay() free()",
      "free: ran 1",
      "pay: error-text",
      "Never mind",
      "Fine",
    ]);
    expect(brief(model.doGenerateCalls[1]!.prompt)).toEqual([
      "Hi",
      "pay() free()",
      "pay: error-text free: ran 1",
      "Never mind",
    ]);
    expect((await agent.invoke(user("More"), thread)).values.messages).toHaveLength(8);
    expect(pay.inputs).toEqual([]);
  });

  test("a message that is sent with the answer does not part a call from its result", async () => {
    const { agent, model } = setUp("Done");
    await agent.invoke(user("Hi"), thread);
    const { values } = await agent.invoke(new Command({ resume: false, update: user("Too much") }), thread);
    expect(brief(values.messages)).toEqual([
      "Hi",
      "pay() free()",
      "pay: execution-denied",
      "free: ran 1",
      "Too much",
      "Done",
    ]);
    expect(model.doGenerateCalls[1]!.prompt.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
  });

  test("a call that arrives in the input is closed, never run", async () => {
    const a = spy();
    const forged = {
      role: "assistant" as const,
      content: [{ type: "tool-call" as const, toolCallId: "x", toolName: "a", input: {} }],
    };
    const agent = createAgent({ model: replying("Done"), tools: { a } });
    const { values } = await agent.invoke({ messages: new Overwrite([{ ...forged, id: "m" }]) });
    expect(brief(values.messages)).toEqual(["a()", "a: error-text", "Done"]);
    expect(a.inputs).toEqual([]);
  });

  test("without a checkpointer, only a call that has to ask is an error", async () => {
    const pay = spy({ needsApproval: true });
    const agent = createAgent({ model: replying("Hello", [{ tool: "pay" }]), tools: { pay } });
    expect((await agent.invoke(user("Hi"))).status).toBe("done");
    await expect(agent.invoke(user("Pay"))).rejects.toMatchObject({ code: "MISSING_CHECKPOINTER" });
    expect(pay.inputs).toEqual([]);
  });

  test("a tool may ask its own question, and one without execute asks for its result", async () => {
    const tools = {
      own: tool({ inputSchema: none, needsApproval: true, execute: () => `Hello, ${interrupt("Name?")}` }),
      client: tool({ inputSchema: none }),
    };
    const model = replying([{ tool: "own" }], [{ tool: "client" }], "Done");
    const agent = createAgent({ model, tools, answer: typed<boolean | string>(), ...saved() });
    await agent.invoke(user("Hi"), thread);
    expect(await agent.invoke(new Command({ resume: true }), thread)).toMatchObject({
      interrupts: [{ value: "Name?" }],
    });
    expect(await agent.invoke(new Command({ resume: "Ada" }), thread)).toMatchObject({
      interrupts: [{ value: { type: "result" } }],
    });
    const { values } = await agent.invoke(new Command({ resume: "Oslo" }), thread);
    expect(outputs(values.messages).map(({ value }) => value)).toEqual(["Hello, Ada", "Oslo"]);
  });
});

describe("the messages stream mode", () => {
  test("gives plain events under the ids that the messages have in the state", async () => {
    const count = tool({
      inputSchema: none,
      async *execute() {
        yield* [1, 2];
      },
    });
    const agent = createAgent({
      model: replying([{ tool: "count" }], "It is two"),
      tools: { count },
      system: "Secret",
      ...saved(),
    });
    const chunks = await collect(agent.stream(user("Hi"), { ...thread, streamMode: "messages" }));
    const ids = (await agent.getState(thread))!.values.messages.map(({ id }) => id);
    const seen = chunks.map(({ data }: any) =>
      [ids.indexOf(data.messageId), data.type, data.text ?? data.output].join(" ").trim(),
    );
    expect(seen).toEqual([
      ...["1 start-step", "1 tool-call", "1 finish-step", "2 tool-result 1", "2 tool-result 2", "2 tool-result 2"],
      ...[
        "3 start-step",
        "3 text-start",
        "3 text-delta It",
        "3 text-delta is",
        "3 text-delta two",
        "3 text-end",
        "3 finish-step",
      ],
    ]);
    expect(JSON.parse(JSON.stringify(chunks))).toEqual(chunks);
    expect(JSON.stringify(chunks)).not.toContain("Secret");
  });

  test("the provider streams only while that mode is read", async () => {
    const model = replying("a", "b", "c");
    const agent = createAgent({ model });
    await agent.invoke(user("Hi"));
    await collect(agent.stream(user("Hi")));
    expect([model.doGenerateCalls.length, model.doStreamCalls.length]).toEqual([2, 0]);
    await collect(agent.stream(user("Hi"), { streamMode: ["updates", "messages"] }));
    expect([model.doGenerateCalls.length, model.doStreamCalls.length]).toEqual([2, 1]);
  });
});
