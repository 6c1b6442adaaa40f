import { LangGraphAgent } from "@ag-ui/langgraph";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { supportAgent } from "./agent.js";
import { served, until } from "./support.js";

/** The agent that CopilotKit's runtime runs. It checks the order of the events that it makes from ours. */
async function connect() {
  const { agent, ...controls } = supportAgent();
  const { url, ann, server } = await served({ agent });
  const create = (more = {}) =>
    new LangGraphAgent({ deploymentUrl: url, graphId: "agent", propertyHeaders: { "x-user": "ann" }, ...more });
  const client = create({ emitInterruptOutcome: true });
  const events: any[] = [];
  const run = async (options = {}, on = client) => {
    await on.runAgent(options, { onEvent: ({ event }) => void events.push(event) });
    expect(events.filter(({ type }) => type === "RUN_ERROR")).toEqual([]);
  };
  const say = (content: any, on = client) => {
    on.addMessage({ id: crypto.randomUUID(), role: "user", content });
    return run({}, on);
  };
  const readLines = (on = client) =>
    on.messages.map((message: any) => message.content || message.toolCalls?.[0].function.arguments);
  const readThread = async ({ threadId } = client) =>
    (await ann.threads.getState(threadId)).values.messages.map(
      (message: any) => message.content || JSON.stringify(message.tool_calls[0].args),
    );
  return { ann, server, readThread, client, create, events, run, say, readLines, ...controls };
}

describe("CopilotKit's LangGraphAgent, under the defaults", () => {
  it("streams tokens and calls, and approves one", async () => {
    const { client, events, run, say, readLines, refunds, finish } = await connect();
    const story = say("A story");
    await until(readLines).toEqual(["A story", "Once upon a "]);
    finish();
    await story;

    await say("Refund it");
    expect(events.map(({ type }) => type)).toEqual(expect.arrayContaining(["TOOL_CALL_ARGS", "TOOL_CALL_END"]));
    const [{ id }] = client.pendingInterrupts as any;
    await run({ resume: [{ interruptId: id, status: "resolved", payload: true }] });
    expect(events.find(({ type }) => type === "TOOL_CALL_RESULT").content).toBe("refund 1 sent");
    expect([readLines(), refunds]).toEqual([
      ["A story", "Once upon a time", "Refund it", '{"order":7}', "refund 1 sent", "It is done"],
      [7],
    ]);
  });

  it("answers two approvals at once, dismisses one, and answers in its older way", async () => {
    const { client, create, run, say, refunds } = await connect();
    await say("Refund both");
    const [first, second] = client.pendingInterrupts.map(({ id }) => ({ interruptId: id }));
    await run({
      resume: [
        { ...first, status: "cancelled" },
        { ...second, status: "resolved", payload: true },
      ],
    });
    await say("Refund it");
    await run({ resume: [{ interruptId: client.pendingInterrupts[0]!.id, status: "cancelled" }] });
    expect(refunds).toEqual([8]);

    const older = create();
    await say("Refund it", older);
    await run({ forwardedProps: { command: { resume: "true" } } }, older);
    expect(refunds).toEqual([8, 7]);
  });

  it("takes uploads", async () => {
    const { say, readLines, prompts } = await connect();
    const toFile = (type: string, mimeType: string) => ({
      type,
      source: { type: "data", value: btoa(type), mimeType },
      metadata: { filename: `my ${type}` },
    });
    await say([{ type: "text", text: "See" }, toFile("image", "image/png"), toFile("document", "application/pdf")]);
    for (const text of [btoa("image"), btoa("document"), "my document"]) expect(prompts[0]).toContain(text);
    await say("Hi");
    expect(readLines()).toMatchObject([
      [{ text: "See" }, { type: "image" }, toFile("document", "application/pdf")],
      "A fine file",
      "Hi",
      "Greeting 1",
    ]);
  });

  it("stops a run, and goes on with what it kept of the answer", async () => {
    const { ann, client, say, readLines } = await connect();
    const story = say("A story");
    await until(readLines).toEqual(["A story", "Once upon a "]);
    client.abortRun();
    // It reads no event after its own stop, so it never ends the message, and complains of that.
    await expect(story).rejects.toThrow("text messages are still active");
    await until(() => ann.runs.list(client.threadId)).toMatchObject([{ status: "interrupted" }]);
    await say("Hi");
    expect(readLines().slice(-2)).toEqual(["Hi", "Greeting 1"]);
  });

  it.each([
    ["dismisses the call", { status: "cancelled" }, [expect.stringContaining("has no result")], []],
    ["approves the call", { status: "resolved", payload: true }, ["refund 1 sent", "It is done"], [7]],
  ])("sends what is typed during a pause once the user %s", async (_, answer, between, refunded) => {
    const { create, events, run, say, readLines, readThread, refunds, prompts } = await connect();
    const client = create();
    await say("Refund it", client);
    // It finds the question in the thread's state, and shows it again without a request for a run.
    await say("Hi", client);
    const asked = events.filter(({ name }) => name === "on_interrupt");
    expect([asked.length, prompts.length]).toEqual([2, 1]);
    await run({ resume: [{ interruptId: asked[1].rawEvent.id, ...answer }] }, client);
    const lines = ["Refund it", '{"order":7}', ...between, "Hi", "Greeting 1"];
    expect([await readThread(client), refunds]).toEqual([lines, refunded]);
    // It leaves the messages that it had where they were.
    expect(readLines(client)).toEqual(expect.arrayContaining(lines));
  });

  it("is cancelled by a reload in mid-run of the page that runs it, and goes on", async () => {
    const { ann, client, create, say, readLines, readThread, server } = await connect();
    client.addMessage({ id: "1", role: "user", content: "A story" });
    const story = client.runAgent();
    await until(readLines).toEqual(["A story", "Once upon a "]);
    const reloaded = create({ threadId: client.threadId, initialMessages: client.messages });
    const log = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    server.closeAllConnections();
    await story;
    await until(() => ann.runs.list(client.threadId)).toMatchObject([{ status: "interrupted" }]);
    await say("Hi", reloaded);
    expect([await readThread(), readLines(reloaded).at(-1)]).toEqual([
      ["A story", "Once upon a ", "Hi", "Greeting 1"],
      "Greeting 1",
    ]);
  });

  it("goes on through a reload in mid-run if a runtime runs it, and a page that missed the end catches up", async () => {
    const { client, create, say, readLines, readThread, finish } = await connect();
    const story = say("A story");
    await until(readLines).toEqual(["A story", "Once upon a "]);
    const reloaded = create({ threadId: client.threadId, initialMessages: client.messages.slice(0, 1) });
    finish();
    await story;
    await say("Hi", reloaded);
    const lines = ["A story", "Once upon a time", "Hi", "Greeting 1"];
    expect([await readThread(), readLines(reloaded).sort()]).toEqual([lines, lines.toSorted()]);
  });

  it("is asked again after a reload", async () => {
    const { client, create, run, say, refunds } = await connect();
    await say("Refund it");
    const reloaded = create({
      threadId: client.threadId,
      initialMessages: client.messages,
      emitInterruptOutcome: true,
    });
    await run({}, reloaded);
    await run(
      { resume: [{ interruptId: reloaded.pendingInterrupts[0]!.id, status: "resolved", payload: true }] },
      reloaded,
    );
    expect(refunds).toEqual([7]);
  });
});
