import { load } from "@langchain/core/load";
import {
  AIMessage,
  AIMessageChunk,
  ChatMessage,
  FunctionMessage,
  filterMessages,
  HumanMessage,
  mergeMessageRuns,
  RemoveMessage,
  SystemMessage,
  ToolMessage,
  trimMessages,
} from "@langchain/core/messages";
import { messagesStateReducer } from "@langchain/langgraph";
import fc from "fast-check";
import { Command, entrypoint, MemoryStore, Overwrite, task } from "stepgraph";
import { messages, REMOVE_ALL_MESSAGES } from "stepgraph/langchain";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { scratchFiles } from "../durable/support.js";
import { chain, collect, failure, noop, parallel, saved, single, thread } from "../helpers.js";
import { chat, fields, show } from "./support.js";

const createPath = scratchFiles();
const state = { messages: messages() };

/** Gives a new checkpointer for one file at each call, so that nothing comes from a cache. */
function reopening() {
  const path = createPath();
  return () => {
    const checkpointer = new SqliteCheckpointer(path);
    onTestFinished(() => checkpointer.close());
    return { checkpointer };
  };
}

const everyKind = () => [
  new SystemMessage("Be brief."),
  new HumanMessage({ name: "ada", content: [{ type: "image_url", image_url: { url: "data:image/png;base64,AA==" } }] }),
  new AIMessage({
    content: "",
    tool_calls: [{ id: "c1", name: "weather", args: { city: "Oslo", lc: 1 } }],
    invalid_tool_calls: [{ id: "c2", name: "weather", args: "{", error: "Malformed" }],
    usage_metadata: { input_tokens: 1, output_tokens: 2, total_tokens: 3 },
  }),
  new ToolMessage({ content: "Rain", tool_call_id: "c1", status: "error", artifact: { at: new Date(0) } }),
  new AIMessage({ contentBlocks: [{ type: "text", text: "Wet" }], tool_calls: [{ id: "c3", name: "x", args: {} }] }),
  new ChatMessage("Objection", "lawyer"),
  new FunctionMessage({ content: "42", name: "answer" }),
  Object.assign(new AIMessage("Named later"), { name: "critic" }),
];

test("every kind of message comes back from storage as it was, with no codec passed", async () => {
  const open = reopening();
  const { values } = await chat(noop).compile(open()).invoke({ messages: everyKind() }, thread);
  const stored = (await chat(noop).compile(open()).getState(thread)).values.messages;
  expect(stored).toEqual(values.messages);
  expect(stored.map(fields)).toEqual(everyKind().map((message) => ({ ...fields(message), id: expect.any(String) })));
  expect(stored.map((message: object) => message.constructor)).toEqual(
    everyKind().map(({ constructor: type }) => type),
  );
});

test("writes merge as in LangGraph.js, also when they are stored in between", { timeout: 240_000 }, async () => {
  const id = fc.constantFrom("a", "b", "c", "d", undefined);
  const forms: Record<string, (id: string | undefined, content: string) => unknown> = {
    instance: (id, content) => new HumanMessage({ id, content }),
    role: (id, content) => ({ role: "assistant", id, content }),
    type: (id, content) => ({ type: "tool", id, content, tool_call_id: "c" }),
    developer: (id, content) => ({ role: "developer", id, content }),
    serialised: (id, content) => JSON.parse(JSON.stringify(new AIMessage({ id, content }))),
    chunk: (id, content) =>
      new AIMessageChunk({ id, content, tool_call_chunks: [{ id: "d", index: 0, name: "f", args: '{"a":1}' }] }),
    string: (_, content) => content,
    tuple: (_, content) => ["system", content],
    remove: (id = "a") => new RemoveMessage({ id }),
    plainRemove: (id = "b") => ({ type: "remove", id }),
  };
  const item = fc.tuple(fc.constantFrom(...Object.keys(forms)), id, fc.string({ maxLength: 3 }));
  // After a removal of all, LangGraph.js keeps the rest of the write unmerged, so only a new message follows it here.
  const write = fc.record({
    items: fc.array(item, { maxLength: 4 }),
    shape: fc.constantFrom("list", "list", "list", "list", "bare", "clear"),
  });
  const build = ({ items, shape }: any) => {
    const list = items.map(([form, id, content]: string[]) => forms[form!]!(id, content!));
    if (shape === "clear") return [...list, new RemoveMessage({ id: REMOVE_ALL_MESSAGES }), "Anew"];
    return shape === "bare" && list.length > 0 ? list[0] : list;
  };
  const compare = (list: any[]) =>
    list.map((message) => [
      message.constructor.name,
      { ...fields(message), id: message.id.length === 1 && message.id },
    ]);
  const open = reopening();
  const graphs = [chat(noop).compile(open()), chat(noop).compile(open())];
  let [threads, refusals] = [0, 0];
  await fc.assert(
    fc.asyncProperty(fc.array(write, { maxLength: 6 }), async (writes) => {
      const threadId = `t${threads++}`;
      let expected: any[] = [];
      for (const [index, one] of writes.entries()) {
        const run = () => graphs[index % 2].invoke({ messages: build(one) }, { threadId, durability: "exit" });
        try {
          expected = messagesStateReducer(expected, build(one));
        } catch {
          refusals++;
          await expect(run()).rejects.toThrow(/no message '\w' to remove/);
          continue;
        }
        expect(compare((await run()).values.messages)).toEqual(compare(expected));
      }
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 150) },
  );
  expect(refusals).toBeGreaterThan(10);
});

test("the state holds frozen copies, so one message can start many threads", async () => {
  const greeting = new AIMessage({ content: [{ type: "text", text: "Hi" }] });
  const graph = chat(() => ({ messages: [greeting, greeting] })).compile();
  const [first, second] = (await graph.invoke({})).values.messages;
  expect(first.id).not.toBe(second.id);
  expect([greeting.id, Object.isFrozen(greeting), Object.isFrozen(greeting.content)]).toEqual([
    undefined,
    false,
    false,
  ]);
  const changes = [
    () => (first.content = "x"),
    () => first.content.push({}),
    () => first.content.pop(),
    () => (first.content[0] = {}),
    () => (first.content[0].text = "x"),
    () => (first.additional_kwargs.x = 1),
    () => first.tool_calls.push({}),
  ];
  for (const change of changes) expect(change).toThrow(TypeError);
});

test("LangChain's own functions take the frozen messages", async () => {
  const input = () => everyKind().map((message, index) => Object.assign(message, { id: `m${index}` }));
  const { values } = await chat(noop).compile().invoke({ messages: input() });
  const uses: ((list: any[]) => any)[] = [
    (list) => trimMessages(list, { maxTokens: 4, strategy: "last", tokenCounter: (all) => all.length }),
    (list) => mergeMessageRuns([list[4], list[4], list[7], list[1], list[1]]),
    (list) => filterMessages(list, { includeTypes: ["ai"] }),
    (list) => list.map((message) => new message.constructor({ ...message })),
  ];
  for (const use of uses) expect((await use(values.messages)).map(fields)).toEqual((await use(input())).map(fields));
  expect(show(await load(JSON.stringify(values.messages)))).toEqual(show(input()));
});

test("an Overwrite replaces the conversation, and takes every form of message", async () => {
  const graph = chat((s: any) => ({ messages: new Overwrite([s.messages[1], { role: "ai", content: "Summary" }]) }));
  const { values } = await graph.compile().invoke({ messages: ["One", "Two"] });
  expect(show(values.messages)).toEqual(["human: Two", "ai: Summary"]);
});

test("two nodes of one step may remove the same message", async () => {
  const forget = (s: any) => ({ messages: new RemoveMessage({ id: s.messages[0].id }) });
  const graph = parallel({ a: forget, b: forget }, state).compile();
  expect(show((await graph.invoke({ messages: ["One", "Two"] })).values.messages)).toEqual(["human: Two"]);
});

test("a subgraph's additions and removals reach its parent, under the ids that it saw", async () => {
  const nodes = {
    add: () => ({ messages: ["Draft", "Final"] }),
    forget: (s: any) => ({ messages: s.messages.slice(0, 2).map(({ id }: any) => new RemoveMessage({ id })) }),
  };
  const graph = chat(chain(nodes, state).compile()).compile(saved());
  expect(show((await graph.invoke({ messages: "Hi" }, thread)).values.messages)).toEqual(["human: Final"]);
});

test("a stream's update has the ids that the state gets", async () => {
  const graph = chat(() => ({ messages: "Hi" })).compile(saved());
  const [chunk] = await collect<any>(graph.stream({}, thread));
  expect(chunk.data.messages).toEqual((await graph.getState(thread)).values.messages);
});

test("a cached write is appended anew, also when its run was streamed", async () => {
  let runs = 0;
  const node = () => ({ messages: { role: "assistant", content: `Answer ${++runs}` } });
  const graph = chat(node, { cache: { key: () => "same" } }).compile(saved());
  for (const _ of [1, 2]) await collect(graph.stream({}, { ...thread, streamMode: "messages" }));
  expect(show((await graph.getState(thread)).values.messages)).toEqual(["ai: Answer 1", "ai: Answer 1"]);
});

test("a task that takes or gives messages runs once, and its result is the same on a replay", async () => {
  const [open, runs, seen] = [reopening(), [] as string[], [] as unknown[]];
  const logged = (name: string, work: (input: any) => unknown) =>
    task(name, (input: unknown) => runs.push(name) && work(input));
  const pick = logged("pick", (list) => list.slice(-1));
  const answer = logged("answer", () => new AIMessageChunk("Hel").concat(new AIMessageChunk("lo")));
  const judge = logged("judge", () => new RemoveMessage({ id: "m1" }));
  const node = async (s: any, { interrupt }: any) => {
    const reply: any = await answer([new SystemMessage("Be brief."), ...((await pick(s.messages)) as any)]);
    reply.name = "bot";
    seen.push([reply.constructor, fields(reply)]);
    const removal = await judge(reply);
    return { messages: [reply, removal, interrupt(reply)] };
  };
  const input = { messages: [{ role: "user", id: "m1", content: "Old" }, "Hi"] };
  await chat(node).compile(open()).invoke(input, thread);
  const { values } = await chat(node)
    .compile(open())
    .invoke(new Command({ resume: new HumanMessage("Bye") }), thread);
  expect(show(values.messages)).toEqual(["human: Hi", "ai: Hello", "human: Bye"]);
  expect(runs).toEqual(["pick", "answer", "judge"]);
  expect(seen[1]).toEqual(seen[0]);
});

test("messages can be stored outside the channel: by an entrypoint, a parent without it, and the store", async () => {
  const [open, store] = [reopening(), new MemoryStore()];
  const child = chat((_: unknown, { interrupt }: any) => ({ messages: interrupt("More?") })).compile();
  const node = async () => ({ value: (await child.invoke({ messages: "Hi" })).values.messages });
  await single(node).compile(open()).invoke({}, thread);
  const { values } = await single(node)
    .compile(open())
    .invoke(new Command({ resume: "Bye" }), thread);
  await store.put(["notes"], "chat", { said: values.value });
  expect(show((await store.get<any>(["notes"], "chat"))!.value.said)).toEqual(["human: Hi", "human: Bye"]);
  const echo = entrypoint({ name: "echo", ...saved() }, (message: HumanMessage) => message);
  expect((await echo.invoke(new HumanMessage("Hi"), thread)).values).toBeInstanceOf(HumanMessage);
});

test.each([
  [{ role: "robot", content: "Hi" }, "LangChain's messages"],
  [{ content: "Hi" }, "LangChain's messages"],
  [[null], "LangChain's messages"],
  [[[new HumanMessage("Nested")]], "LangChain's messages"],
  [7, "LangChain's messages"],
  [{ role: "user", content: { text: "Hi" } }, "content must be a string or a list"],
  [{ role: "user", content: "Hi", id: 7 }, "id must be a string"],
  [new RemoveMessage({ id: undefined as never }), "needs an id"],
])("%j is refused", async (write, text) => {
  await failure(chat(noop).compile().invoke({ messages: write }), "INVALID_INPUT", text);
  const graph = chat(() => ({ messages: write })).compile();
  await failure(collect(graph.stream({}, { streamMode: "messages" })), "INVALID_UPDATE", "Node 'a'", text);
});
