import { tool } from "ai";
import { Command, END, lastValue, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createAgent, handoff, messages, modelNode, textOf, toolNode, toolRequest, toolRouter } from "stepgraph/ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { brief, collect, replying, spy, thread, user } from "./support.js";

const state = { messages: messages() };

test("the nodes work in one's own graph, where a tool writes to the state with a Command", async () => {
  const tools = {
    rate: tool({
      inputSchema: z.object({ stars: z.number() }),
      execute: ({ stars }) => new Command({ update: { stars } }),
    }),
    broken: tool({ inputSchema: z.object({}), execute: (): Promise<string> => Promise.reject("No") }),
  };
  const model = replying([{ tool: "rate", input: { stars: 4 } }, { tool: "broken" }], "Thanks");
  const graph = new StateGraph({ ...state, stars: lastValue<number>().optional() })
    .addNode("think", modelNode({ model, tools }))
    .addNode("act", toolNode(tools), { input: toolRequest })
    .addNode("close", (s) => ({ messages: { role: "assistant", content: `${s.stars} stars` } }))
    .addEdge(START, "think")
    .addConditionalEdges("think", toolRouter(tools, "act", "close"))
    .addEdge("act", "think")
    .compile();
  const { values } = await graph.invoke(user("Hi"));
  expect(brief(values.messages)).toEqual([
    "Hi",
    "rate() broken()",
    "rate: Done.",
    "broken: error-text",
    "Thanks",
    "4 stars",
  ]);
});

test("a tool node that an edge leads to says how to wire it", async () => {
  const graph = StateGraph.dynamic(state)
    .addNode("act", toolNode({}) as any)
    .addEdge(START, "act")
    .compile();
  await expect(graph.invoke(user("Hi"))).rejects.toThrow(/toolRouter/);
});

test("two model calls in one node give two messages", async () => {
  const call = modelNode({ model: replying("One", "Two") });
  const graph = new StateGraph(state)
    .addNode("both", (s, runtime) => Promise.all([call(s, runtime), call(s, runtime)]))
    .addEdge(START, "both")
    .compile();
  expect(brief((await graph.invoke(user("Hi"))).values.messages)).toEqual(["Hi", "One", "Two"]);
});

test("a handoff waits for the other calls of its answer, and tokens come from each agent", async () => {
  const pay = spy({ needsApproval: true });
  const triage = createAgent({
    model: replying([{ tool: "toBilling" }, { tool: "pay" }]),
    tools: { toBilling: handoff("billing"), pay },
  });
  const billing = replying("All paid");
  const graph = new StateGraph(state)
    .addNode("triage", triage)
    .addNode("billing", createAgent({ model: billing, system: "Billing" }))
    .addEdge(START, "triage")
    .addEdge("billing", END)
    .compile({ checkpointer: new MemoryCheckpointer() });
  expect(await graph.invoke(user("Hi"), thread)).toMatchObject({ interrupts: [{ node: "tools", path: ["triage"] }] });
  await expect(graph.invoke(new Command({ resume: "yes" }), thread)).rejects.toMatchObject({ code: "INVALID_ANSWER" });

  const chunks: any[] = await collect(
    graph.stream(new Command({ resume: true }), { ...thread, streamMode: "messages" }),
  );
  const stored = (await graph.getState(thread))!.values.messages;
  expect(brief(stored)).toEqual([
    "Hi",
    "toBilling() pay()",
    "toBilling: Handed over to billing.",
    "pay: ran 1",
    "All paid",
  ]);
  expect(billing.doStreamCalls[0]!.prompt).toHaveLength(4);
  expect(chunks.filter(({ data }) => data.type === "text-delta")).toMatchObject(
    ["All ", "paid"].map((text) => ({ path: ["billing"], node: "model", data: { text, messageId: stored[4]!.id } })),
  );
});

test("agents that run side by side each append their own exchange", async () => {
  const agent = (name: string) => createAgent({ model: replying([{ tool: name }], name), tools: { [name]: spy() } });
  const graph = new StateGraph(state)
    .addNode("a", agent("a"))
    .addNode("b", agent("b"))
    .addEdge(START, "a")
    .addEdge(START, "b")
    .compile();
  const { values } = await graph.invoke(user("Hi"));
  expect(brief(values.messages)).toEqual(["Hi", "a()", "a: ran 1", "a", "b()", "b: ran 1", "b"]);
});

test("an agent that a tool invokes pauses the outer one, and resumes where it was", async () => {
  const [free, pay] = [spy(), spy({ needsApproval: true })];
  const inner = createAgent({ model: replying([{ tool: "free" }], [{ tool: "pay" }], "Paid"), tools: { free, pay } });
  const delegate = tool({
    inputSchema: z.object({}),
    execute: async () => textOf((await inner.invoke(user("Pay"))).values.messages.at(-1)),
  });
  const checkpointer = new MemoryCheckpointer();
  const outer = createAgent({ model: replying([{ tool: "delegate" }], "Done"), tools: { delegate }, checkpointer });
  expect(await outer.invoke(user("Hi"), thread)).toMatchObject({ interrupts: [{ value: { toolName: "pay" } }] });
  const { values } = await outer.invoke(new Command({ resume: true }), thread);
  expect(brief(values.messages)).toEqual(["Hi", "delegate()", "delegate: Paid", "Done"]);
  expect([free.inputs.length, pay.inputs.length]).toEqual([1, 1]);
});
