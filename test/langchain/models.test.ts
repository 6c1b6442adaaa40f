import { createRequire } from "node:module";
import { InMemoryCache } from "@langchain/core/caches";
import { getContextVariable, setContextVariable } from "@langchain/core/context";
import {
  AIMessage,
  AIMessageChunk,
  HumanMessage,
  SystemMessage,
  ToolMessage,
  trimMessages,
} from "@langchain/core/messages";
import { StringOutputParser } from "@langchain/core/output_parsers";
import { ChatGenerationChunk } from "@langchain/core/outputs";
import { ChatPromptTemplate } from "@langchain/core/prompts";
import { RunnableLambda } from "@langchain/core/runnables";
import { tool } from "@langchain/core/tools";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import { Command, lastValue, Send, task } from "stepgraph";
import { messages, toolNode, toolRequest, toolRouter, toRunnableConfig } from "stepgraph/langchain";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { chain, collect, failure, gate, noop, saved, single, sleep, thread } from "../helpers.js";
import { calling, chat, lastText, listen, mockModel, PROVIDERS, show } from "./support.js";

const until = (read: () => unknown) => expect.poll(read, { timeout: 20_000, interval: 5 });
const never = new Promise(() => {});
const hi = { messages: "Hi" };
const TOKENS = ["You ", "said ", "Hi"];
const answerWith = (model: any) => async (s: any) => ({ messages: await model.invoke(s.messages) });

describe.each(PROVIDERS)("%s", (provider) => {
  test.each(["v0", "v1"])("streams its tokens once, under the id that the state gets (%s)", async (outputVersion) => {
    const { model, requests } = await mockModel(provider, undefined, { outputVersion });
    const graph = chat(answerWith(model)).compile(saved());
    const { events, tokens, values } = await listen(graph, hi, thread);
    expect(tokens).toEqual(TOKENS);
    expect(events.map(({ type }) => type)).toEqual(["start-step", ...tokens.map(() => "text-delta"), "finish-step"]);
    expect(new Set(events.map(({ messageId }) => messageId))).toEqual(new Set([values.messages[1].id]));
    expect(values.messages[1].constructor).toBe(AIMessage);

    const next = await graph.invoke({ messages: "Bye" }, thread);
    expect(show(next.values.messages)).toEqual(["human: Hi", "ai: You said Hi", "human: Bye", "ai: You said Bye"]);
    expect(requests.map(({ stream }) => Boolean(stream))).toEqual([true, false]);
    expect(JSON.stringify(requests[1])).toContain("You said Hi");
  });

  test("gets the same request from the state's frozen messages as from the originals", async () => {
    const { model, requests } = await mockModel(provider, () => ({ text: "Fine" }));
    const call = (id: string) => ({ id, name: "look", args: { at: [1] } });
    const create = () =>
      [
        new SystemMessage({ content: [{ type: "text", text: "Be brief.", cache_control: { type: "ephemeral" } }] }),
        new HumanMessage([{ type: "image_url", image_url: { url: "data:image/png;base64,AA==" } }]),
        new HumanMessage({ contentBlocks: [{ type: "image", data: "AA==", mimeType: "image/png" }] }),
        new AIMessage({ content: [{ type: "text", text: "Looking" }], tool_calls: [call("a"), call("b")] }),
        new ToolMessage({ content: [{ type: "text", text: "A cat" }], tool_call_id: "a" }),
        new ToolMessage({ content: "No", tool_call_id: "b", status: "error" }),
        new AIMessage({ contentBlocks: [{ type: "text", text: "Again" }], tool_calls: [call("c")] }),
        new ToolMessage("A dog", "c"),
        new HumanMessage([{ type: "text", text: "Well?" }]),
      ].map((message, index) => Object.assign(message, { id: `m${index}` }));
    const options = provider === "anthropic" ? { cache_control: { type: "ephemeral" } } : {};
    await model.invoke(create(), options);
    await chat((s: any) => model.invoke(s.messages, options).then(noop))
      .compile()
      .invoke({ messages: create() });
    expect(requests).toEqual([requests[0], requests[0]]);
  });

  test("streams its tool calls", async () => {
    const calls = ["Oslo", "Rome"].map((city) => ({ id: city, name: "weather", args: JSON.stringify({ city }) }));
    const { model } = await mockModel(provider, () => ({ text: "Looking", calls }));
    const { events } = await listen(chat(answerWith(model)).compile(), hi);
    const pick = (type: string) => events.filter((event) => event.type === type);
    const join = (id: string) => pick("tool-input-delta").map((event) => (event.id === id ? event.delta : ""));
    expect(
      pick("tool-input-start").map(({ id, toolName }) => ({ id, name: toolName, args: join(id).join("") })),
    ).toEqual(calls);
    expect(pick("tool-call").map(({ input }) => input)).toEqual([{ city: "Oslo" }, { city: "Rome" }]);
  });

  test.each(["invoke", "stream"])("drops its request when the run's %s is aborted, and starts over", async (how) => {
    const { model, requests, dropped } = await mockModel(provider, (_, count) => ({
      text: "One two",
      hold: count === 1 ? never : undefined,
    }));
    const [graph, controller] = [chat(answerWith(model)).compile(saved()), new AbortController()];
    const options = { ...thread, signal: controller.signal };
    const run = failure(how === "invoke" ? graph.invoke(hi, options) : listen(graph, hi, options), "ABORTED");
    await until(() => requests.length).toBe(1);
    controller.abort();
    await run;
    await until(() => dropped.length).toBe(1);
    const { values } = await graph.invoke(null, { ...thread, whenBusy: "wait" });
    expect(show(values.messages)).toEqual(["human: Hi", "ai: One two"]);
  });

  test.each([
    ["new input keeps it", { messages: "Bye" }, ["human: Hi", "ai: One ", "human: Bye", "ai: One two"]],
    ["carrying on replaces it", null, ["human: Hi", "ai: One two"]],
  ])("the text that was seen before a stop stays in the thread: %s", async (_, input, expected) => {
    const { model } = await mockModel(provider, (_, count) => ({
      text: "One two",
      hold: count === 1 ? never : undefined,
    }));
    const [graph, controller] = [chat(answerWith(model)).compile(saved()), new AbortController()];
    let id: unknown;
    const read = async () => {
      for await (const { data } of graph.stream(hi, { ...thread, signal: controller.signal, streamMode: "messages" })) {
        if (data?.type !== "text-delta") continue;
        id = data.messageId;
        controller.abort();
      }
    };
    await failure(read(), "ABORTED");
    await until(async () => (await graph.getState(thread)).values.messages[1]).toMatchObject({
      id,
      content: "One ",
      response_metadata: { incomplete: true },
    });
    expect(show((await graph.invoke(input, { ...thread, whenBusy: "wait" })).values.messages)).toEqual(expected);
  });
});

test("reasoning streams apart from text, and goes back with its signature", async () => {
  const { model, requests } = await mockModel("anthropic", () => ({ reasoning: "Hmm", text: "Yes" }));
  const graph = chat(answerWith(model)).compile(saved());
  const { events } = await listen(graph, hi, thread);
  expect(events.slice(1, -1)).toMatchObject([
    { type: "reasoning-delta", text: "Hmm" },
    { type: "text-delta", text: "Yes" },
  ]);
  await graph.invoke(hi, thread);
  expect(requests[1].messages[1].content[0]).toEqual({ type: "thinking", thinking: "Hmm", signature: "signed" });
});

const template = ChatPromptTemplate.fromMessages([
  ["system", "Be brief."],
  ["placeholder", "{messages}"],
]);

test.each<[string, (model: any, s: any) => Promise<unknown>]>([
  ["with tools bound", (model, s) => model.bindTools([{ name: "f", schema: z.object({}) }]).invoke(s.messages)],
  ["in a chain", (model, s) => template.pipe(model).pipe(new StringOutputParser()).invoke(s)],
  ["by stream()", async (model, s) => collect(await model.stream(s.messages))],
  ["with a string", (model) => model.invoke("Hi")],
  ["with a string, late", (model) => sleep(5).then(() => model.invoke("Hi"))],
  ["with a string, late, by stream()", (model) => sleep(5).then(async () => collect(await model.stream("Hi")))],
  ["with a string, late, in a task", (model) => task("call", () => sleep(5).then(() => model.invoke("Hi")))()],
  [
    "in a chain that waits",
    (model) =>
      RunnableLambda.from(() => sleep(5).then(() => "Hi"))
        .pipe(model)
        .invoke(0),
  ],
  [
    "with a string, after another call",
    async (model) => {
      await model.invoke("Plan", { tags: ["nostream"] });
      await model.bindTools([]).invoke("Hi");
    },
  ],
  [
    "in a chain, after another call",
    async (model) => {
      await model.invoke("Plan", { tags: ["nostream"] });
      await template
        .pipe(model)
        .pipe(new StringOutputParser())
        .invoke({ messages: ["Hi"] });
    },
  ],
  ["with a timeout", (model, s) => model.invoke(s.messages, { timeout: 60_000 })],
  ["with a signal", (model, s) => model.invoke(s.messages, { signal: new AbortController().signal })],
  ["with fallbacks", (model, s) => model.withRetry().withFallbacks([model]).invoke(s.messages)],
  ["in a task", (model, s) => task("call", (list: unknown) => model.invoke(list))(s.messages)],
])("a model streams when it is called %s", async (_, call) => {
  const { model } = await mockModel();
  const graph = chat(async (s: any) => void (await call(model, s))).compile(saved());
  expect((await listen(graph, hi, thread)).tokens).toEqual(TOKENS);
});

test("a prompt that quotes nothing streams if it is the first thing that the only node at work does", async () => {
  const { model } = await mockModel();
  const run = (node: any) => listen(chat(node).compile(), { messages: "Other" });
  expect((await run(async () => void (await model.invoke("Hi")))).tokens).toEqual(TOKENS);
  const late = async () => ({ messages: await sleep(5).then(() => model.invoke("Hi")) });
  expect((await run(late)).tokens).toEqual(["You said Hi"]);
});

test("a model streams in a subgraph, with or without the channel", async () => {
  const { model } = await mockModel();
  const plain = single(async () => void (await model.invoke("Hi"))).compile();
  const graph = chain({ a: chat(answerWith(model)).compile(), b: plain }, { messages: messages() }).compile();
  expect((await listen(graph, hi)).tokens).toEqual([...TOKENS, ...TOKENS]);
});

test("a model of LangChain's CommonJS build streams too", async () => {
  const { FakeListChatModel: Required } = createRequire(import.meta.url)("@langchain/core/utils/testing");
  expect(Required).not.toBe(FakeListChatModel);
  const { tokens, values } = await listen(chat(answerWith(new Required({ responses: ["Yo"] }))).compile(), hi);
  expect([tokens, show(values.messages)]).toEqual([
    ["Y", "o"],
    ["human: Hi", "ai: Yo"],
  ]);
});

test("an answer from a model's cache is a new message, and streams under its id", async () => {
  const { model, requests } = await mockModel("openai", undefined, { cache: new InMemoryCache() });
  const graph = chat(async () => ({ messages: await model.invoke("Hi") })).compile(saved());
  for (const turn of [1, 2, 3]) {
    const { events, tokens, values } = await listen(graph, hi, thread);
    expect([values.messages.length, tokens.join("")]).toEqual([2 * turn, "You said Hi"]);
    expect(new Set(events.map(({ messageId }) => messageId))).toEqual(new Set([values.messages.at(-1).id]));
  }
  expect(requests).toHaveLength(1);
});

describe.each([
  ["google-genai", { finishReason: "STOP" }, {}],
  ["google-genai", { finishReason: "NEW_REASON" }, {}],
  ["google-vertexai", { finish_reason: "STOP", finishReason: "stop" }, { finishReason: "stop" }],
])("a model of %s, whose stream ends with %j", (model_provider, whole, broken) => {
  /** As Google's models do, it tells the callbacks a token without its chunk. */
  class Gemini extends FakeListChatModel {
    override async *_streamResponseChunks([last]: any[], _: unknown, manager: any) {
      for (const [text, generationInfo] of [
        ["One ", {}] as const,
        ["two", last.text === "Hi" ? whole : broken] as const,
      ]) {
        const message = new AIMessageChunk({ content: text, response_metadata: { model_provider } });
        yield new ChatGenerationChunk({ text, message, generationInfo });
        await manager?.handleLLMNewToken(text);
      }
    }
  }

  test("fails if the stream closes without that", async () => {
    const logged = vi.spyOn(console, "error").mockImplementation(noop);
    onTestFinished(() => logged.mockRestore());
    const graph = chat(answerWith(new Gemini({ responses: [] }))).compile();
    expect(show((await listen(graph, hi)).values.messages)).toEqual(["human: Hi", "ai: One two"]);
    await failure(listen(graph, { messages: "Break" }), "NODE_FAILED", "broke off its answer");
  });
});

test("a call with the tag nostream is left out", async () => {
  const { model } = await mockModel();
  const graph = chat(async (s: any) => void (await model.invoke(s.messages, { tags: ["nostream"] }))).compile();
  expect((await listen(graph, hi)).events).toEqual([]);
});

test("an answer that was not streamed comes whole, once", async () => {
  const { model } = await mockModel("openai", undefined, { disableStreaming: true });
  const nodes = {
    a: answerWith(model),
    b: async (s: any) => ({ messages: await model.invoke(s.messages.slice(0, 1), { callbacks: [] }) }),
    c: (s: any) => ({ messages: [...s.messages, new AIMessage("Written"), "A user's"] }),
    d: () => new Command({ update: { messages: { role: "assistant", content: "Commanded" } } }),
  };
  const { events, values } = await listen(chain(nodes, { messages: messages() }).compile(), hi);
  const answers = values.messages.filter(({ type }: any) => type === "ai");
  expect(show(answers)).toEqual(["ai: You said Hi", "ai: You said Hi", "ai: Written", "ai: Commanded"]);
  expect(events.filter(({ type }) => type === "text-delta")).toMatchObject(
    answers.map(({ id, text }: any) => ({ messageId: id, text })),
  );
});

test("the timeout of a node or of a task drops the request", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const { model, requests, dropped } = await mockModel("openai", () => ({ text: "One two", hold: never }));
  const slow = task("slow", (list: unknown) => model.invoke(list), { timeout: 60_000 });
  const graphs = [chat(answerWith(model), { timeout: 60_000 }), chat((s: any) => slow(s.messages))];
  const runs = Promise.all(graphs.map((graph) => graph.compile().invoke(hi).catch(String)));
  await until(() => requests.length).toBe(2);
  vi.advanceTimersByTime(60_000);
  expect(await runs).toEqual(graphs.map(() => expect.stringContaining("timed out")));
  await until(() => dropped.length).toBe(2);
});

test("a node that goes on after an abort makes no request", async () => {
  const { model, requests } = await mockModel();
  const [controller, ended] = [new AbortController(), gate()];
  const node = async (s: any) => {
    controller.abort();
    await sleep();
    return answerWith(model)(s).finally(ended.open);
  };
  await failure(chat(node).compile().invoke(hi, { signal: controller.signal }), "ABORTED");
  await ended.opened;
  expect(requests).toEqual([]);
});

test("a node that calls no model keeps its result when the run is aborted", async () => {
  const controller = new AbortController();
  const node = async () => {
    controller.abort();
    return { messages: "Done" };
  };
  const graph = chain({ a: node, b() {} }, { messages: messages() }).compile(saved());
  await failure(graph.invoke(hi, { ...thread, signal: controller.signal }), "ABORTED");
  expect((await graph.getState(thread)).next).toEqual(["b"]);
});

test("a run keeps the context variables around it, and takes no callbacks or settings from there", async () => {
  const { model } = await mockModel();
  const [started, seen]: unknown[][] = [[], []];
  const peek = RunnableLambda.from((_, config) => seen.push(getContextVariable("tenant"), config.configurable?.user));
  const graph = chat(async (s: any) => (await peek.invoke(0)) && answerWith(model)(s)).compile();
  const outer = RunnableLambda.from(() => {
    setContextVariable("tenant", "acme");
    return graph.invoke(hi);
  });
  const callbacks = [{ awaitHandlers: true, handleChatModelStart: () => void started.push("model") }];
  await outer.invoke(0, { callbacks, configurable: { user: "ada" } });
  expect([started, seen]).toEqual([[], ["acme", undefined]]);
});

describe("several users at once", () => {
  const USERS = ["Ada", "Bob", "Cy"];
  const own = (user: string) => ["You ", "said ", user];

  /** Runs one job at a time, and starts each in the async context of the one before. */
  function createQueue() {
    const jobs: (() => void)[] = [];
    const finish = () => {
      jobs.shift();
      jobs[0]?.();
    };
    return (job: () => Promise<unknown>) =>
      new Promise((resolve, reject) => {
        if (jobs.push(() => void job().then(resolve, reject).finally(finish)) === 1) jobs[0]!();
      });
  }

  /** All nodes stay at work until every user has an answer. The users' messages have the same id. */
  async function runAll(call: (s: any, runtime: any) => Promise<unknown>, writes = false) {
    const done = gate();
    let left = USERS.length;
    const graph = chat(async (s: any, runtime: any) => {
      const answer = await call(s, runtime);
      if (--left === 0) done.open();
      await done.opened;
      return writes ? { messages: answer } : undefined;
    }).compile();
    const input = (content: string) => [
      new SystemMessage({ id: "0", content: "Be brief." }),
      new HumanMessage({ id: "1", content }),
    ];
    const runs = await Promise.all(USERS.map((user) => listen(graph, { messages: input(user) })));
    return runs.map(({ tokens }) => tokens);
  }

  test.each<[string, (model: any, s: any) => Promise<unknown>]>([
    ["the conversation", (model, s) => sleep(5).then(() => model.invoke(s.messages))],
    ["a string, at once", (model, s) => model.withConfig({}).invoke(s.messages[1].text)],
    [
      "a string, after a search",
      (model, s) => sleep(5).then(() => model.invoke([["system", "Notes"], s.messages[1].text])),
    ],
    ["a string, by stream()", (model, s) => sleep(5).then(async () => collect(await model.stream(s.messages[1].text)))],
    [
      "a string, within a lambda",
      (model, s) => RunnableLambda.from((text) => sleep(5).then(() => model.invoke(text))).invoke(s.messages[1].text),
    ],
    [
      "a string, within a tool",
      (model, s) => tool((text) => sleep(5).then(() => model.invoke(text)), { name: "ask" }).invoke(s.messages[1].text),
    ],
    [
      "trimmed copies",
      async (model, s) => {
        await sleep(5);
        return model.invoke(await trimMessages(s.messages, { maxTokens: 1, tokenCounter: (all) => all.length }));
      },
    ],
  ])("each gets their own tokens, from a model with a limit that is given %s", async (_, call) => {
    const { model } = await mockModel("openai", undefined, { maxConcurrency: 1 });
    expect(await runAll((s) => call(model, s))).toEqual(USERS.map(own));
  });

  test.each<[string, (s: any) => unknown]>([
    ["the conversation", (s) => s.messages],
    ["a string", (s) => s.messages[1].text],
  ])("behind a shared queue, each gets their own tokens for %s", async (_, toPrompt) => {
    const [{ model }, enqueue] = [await mockModel(), createQueue()];
    const tokens = await runAll((s) => enqueue(() => model.invoke(toPrompt(s))), true);
    expect(tokens).toEqual(USERS.map(own));
  });

  test("nobody gets those for the same question under the same id", async () => {
    const [{ model }, enqueue, done] = [await mockModel(), createQueue(), gate()];
    const graph = chat(async (s: any, { threadId }: any) => {
      await enqueue(() => model.invoke([new HumanMessage({ ...s.messages[0] }), threadId]));
      await (threadId === "Ada" ? done.opened : done.open());
    }).compile(saved());
    const input = { messages: { role: "user", id: "1", content: "Hi" } };
    const runs = await Promise.all(["Ada", "Bob"].map((threadId) => listen(graph, input, { threadId })));
    expect(runs.map(({ tokens }) => tokens)).toEqual([[], []]);
  });

  test("each gets their own from a queue whose jobs wait for nothing", async () => {
    const enqueue = createQueue();
    const call = (text: string) => new FakeListChatModel({ responses: [text] }).invoke(text);
    const tokens = await runAll((s) => enqueue(() => call(s.messages[1].text)), true);
    expect(tokens.map((list) => list.join(""))).toEqual(USERS);
  });

  /** Starts the next job within the promise of the one before, which that one's caller awaits. */
  function createChainedQueue() {
    const waiting: (() => void)[] = [];
    let isBusy = false;
    const run = (job: () => Promise<unknown>): Promise<unknown> => {
      if (isBusy) return new Promise((resolve) => waiting.push(() => resolve(run(job))));
      isBusy = true;
      return job().finally(() => {
        isBusy = false;
        waiting.shift()?.();
      });
    };
    return run;
  }

  /** Has the caller that finds it idle work off all jobs, so that one awaits the others' too. */
  function createDrainedQueue() {
    const jobs: (() => Promise<unknown>)[] = [];
    return async (job: () => Promise<unknown>) => {
      const done = gate();
      let result: any;
      const run = async () => {
        try {
          result = { value: await job() };
        } catch (error) {
          result = { error };
        }
        done.open();
      };
      if (jobs.push(run) === 1) for (; jobs[0]; jobs.shift()) await jobs[0]();
      await done.opened;
      return "error" in result ? Promise.reject(result.error) : result.value;
    };
  }

  /** Holds jobs back until there are two, and then starts both from the code that has added the second. */
  function createBatch() {
    const jobs: (() => void)[] = [];
    return (job: () => Promise<unknown>) =>
      new Promise((resolve, reject) => {
        if (jobs.push(() => void job().then(resolve, reject)) === 2) for (const start of jobs) start();
      });
  }

  describe.each([createQueue, createChainedQueue, createDrainedQueue, createBatch])("behind %o", (create) => {
    const wrappers: [string, (work: () => Promise<unknown>, runtime: any) => Promise<unknown>][] = [
      ["its node", (work) => work()],
      ["a lambda", (work) => RunnableLambda.from(work).invoke(0)],
      ["a lambda with the config", (work, runtime) => RunnableLambda.from(work).invoke(0, toRunnableConfig(runtime))],
    ];

    describe.each(["a run", "no run"])("the job of %s", (from) => {
      test.each(wrappers)("is neither streamed to Ada nor aborted with her, who queues from %s", async (_, wrap) => {
        const [enqueue, controller, added, done] = [create(), new AbortController(), gate(), gate()];
        const { model } = await mockModel("openai", (request) => ({
          text: `You said ${lastText(request)}`,
          hold: lastText(request) === "Secret" ? sleep(30).then(() => controller.abort()) : undefined,
        }));
        const ask = () => enqueue(() => model.invoke("Secret")).finally(done.open);
        const other = async () => {
          if (create !== createBatch) await added.opened;
          const bobs = chat(async () => ({ messages: await ask() })).compile();
          return from === "a run" ? (await bobs.invoke({ messages: "Bob" })).values.messages[1] : ask();
        };
        const graph = chat(async (_: unknown, runtime: any) => {
          await wrap(() => {
            added.open();
            return enqueue(() => sleep(20));
          }, runtime);
          await done.opened;
          runtime.signal.throwIfAborted();
        }).compile();
        const answer = other();
        await sleep(5);
        const seen: unknown[] = [];
        const read = async () => {
          const options = { streamMode: "messages", signal: controller.signal };
          for await (const { data } of graph.stream({ messages: "Ada" }, options)) seen.push(data);
        };
        await failure(read(), "ABORTED");
        expect([seen, (await answer).text]).toEqual([[], "You said Secret"]);
      });
    });
  });

  test("one who types a word of another's prompt gets none of it, even if their node awaits that call", async () => {
    const [{ model }, enqueue] = [await mockModel(), createDrainedQueue()];
    const graph = chat(async (s: any) => void (await enqueue(() => model.invoke(`Notes on ${s.messages[0].text}`))));
    const runs = await Promise.all(["Notes", "Bob"].map((messages) => listen(graph.compile(), { messages })));
    expect(runs[0]!.tokens.join("")).not.toContain("Bob");
  });

  test("a job that a tool's queue starts is not aborted with that tool", async () => {
    const [enqueue, controller, started] = [createQueue(), new AbortController(), gate()];
    const { model } = await mockModel("openai", (request) => {
      if (lastText(request) === "Ada") started.open();
      return { text: "Hello", hold: lastText(request) === "Ada" ? never : sleep(20) };
    });
    const fields = { name: "ask", schema: z.object({}) };
    const ask = tool((_, config) => enqueue(() => model.invoke("Ada", config)), fields);
    const graph = chat(() => ({ messages: calling(["ask", {}]) }))
      .addNode("tools", toolNode([ask]), { input: toolRequest })
      .addConditionalEdges("a", toolRouter("tools"));
    const ada = failure(graph.compile().invoke(hi, { signal: controller.signal }), "ABORTED");
    await started.opened;
    const bob = enqueue(() => template.pipe(model).invoke({ messages: ["Bob"] }));
    controller.abort();
    await ada;
    expect(await bob).toMatchObject({ text: "Hello" });
  });

  test("each gets their own tokens for a prompt that quotes a key, a payload or an earlier answer", async () => {
    const { model } = await mockModel();
    const ask = (text: string, tags: string[] = []) => sleep(5).then(() => model.invoke(text, { tags }));
    const graph = single(async (s: any) => void (await ask(s.topic)), undefined, {
      messages: messages(),
      topic: lastValue(),
    })
      .addNode("b", async ({ name }: any) => void (await ask((await ask(name, ["nostream"])).text)), { input: z.any() })
      .addConditionalEdges("a", (s: any) => new Send("b", { name: s.topic.toLowerCase() }))
      .compile();
    const runs = await Promise.all(USERS.map((topic) => listen(graph, { topic })));
    expect(runs.map(({ tokens }) => tokens)).toEqual(
      USERS.map((user) => [...own(user), "You ", "said ", ...own(user.toLowerCase())]),
    );
  });

  /** Ada's node has a job in a queue, and stays at work while one from outside any graph comes after it. */
  async function shareQueue(enqueue: any, adasJob: any, outsideJob: any) {
    const [started, queued, done] = [gate(), gate(), gate()];
    const graph = chat(async (s: any) => {
      await enqueue(() => {
        started.open();
        return queued.opened.then(() => adasJob(s));
      });
      await done.opened;
    }).compile();
    const run = listen(graph, { messages: "Ada" });
    await started.opened;
    const outside = enqueue(outsideJob).finally(done.open);
    queued.open();
    await outside;
    return run;
  }

  test.each<[string, () => unknown, (model: any, s: any) => Promise<unknown>, string[]]>([
    ["a model's call", createQueue, (model, s) => model.invoke(s.messages), own("Ada")],
    ["a search", createQueue, () => sleep(5), []],
    ["a model's call, in a chained queue", createChainedQueue, (model, s) => model.invoke(s.messages), own("Ada")],
  ])("a job from outside any graph does not stream to the node before it, whose job was %s", async (...row) => {
    const [[, create, job, expected], { model }] = [row, await mockModel()];
    for (const call of [() => model.invoke("Bob"), async () => collect(await model.stream("Bob"))])
      expect((await shareQueue(create(), (s: any) => job(model, s), call)).tokens).toEqual(expected);
  });

  test("with toRunnableConfig, each gets their own tokens through the queue", async () => {
    const [{ model }, enqueue] = [await mockModel(), createQueue()];
    const call = (s: any, runtime: any) => enqueue(() => model.invoke(s.messages[1].text, toRunnableConfig(runtime)));
    expect(await runAll(call)).toEqual(USERS.map(own));
  });

  test.each(["during their own call", "during the next user's"])("one who stops %s fails no other", async (when) => {
    const [held, enqueue, controller] = [gate(), createQueue(), new AbortController()];
    const slow = when === "during their own call" ? "Ada" : "Bob";
    const reply = (request: any) => ({ text: "Hello", hold: lastText(request) === slow ? held.opened : undefined });
    const { model, requests } = await mockModel("openai", reply);
    const graph = chat(async (s: any) => {
      const answer = await enqueue(() => model.invoke(s.messages)).catch((error) =>
        held.opened.then(() => Promise.reject(error)),
      );
      await held.opened;
      return { messages: answer };
    }).compile();
    const ada = failure(graph.invoke({ messages: "Ada" }, { signal: controller.signal }), "ABORTED");
    const others = ["Bob", "Cy"].map((user) => graph.invoke({ messages: user }));
    await until(() => requests.map(lastText)).toContain(slow);
    controller.abort();
    await ada;
    held.open();
    for (const { values } of await Promise.all(others)) expect(values.messages[1].text).toBe("Hello");
  });
});

test("toRunnableConfig takes only a runtime", async () => {
  await failure(() => toRunnableConfig({} as never), "INVALID_OPTION", "the second argument of a node");
});
