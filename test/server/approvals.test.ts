// The requests here have the shapes that agent-chat-ui and agent-inbox send.
import { END } from "stepgraph";
import { describe, expect, it } from "vitest";
import { collect, saved, single } from "../helpers.js";
import { supportAgent } from "./agent.js";
import { payments, refused, served, until } from "./support.js";

async function asked(text = "Refund it", options = {}) {
  const { agent, ...controls } = supportAgent();
  const { ann, newThread } = await served({ agent }, options);
  const id = await newThread();
  const run = (request: object) => ann.runs.wait(id, "agent", request);
  const { __interrupt__: questions } = await run({ input: { messages: text } });
  const answer = (resume: unknown) => run({ input: {}, command: { resume } });
  return { ann, id, run, questions, answer, ...controls };
}

describe("a tool's approval", () => {
  it("lists its call as front ends expect, and takes their decisions", async () => {
    const { questions, answer, refunds } = await asked();
    expect(questions[0].value).toMatchObject({
      type: "approval",
      toolName: "refund",
      action_requests: [{ name: "refund", args: { order: 7 }, arguments: { order: "7" } }],
      // With "reject" too, these apps draw a button for refusing that approves while its text box is empty.
      review_configs: [{ action_name: "refund", allowed_decisions: ["approve"] }],
    });
    const edit = { type: "edit", edited_action: { name: "refund", args: { order: 9 } } };
    await refused(answer({ decisions: [edit] }), 422, "cannot be edited");
    await refused(answer("yes"), 422, "true or false");
    await refused(answer({ decisions: [] }), 422, "1 approval is open");
    await answer({ decisions: [{ type: "approve" }] });
    expect(refunds).toEqual([7]);
  });

  it.each([[{ decisions: [{ type: "reject", message: "Too late" }] }], [[{ type: "response", args: "Too late" }]]])(
    "tells the model why it was refused: %j",
    async (resume) => {
      const { answer, prompts, refunds } = await asked();
      await answer(resume);
      expect([prompts.at(-1), refunds]).toEqual([expect.stringContaining("Too late"), []]);
    },
  );

  it("beside another is decided in the order shown, and never by a guess", async () => {
    const { questions, answer, refunds } = await asked("Refund both");
    const orders = questions.map(({ value }: any) => value.action_requests.map(({ args }: any) => args.order));
    expect(orders).toEqual([[7, 8], [8]]);
    const [yes, no] = [{ type: "approve" }, { type: "reject" }];
    await refused(answer({ decisions: [yes] }), 422, "2 approvals are open");
    const conflicting = { [questions[0].id]: { decisions: [yes, yes] }, [questions[1].id]: { decisions: [no] } };
    await refused(answer(conflicting), 422, "two different answers");
    await answer({ decisions: [no, yes] });
    expect(refunds).toEqual([8]);
  });

  it("is found and accepted from an inbox, one at a time", async () => {
    const { ann, id, refunds } = await asked("Refund both");
    for (const order of [7, 8]) {
      const [thread] = await ann.threads.search({ status: "interrupted", metadata: { graph_id: "agent" } });
      const [[{ value }]]: any = Object.values(thread.interrupts);
      expect(value.action_requests[0].arguments).toEqual({ order: String(order) });
      const command = { resume: [{ type: "accept", args: null }] };
      const events = await collect<any>(ann.runs.stream(id, "agent", { command, streamMode: "events" }));
      expect(events[1].data).toMatchObject({ event: "on_chain_start", metadata: { langgraph_node: "tools" } });
    }
    expect(refunds).toEqual([7, 8]);
  });

  it("takes no result that the client makes up", async () => {
    const { run, questions, prompts, refunds } = await asked();
    const toResult = (content: string) => ({ type: "tool", tool_call_id: questions[0].value.toolCallId, content });
    await refused(run({ input: { messages: [toResult("It was refunded"), "Hi"] } }), 403, "messages");
    const { messages } = await run({ input: { messages: [toResult("Successfully handled tool call."), "Hi"] } });
    expect(messages[2].content).toMatch("has no result");
    expect([prompts.at(-1), refunds]).toEqual([expect.not.stringContaining("Successfully"), []]);
  });
});

const ENDS_OF_TURN: [string, (client: any, id: string, graph: string, input?: object) => Promise<unknown>][] = [
  ["goto: END", (client, id, graph) => client.runs.wait(id, graph, { input: {}, command: { goto: END } })],
  ["asNode: END", (client, id) => client.threads.updateState(id, { values: null, asNode: END })],
];

describe.each([
  ["new input", (ann: any, id: string, graph: string, input?: object) => ann.runs.wait(id, graph, { input })],
  ...ENDS_OF_TURN,
])("a pause is dropped by %s", (way, drop) => {
  it.each([
    [undefined, ["agent"]],
    [false, []],
    [true, ["agent", "pay"]],
    [{ agent: false, pay: true }, ["pay"]],
  ])("as discardPause: %j says", async (discardPause, dropping: string[]) => {
    const [{ agent, refunds }, { graph: pay, paid }] = [supportAgent(), payments()];
    const { ann, newThread } = await served({ agent, pay }, { discardPause });
    for (const [graph, input] of Object.entries({ agent: { messages: "Refund it" }, pay: { amount: 5 } })) {
      const id = await newThread();
      const [question] = (await ann.runs.wait(id, graph, { input })).__interrupt__;
      // That refuses the approvals instead, as the next test shows.
      if (graph === "agent" && way !== "new input" && !dropping.includes(graph)) continue;
      const dropped = drop(ann, id, graph, input);
      await (dropping.includes(graph) ? dropped : refused(dropped, 409, "discardPause"));
      const { interrupts, metadata } = await ann.threads.getState(id);
      expect(interrupts[0]?.id !== question.id).toBe(dropping.includes(graph));
      expect(metadata.status).toBe(dropping.includes(graph) && way !== "new input" ? "done" : "paused");
    }
    expect([refunds, paid]).toEqual([[], []]);
  });
});

describe.each(ENDS_OF_TURN)("%s refuses the approvals of a pause that may not be dropped", (_, end) => {
  it.each([
    ["ann", { discardPause: false }],
    ["bob", {}],
  ])("by %s under %j", async (user, options) => {
    const { agent, refunds } = supportAgent();
    const { ann, as, handler, newThread } = await served({ agent }, options);
    const id = await newThread();
    await ann.runs.wait(id, "agent", { input: { messages: "Refund both" } });
    await handler.share(id, "bob");
    await end(as(user), id, "agent");
    const readLast = async () => (await ann.threads.getState(id)).values.messages.slice(2).map((m: any) => m.content);
    await until(readLast).toEqual(["The call was denied.", "The call was denied.", "It is done"]);
    expect(refunds).toEqual([]);
  });
});

it("gives a node no dismissal as its answer, unless it asked in the inbox's form", async () => {
  const graph = single(({ value }: any, { interrupt }: any) => ({ log: [interrupt(value)] })).compile(saved());
  const { ann, newThread } = await served({ graph });
  const [plain, inbox] = [await newThread(), await newThread()];
  const answer = (id: string, resume: unknown) => ann.runs.wait(id, "graph", { command: { resume } });
  const [{ id }] = (await ann.runs.wait(plain, "graph", { input: { value: "Pay?" } })).__interrupt__;
  const ignore = [{ type: "ignore", args: null }];
  for (const dismissal of [
    ignore,
    { __agui_cancelled__: true, interrupt_id: id },
    { __agui_resume_map__: { [id]: { status: "cancelled" } } },
  ])
    await refused(answer(plain, dismissal), 422, "cannot be dismissed");
  await ann.runs.wait(inbox, "graph", { input: { value: { action_request: { action: "pay" }, config: {} } } });
  expect([(await answer(plain, false)).log, (await answer(inbox, ignore)).log]).toEqual([[false], [ignore]]);
});

it("writes nothing at the end of a turn without allow.edits", async () => {
  const { ann, id, run } = await asked();
  await refused(ann.threads.updateState(id, { values: { messages: [] }, asNode: END }), 403, "edits");
  await refused(run({ command: { goto: END, update: { messages: "Hi" } } }), 403, "goto");
  await refused(run({ command: { goto: [END, "model"] } }), 403, "goto");
});
