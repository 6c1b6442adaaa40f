import fc from "fast-check";
import { END, MemoryCheckpointer, Overwrite, START, StateGraph } from "stepgraph";
import { createAgent, messages, removeMessage } from "stepgraph/ai";
import { expect, test } from "vitest";
import { brief, collect, replying, thread, user } from "./support.js";

const state = { messages: messages() };
const say = (content: string, more: object = {}) => ({ role: "assistant" as const, content, ...more });
const idle = () =>
  new StateGraph(state)
    .addNode("a", () => {})
    .addEdge(START, "a")
    .compile({ checkpointer: new MemoryCheckpointer() });

test("appends, replaces by id, inserts and removes, in the order written", async () => {
  const graph = idle();
  await graph.invoke({ messages: [say("a", { id: "1" }), say("b", { id: "2" }), say("c")] }, thread);
  await graph.invoke({ messages: say("d") }, thread);
  const edits = [say("A", { id: "1" }), say("between", { after: "2" }), removeMessage("2")];
  const { values } = await graph.invoke({ messages: edits }, thread);
  expect(brief(values.messages)).toEqual(["A", "between", "c", "d"]);
  expect(values.messages[1]).toEqual(say("between", { id: expect.any(String) }));
  const anew = await graph.invoke({ messages: new Overwrite([say("only")] as any) }, thread);
  expect(anew.values.messages).toEqual([say("only", { id: expect.any(String) })]);
});

test("a router, the stream, the parent graph and the thread see one id", async () => {
  const seen: unknown[] = [];
  const inner = new StateGraph(state)
    .addNode("a", () => ({ messages: [say("a")] }))
    .addNode("b", () => ({ messages: [say("b")] }))
    .addEdge(START, "a")
    .addEdge(START, "b")
    .addConditionalEdges("b", (s) => (seen.push(s.messages.at(-1)!.id) ? END : END))
    .compile();
  const graph = new StateGraph(state)
    .addNode("inner", inner)
    .addEdge(START, "inner")
    .compile({ checkpointer: new MemoryCheckpointer() });
  for (const { data } of await collect(graph.stream(user("Hi"), { ...thread, subgraphs: true })))
    seen.push(...(data as any).messages.filter((m: any) => m.content === "b").map((m: any) => m.id));
  const stored = (await graph.getState(thread))!.values.messages;
  expect(brief(stored)).toEqual(["Hi", "a", "b"]);
  expect(seen).toEqual(Array(3).fill(stored[2]!.id));
});

test("a cached node appends again, and two nodes may remove one message", async () => {
  const drop = (s: any) => ({ messages: removeMessage(s.messages.at(-1).id) });
  const graph = new StateGraph(state)
    .addNodes({ drop, too: drop })
    .addNode("greet", () => ({ messages: say("Hello") }), { cache: { key: () => "always" } })
    .addEdge(START, "drop")
    .addEdge(START, "too")
    .addEdge(START, "greet")
    .compile({ checkpointer: new MemoryCheckpointer() });
  await graph.invoke(user("Hi"), thread);
  expect(brief((await graph.invoke(user("Hi"), thread)).values.messages)).toEqual(["Hello", "Hello"]);
});

test.each([
  ["a string", "Hi", /model messages/],
  ["null", [null], /model messages/],
  ["another library's role", [{ role: "human", content: "Hi" }], /model messages/],
  ["a message of useChat", [{ id: "1", role: "user", parts: [] }], /fromChat/],
  ["an id that is a number", [say("a", { id: 1 })], /id must be/],
  ["the removal of an unknown id", [removeMessage("nope")], /no message 'nope'/],
  ["a place behind an unknown id", [say("a", { after: "nope" })], /no message 'nope'/],
])("refuses %s, and leaves the thread as it was", async (_, write: any, message) => {
  const graph = idle();
  await graph.invoke(user("Hi"), thread);
  await expect(graph.invoke({ messages: write }, thread)).rejects.toThrow(message);
  expect(brief((await graph.getState(thread))!.values.messages)).toEqual(["Hi"]);
});

test("any writes, also from earlier values, give what a plain list would", () => {
  const edit = fc.record({ id: fc.constantFrom(..."abcdefgh"), removes: fc.nat(4).map((n) => n === 0) });
  const writes = fc.array(fc.record({ back: fc.nat(2), edits: fc.array(edit, { maxLength: 3 }) }), { maxLength: 20 });
  const property = fc.property(writes, (steps) => {
    const history = [{ channel: messages().fromCheckpoint(), expected: [] as any[] }];
    for (const [turn, { back, edits }] of steps.entries()) {
      const from = history.at(-1 - back) ?? history[0]!;
      const [channel, expected] = [from.channel.copy(), [...from.expected]];
      const update = edits.map(({ id, removes }) => {
        const [at, message] = [expected.findIndex((one) => one.id === id), say(`${turn}`, { id })];
        if (at >= 0 && removes) return removeMessage(expected.splice(at, 1)[0].id);
        expected[at < 0 ? expected.length : at] = message;
        return message;
      });
      channel.update([update]);
      expect(channel.get()).toEqual(expected);
      history.push({ channel, expected });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("whatever the conversation, the model is sent a result right behind each call, and the state is mended once", async () => {
  const shapes = fc.array(fc.record({ calls: fc.nat(2), answered: fc.nat(2), late: fc.boolean() }), { maxLength: 5 });
  const part = (type: string, toolCallId: string) => ({
    type,
    toolCallId,
    toolName: "a",
    input: {},
    output: { type: "text", value: "ok" },
  });
  const property = fc.asyncProperty(shapes, fc.nat(3), async (turns, trimmed) => {
    const conversation: any[] = turns.flatMap(({ calls, answered, late }) => {
      const ids = ["x", "y"].slice(0, calls);
      const results = ids.slice(0, answered).map((id) => ({ role: "tool", content: [part("tool-result", id)] }));
      const rest = late ? [...user("Hi").messages, ...results] : [...results, ...user("Hi").messages];
      return [{ role: "assistant", content: ids.map((id) => part("tool-call", id)) }, ...rest];
    });
    const model = replying("One", "Two");
    const agent = createAgent({ model });
    const { values } = await agent.invoke({ messages: [...conversation.slice(trimmed), ...user("Go").messages] });
    const idsIn = (message: any, type: string) =>
      (message?.content ?? []).filter((one: any) => one.type === type).map((one: any) => one.toolCallId);
    const { prompt } = model.doGenerateCalls[0]!;
    for (const [index, message] of prompt.entries())
      expect(idsIn(message, "tool-result")).toEqual(idsIn(prompt[index - 1], "tool-call"));
    expect((await agent.invoke(values)).values.messages.slice(0, -1)).toEqual(values.messages);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
