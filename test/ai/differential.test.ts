// Runs seeded scripts through the AI SDK's own loop and through an agent, with the real providers on a local mock. The
// providers must get the same requests, and `useChat` must come to the same state.
//
//     SEED=7 RUNS=500 npx vitest run test/ai/differential
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { MemoryCheckpointer } from "stepgraph";
import { createAgent, textOf } from "stepgraph/ai";
import { afterAll, describe, expect, test } from "vitest";
import { chatWithAgent, chatWithSdk, runAgent, runSdk, type Setup } from "./differential/drivers.js";
import { startMock } from "./differential/mock.js";
import { type Block, EVERY_CALL, type Provider, type Script, scripts } from "./differential/script.js";
import { spy, thread, user } from "./support.js";

Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });
const runs = {
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? 12),
  examples: [[EVERY_CALL]] as [Script][],
};
const slow = { timeout: 30_000 + runs.numRuns * 5_000 };
const folder = mkdtempSync(join(tmpdir(), "stepgraph-ai-"));
const mock = await startMock();
afterAll(async () => {
  await mock.close();
  rmSync(folder, { recursive: true });
});

let threads = 0;

async function play<Result>(provider: Provider, script: Script, drive: (setup: Setup) => Promise<Result>) {
  const answers = script.turns.flat();
  const { model, hosted, requests } = mock.connect(provider, answers);
  const result = await drive({
    script,
    model,
    otherTools: { ...hosted, ...mock.mcpTools },
    file: join(folder, "threads.db"),
    threadId: `${++threads}`,
  });
  expect(requests).toHaveLength(answers.length);
  const asks = answers.flat().some((block) => block.type === "call" && ["pay", "locate"].includes(block.name));
  return { ...result, requests: asks ? sortResults(requests) : requests };
}

/** After a question, the SDK puts the late results last. An agent keeps the order of the calls. */
function sortResults(requests: unknown): unknown {
  const isResult = (item: any) =>
    item?.functionResponse || ["tool_result", "function_call_output"].includes(item?.type);
  return JSON.parse(JSON.stringify(requests), (_, value) => {
    if (!Array.isArray(value)) return value;
    const sorted = value.filter(isResult).sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
    return value.map((item) => (isResult(item) ? sorted.shift() : item));
  });
}

/** A chat without the ids that are drawn at random, and without the part by which an agent names a question. */
function normalize(chat: object): unknown {
  return JSON.parse(JSON.stringify(chat), (key, value) => {
    if (key === "parts") return value.filter(({ type }: any) => type !== "data-interrupt");
    if (key === "toolCallId" && !value.includes("_")) return "random";
    // It lets the SDK parse the input again, which an agent has stored.
    return ["id", "inputSchemaInput", "requests"].includes(key) ? undefined : value;
  });
}

describe.each<Provider>(["anthropic", "openai", "google"])("%s", (provider) => {
  test("gets the same requests from an agent as from generateText", slow, async () => {
    const compare = async (script: Script) => {
      const [theirs, ours] = [
        await play(provider, script, (setup) => runSdk(setup, false)),
        await play(provider, script, runAgent),
      ];
      expect(ours.requests).toEqual(theirs.requests);
      expect([ours.effects.sort(), ours.tokens]).toEqual([theirs.effects.sort(), theirs.tokens]);
    };
    await fc.assert(fc.asyncProperty(scripts, compare), runs);
  });

  test("gets the same requests from a chat as from streamText, and useChat shows the same", slow, async () => {
    const compare = async (script: Script) => {
      const [theirs, ours] = [
        await play(provider, script, (setup) => runSdk(setup, true)),
        await play(provider, script, chatWithAgent),
      ];
      expect(ours.requests).toEqual(theirs.requests);
      expect(ours.effects.sort()).toEqual(theirs.effects.sort());
      expect(normalize(ours.chat)).toEqual(normalize(await play(provider, script, chatWithSdk)));
    };
    await fc.assert(fc.asyncProperty(scripts, compare), runs);
  });

  test("is told the results of the tools, the MCP server and the user", async () => {
    const last = JSON.stringify(((await play(provider, EVERY_CALL, runAgent)).requests as object[]).at(-1));
    for (const result of ["sum", "Booked for 2020", "Out of order", "Paid", "Oslo", "About graph"])
      expect(last).toContain(result);
  });

  test("a stream that closes before its last events is tried again, and its call is not run", async () => {
    const half: Block[] = [
      { type: "text", text: "The dose is 1" },
      { type: "call", id: "call_1", name: "give", input: {} },
    ];
    const { model } = mock.connect(provider, [
      Object.assign(half, { breaksOff: true }),
      [{ type: "text", text: "Whole" }],
    ]);
    const give = spy();
    const { values } = await createAgent({
      model,
      tools: { give },
      alwaysStream: true,
      retry: { initialMs: 1 },
    }).invoke(user("Hi"));
    expect([values.messages.map(textOf), give.inputs]).toEqual([["Hi", "Whole"], []]);
  });
});

test.each<Provider>(["anthropic", "openai"])(
  "%s is not sent its open call once the pause is discarded",
  async (provider) => {
    const open: Block[] = [
      { type: "text", text: "Looking" },
      { type: "hosted", id: "hosted_1", open: true },
      { type: "call", id: "call_1", name: "pay", input: {} },
    ];
    const { model, hosted, requests } = mock.connect(provider, [
      open,
      [{ type: "text", text: "Fine" }],
      [{ type: "text", text: "Bye" }],
    ]);
    const agent = createAgent({
      model,
      tools: { ...hosted, pay: spy({ needsApproval: true }) },
      checkpointer: new MemoryCheckpointer(),
    });
    expect((await agent.invoke(user("Hi"), thread)).status).toBe("paused");
    for (const text of ["Never mind", "Thanks"]) await agent.invoke(user(text), { ...thread, discardPause: true });
    expect(requests).toHaveLength(3);
    for (const request of requests.slice(1).map((body) => JSON.stringify(body))) {
      expect(request).not.toContain("hosted_1");
      expect(request).toContain("call_1");
    }
  },
);
