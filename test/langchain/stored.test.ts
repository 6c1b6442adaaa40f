import { cpSync } from "node:fs";
import * as lc from "@langchain/core/messages";
import * as stepgraph from "stepgraph";
import { messages } from "stepgraph/langchain";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFiles } from "../durable/support.js";
import { collect, failure } from "../helpers.js";
import { createListCodec, createScenarios } from "./fixtures/scenarios.mjs";
import { show } from "./support.js";

const createPath = scratchFiles();
const answer = new stepgraph.Command({ resume: "Bye" });

describe.each([
  ["without its codec", []],
  ["with its codec still passed", [createListCodec(lc)]],
])("a thread of a list() opens with messages(), %s", (_, codecs) => {
  function open(threadId: string) {
    const [path, effects] = [createPath(), [] as string[]];
    cpSync(new URL("fixtures/list.sqlite", import.meta.url), path);
    const reopen = (taskOptions?: object) => {
      const checkpointer = new SqliteCheckpointer(path, { codecs });
      onTestFinished(() => checkpointer.close());
      return createScenarios(stepgraph, lc, messages, checkpointer, effects, taskOptions)[threadId].graph;
    };
    const read = async () => (await reopen().getState({ threadId })).values.messages;
    return { reopen, read, effects, thread: { threadId } };
  }

  test("with every field of every kind of message", async () => {
    const { reopen, thread } = open("kinds");
    const { values } = await reopen().invoke(answer, thread);
    const types = [lc.SystemMessage, lc.HumanMessage, lc.AIMessage, lc.ToolMessage, lc.HumanMessage];
    expect(values.messages.map((message: object) => message.constructor)).toEqual(types);
    expect(values.messages).toMatchObject([
      { content: "Be brief." },
      { id: "m1", name: "ada", content: [{ type: "text", text: "Weather?" }] },
      { tool_calls: [{ id: "c1", name: "weather", args: { city: "Oslo" } }], usage_metadata: { total_tokens: 3 } },
      { content: "Rain", tool_call_id: "c1", status: "success", artifact: { at: new Date(0) } },
      { content: "Bye" },
    ]);
    const history = await collect<any>(reopen().getStateHistory(thread));
    expect(history.at(-1).values.messages).toEqual(values.messages.slice(0, 4));
  });

  test("each message gets an id of its own, which stays the same and can be removed", async () => {
    const { reopen, read, thread } = open("twins");
    const before = await read();
    expect(new Set(before.map(({ id }: any) => id)).size).toBe(4);
    await reopen().updateState(thread, { messages: new lc.RemoveMessage({ id: before[0].id }) });
    expect(await read()).toEqual(before.slice(1));
    expect(show(await read())).toEqual(["human: Yes", "ai: One", "ai: Two"]);
  });

  test("a RemoveMessage that made it unreadable takes effect", async () => {
    expect(show(await open("removal").read())).toEqual(["human: Hi"]);
  });

  test.each(["sibling", "subgraph"])("in mid-step, with the finished write of a %s", async (name) => {
    const { reopen, read, effects, thread } = open(name);
    const before = await read();
    const { values } = await reopen().invoke(answer, thread);
    expect(show(values.messages)).toEqual(["human: Hi", "ai: Hello", "human: Bye"]);
    expect(values.messages.slice(0, before.length)).toEqual(before);
    expect(effects).toEqual([]);
  });

  test("a finished task that took messages does not run again", async () => {
    const { reopen, effects, thread } = open("task");
    await failure(reopen().invoke(answer, thread), "REPLAY_DIVERGED", "key");
    const { values } = await reopen({ key: () => "model" }).invoke(null, thread);
    expect(show(values.messages)).toEqual(["human: Hi", "ai: Saw 1", "human: Bye"]);
    expect(effects).toEqual([]);
  });
});
