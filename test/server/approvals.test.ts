// The requests here have the shapes that agent-chat-ui and agent-inbox send.
import { END } from "stepgraph";
import { describe, expect, it } from "vitest";
import { collect } from "../helpers.js";
import { supportAgent } from "./agent.js";
import { payments, refused, served } from "./support.js";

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
      review_configs: [{ action_name: "refund", allowed_decisions: ["approve", "reject"] }],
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

describe.each([
  ["new input", (ann: any, id: string, graph: string, input: object) => ann.runs.wait(id, graph, { input })],
  [
    "goto: END",
    (ann: any, id: string, graph: string) => ann.runs.wait(id, graph, { input: {}, command: { goto: END } }),
  ],
  ["asNode: END", (ann: any, id: string) => ann.threads.updateState(id, { values: null, asNode: END })],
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
      const dropped = drop(ann, id, graph, input);
      await (dropping.includes(graph) ? dropped : refused(dropped, 409, "discardPause"));
      const { interrupts, metadata } = await ann.threads.getState(id);
      expect(interrupts[0]?.id !== question.id).toBe(dropping.includes(graph));
      expect(metadata.status).toBe(dropping.includes(graph) && way !== "new input" ? "done" : "paused");
    }
    expect([refunds, paid]).toEqual([[], []]);
  });
});

it("writes nothing at the end of a turn without allow.edits", async () => {
  const { ann, id, run } = await asked();
  await refused(ann.threads.updateState(id, { values: { messages: [] }, asNode: END }), 403, "edits");
  await refused(run({ command: { goto: END, update: { messages: "Hi" } } }), 403, "goto");
  await refused(run({ command: { goto: [END, "model"] } }), 403, "goto");
});
