import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { MemoryCheckpointer } from "stepgraph";
import { createAgent } from "stepgraph/ai";
import { checkReplay, runNode, scriptedModel, trackEffect } from "stepgraph/testing";
import { expect, test, vi } from "vitest";
import { z } from "zod";

const weather = tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => `Rain in ${city}` });
const script = [{ tool: "weather", input: { city: "Oslo" } }, "It rains in Oslo."];
const messages = [{ role: "user" as const, content: "Weather?" }];

test("it answers the SDK's own loop in turn, and keeps its calls", async () => {
  const model = scriptedModel(script);
  const { text, steps } = await generateText({
    model,
    tools: { weather },
    prompt: "Weather?",
    stopWhen: stepCountIs(5),
  });
  expect([text, steps.map(({ finishReason }) => finishReason)]).toEqual(["It rains in Oslo.", ["tool-calls", "stop"]]);
  expect(model.calls.map(({ tools }) => tools?.[0]?.name)).toEqual(["weather", "weather"]);
  expect(model.calls[1]!.prompt.at(-1)).toMatchObject({
    role: "tool",
    content: [{ output: { value: "Rain in Oslo" } }],
  });
});

test("it streams word by word", async () => {
  const model = scriptedModel(script);
  const words = [];
  for await (const word of streamText({ model, tools: { weather }, prompt: "?", stopWhen: stepCountIs(5) }).textStream)
    words.push(word);
  expect(words).toEqual(["It ", "rains ", "in ", "Oslo."]);
  expect([model.doStreamCalls.length, model.doGenerateCalls.length]).toEqual([2, 0]);
});

test.each([generateText, streamText])(
  "it gives reasoning, objects, usage and several calls to %o",
  async (call: any) => {
    const toolCalls = [
      { tool: "weather", input: { city: "A" } },
      { tool: "weather", input: { city: "B" }, id: "mine" },
    ];
    const model = scriptedModel([
      { reasoning: "Let me see.", text: "Looking.", toolCalls, usage: { inputTokens: 3, outputTokens: 4 } },
      { object: { n: 1 } },
    ]);
    const first = await call({ model, tools: { weather }, prompt: "?" });
    expect([await first.reasoningText, await first.text, (await first.usage).totalTokens]).toEqual([
      "Let me see.",
      "Looking.",
      7,
    ]);
    expect((await first.toolCalls).map(({ toolCallId }: any) => toolCallId)).toEqual(["call-1-0", "mine"]);
    const second = await call({ model, prompt: "?", output: Output.object({ schema: z.object({ n: z.number() }) }) });
    expect(await second.output).toEqual({ n: 1 });
  },
);

test("a reply may be a function or an error, and a script that has run out says so", async () => {
  const model = scriptedModel([(prompt) => `${prompt.length} message`, new Error("down")]);
  const ask = () => generateText({ model, prompt: "?" });
  expect((await ask()).text).toBe("1 message");
  await expect(ask()).rejects.toThrow("down");
  await expect(ask()).rejects.toThrow("no reply for call 3: its script has 2");
  expect(() => scriptedModel([{ txt: "" } as any])).toThrow("Did you mean 'text'?");
  expect(() => scriptedModel("Hello" as any)).toThrow("a list of replies");
});

test("the SDK downloads no file for it", async () => {
  const content = [{ type: "file" as const, mediaType: "image/png", data: new URL("https://example.invalid/a.png") }];
  const download = vi.fn(async (files: any[]) => files.map(() => null));
  await generateText({
    model: scriptedModel(["A cat."]),
    messages: [{ role: "user", content }],
    experimental_download: download,
  });
  expect(download.mock.calls[0]![0]).toMatchObject([{ isUrlSupportedByModel: true }]);
});

test("it drives an agent, streamed or not, and one of its nodes", async () => {
  const create = () => createAgent({ model: scriptedModel(script), tools: { weather } });
  expect((await create().invoke({ messages })).values.messages).toHaveLength(4);
  let text = "";
  for await (const { data } of create().stream({ messages }, { streamMode: "messages" }))
    if (data.type === "text-delta") text += data.text;
  expect(text).toBe("It rains in Oslo.");
  const { goto } = await runNode(create(), "model", {
    state: { messages: messages.map((one) => ({ ...one, id: "1" })) },
  });
  expect(goto).toMatchObject([{ node: "tools" }]);
});

test("an agent's tool can be run by itself, with its approval and its callbacks", async () => {
  const onStepFinish = vi.fn();
  const agent = createAgent({
    model: scriptedModel(script),
    tools: { weather: { ...weather, needsApproval: true } },
    onStepFinish,
    checkpointer: new MemoryCheckpointer(),
  });
  const { values, goto } = await runNode(agent, "model", {
    state: { messages: messages.map((one) => ({ ...one, id: "1" })) },
  });
  const options = { state: values, payload: (goto[0] as any).payload };
  expect((await runNode(agent, "tools", options)).interrupts).toMatchObject([{ value: { toolName: "weather" } }]);
  expect(JSON.stringify((await runNode(agent, "tools", { ...options, answers: [true] })).update)).toContain(
    "Rain in Oslo",
  );
});

test("an agent with an approval replays without asking its model or running its tool twice", async () => {
  const pay = vi.fn(() => "paid");
  const model = scriptedModel([{ tool: "pay" }, "Done."]);
  const tools = { pay: tool({ inputSchema: z.object({}), needsApproval: true, execute: trackEffect("pay", pay) }) };
  const { values, crashes } = await checkReplay(createAgent({ model, tools }), { messages }, { answers: [true] });
  expect([values.messages.length, model.calls.length, pay.mock.calls.length]).toEqual([4, 2, 1]);
  expect(crashes).toBeGreaterThan(3);
});
