import { tool } from "ai";
import { Command, getRuntime, MemoryCheckpointer } from "stepgraph";
import { createAgent, textOf } from "stepgraph/ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { brief, replying, spy, thread, user } from "./support.js";

/** An agent that is paused on `pay`, beside a finished `look`. Asked again, `pay` would need no approval. */
async function pause() {
  let decisions = 0;
  const [pay, look] = [spy({ needsApproval: () => decisions++ === 0 }), spy()];
  const model = replying([{ tool: "pay", input: { n: 5 } }, { tool: "look" }], "Done");
  const agent = createAgent({ model, tools: { pay, look }, checkpointer: new MemoryCheckpointer() });
  const { values, interrupts }: any = await agent.invoke(user("Hi"), thread);
  const reword = { messages: [{ ...values.messages[0], content: "Hello" }] };
  return { agent, pay, look, reword, interrupts, answer: values.messages[1] };
}

describe("an edit of the messages beside an approval", () => {
  test.each([true, false])("leaves the answer %s that comes with it in force", async (resume) => {
    const { agent, pay, look, reword } = await pause();
    const result = await agent.invoke(new Command({ resume, update: reword }), thread);
    const outcome = resume ? "pay: ran 1" : "pay: execution-denied";
    expect(brief(result.values.messages)).toEqual(["Hello", "pay() look()", outcome, "look: ran 1", "Done"]);
    expect([pay.inputs.length, look.inputs.length, result.unusedAnswers]).toEqual([+resume, 1, undefined]);
  });

  test("keeps the question open", async () => {
    const { agent, pay, look, reword, interrupts } = await pause();
    await agent.updateState(thread, reword);
    expect(await agent.invoke(null, thread)).toMatchObject({ status: "paused", interrupts });
    expect((await agent.invoke(new Command({ resume: false }), thread)).status).toBe("done");
    expect([pay.inputs.length, look.inputs.length]).toEqual([0, 1]);
  });

  test("asks again if the call's arguments have changed", async () => {
    const { agent, pay, answer } = await pause();
    const content = answer.content.map((part: any) => (part.toolName === "pay" ? { ...part, input: { n: 9 } } : part));
    const update = { messages: [{ ...answer, content }] };
    const result = await agent.invoke(new Command({ resume: true, update }), thread);
    expect(result).toMatchObject({ status: "paused", interrupts: [{ value: { input: { n: 9 } } }] });
    expect(pay.inputs).toEqual([]);
  });
});

test("an agent that a tool invokes through its runtime gets the context, and can ask for an approval", async () => {
  const context = z.object({ user: z.string() });
  const pay = spy({ needsApproval: true, execute: () => getRuntime<{ user: string }>().context.user });
  const clerk = createAgent({ model: replying([{ tool: "pay" }], "Paid"), tools: { pay }, context });
  const seen: string[][] = [];
  const delegate = tool({
    inputSchema: z.object({}),
    execute: async () => {
      const { values } = await getRuntime().invoke(clerk, user("Pay"));
      seen.push(brief(values.messages));
      return textOf(values.messages.at(-1));
    },
  });
  const model = replying([{ tool: "delegate" }], "Done");
  const agent = createAgent({ model, tools: { delegate }, context, checkpointer: new MemoryCheckpointer() });
  const options = { ...thread, context: { user: "ann" } };
  expect((await agent.invoke(user("Hi"), options)).status).toBe("paused");
  const { values } = await agent.invoke(new Command({ resume: true }), options);
  expect(brief(values.messages)).toEqual(["Hi", "delegate()", "delegate: Paid", "Done"]);
  expect(seen).toEqual([["Pay", "pay()", "pay: ann", "Paid"]]);
});

test("an edit leaves a finished call alone whose function said that it needs no approval", async () => {
  const pay = spy({ needsApproval: ({ n }: any) => n > 20 });
  const model = replying([{ tool: "pay" }, { tool: "pay", input: { n: 50 } }], "Done");
  const agent = createAgent({ model, tools: { pay }, checkpointer: new MemoryCheckpointer() });
  const { values } = await agent.invoke(user("Hi"), thread);
  await agent.updateState(thread, { messages: [{ ...values.messages[0]!, role: "user", content: "Hello" }] });
  expect((await agent.invoke(new Command({ resume: true }), thread)).status).toBe("done");
  expect(pay.inputs).toEqual([{ n: 0 }, { n: 50 }]);
});
