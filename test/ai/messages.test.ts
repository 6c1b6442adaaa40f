import fc from "fast-check";
import { END, MemoryCheckpointer, Overwrite, START, StateGraph } from "stepgraph";
import { messages, removeMessage } from "stepgraph/ai";
import { expect, test } from "vitest";
import { brief, collect, thread, user } from "./support.js";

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
