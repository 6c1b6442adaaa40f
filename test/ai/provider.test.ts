import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { LoadAPIKeyError } from "ai";
import { Command, MemoryCheckpointer } from "stepgraph";
import { createAgent, textOf } from "stepgraph/ai";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { calls, localProvider, refuses, says, send } from "./provider.js";
import { brief, collect, playing, replying, spy, thread, toCall, user } from "./support.js";

const retry = { initialMs: 1 };
const tokens = { ...thread, streamMode: "messages" } as const;
const saved = () => ({ checkpointer: new MemoryCheckpointer() });

beforeEach(() => {
  for (const method of ["error", "warn"] as const) vi.spyOn(console, method);
});
afterEach(() => {
  expect([...vi.mocked(console.error).mock.calls, ...vi.mocked(console.warn).mock.calls]).toEqual([]);
  vi.restoreAllMocks();
});

describe.each([false, true])("with streaming %s", (alwaysStream) => {
  test("a call, a refusal and an answer go over the wire as a valid conversation", async () => {
    const { model, requests } = await localProvider(calls("a", { n: 2 }), calls("pay", {}), says("All ", "done"));
    const tools = { a: spy(), pay: spy({ needsApproval: true }) };
    const agent = createAgent({ model, tools, system: "Be brief.", alwaysStream, ...saved() });
    await agent.invoke(user("Hi"), thread);
    const { values } = await agent.invoke(new Command({ resume: false }), thread);
    expect(brief(values.messages)).toEqual(["Hi", "a()", "a: ran 1", "pay()", "pay: execution-denied", "All done"]);
    expect(requests.map(({ body }) => Boolean(body.stream))).toEqual(Array(3).fill(alwaysStream));
    expect(requests[2]!.body.messages).toMatchObject([
      { role: "system", content: "Be brief." },
      { role: "user", content: "Hi" },
      { role: "assistant", tool_calls: [{ id: "call_a", function: { arguments: '{"n":2}' } }] },
      { role: "tool", tool_call_id: "call_a", content: "ran 1" },
      { role: "assistant", tool_calls: [{ id: "call_pay" }] },
      { role: "tool", tool_call_id: "call_pay", content: expect.stringContaining("denied") },
    ]);
  });

  test.each([{ "retry-after": "0.3" }, { "retry-after-ms": "300" }])(
    "a 429 is tried again after its %j",
    async (headers) => {
      const { model, requests } = await localProvider(refuses(429, headers), says("Hello"));
      const { values } = await createAgent({ model, retry, alwaysStream }).invoke(user("Hi"));
      expect(brief(values.messages)).toEqual(["Hi", "Hello"]);
      expect(requests[1]!.at - requests[0]!.at).toBeGreaterThan(290);
    },
  );

  test.each([
    [409, 3],
    [429, 3],
    [503, 3],
    [401, 1],
  ])("a lasting %i takes %i requests in all", async (statusCode, count) => {
    const { model, requests } = await localProvider(refuses(statusCode));
    const run = createAgent({ model, retry, alwaysStream }).invoke(user("Hi"));
    await expect(run).rejects.toMatchObject({ node: "model", cause: { statusCode } });
    expect(requests).toHaveLength(count);
  });
});

describe.each([
  ["a dropped connection", (response: ServerResponse) => response.destroy()],
  ["an early end", (response: ServerResponse) => response.end()],
  ["an error event", (response: ServerResponse) => response.end('data: {"error":{"message":"Overloaded"}}\n\n')],
  ["a stall", () => {}],
])("%s in mid-stream", (name, breakOff) => {
  const timeout = name === "a stall" ? { idleMs: 3_000 } : undefined;

  test("starts the message over, keeps only the whole one, and repeats no tool", async () => {
    let open: ServerResponse | undefined;
    const half = (response: ServerResponse) => {
      open = response;
      send(response, { content: "Hal" });
    };
    const { model, requests } = await localProvider(calls("a", {}), half, says("Whole ", "answer"));
    const agent = createAgent({ model, tools: { a: spy() }, retry, timeout, ...saved() });
    const texts = new Map<unknown, string>();
    for await (const { data } of agent.stream(user("Hi"), tokens) as AsyncIterable<any>) {
      if (data.type === "start-step") texts.set(data.messageId, "");
      if (data.type === "text-delta") texts.set(data.messageId, texts.get(data.messageId) + data.text);
      if (data.text === "Hal") breakOff(open!);
    }
    const stored = (await agent.getState(thread))!.values.messages;
    expect(brief(stored)).toEqual(["Hi", "a()", "a: ran 1", "Whole answer"]);
    expect(Object.fromEntries(texts)).toEqual({ [stored[1]!.id]: "", [stored[3]!.id]: "Whole answer" });
    expect(requests).toHaveLength(3);
  });
});

test("half a call is never run, and a run whose attempts are spent carries on later", async () => {
  const half = (response: ServerResponse) => {
    send(response, { tool_calls: [{ index: 0, id: "x", type: "function", function: { name: "a", arguments: "" } }] });
    response.end();
  };
  const { model, requests } = await localProvider(half, half, half, says("Hello"));
  const a = spy();
  const agent = createAgent({ model, tools: { a }, retry, ...saved() });
  await expect(collect(agent.stream(user("Hi"), tokens))).rejects.toMatchObject({ code: "NODE_FAILED" });
  expect(requests).toHaveLength(3);
  expect(brief((await agent.invoke(null, thread)).values.messages)).toEqual(["Hi", "Hello"]);
  expect(a.inputs).toEqual([]);
});

describe.each(["compatible", "hand-written"])("a stream of a %s model", (kind) => {
  /** Its first answer has a text and a whole call, and then ends for this reason, or for none. */
  async function setUp(reason: string | null) {
    const first = (response: ServerResponse) => {
      const call = { index: 0, id: "x", type: "function", function: { name: "a", arguments: "{}" } };
      send(response, { content: "First", tool_calls: [call] }, reason);
      response.end();
    };
    const played = { content: [{ type: "text", text: "First" }, toCall("a")], finish: reason && "other" };
    const model =
      kind === "compatible" ? (await localProvider(first, says("Second"))).model : playing(played, "Second");
    const a = spy();
    const { values } = await createAgent({ model, tools: { a }, retry, alwaysStream: true }).invoke(user("Hi"));
    return [values.messages.map(textOf), values.messages[1]!.finishReason, a.inputs];
  }

  test("that closes with no finish is tried again, and its call is not run", async () => {
    expect(await setUp(null)).toEqual([["Hi", "Second"], "stop", []]);
  });

  test("that ends for an unknown reason is kept, and as in the AI SDK its call is not run", async () => {
    expect(await setUp("new_reason")).toEqual([["Hi", "First", ""], "other", []]);
  });
});

test("leaving the stream closes the request", async () => {
  let closed: Promise<unknown> | undefined;
  const { model, requests } = await localProvider((response) => {
    closed = once(response, "close");
    send(response, { content: "Endless" });
  });
  const agent = createAgent({ model, retry, ...saved() });
  for await (const { data } of agent.stream(user("Hi"), tokens) as AsyncIterable<any>) if (data.text) break;
  await closed;
  expect(requests).toHaveLength(1);
  expect(brief((await agent.getState(thread))!.values.messages)).toEqual(["Hi", "Endless"]);
});

test("a missing key is not tried again", async () => {
  const model = replying(new LoadAPIKeyError({ message: "No key" }), "Hello");
  await expect(createAgent({ model, retry }).invoke(user("Hi"))).rejects.toThrow("No key");
});
