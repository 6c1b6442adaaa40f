import { lastAssistantMessageIsCompleteWithToolCalls, tool, type UIMessage } from "ai";
import { Command, getRuntime, lastValue, MemoryCheckpointer, START, StateGraph, sleep } from "stepgraph";
import { createAgent, fromChat, messages, removeMessage, toChatResponse } from "stepgraph/ai";
import { scriptedModel } from "stepgraph/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { createChat } from "./chat.js";
import { calls, localProvider, says, send } from "./provider.js";
import { brief, playing, replying, spy, thread, toCall, user } from "./support.js";

/** The route of the manual. `sent` is the request's body, or only its messages. */
async function respond(graph: any, sent: any, options: object = {}, keys: object = {}) {
  const input = await fromChat(sent);
  const run = { ...thread, streamMode: ["messages", "custom"], discardPause: true };
  return toChatResponse(graph.stream(input instanceof Command ? input : { ...input, ...keys }, run), options);
}

/** A chat whose route passes on only the messages, so that it has no trigger to go by. */
function chatWith(graph: any, options: object = {}, chatOptions: object = {}) {
  return createChat((sent) => respond(graph, sent, options), chatOptions);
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

test("a route may send on only the last message, fork the thread, or close the stream itself", async () => {
  const agent = createAgent({ model: replying("One", "Two", "Forked"), ...saved() });
  const chat = createChat((sent) => respond(agent, sent.slice(-1)));
  await chat.sendMessage({ text: "a" });
  const { checkpointId } = (await agent.getState(thread))!;
  await chat.sendMessage({ text: "b" });
  expect(await stored(agent)).toEqual(["a", "One", "b", "Two"]);
  const open = async (text: string, options?: object) => {
    const input = await fromChat([{ id: text, role: "user", parts: [{ type: "text", text }] }]);
    return agent.stream(input, { ...thread, ...options, streamMode: "messages" });
  };
  await toChatResponse(await open("c", { checkpointId })).text();
  const closed = await open("d");
  await Promise.all([toChatResponse(closed).text(), closed.return?.()]);
  expect(await stored(agent)).toEqual(["a", "One", "c", "Forked"]);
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

  test.each(["sendMessage", "regenerate"] as const)("by %s() repeats no tool, and shows its call", async (how) => {
    const a = spy();
    const agent = createAgent({ model: replying([{ tool: "a" }], down, "Done"), tools: { a }, ...saved() });
    const chat = chatWith(agent);
    await chat.sendMessage({ text: "Hi" });
    // As after a response that was lost.
    chat.messages = chat.messages.slice(0, 1);
    await chat[how]();
    expect([chat.status, content(chat), a.inputs.length]).toEqual(["ready", ["tool-a output-available", "Done"], 1]);
  });

  test("an earlier message rewinds the thread all the same", async () => {
    const agent = createAgent({ model: replying("One", down, "Again"), ...saved() });
    const chat = chatWith(agent);
    for (const text of ["a", "b"]) await chat.sendMessage({ text });
    await chat.regenerate({ messageId: chat.messages[1]!.id });
    expect(await stored(agent)).toEqual(["a", "Again"]);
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

/** A chat behind a proxy that drops the response to the requests with these numbers, after the server has sent it all. */
function lossyChat(graph: any, lost: number[], options: object = {}, chatOptions: object = {}) {
  let count = 0;
  return createChat(async (_, body) => {
    const response = await respond(graph, body, options);
    if (!lost.includes(++count)) return response;
    await response.text();
    throw new Error("Bad gateway");
  }, chatOptions);
}

const content = (chat: any) => shown(chat.lastMessage).filter((part) => part !== "step-start");
const locate = tool({ inputSchema: z.object({}) });

describe("after a lost response", () => {
  const reword = ({ messages }: any) => ({ messages: [{ ...messages[0], content: "Reworded" }] });
  const trim = ({ messages }: any) => (messages.length === 3 ? { messages: [removeMessage(messages[0].id)] } : {});

  test.each([
    ["has finished", [], {}],
    ["has failed", [new TypeError("Down")], {}],
    ["has reworded the message", [], { beforeModel: { reword } }],
    ["has removed the message", [], { beforeModel: { trim } }],
  ])("of a run that %s, sendMessage() repeats no tool, and regenerate() does", async (_, failures, steps) => {
    const a = spy();
    const model = replying([{ tool: "a" }], ...failures, "Done", [{ tool: "a" }], "Again");
    const chat = lossyChat(createAgent({ model, tools: { a }, ...steps, ...saved() }), [1]);
    await chat.sendMessage({ text: "Hi" });
    await chat.sendMessage();
    expect([chat.status, content(chat), a.inputs.length]).toEqual(["ready", ["tool-a output-available", "Done"], 1]);
    expect(chat.lastMessage!.parts[1]).toMatchObject({ input: { n: 0 }, output: "ran 1" });
    await chat.regenerate();
    expect([content(chat).at(-1), a.inputs.length]).toEqual(["Again", 2]);
  });

  test.each([
    ["pay", [1]],
    ["pay", [2]],
    ["pay", [1, 3, 5]],
    ["locate", [1]],
    ["locate", [1, 3, 5]],
  ])("the questions of %s and the answer are shown (lost: %j)", async (name, lost) => {
    const [a, pay, onToolCall] = [spy(), spy({ needsApproval: true }), vi.fn()];
    const model = replying([{ tool: "a" }, { tool: name }], [{ tool: name }], "Done");
    const chat = lossyChat(createAgent({ model, tools: { a, pay, locate }, ...saved() }), lost, {}, { onToolCall });
    const send = async (message?: any) => {
      await chat.sendMessage(message);
      if (chat.error?.message === "Bad gateway") await chat.sendMessage();
      expect(chat.error).toBeUndefined();
    };
    await send({ text: "Hi" });
    for (const _ of [1, 2]) {
      const { approval, toolCallId }: any = chat.lastMessage!.parts.findLast(({ type }) => type === `tool-${name}`);
      if (approval) await chat.addToolApprovalResponse({ id: approval.id, approved: true });
      else await chat.addToolOutput({ tool: name, toolCallId, output: "Oslo" });
      await send();
    }
    const ended = `tool-${name} output-available`;
    expect(content(chat).filter((part) => part !== "data-interrupt")).toEqual([
      "tool-a output-available",
      ended,
      ended,
      "Done",
    ]);
    expect([a.inputs.length, pay.inputs.length]).toEqual([1, name === "pay" ? 2 : 0]);
    expect(onToolCall.mock.calls.filter(([{ toolCall }]) => toolCall.toolName === "locate")).toHaveLength(
      name === "pay" ? 0 : 2,
    );
    await chat.sendMessage();
    expect(chat.status).toBe("error");
  });

  test("of an edit, the edit is not made twice, and an earlier text can come back", async () => {
    const agent = createAgent({ model: replying("One", "Two", "Three"), ...saved() });
    const chat = lossyChat(agent, [2]);
    await chat.sendMessage({ text: "a" });
    const messageId = chat.messages[0]!.id;
    await chat.sendMessage({ text: "b", messageId });
    await chat.sendMessage();
    expect(content(chat)).toEqual(["Two"]);
    await chat.sendMessage({ text: "a", messageId });
    expect(await stored(agent)).toEqual(["a", "Three"]);
  });

  test("a tool's error stays hidden, and so does what include might have left out", async () => {
    const tools = { a: spy({ execute: () => Promise.reject(new Error("hunter2")) }) };
    const create = () => createAgent({ model: replying([{ tool: "a" }], "Secret"), tools, ...saved() });
    const [all, some] = [
      lossyChat(create(), [1]),
      lossyChat(create(), [1], { include: ({ node }: any) => node !== "model" }),
    ];
    for (const chat of [all, some]) for (const message of [{ text: "Hi" }, undefined]) await chat.sendMessage(message);
    expect(all.lastMessage!.parts[1]).toMatchObject({ state: "output-error", errorText: "An error occurred." });
    expect([some.status, JSON.stringify(some.messages).includes("Secret")]).toEqual(["error", false]);
  });

  test("an agent that is a node carries on too", async () => {
    const [a, pay] = [spy(), spy({ needsApproval: true })];
    const team = new StateGraph({ messages: messages() })
      .addNode("agent", createAgent({ model: replying([{ tool: "a" }], [{ tool: "pay" }], "Done"), tools: { a, pay } }))
      .addEdge(START, "agent")
      .compile(saved());
    const chat = lossyChat(team, [1, 3]);
    await chat.sendMessage({ text: "Hi" });
    await chat.sendMessage();
    await chat.addToolApprovalResponse({ id: (chat.lastMessage!.parts.at(-1) as any).approval.id, approved: true });
    for (const _ of [1, 2]) await chat.sendMessage();
    expect(content(chat)).toContain("tool-pay output-available");
    expect([content(chat).at(-1), a.inputs.length, pay.inputs.length]).toEqual(["Done", 1, 1]);
  });
});

test("a chat is shown a result that it missed, once that result's step has ended", async () => {
  const [a, pay] = [spy(), spy({ needsApproval: true })];
  const agent = createAgent({
    model: replying([{ tool: "a" }, { tool: "pay" }], "Done"),
    tools: { a, pay },
    ...saved(),
  });
  const chat = chatWith(agent);
  await chat.sendMessage({ text: "Hi" });
  await chat.addToolApprovalResponse({ id: (chat.lastMessage!.parts[2] as any).approval.id, approved: true });
  Object.assign(chat.lastMessage!.parts[1]!, { state: "input-available", output: undefined });
  await chat.sendMessage();
  expect(content(chat)).toEqual(["tool-a output-available", "tool-pay output-available", "Done"]);
});

test.each(["body", "messages"])(
  "two equal requests make one run, with the further keys (from the %s)",
  async (form) => {
    const a = spy();
    const state = { customer: lastValue<string>() };
    const agent = createAgent({ model: replying([{ tool: "a" }], "Done"), tools: { a }, state, ...saved() });
    const body: any = {
      trigger: "submit-message",
      messages: [{ id: "1", role: "user", parts: [{ type: "text", text: "Hi" }] }],
    };
    const send = async (request: any) => (await respond(agent, request, {}, { customer: "Ada" })).text();
    for (const text of await Promise.all([1, 2].map(() => send(form === "body" ? body : body.messages))))
      expect(text).toContain("Done");
    expect([a.inputs.length, (await agent.getState(thread))!.values.customer]).toEqual([1, "Ada"]);
  },
);

describe("a message that the thread lacks", () => {
  const trim = ({ messages }: any) => ({ messages: messages.slice(0, -3).map(({ id }: any) => removeMessage(id)) });

  test("is edited in its place, if a step has removed it", async () => {
    const model = replying("a1", "a2", "a3", "a4");
    const agent = createAgent({ model, beforeModel: { trim }, ...saved() });
    const chat = chatWith(agent);
    for (const text of ["q1", "q2", "q3"]) await chat.sendMessage({ text });
    await chat.sendMessage({ text: "edited", messageId: chat.messages[0]!.id });
    expect([await stored(agent), brief(model.doStreamCalls[3]!.prompt)]).toEqual([["edited", "a4"], ["edited"]]);
  });

  test("is appended if it never arrived, and refused if it might replace a turn", async () => {
    const agent = createAgent({ model: replying("a1", "a2"), ...saved() });
    const onError = vi.fn();
    const chat = lossyChat(agent, [], { onError });
    await chat.sendMessage({ text: "q1" });
    const unsent = (id: string): UIMessage => ({ id, role: "user", parts: [{ type: "text", text: id }] });
    chat.messages = [...chat.messages, unsent("q2")];
    await chat.sendMessage();
    chat.messages = [unsent("q0")];
    await chat.sendMessage();
    expect(onError.mock.calls).toMatchObject([[{ code: "INVALID_INPUT" }]]);
    expect(await stored(agent)).toEqual(["q1", "a1", "q2", "a2"]);
  });
});

describe("when the user types before a tool's output is sent", () => {
  const toModelOutput = ({ output }: any) => ({ type: "text" as const, value: `In ${output}` });

  test.each([
    [{ output: "Oslo" }, "locate: In Oslo"],
    [{ state: "output-error", errorText: "No signal" }, "locate: error-text"],
    [{ output: 5 }, "locate: error-text"],
  ])("the model gets %j", async (given: any, result) => {
    const model = replying([{ tool: "locate" }], "Nice", "Bye");
    const answer = z.union([z.string(), z.object({ toolError: z.string() })]);
    const agent: any = createAgent({
      model,
      tools: { locate: { ...locate, toModelOutput } },
      answer,
      ...saved(),
    } as any);
    const run = { ...thread, streamMode: "messages", discardPause: true };
    const chat = createChat(async (sent) => toChatResponse(agent.stream(await fromChat(sent), run)));
    await chat.sendMessage({ text: "Hi" });
    await chat.addToolOutput({ tool: "locate", toolCallId: "call-1-0", ...given });
    for (const text of ["And?", "Thanks"]) await chat.sendMessage({ text });
    expect(brief(model.doStreamCalls[1]!.prompt)).toEqual(["Hi", "locate()", result, "And?"]);
    expect(JSON.stringify(model.doStreamCalls[1]!.prompt)).not.toMatch(/interrupted|toolOutputs/);
    expect(await stored(agent)).toEqual(["Hi", "locate()", result, "And?", "Nice", "Thanks", "Bye"]);
  });

  test("the output goes to no later call that has the same id", async () => {
    const calling = (n: number) => ({ content: [toCall("find", { n })] });
    const tools = { find: spy({ execute: undefined }) };
    const agent = createAgent({ model: playing(calling(1), calling(2), "Nice"), tools, ...saved() });
    const chat = lossyChat(agent, [2]);
    await chat.sendMessage({ text: "Hi" });
    await chat.addToolOutput({ tool: "find", toolCallId: "call-find", output: "One" });
    for (const message of [undefined, { text: "And?" }]) await chat.sendMessage(message);
    expect((await stored(agent)).slice(2, 5)).toEqual(["find: One", "find()", "find: error-text"]);
  });

  test("no output is taken for a tool that runs on the server", async () => {
    const agent = createAgent({
      model: replying([{ tool: "pay" }], "No"),
      tools: { pay: spy({ needsApproval: true }) },
      ...saved(),
    });
    await agent.invoke(user("Hi"), thread);
    const message = {
      role: "user" as const,
      content: "Well?",
      toolOutputs: [{ toolCallId: "call-1-0", toolName: "pay", input: { n: 0 }, output: "Paid" }],
    };
    await agent.invoke({ messages: [message] }, { ...thread, discardPause: true });
    expect((await stored(agent))[2]).toBe("pay: error-text");
  });
});

test.each(["pay", "locate"])("an agent within a tool may give its call of %s the id of that tool's", async (name) => {
  const calling = (toolName: string) => ({ content: [toCall(toolName, {}, { toolCallId: "call_0" })] });
  const inner = createAgent({
    model: playing(calling(name), "Inner"),
    tools: { pay: spy({ needsApproval: true }), locate },
  });
  const ask = spy({
    execute: () =>
      getRuntime()
        .invoke(inner, user("Go"))
        .then(() => "Asked"),
  });
  const chat = chatWith(createAgent({ model: playing(calling("ask"), "Done"), tools: { ask }, ...saved() }));
  await chat.sendMessage({ text: "Hi" });
  const { approval, toolCallId }: any = chat.lastMessage!.parts.find(({ type }) => type === `tool-${name}`);
  if (approval) await chat.addToolApprovalResponse({ id: approval.id, approved: true });
  else await chat.addToolOutput({ tool: name, toolCallId, output: "ran 1" });
  await chat.sendMessage();
  expect(chat.lastMessage!.parts.filter(({ type }) => type.startsWith("tool-"))).toMatchObject([
    { type: "tool-ask", toolCallId: "call_0", output: "Asked" },
    { type: `tool-${name}`, output: "ran 1" },
  ]);
});

test("a step that removes the answer after a round of tools ends the run", async () => {
  const drop = ({ messages }: any) => (messages.length === 4 ? { messages: [removeMessage(messages[3].id)] } : {});
  const model = replying([{ tool: "a" }], "Bad", "Unasked");
  const { values } = await createAgent({ model, tools: { a: spy() }, afterModel: { drop } }).invoke(user("Hi"));
  expect([brief(values.messages), model.doGenerateCalls.length]).toEqual([["Hi", "a()", "a: ran 1"], 2]);
});
