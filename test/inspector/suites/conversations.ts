import type { ServerResponse } from "node:http";
import { expect, test } from "vitest";
import { calls, localProvider, says, send } from "../../ai/provider.js";
import type { Inspector } from "../support.js";

export function testConversations({ open, project }: Inspector) {
  /** A reply that starts with some words, and goes on when the test says so. */
  function holdReply(start: string) {
    let held: ServerResponse;
    const handler = (response: ServerResponse) => {
      held = response;
      send(response, { content: start });
    };
    const finish = (rest: string) => {
      send(held, { content: rest }, "stop");
      const usage = { prompt_tokens: 120, completion_tokens: 8 };
      held.end(`data: ${JSON.stringify({ choices: [], usage })}\n\ndata: [DONE]\n\n`);
    };
    return { handler, finish };
  }

  test("an agent's chat shows tokens as they arrive, tool calls with their results, and usage", async () => {
    const reply = holdReply("It is a <b>kettle</b>");
    const provider = await localProvider(
      calls("findOrder", { id: 7 }),
      reply.handler,
      calls("refund", { euros: 49 }),
      says("Sorry."),
    );
    project.write("provider-url", provider.baseURL);
    const { page, field, button, shows, lists, region, steps, focused } = await open("agent");
    const messages = region("Conversation").getByRole("article");
    await field("Message").fill("What is order 7?");
    await field("Message").press("Enter");
    await shows("Conversation", /What is order 7\?.*findOrder.*done.*id.?7.*kettle.*It is a <b>kettle<\/b>/);
    await page.reload();
    await shows("Conversation", "It is a <b>kettle</b>");
    await field("Message").fill("Refund it.");
    reply.finish(", for 49 euros.");
    await lists("done");
    await button("Stop").waitFor({ state: "detached" });
    expect(await messages.last().innerText()).toMatch(/120 tokens in, 8 out\s+It is a <b>kettle<\/b>, for 49 euros\.$/);
    expect(await messages.count()).toBe(3);

    await field("Message").press("Enter");
    await shows("Details", /tools asks.*refund/);
    await focused(field("Message"));
    expect(await field("Message").inputValue()).toBe("");
    await field("reason").fill("It was a gift.");
    await button("No").click();
    await shows("Conversation", /refund.*denied.*It was a gift\..*Sorry\./);
    expect(provider.requests.map(({ body }) => body.stream)).toEqual([true, true, true, true]);

    await steps.last().click();
    await shows("Conversation", "1 message");
  });

  test("LangChain's messages are a chat too", async () => {
    const { field, button, shows } = await open("langchain");
    await field("Message").fill("Is it raining?");
    await button("Send").click();
    await shows(
      "Conversation",
      /4 messages.*user.*Is it raining.*weather.*failed.*Oslo.*No such city.*30 tokens in, 4 out.*could not tell/,
    );
    await shows("Threads", "Is it raining?");
  });

  test("an answer that was stopped is marked, and carrying on replaces it", async () => {
    const [first, second] = [holdReply("Once upon"), holdReply("Long ago")];
    project.write("provider-url", (await localProvider(first.handler, second.handler)).baseURL);
    const { field, button, shows, region } = await open("agent");
    await field("Message").fill("Tell a story.");
    await button("Send").click();
    await shows("Conversation", "Once upon");
    await button("Stop").click();
    await shows("Conversation", /incomplete.*Once upon/);
    await button("Continue").click();
    await shows("Conversation", "Long ago");
    expect(await region("Conversation").innerText()).not.toContain("Once upon");
    second.finish(".");
    await shows("Conversation", "Long ago.");
  });
}
