import { tool } from "ai";
import fc from "fast-check";
import { MemoryCheckpointer } from "stepgraph";
import { createAgent, toChatResponse, toolNode } from "stepgraph/ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { failure } from "../helpers.js";
import { collect, replying, thread, user } from "./support.js";

const UNAVAILABLE = { type: "text", value: expect.stringContaining("ran to completion") };
const fail = () => {
  throw new Error("no way");
};

/** Runs one call of a tool, with retries and a checkpointer, checks that it ran once, and gives its stored message. */
async function callOnce(result: () => unknown, toModelOutput?: (options: any) => any) {
  let runs = 0;
  const book = tool({ inputSchema: z.object({}), execute: (): any => ++runs && result(), toModelOutput });
  const agent = createAgent({
    model: replying([{ tool: "book" }], "Done"),
    tools: { book },
    toolRetry: { maxAttempts: 3, initialMs: 0, retryOn: () => true },
    checkpointer: new MemoryCheckpointer(),
  });
  const chunks = await collect(agent.stream(user("Hi"), { ...thread, streamMode: "messages" }));
  const { status, values } = (await agent.getState(thread))!;
  expect({ runs, status }).toEqual({ runs: 1, status: "done" });
  expect(chunks.map(({ data }: any) => data.type)).toContain("tool-result");
  const message: any = values.messages[2];
  return { message, output: message.content[0].output };
}

describe("a tool that has finished stays finished", () => {
  test("when toModelOutput gives what JSON lacks", async () => {
    const row = () => ({ at: new Date(0), id: 1n, tags: new Set(["a"]), gone: undefined });
    const { output } = await callOnce(row, ({ output }) => ({ type: "json", value: output }));
    expect(output).toEqual({ type: "json", value: { at: "1970-01-01T00:00:00.000Z", id: "1", tags: ["a"] } });
  });

  test.each([
    ["throws", fail],
    ["rejects", async () => fail()],
    ["gives no output of the AI SDK", () => ({ type: "text", value: 1 })],
    ["gives null", () => null],
    ["gives invalid content", () => ({ type: "content", value: [{ type: "text", text: fail }] })],
  ])("when toModelOutput %s, and the model sees nothing of the raw result", async (_, toModelOutput) => {
    const { message, output } = await callOnce(() => "secret", toModelOutput);
    expect(output).toEqual(UNAVAILABLE);
    expect(message.providerOptions).toEqual({ stepgraph: { conversionError: expect.stringMatching(/\w/) } });
  });

  test("when content has a part that cannot be stored", async () => {
    const content = [{ type: "text", text: "ok" }];
    const { output } = await callOnce(
      () => 1,
      () => ({ type: "content", value: content, extra: fail }),
    );
    expect(output).toEqual({ type: "content", value: content });
  });

  test("when its result is circular", async () => {
    const shared = { n: 1 };
    const result: any = { a: shared, b: shared, map: new Map() };
    result.map.set("self", result.map).set("root", result);
    const map = ["self", "root"].map((key) => [key, "[Circular]"]);
    expect((await callOnce(() => result)).output).toEqual({ type: "json", value: { a: shared, b: shared, map } });
  });

  test("when its result cannot be read, or nests too deep", async () => {
    const nest = (levels: number) => Array.from({ length: levels }).reduce((inner) => [inner], 0);
    expect((await callOnce(() => ({ toJSON: fail }))).output).toEqual(UNAVAILABLE);
    expect((await callOnce(() => nest(1_500))).output).toEqual(UNAVAILABLE);
    expect((await callOnce(() => nest(300))).output.type).toBe("json");
  });

  test("when a preliminary result cannot be read", async () => {
    async function* steps() {
      yield { toJSON: fail };
      yield "booked";
    }
    expect((await callOnce(steps)).output).toEqual({ type: "text", value: "booked" });
  });

  test("whatever it and toModelOutput give", async () => {
    const value = fc.anything({ withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true });
    const type = fc.constantFrom(undefined, "json", "text", "content");
    const property = fc.asyncProperty(value, type, async (result, type) => {
      const { output } = await callOnce(
        () => result,
        ({ output }) => type && { type, value: output },
      );
      expect(output.type).not.toMatch(/error/);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

test("an unknown option is refused", async () => {
  await failure(() => toolNode({}, { onError: fail } as any), "INVALID_OPTION", "toolNode has no option 'onError'");
  await failure(() => toChatResponse([] as any, { header: {} } as any), "INVALID_OPTION", "Did you mean 'headers'?");
});
