import { join } from "node:path";
import { tool, wrapLanguageModel } from "ai";
import { build } from "esbuild";
import type { Browser } from "playwright-core";
import { MemoryCheckpointer } from "stepgraph";
import { createAgent } from "stepgraph/ai";
import { createHandler } from "stepgraph/server";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { scriptedModel } from "../../examples/common/scripted.js";
import { gate } from "../helpers.js";
import { lacksBrowser, launchBrowser } from "../support/programs.js";
import { listen, until } from "./support.js";

const PAGE = `<!doctype html><link rel="icon" href="data:,"><div id="root"></div><script type="module" src="/page.js"></script>`;

/** An agent that refunds with approval. Its story stops before its last word, until `finish` is called. */
function supportAgent() {
  const refunds: number[] = [];
  const { open: finish, opened } = gate();
  let greetings = 0;
  const scripted = scriptedModel((prompt) => {
    const last = JSON.stringify(prompt.at(-1));
    if (last.includes("Refund")) return [{ tool: "refund", input: { order: 7 } }];
    if (last.includes("story")) return "Once upon a time";
    return prompt.at(-1)?.role === "tool" ? "It is done" : `Greeting ${++greetings}`;
  });
  const slowEnd = () =>
    new TransformStream({
      async transform(part, controller) {
        if (part.delta === "time") await opened;
        controller.enqueue(part);
      },
    });
  const wrapStream = async ({ doStream }: any) => ({ stream: (await doStream()).stream.pipeThrough(slowEnd()) });
  const model = wrapLanguageModel({ model: scripted, middleware: { specificationVersion: "v3", wrapStream } });
  const refund = tool({
    inputSchema: z.object({ order: z.number() }),
    needsApproval: true,
    execute: ({ order }) => `Refund ${refunds.push(order)} sent`.toLowerCase(),
  });
  return { agent: createAgent({ model, tools: { refund }, checkpointer: new MemoryCheckpointer() }), refunds, finish };
}

describe.skipIf(lacksBrowser())("a React page on useStream, under the defaults", { timeout: 90_000 }, () => {
  let browser: Browser;
  let script: string;

  beforeAll(async () => {
    // The package's own tsconfig would compile the JSX for Preact.
    const source = { entryPoints: [join(import.meta.dirname, "chat-page.jsx")], tsconfigRaw: {} };
    const bundling = build({ ...source, bundle: true, write: false, format: "esm", jsx: "automatic", minify: true });
    browser = await launchBrowser();
    script = (await bundling).outputFiles[0]!.text;
  });
  afterAll(() => browser?.close());

  async function open(options: object = {}) {
    const { agent, ...controls } = supportAgent();
    const handler = createHandler({ graphs: { agent }, authorize: () => ({ owner: "ann" }), basePath: "/api" });
    const { url } = await listen((request) => {
      const { pathname } = new URL(request.url);
      if (pathname.startsWith("/api")) return handler(request);
      const [body, type] = pathname === "/page.js" ? [script, "text/javascript"] : [PAGE, "text/html"];
      return new Response(body, { headers: { "content-type": type } });
    });
    const page = await browser.newPage();
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("response", (response) => response.ok() || problems.push(`${response.status()} ${response.url()}`));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(`${url}/?options=${encodeURIComponent(JSON.stringify(options))}`);
    const idle = () => page.locator("main[aria-busy=false]").waitFor();
    const click = (name: string) => page.getByRole("button", { name }).click();
    const say = async (text: string) => {
      await idle();
      await page.getByLabel("Message").fill(text);
      await click("Send");
    };
    const shows = (...lines: string[]) => until(() => page.locator("li").allTextContents()).toEqual(lines);
    return { page, say, click, shows, idle, ...controls };
  }

  it("chats, approves a tool call, and reloads into its history", async () => {
    const { page, say, click, shows, idle, refunds, finish } = await open();
    await say("A story");
    await shows("A story", "Once upon a ");
    finish();
    const story = ["A story", "Once upon a time"];
    await shows(...story);

    await say("Refund it");
    const question = page.getByLabel("Question");
    await until(() => question.allTextContents()).toEqual([expect.stringContaining('refund with {"order":7}')]);
    await page.reload();
    await shows(...story, "Refund it", "refund: pending");
    expect(refunds).toEqual([]);
    await click("Approve");
    const all = [...story, "Refund it", "refund: completed", "refund 1 sent", "It is done"];
    await shows(...all);
    await idle();
    expect([await question.count(), refunds]).toEqual([0, [7]]);

    await page.reload();
    await shows(...all);
    expect([await question.count(), await page.getByRole("alert").count()]).toEqual([0, 0]);
  });

  it("refuses a call, regenerates an answer, and goes on from that branch", async () => {
    const { page, say, click, shows, idle, refunds } = await open({ fetchStateHistory: true });
    await say("Refund it");
    await click("Refuse");
    await until(() => page.locator("li").count()).toBe(4);
    await say("Hi");
    await until(() => page.locator("li").last().textContent()).toBe("Greeting 1");
    const earlier = (await page.locator("li").allTextContents()).slice(0, -1);
    expect([earlier[1], refunds]).toEqual(["refund: error", []]);
    await idle();
    await click("Regenerate");
    await shows(...earlier, "Greeting 2");
    await say("Hi again");
    await shows(...earlier, "Greeting 2", "Hi again", "Greeting 3");
  });

  it("rejoins its run after a reload", async () => {
    const { page, say, shows, idle, finish } = await open({ reconnectOnMount: true });
    await say("A story");
    await shows("A story", "Once upon a ");
    await page.reload();
    await shows("A story", "Once upon a ");
    finish();
    await idle();
    await shows("A story", "Once upon a time");
  });

  it("stops its run, and goes on with the next message", async () => {
    const { page, say, click, shows, finish } = await open();
    await say("A story");
    await shows("A story", "Once upon a ");
    await click("Stop");
    await shows("A story");
    finish();
    await say("Hi");
    await shows("A story", "Once upon a ", "Hi", "Greeting 1");
    expect(await page.getByLabel("Question").count()).toBe(0);
  });
});
