// Threads that the agent of release 0.1.0 left paused carry on.
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as library from "stepgraph";
import * as ai from "stepgraph/ai";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { describe, expect, onTestFinished, test } from "vitest";
import { buildAgent } from "./fixtures/scenario.js";
import { brief, user } from "./support.js";

function open(options: object) {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph-ai-"));
  copyFileSync(join(import.meta.dirname, "fixtures/0.1.0.sqlite"), join(folder, "threads.db"));
  const checkpointer = new SqliteCheckpointer(join(folder, "threads.db"));
  onTestFinished(async () => {
    await checkpointer.close();
    rmSync(folder, { recursive: true });
  });
  return buildAgent(library, ai, { checkpointer, ...options });
}

const ANSWERS: Record<string, unknown> = { approval: true, result: "Oslo", undefined: "Ada" };
const RESULTS = "look: looked pay: paid 50 EUR locate: Oslo greet: greeted Ada nope: error-text";

describe.each([
  ["the same agent", {}],
  [
    "one that has gained steps and limits",
    { limits: { modelCalls: 5 }, summarize: { maxTokens: 9_000 }, afterModel: { check() {} } },
  ],
])("with %s", (_, options) => {
  test.each([
    ["questions", []],
    ["breakpoint", ["looked"]],
  ])("the thread at its %s takes its answers, and repeats no call", async (threadId, earlier) => {
    const { agent, effects, model } = open(options);
    const { interrupts } =
      threadId === "questions" ? await agent.getState({ threadId }) : await agent.invoke(null, { threadId });
    const resume = Object.fromEntries(interrupts.map(({ id, value }: any) => [id, ANSWERS[value.type]]));
    expect(await agent.invoke(new library.Command({ resume }), { threadId })).toMatchObject({ status: "done" });
    expect(effects.sort()).toEqual(["greeted Ada", ...earlier, "paid 50 EUR"]);
    expect(model.doGenerateCalls.map(({ prompt }) => brief(prompt).at(-1))).toEqual([RESULTS]);
  });

  test("a message may come with the answers", async () => {
    const { agent, effects } = open(options);
    const { interrupts } = await agent.getState({ threadId: "questions" });
    const resume = Object.fromEntries(interrupts.map(({ id, value }: any) => [id, ANSWERS[value.type]]));
    const command = new library.Command({ resume, update: user("Thanks") });
    expect(await agent.invoke(command, { threadId: "questions" })).toMatchObject({ status: "done" });
    expect(effects.sort()).toEqual(["greeted Ada", "paid 50 EUR"]);
  });

  test("new input discards the pause", async () => {
    const { agent, effects } = open(options);
    const { values } = await agent.invoke(user("Never mind"), { threadId: "questions", discardPause: true });
    expect([values.messages.length, brief(values.messages).slice(-2), effects]).toEqual([
      9,
      ["Never mind", "Done"],
      [],
    ]);
  });
});
