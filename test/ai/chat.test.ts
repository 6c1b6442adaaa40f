import { AbstractChat, DefaultChatTransport, tool, type UIMessage } from "ai";
import { MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createAgent, fromChat, messages, toChatResponse } from "stepgraph/ai";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { scriptedModel } from "../../examples/common/scripted.js";
import { calls, localProvider, says, send } from "./provider.js";
import { brief, replying, spy, thread, user } from "./support.js";

/** The class behind `useChat`, with its state in a plain object, and a route in place of the network. */
function chatWith(graph: any, options: object = {}) {
  const state: any = {
    status: "ready",
    messages: [],
    pushMessage: (message: UIMessage) => state.messages.push(structuredClone(message)),
    popMessage: () => state.messages.pop(),
    replaceMessage: (index: number, message: UIMessage) => state.messages.splice(index, 1, structuredClone(message)),
    snapshot: structuredClone,
  };
  const fetch = async (_: unknown, init?: RequestInit) => {
    const input = await fromChat(JSON.parse(init!.body as string).messages);
    return toChatResponse(graph.stream(input, { ...thread, streamMode: ["messages", "custom"] }), options);
  };
  return new (class extends AbstractChat<UIMessage> {})({ state, transport: new DefaultChatTransport({ fetch }) });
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
    "tool-nope output-error",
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
