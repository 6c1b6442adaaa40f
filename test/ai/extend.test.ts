import { Output, tool } from "ai";
import {
  Command,
  END,
  interrupt,
  lastValue,
  list,
  MemoryCheckpointer,
  receive,
  Send,
  START,
  StateGraph,
  sleep,
  typed,
} from "stepgraph";
import { createAgent, messages, removeMessage, sumUsage, textOf } from "stepgraph/ai";
import { scriptedModel } from "stepgraph/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { brief, playing, replying, spy, thread, toCall, user } from "./support.js";

const saved = () => ({ checkpointer: new MemoryCheckpointer() });
const calling = (...names: string[]) => ({ content: names.map((name) => toCall(name)), finish: "tool-calls" });

/** An agent with a checkpointer: its own, or that of a graph around it. */
function createSaved(how: string, options: any): any {
  if (how === "alone") return createAgent({ ...options, ...saved() });
  const agent: any = createAgent(options);
  return new StateGraph({ messages: messages() }).addNode("agent", agent).addEdge(START, "agent").compile(saved());
}

describe("further keys", () => {
  const state = { cart: list<string>(), owner: z.string() };
  const shop = (model: any, more: object = {}) =>
    createAgent({
      model,
      state,
      system: ({ owner }) => `Serve ${owner}.`,
      tools: ({ read, write }) => ({
        add: tool({
          inputSchema: z.object({ item: z.string() }),
          needsApproval: ({ item }) => item === "gold" && read().owner !== "boss",
          execute: async ({ item }) => {
            write({ cart: [item] });
            if (item === "air") throw new Error("Sold out");
            return `${read().owner} had ${read().cart.length}`;
          },
        }),
        rename: tool({ inputSchema: z.object({ owner: z.string() }), execute: (update) => write(update) }),
      }),
      ...saved(),
      ...more,
    });
  const add = (item: string) => ({ tool: "add", input: { item } });

  test("are input, tools read and write them, and a tool that throws writes nothing", async () => {
    const model = replying([add("tea"), add("air"), add("milk")], [add("jam")], "Done");
    const { values } = await shop(model).invoke({ ...user("Hi"), owner: "ann" }, thread);
    expect(values.cart).toEqual(["tea", "milk", "jam"]);
    expect(brief(values.messages).filter((line) => line.startsWith("add:"))).toEqual([
      "add: ann had 0",
      "add: error-text",
      "add: ann had 0",
      "add: ann had 2",
    ]);
    expect(brief(model.doGenerateCalls[0]!.prompt)[0]).toBe("Serve ann.");
  });

  test("are written once across a pause, and an edit reaches the tool that waits", async () => {
    const agent = shop(replying([add("tea"), add("gold")], "Done"));
    await agent.invoke({ ...user("Hi"), owner: "ann" }, thread);
    await agent.updateState(thread, { owner: "bob" });
    const { values } = await agent.invoke(new Command({ resume: true }), thread);
    expect([values.cart, brief(values.messages)[3]]).toEqual([["tea", "gold"], "add: bob had 0"]);
  });

  test("of runs at the same time stay apart", async () => {
    const agent = shop(scriptedModel((prompt) => (prompt.length > 2 ? "Done" : [add(brief(prompt)[1]!)])));
    const runs = await Promise.all(
      ["a", "b", "c"].map((name) => agent.invoke({ ...user(name), owner: name }, { threadId: name })),
    );
    expect(runs.map(({ values }) => values.cart)).toEqual([["a"], ["b"], ["c"]]);
  });

  test("two calls that write one last value are an error, which an edit settles", async () => {
    const agent = shop(
      replying(
        ["x", "y"].map((owner) => ({ tool: "rename", input: { owner } })),
        "Done",
      ),
    );
    await expect(agent.invoke({ ...user("Hi"), owner: "ann" }, thread)).rejects.toMatchObject({
      code: "INVALID_CONCURRENT_GRAPH_UPDATE",
    });
    await agent.updateState(thread, { owner: "y" });
    expect((await agent.invoke(null, thread)).values).toMatchObject({ owner: "y", messages: { length: 5 } });
  });

  test.each([z.number().max(1), z.number().refine(async (n) => n <= 1)])(
    "refuse a bad write as the tool's error, so that it does not run again (%#)",
    async (schema) => {
      const agent = createAgent({
        model: replying([{ tool: "set" }], "Sorry"),
        state: { n: schema },
        tools: ({ write }) => ({ set: spy({ execute: () => write({ n: 2 }) }) }),
      });
      const { values } = await agent.invoke({ ...user("Hi"), n: 0 });
      expect([values.n, brief(values.messages).slice(2)]).toEqual([0, ["set: error-text", "Sorry"]]);
    },
  );

  test("are shared with a parent graph", async () => {
    const agent: any = shop(replying([add("tea")], "Done"), { checkpointer: undefined });
    const graph = new StateGraph({ messages: messages(), ...state })
      .addNode("shop", agent)
      .addEdge(START, "shop")
      .compile();
    expect((await graph.invoke({ ...user("Hi"), owner: "ann", cart: ["old"] })).values.cart).toEqual(["old", "tea"]);
  });
});

describe("steps", () => {
  test("run in order around each model call, also after a tool's error", async () => {
    const note = (name: string) => () => ({ log: [name] });
    const agent = createAgent({
      model: replying([{ tool: "broken" }], "Done"),
      tools: { broken: spy({ execute: () => Promise.reject(new Error("No")) }) },
      state: { log: list<string>() },
      beforeModel: { a: note("a"), b: note("b") },
      afterModel: { c: note("c"), d: async () => new Command({ update: { log: ["d"] } }) },
    });
    expect((await agent.invoke(user("Hi"))).values.log.join("")).toBe("abcdabcd");
  });

  test("one before the model may end the run, which then has no output of an earlier turn", async () => {
    const later = vi.fn();
    const agent = createAgent({
      model: replying('{"n":1}'),
      output: Output.object({ schema: z.object({ n: z.number() }) }),
      beforeModel: {
        guard: ({ messages }) =>
          textOf(messages.at(-1)) === "Rude"
            ? new Command({ goto: END, update: { messages: [{ role: "assistant", content: "No" }] } })
            : undefined,
        later,
      },
      ...saved(),
    });
    expect((await agent.invoke(user("Hi"), thread)).values.output).toEqual({ n: 1 });
    const { values } = await agent.invoke(user("Rude"), thread);
    expect([values.output, brief(values.messages).slice(2), later.mock.calls.length]).toEqual([
      undefined,
      ["Rude", "No"],
      1,
    ]);
  });

  test("one after the model may send it back, and the calls of that answer do not run", async () => {
    const a = spy();
    const agent = createAgent({
      model: replying([{ tool: "a" }], "Fine"),
      tools: { a },
      afterModel: {
        check: ({ messages }) =>
          textOf(messages.at(-1))
            ? undefined
            : new Command({
                goto: "model",
                update: { messages: [removeMessage(messages.at(-1)!.id), ...user("Words, please").messages] },
              }),
      },
    });
    expect([brief((await agent.invoke(user("Hi"))).values.messages), a.inputs]).toEqual([
      ["Hi", "Words, please", "Fine"],
      [],
    ]);
  });

  test("one may ask, and change the calls, and an edit of an approval still reaches its call", async () => {
    const pay = spy({ needsApproval: true });
    const withAmount = (answer: any, n: number) => ({
      messages: [{ ...answer, content: [{ ...answer.content[0], input: { n } }] }],
    });
    const model = replying([{ tool: "pay", input: { n: 500 } }], "Done");
    const agent = createAgent({
      model,
      tools: { pay },
      ask: typed<unknown>(),
      answer: typed<number | boolean>(),
      afterModel: {
        review: ({ messages }, { interrupt }) =>
          messages.length === 2 ? withAmount(messages[1], Number(interrupt("How much?"))) : undefined,
      },
      ...saved(),
    });
    expect(await agent.invoke(user("Hi"), thread)).toMatchObject({
      interrupts: [{ node: "review", value: "How much?" }],
    });
    const run = await agent.invoke(new Command({ resume: 50 }), thread);
    expect(run).toMatchObject({ interrupts: [{ node: "tools", value: { input: { n: 50 } } }] });
    await agent.updateState(thread, withAmount(run.values.messages[1], 5));
    await agent.invoke(null, thread);
    await agent.invoke(new Command({ resume: true }), thread);
    expect([pay.inputs, model.doGenerateCalls.length]).toEqual([[{ n: 5 }], 2]);
  });

  test.each([
    ['{"city":"xxx"}', { city: "xxx" }],
    ["I cannot say", undefined],
    [undefined, undefined],
  ])("one that changes the answer to %s changes the output", async (content, expected) => {
    const agent = createAgent({
      model: replying('{"city":"Secret"}'),
      output: Output.object({ schema: z.object({ city: z.string() }) }),
      afterModel: {
        redact: ({ messages }) => {
          const { id } = messages.at(-1)!;
          return { messages: [content ? { role: "assistant" as const, content, id } : removeMessage(id)] };
        },
        note: () => ({ messages: [{ role: "assistant" as const, content: "Bye" }] }),
      },
    });
    expect((await agent.invoke(user("Hi"))).values.output).toEqual(expected);
  });

  test.each(["assistant", "user"] as const)("one cannot put a message of the %s behind open calls", async (role) => {
    const agent = createAgent({
      model: replying([{ tool: "a" }]),
      tools: { a: spy() },
      afterModel: { note: () => ({ messages: [{ role, content: "Wait" }] }) },
    });
    await expect(agent.invoke(user("Hi"))).rejects.toMatchObject({
      code: "INVALID_UPDATE",
      message: expect.stringContaining("'note'"),
    });
  });

  test("one may hand over to the parent graph", async () => {
    const agent = createAgent({
      model: replying(),
      beforeModel: { away: () => new Command({ graph: Command.PARENT, goto: "desk" }) },
    });
    const graph = StateGraph.dynamic({ messages: messages(), by: lastValue<string>().optional() })
      .addNode("agent", agent, { ends: ["desk"] })
      .addNode("desk", () => ({ by: "desk" }))
      .addEdge(START, "agent")
      .compile();
    expect((await graph.invoke(user("Hi"))).values.by).toBe("desk");
  });

  test.each([["tools"], [["model", END]], [new Send("model", {})]])(
    "one before the model cannot go to %j",
    async (goto: any) => {
      const agent = createAgent({
        model: replying("Hello"),
        beforeModel: { lost: () => new Command({ goto }) as never },
      });
      await expect(agent.invoke(user("Hi"))).rejects.toThrow("The step 'lost' may go to just one of END, 'model'.");
    },
  );
});

describe("limits", () => {
  const endless = () => playing(...Array(20).fill(calling("a", "b")));
  const tools = () => ({ a: spy(), b: spy() });

  test.each([
    [{ modelCalls: 2 }, 2, 2],
    [{ tokens: 31 }, 3, 3],
    [{ toolCalls: 5 }, 3, 2],
    [{ modelCalls: 0 }, 0, 0],
  ])("%j fail the run, and start again with new input", async (limits, modelCalls, rounds) => {
    const [model, own] = [endless(), tools()];
    const agent = createAgent({ model, tools: own, limits, ...saved() });
    for (const [input, turns] of [
      [user("Hi"), 1],
      [null, 1],
      [user("More"), 2],
    ] as const) {
      await expect(agent.invoke(input, thread)).rejects.toMatchObject({
        code: "LIMIT_REACHED",
        message: expect.stringContaining(Object.keys(limits)[0]!),
      });
      expect([model.doGenerateCalls.length, own.a.inputs.length]).toEqual([modelCalls * turns, rounds * turns]);
    }
  });

  test("may end the run, with a result for every call", async () => {
    const { values } = await createAgent({
      model: endless(),
      tools: tools(),
      limits: { toolCalls: 3, onLimit: "end" },
    }).invoke(user("Hi"));
    expect(values.spent).toEqual({ modelCalls: 2, toolCalls: 2, tokens: 30, reached: "toolCalls" });
    expect(brief(values.messages).slice(-3)).toEqual(["a() b()", "a: error-text", "b: error-text"]);
  });

  test("hold across a pause, and against steps that add, remove and skip", async () => {
    const model = playing(calling("pay"), ...Array(9).fill("Bad"));
    const agent = createAgent({
      model,
      tools: { pay: spy({ needsApproval: true }) },
      limits: { modelCalls: 3, onLimit: "end" },
      beforeModel: { skip: () => new Command({ goto: "model" }) },
      afterModel: {
        again: ({ messages }) =>
          textOf(messages.at(-1))
            ? new Command({
                goto: "model",
                update: { messages: [removeMessage(messages.at(-1)!.id), ...user("Again").messages] },
              })
            : undefined,
      },
      ...saved(),
    });
    await agent.invoke(user("Hi"), thread);
    expect((await agent.invoke(new Command({ resume: true }), thread)).values.spent.reached).toBe("modelCalls");
    expect(model.doGenerateCalls).toHaveLength(3);
  });

  test.each(["alone", "as a subgraph"])("may last for the thread (%s)", async (how) => {
    const options = { model: playing("One", "Two"), limits: { tokens: 30, per: "thread" } } as const;
    const graph = createSaved(how, options);
    for (const text of ["a", "b"]) await graph.invoke(user(text), thread);
    await expect(graph.invoke(user("c"), thread)).rejects.toMatchObject({ code: "LIMIT_REACHED" });
  });
});

describe("summaries", () => {
  const countTokens = () => 10;
  const numbering = () => {
    const model = playing(...Array.from({ length: 30 }, (_, index) => `S${index + 1}`));
    return { model, read: (index: number) => brief(model.doGenerateCalls.at(index)!.prompt)[1]! };
  };

  test.each(["alone", "as a subgraph"])("are stored, so 20 turns need few (%s)", async (how) => {
    const [model, writer] = [scriptedModel(() => "Yes"), numbering()];
    const options = { model, summarize: { model: writer.model, maxTokens: 120, countTokens } };
    const graph = createSaved(how, options);
    for (let turn = 1; turn <= 20; turn++) await graph.invoke(user(`Q${turn}`), thread);
    const { values } = await graph.getState(thread);
    expect([
      values.messages.length,
      writer.model.doGenerateCalls.length,
      sumUsage(values.messages).totalTokens,
    ]).toEqual([40, 3, 45]);
    expect(Math.max(...model.doGenerateCalls.map(({ prompt }) => prompt.length))).toBe(12);
    expect(brief(model.doGenerateCalls.at(-1)!.prompt).slice(0, 2)).toEqual([
      expect.stringMatching(/summary[\s\S]*S3$/),
      "Q16",
    ]);
    expect(writer.read(2)).toMatch(
      /^summary of what came before: S2\n\nuser: Q11\n[\s\S]*user: Q15\n\nassistant: Yes$/,
    );
  });

  test("never part a call from its result, keep system messages, and count towards a limit", async () => {
    const [model, writer] = [playing(...Array(4).fill(calling("a", "b")), "Done"), numbering()];
    const agent = createAgent({
      model,
      tools: { a: spy(), b: spy() },
      allowSystemInMessages: true,
      limits: { tokens: 1_000 },
      summarize: { model: writer.model, maxTokens: 60, keepTokens: 10, countTokens },
    });
    const { values } = await agent.invoke({ messages: [{ role: "system", content: "Obey" }, ...user("Hi").messages] });
    expect(brief(model.doGenerateCalls.at(-1)!.prompt)).toEqual([
      "Obey",
      expect.stringContaining("S3"),
      "a() b()",
      "a: ran 4 b: ran 4",
    ]);
    expect(writer.read(0)).toContain("calls a with {}");
    expect(values.spent.tokens).toBe(8 * 15);
  });

  test("of a conversation that is far too long are made piece by piece", async () => {
    const writer = numbering();
    const history = Array.from(
      { length: 30 },
      (_, index) => ({ role: index % 2 ? "user" : "assistant", content: `${index} ${"word ".repeat(80)}` }) as const,
    );
    await createAgent({ model: replying("Done"), summarize: { model: writer.model, maxTokens: 1_000 } }).invoke({
      messages: history,
    });
    expect(writer.model.doGenerateCalls).toHaveLength(4);
    expect(writer.read(3)).toMatch(/^summary of what came before: S3/);
  });

  test("have the agent's provider options, and its headers only on its own model", async () => {
    const settings = { providerOptions: { openai: { store: false } }, headers: { tenant: "acme" } };
    const [own, other] = [playing(), playing()];
    for (const model of [undefined, other])
      await createAgent({ model: own, ...settings, summarize: { model, maxTokens: 15, countTokens } }).invoke({
        messages: [...user("a").messages, ...user("b").messages],
      });
    const calls = [own, other].map(({ doGenerateCalls: [call] }) => [call!.providerOptions, call!.headers?.tenant]);
    expect(calls).toEqual([
      [settings.providerOptions, "acme"],
      [settings.providerOptions, undefined],
    ]);
  });

  test("that are cut short are tried again, and never stored", async () => {
    const writer = playing({ content: [{ type: "text", text: "Hal" }], finish: "length" }, "Whole");
    const model = replying("Done");
    const agent = createAgent({
      model,
      retry: { initialMs: 1 },
      summarize: { model: writer, maxTokens: 15, countTokens },
    });
    await agent.invoke({ messages: [...user("a").messages, ...user("b").messages] });
    expect(brief(model.doGenerateCalls[0]!.prompt)).toEqual([expect.stringMatching(/Whole$/), "b"]);
  });
});

test("a summary covers a call that a discarded pause left open together with its result", async () => {
  const [model, writer] = [playing(calling("pay"), "Fine"), playing("First half", "Summary")];
  const summarize = { model: writer, maxTokens: 25, keepTokens: 10, countTokens: () => 10 };
  const agent = createAgent({ model, tools: { pay: spy({ needsApproval: true }) }, summarize, ...saved() });
  await agent.invoke(user("Hi"), thread);
  await agent.invoke(user("No"), { ...thread, discardPause: true });
  expect(brief(model.doGenerateCalls[1]!.prompt)).toEqual([expect.stringMatching(/Summary$/), "No"]);
  expect(brief(writer.doGenerateCalls[1]!.prompt)[1]).toContain("interrupted");
});

describe("waits", () => {
  const waiting = (options: object): any =>
    createAgent({ name: "agent", inbox: { note: z.string() }, ...saved(), ...options } as never);

  test("a tool may sleep, receive mail and ask with a deadline, and is not retried or blamed for it", async () => {
    const onToolError = vi.fn();
    const tools = {
      nap: spy({ execute: () => sleep("1h") ?? "Awake" }),
      wait: spy({ execute: () => receive("note")?.data }),
      ask: spy({ execute: () => interrupt("Sure?", { deadline: "1h", otherwise: "Late" }) }),
    };
    const agent = waiting({
      model: playing(calling("nap", "wait", "ask"), "Done"),
      tools,
      toolRetry: { initialMs: 1 },
      onToolError,
    });
    expect(await agent.invoke(user("Hi"), thread)).toMatchObject({
      status: "paused",
      interrupts: [{ value: "Sure?" }],
    });
    await agent.deliver({ name: "note", data: "Post" }, thread);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 7_200_000 });
    const { values } = await agent.invoke(null, thread).finally(() => vi.useRealTimers());
    expect(brief(values.messages).slice(2)).toEqual(["nap: Awake", "wait: Post", "ask: Late", "Done"]);
    expect(onToolError).not.toHaveBeenCalled();
  });

  test("mail steers an agent between its steps", async () => {
    const model = playing(calling("a"), "Done");
    const steer = (_: unknown, runtime: any) => {
      const mail = runtime.receive("note", { deadline: 0 });
      return mail && user(mail.data);
    };
    const a = spy({ execute: () => agent.deliver({ name: "note", data: "Be quick" }, thread).then(() => "ok") });
    const agent = waiting({ model, tools: { a }, beforeModel: { steer } });
    expect(brief((await agent.invoke(user("Hi"), thread)).values.messages)).toEqual([
      "Hi",
      "a()",
      "a: ok",
      "Be quick",
      "Done",
    ]);
  });
});
