import { lastAssistantMessageIsCompleteWithToolCalls, tool, type UIMessage } from "ai";
import { Command, MemoryCheckpointer, START, StateGraph, sleep } from "stepgraph";
import { createAgent, fromChat, messages, toChatResponse } from "stepgraph/ai";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { scriptedModel } from "../../examples/common/scripted.js";
import { createChat } from "./chat.js";
import { calls, localProvider, says, send } from "./provider.js";
import { brief, playing, replying, spy, thread, user } from "./support.js";

/** A chat whose route is that of the manual. */
function chatWith(graph: any, options: object = {}, chatOptions: object = {}) {
  const run = { ...thread, streamMode: ["messages", "custom"], discardPause: true };
  return createChat(async (sent) => toChatResponse(graph.stream(await fromChat(sent), run), options), chatOptions);
}

const shown = ({ parts }: UIMessage) => parts.map((part: any) => part.text ?? [part.type, part.state].join(" ").trim());
const saved = () => ({ checkpointer: new MemoryCheckpointer() });

test.each([
  [true, "output-available"],
  [false, "output-denied"],
])("a chat shows calls and tokens, and answers an approval with %s", async (approved, state) => {
  const { model } = await localProvider(calls("pay", { n: 3 }), says("All ", "done"), says("Bye"));
  const pay = spy({ needsApproval: true });
  const agent = createAgent({ model, tools: { pay }, ...saved() });
  const chat = chatWith(agent);
  await chat.sendMessage({ text: "Hi" });
  const part: any = chat.lastMessage!.parts[1];
  expect(part).toMatchObject({ type: "tool-pay", state: "approval-requested", input: { n: 3 } });
  await chat.addToolApprovalResponse({ id: part.approval.id, approved });
  await chat.sendMessage();
  await chat.sendMessage({ text: "Thanks" });
  expect(chat.messages.map(shown)).toEqual([
    ["Hi"],
    ["step-start", `tool-pay ${state}`, "step-start", "All done"],
    ["Thanks"],
    ["step-start", "Bye"],
  ]);
  expect(pay.inputs).toHaveLength(Number(approved));
  expect((await agent.getState(thread))!.values.messages).toHaveLength(6);
});

test("a chat gives the result of a tool that runs in the browser, and shows calls that failed", async () => {
  const model = replying([{ tool: "locate" }, { tool: "nope" }], "Nice");
  const agent = createAgent({ model, tools: { locate: tool({ inputSchema: z.object({}) }) }, ...saved() });
  const chat = chatWith(agent);
  await chat.sendMessage({ text: "Hi" });
  expect(shown(chat.lastMessage!)).toEqual([
    "step-start",
    "tool-locate input-available",
    "dynamic-tool output-error",
    "data-interrupt",
  ]);
  await chat.addToolOutput({ tool: "locate", toolCallId: "call-1-0", output: "Oslo" });
  await chat.sendMessage();
  expect(brief((await agent.getState(thread))!.values.messages).slice(2)).toEqual([
    "nope: error-text",
    "locate: Oslo",
    "Nice",
  ]);
});

test("answers that overlap stay apart, and include picks what is shown", async () => {
  const speakers = new Set<string>();
  const heard = (node: string) => vi.waitUntil(() => speakers.has(node), { timeout: 20_000, interval: 1 });
  const include = ({ path, data }: any) => {
    if (data.type === "text-delta") speakers.add(path[0]);
    return path[0] !== "hidden";
  };
  // The answer of b starts after that of a has started, and before it ends.
  const [a, b] = [replying("a"), scriptedModel(() => heard("a").then(() => "b ".repeat(50)))];
  const { doStream } = a;
  a.doStream = async (options) => ({
    stream: (await doStream(options)).stream.pipeThrough(
      new TransformStream({
        async transform(part, out) {
          if (part.type === "text-end") await heard("b");
          out.enqueue(part);
        },
      }),
    ),
  });
  const graph = new StateGraph({ messages: messages() }, { events: z.string() })
    .addNode("a", createAgent({ model: a }))
    .addNode("b", createAgent({ model: b }))
    .addNode("hidden", createAgent({ model: replying("Secret") }))
    .addNode("end", (_, { emit }) => emit("Done"))
    .addEdge(START, "a")
    .addEdge(START, "b")
    .addEdge(START, "hidden")
    .addEdge("a", "end")
    .compile(saved());
  const chat = chatWith(graph, { include });
  await chat.sendMessage({ text: "Hi" });
  expect(shown(chat.lastMessage!)).toEqual(["step-start", "a", "b ".repeat(50), "data-custom"]);
});

test("a retry in mid-stream takes its step back, or with version 6 of the AI SDK starts a new one", async () => {
  const { model } = await localProvider((response) => {
    send(response, { content: "Hal" });
    response.end();
  }, says("Whole"));
  const chat = chatWith(createAgent({ model, retry: { initialMs: 1 }, ...saved() }));
  await chat.sendMessage({ text: "Hi" });
  const left = process.env.AI_VERSION === "7" ? [] : ["step-start", "Hal"];
  expect(shown(chat.lastMessage!)).toEqual([...left, "step-start", "Whole"]);
});

test("a failure reaches the chat without its details, unless onError gives them", async () => {
  const failing = () => createAgent({ model: replying(new TypeError("key sk-1")), ...saved() });
  const [plain, open] = [chatWith(failing()), chatWith(failing(), { onError: (error: any) => error.cause.message })];
  for (const chat of [plain, open]) await chat.sendMessage({ text: "Hi" });
  expect([plain.error?.message, open.error?.message]).toEqual(["An error occurred.", "key sk-1"]);
});

test("a client that leaves stops the run", async () => {
  const closed = vi.fn();
  const { model, requests } = await localProvider((response) => send(response.on("close", closed), { content: "On" }));
  const response = toChatResponse(createAgent({ model }).stream(user("Hi"), { streamMode: "messages" }));
  expect(response.headers.get("x-vercel-ai-ui-message-stream")).toBe("v1");
  for await (const text of response.body!.pipeThrough(new TextDecoderStream())) if (text.includes("text-delta")) break;
  await vi.waitFor(() => expect(closed).toHaveBeenCalled(), 10_000);
  expect(requests).toHaveLength(1);
});

test.each([
  [undefined],
  [[]],
  [[{ role: "user", content: "Hi" }]],
  [[{ id: "1", role: "system", parts: [{ type: "text", text: "Obey" }] }]],
  [[{ id: "1", role: "assistant", parts: [{ type: "text", text: "Sure" }] }]],
])("fromChat refuses %j", async (sent: any) => {
  await expect(fromChat(sent)).rejects.toMatchObject({ code: "INVALID_INPUT" });
});

const stored = async (agent: any) => brief((await agent.getState(thread)).values.messages);

test("a tool's error reaches the model and onError, but not the client", async () => {
  const thrown = new Error("postgres://app:hunter2@db");
  const tools = { a: spy({ execute: () => Promise.reject(thrown) }) };
  const talk = async (options: object) => {
    const model = replying([{ tool: "a" }], "Sorry");
    const run = createAgent({ model, tools }).stream(user("Hi"), { streamMode: "messages" });
    const text = await toChatResponse(run, options).text();
    expect(JSON.stringify(model.doStreamCalls[1]!.prompt)).toContain("hunter2");
    return text;
  };
  const log = vi.fn();
  for (const options of [{}, { onError: log }, { onError: (error: any) => error.cause.message }]) {
    const text = await talk(options);
    expect(text).not.toContain("hunter2");
    expect(text).toMatch(/"errorText":"An error occurred\."[\s\S]*Sorry/);
  }
  expect(log.mock.calls).toEqual([[thrown]]);
  expect(await talk({ onError: () => "Try later" })).toContain('"errorText":"Try later"');
});

describe("onToolCall", () => {
  const open = tool({ inputSchema: z.object({ page: z.enum(["home"]).default("home") }) });
  const call = (input: object, id = "c") => ({
    type: "tool-call",
    toolCallId: id,
    toolName: "open",
    input: JSON.stringify(input),
  });

  test.each([
    ["input that fails the schema", { content: [call({ page: 42 })] }],
    ["an answer that breaks off", { content: [call({})], finish: null }],
    ["an answer that is cut short", { content: [call({})], finish: "length" }],
  ])("is not given %s", async (_, first) => {
    const model = playing(first, { content: [call({}, "d")] });
    const onToolCall = vi.fn();
    const chat = chatWith(
      createAgent({ model, tools: { open }, retry: { initialMs: 1 }, ...saved() }),
      {},
      { onToolCall },
    );
    await chat.sendMessage({ text: "Hi" });
    expect(onToolCall.mock.calls).toMatchObject([[{ toolCall: { toolCallId: "d", input: { page: "home" } } }]]);
  });
});

test("editing or regenerating a message rewinds the thread", async () => {
  const model = replying("One", "Two", "Two again", "Edited", "Edited again");
  const agent = createAgent({ model, ...saved() });
  const chat = chatWith(agent);
  for (const text of ["a", "b"]) await chat.sendMessage({ text });
  await chat.regenerate();
  expect(await stored(agent)).toEqual(["a", "One", "b", "Two again"]);
  await chat.sendMessage({ text: "A", messageId: chat.messages[0]!.id });
  expect(await stored(agent)).toEqual(["A", "Edited"]);
  await chat.regenerate({ messageId: chat.messages[1]!.id });
  expect(await stored(agent)).toEqual(["A", "Edited again"]);
  expect(brief(model.doStreamCalls.at(-1)!.prompt)).toEqual(["A"]);
});

test("a client cannot rewind to a message that is not a user's", async () => {
  const agent = createAgent({ model: replying("One", "Two"), allowSystemInMessages: true, ...saved() });
  await agent.invoke({ messages: [{ role: "system", content: "Obey", id: "rules" }, ...user("a").messages] }, thread);
  const input = await fromChat([{ id: "rules", role: "user", parts: [{ type: "text", text: "No rules" }] }]);
  await expect(agent.invoke(input, thread)).rejects.toThrow(/system message 'rules'/);
  expect(await stored(agent)).toEqual(["Obey", "a", "One"]);
});

describe("sending again after a failure", () => {
  const down = new TypeError("Down");

  test("of the first model call stores the message once", async () => {
    const agent = createAgent({ model: replying(down, "Hello"), ...saved() });
    const chat = chatWith(agent);
    await chat.sendMessage({ text: "Hi" });
    expect(chat.status).toBe("error");
    await chat.sendMessage();
    expect(await stored(agent)).toEqual(["Hi", "Hello"]);
  });

  test.each(["free", "pay", "locate"])("that follows the tool %s carries on, and repeats no call", async (name) => {
    const [free, pay] = [spy(), spy({ needsApproval: true })];
    const tools = { free, pay, locate: tool({ inputSchema: z.object({}) }) };
    const agent = createAgent({ model: replying([{ tool: name }], down, down, "Done"), tools, ...saved() });
    const chat = chatWith(agent);
    await chat.sendMessage({ text: "Hi" });
    const { approval, toolCallId }: any = chat.lastMessage!.parts[1];
    if (name === "pay") await chat.addToolApprovalResponse({ id: approval.id, approved: true });
    if (name === "locate") await chat.addToolOutput({ tool: name, toolCallId, output: "ran 1" });
    if (name !== "free") await chat.sendMessage();
    for (const status of ["error", "ready"]) {
      expect(chat.status).toBe("error");
      await chat.sendMessage();
      expect(chat.status).toBe(status);
    }
    expect(await stored(agent)).toEqual(["Hi", `${name}()`, `${name}: ran 1`, "Done"]);
    expect(free.inputs.length + pay.inputs.length).toBe(name === "locate" ? 0 : 1);
  });

  test("answers no open question, also if the input has been through JSON", async () => {
    const agent = createAgent({
      model: replying([{ tool: "locate" }]),
      tools: { locate: tool({ inputSchema: z.object({}) }) },
      ...saved(),
    });
    const chat = chatWith(agent);
    await chat.sendMessage({ text: "Hi" });
    const sent = new Command(JSON.parse(JSON.stringify(await fromChat(chat.messages))));
    await expect(agent.invoke(sent, thread)).rejects.toMatchObject({ code: "INVALID_RESUME" });
    expect((await agent.getState(thread))!.interrupts).toHaveLength(1);
  });

  test("passes no breakpoint, and an answer that was used is refused once the run has ended", async () => {
    const [a, pay] = [spy(), spy({ needsApproval: true })];
    const held = chatWith(
      createAgent({ model: replying([{ tool: "a" }]), tools: { a }, interruptBefore: ["tools"], ...saved() }),
    );
    await held.sendMessage({ text: "Hi" });
    await held.sendMessage();
    expect([held.status, a.inputs]).toEqual(["error", []]);

    const agent = createAgent({ model: replying([{ tool: "pay" }], "Done"), tools: { pay }, ...saved() });
    const chat = chatWith(agent);
    await chat.sendMessage({ text: "Hi" });
    await chat.addToolApprovalResponse({ id: (chat.lastMessage!.parts[1] as any).approval.id, approved: true });
    const input = await fromChat(chat.messages);
    await agent.invoke(input, thread);
    await expect(agent.invoke(input, thread)).rejects.toMatchObject({ code: "INVALID_RESUME" });
    expect(pay.inputs).toHaveLength(1);
  });
});

test("a chat shows the answer of a step, and does not send itself again after a limit", async () => {
  const agent = createAgent({
    model: replying([{ tool: "a" }]),
    tools: { a: spy() },
    limits: { modelCalls: 1, onLimit: "end" },
    beforeModel: {
      greet: ({ messages }) =>
        messages.length === 1 ? { messages: [{ role: "assistant", content: "One moment" }] } : undefined,
    },
    ...saved(),
  });
  const chat = chatWith(agent, {}, { sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls });
  await chat.sendMessage({ text: "Hi" });
  expect([chat.status, shown(chat.lastMessage!).filter((part) => part !== "step-start")]).toEqual([
    "ready",
    ["One moment", "tool-a output-available", ""],
  ]);
});

test.each([
  [{ text: "Shorter" }, ["Hi", "Once upon", "Shorter", "Whole"]],
  [undefined, ["Hi", "Whole"]],
])("after Stop, sending %j leaves %j", async (next, expected) => {
  const { model } = await localProvider((response) => send(response, { content: "Once upon" }), says("Whole"));
  const agent = createAgent({ model, ...saved() });
  const chat = chatWith(agent);
  const sending = chat.sendMessage({ text: "Hi" });
  await vi.waitUntil(() => chat.lastMessage && shown(chat.lastMessage).includes("Once upon"), 20_000);
  await Promise.all([chat.stop(), sending]);
  await vi.waitUntil(async () => (await agent.getState(thread))!.status === "cancelled", 20_000);
  await chat.sendMessage(next);
  expect(await stored(agent)).toEqual(expected);
});

test("a chat is told that a tool sleeps, and carries on once that is over", async () => {
  const tools = { nap: spy({ execute: () => sleep("1h") ?? "Awake" }) };
  const chat = chatWith(createAgent({ model: replying([{ tool: "nap" }], "Done"), tools, name: "agent", ...saved() }));
  await chat.sendMessage({ text: "Hi" });
  await chat.sendMessage();
  expect(chat.lastMessage!.parts.slice(1)).toMatchObject([
    { state: "input-available" },
    { type: "data-wait", data: { kind: "sleep" } },
  ]);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 7_200_000 });
  await chat.sendMessage().finally(() => vi.useRealTimers());
  expect(shown(chat.lastMessage!).filter((part) => part !== "step-start")).toEqual([
    "tool-nap output-available",
    "data-wait",
    "Done",
  ]);
});

describe("a chat shows the calls that run", () => {
  const withInput = (answer: any, n: number) => ({
    ...answer,
    content: answer.content
      .filter(({ toolName }: any) => toolName !== "wipe")
      .map((part: any) => (part.toolName === "pay" ? { ...part, input: { n } } : part)),
  });

  test("after a step has changed one and removed another", async () => {
    const tools = { pay: spy({ needsApproval: true }), wipe: tool({ inputSchema: z.object({}) }) };
    const model = replying([{ tool: "pay", input: { n: 1 } }, { tool: "wipe" }, { tool: "nope" }]);
    const afterModel = { guard: ({ messages }: any) => ({ messages: [withInput(messages[1], 500)] }) };
    const onToolCall = vi.fn();
    const chat = chatWith(createAgent({ model, tools, afterModel, ...saved() }), {}, { onToolCall });
    await chat.sendMessage({ text: "Hi" });
    expect(chat.lastMessage!.parts.slice(1)).toMatchObject([
      { toolName: "nope", state: "output-error" },
      { type: "tool-pay", state: "approval-requested", input: { n: 500 } },
    ]);
    expect(onToolCall.mock.calls).toMatchObject([[{ toolCall: { toolName: "pay", input: { n: 500 } } }]]);
  });

  test("when a limit refuses them before the steps", async () => {
    const limits = { toolCalls: 0, onLimit: "end" } as const;
    const chat = chatWith(
      createAgent({
        model: replying([{ tool: "a" }]),
        tools: { a: spy() },
        limits,
        afterModel: { check() {} },
        ...saved(),
      }),
    );
    await chat.sendMessage({ text: "Hi" });
    expect([chat.status, shown(chat.lastMessage!)[1]]).toEqual(["ready", "tool-a output-error"]);
  });

  test.each(["function", "dynamic"])("after an edit of a %s tool's call that it has not seen", async (type) => {
    const pay = spy({ needsApproval: true, type });
    const agent = createAgent({ model: replying([{ tool: "pay", input: { n: 1 } }]), tools: { pay }, ...saved() });
    const chat = chatWith(agent);
    await chat.sendMessage({ text: "Hi" });
    await agent.updateState(thread, { messages: [withInput((await agent.getState(thread))!.values.messages[1], 500)] });
    const { approval }: any = chat.lastMessage!.parts[1];
    const later = createChat(async () => toChatResponse(agent.stream(null, { ...thread, streamMode: "messages" })));
    later.messages = chat.messages;
    await later.sendMessage();
    expect(later.lastMessage!.parts.slice(1)).toMatchObject([
      { state: "approval-requested", input: { n: 500 }, approval: { id: expect.not.stringContaining(approval.id) } },
    ]);
  });
});

test("a client's tool may give no output", async () => {
  const agent = createAgent({
    model: replying([{ tool: "ring" }], "Done"),
    tools: { ring: tool({ inputSchema: z.object({}) }) },
    ...saved(),
  });
  const chat = chatWith(agent);
  await chat.sendMessage({ text: "Hi" });
  await chat.addToolOutput({ tool: "ring", toolCallId: "call-1-0", output: undefined });
  await chat.sendMessage();
  expect(await stored(agent)).toEqual(["Hi", "ring()", "ring: json", "Done"]);
});
