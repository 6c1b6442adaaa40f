import { join } from "node:path";
import { build } from "esbuild";
import type { Browser } from "playwright-core";
import { createHandler } from "stepgraph/server";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { gate } from "../helpers.js";
import { lacksBrowser, launchBrowser } from "../support/programs.js";
import { nestedAgent, supportAgent } from "./agent.js";
import { listen, until } from "./support.js";

const PAGE = `<!doctype html><link rel="icon" href="data:,"><div id="root"></div><script type="module" src="/page.js"></script>`;
const CALL = 'refund {"order":7}';

/** Each client's page and options. After a reload, one rejoins its run, one leaves it going, and one has cancelled it. */
const CLIENTS = [
  { name: "useStream", page: "use-stream", options: {}, reload: "cancels" },
  {
    name: "useStream with reconnectOnMount",
    page: "use-stream",
    options: { reconnectOnMount: true },
    reload: "rejoins",
  },
  {
    name: "useStream, as agent-chat-ui calls it",
    page: "use-stream",
    options: { likeChatUi: true, fetchStateHistory: true },
    reload: "leaves",
  },
  { name: "@langchain/react", page: "langchain-react", options: {}, reload: "rejoins" },
  { name: "assistant-ui", page: "assistant-ui", options: {}, reload: "cancels" },
];

describe.skipIf(lacksBrowser())("in Chromium, under the defaults", { timeout: 90_000 }, () => {
  let browser: Browser;
  const scripts = new Map<string, string>();

  beforeAll(async () => {
    browser = await launchBrowser();
    for (const page of new Set(CLIENTS.map(({ page }) => page))) {
      // The package's own tsconfig would compile the JSX for Preact.
      const source = { entryPoints: [join(import.meta.dirname, `pages/${page}.jsx`)], tsconfigRaw: {} };
      const built = await build({
        ...source,
        bundle: true,
        write: false,
        format: "esm",
        jsx: "automatic",
        minify: true,
      });
      scripts.set(page, built.outputFiles[0]!.text);
    }
  });
  afterAll(() => browser?.close());

  async function open(client: { page: string; options: object }, create: () => any = supportAgent) {
    const { agent, ...controls }: ReturnType<typeof supportAgent> = create();
    const problems: unknown[] = [];
    const onError = (error: unknown) => problems.push(error);
    const handler = createHandler({
      graphs: { agent },
      authorize: () => ({ owner: "ann" }),
      basePath: "/api",
      onError,
    });
    const { url } = await listen((request) => {
      const { pathname } = new URL(request.url);
      if (pathname.startsWith("/api")) return handler(request);
      const [body, type] =
        pathname === "/page.js" ? [scripts.get(client.page), "text/javascript"] : [PAGE, "text/html"];
      return new Response(body, { headers: { "content-type": type } });
    });
    const page = await browser.newPage();
    page.setDefaultTimeout(20_000);
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("response", (response) => response.ok() || problems.push(`${response.status()} ${response.url()}`));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(`${url}/?options=${encodeURIComponent(JSON.stringify(client.options))}`);
    const idle = () => page.locator("main[aria-busy=false]").waitFor();
    const click = (name: string) => page.getByRole("button", { name }).click();
    const say = async (text: string) => {
      await idle();
      await page.getByLabel("Message").fill(text);
      await click("Send");
    };
    const readLines = () => page.locator("li").allTextContents();
    const shows = (...lines: unknown[]) => until(readLines).toEqual(lines);
    const asks = (count: number) => until(() => page.getByLabel("Question").count()).toBe(count);
    const status = async () => (await agent.getState({ threadId: new URL(page.url()).hash.slice(1) }))?.status;
    return { page, say, click, readLines, shows, asks, idle, status, ...controls };
  }

  describe.each(CLIENTS)("$name", (client) => {
    it("streams tokens, takes an upload, approves a call, and reloads into its history", async () => {
      const { page, say, click, shows, asks, idle, refunds, prompts, finish } = await open(client);
      await say("A story");
      await shows("A story", "Once upon a ");
      finish();
      await shows("A story", "Once upon a time");

      await page.getByLabel("File").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: Buffer.from("png") });
      await say("See");
      const earlier = ["A story", "Once upon a time", "See[picture]", "A fine file"];
      await shows(...earlier);
      expect(prompts.at(-1)).toContain(btoa("png"));

      await say("Refund it");
      await asks(1);
      await page.reload();
      await shows(...earlier, "Refund it", CALL);
      expect([await page.getByLabel("Question").textContent(), refunds]).toEqual([expect.stringContaining("7"), []]);
      await click("Approve");
      const all = [...earlier, "Refund it", CALL, "refund 1 sent", "It is done"];
      await shows(...all);
      await asks(0);
      await idle();

      await page.reload();
      await shows(...all);
      await asks(0);
      expect([refunds, await page.getByRole("alert").count()]).toEqual([[7], 0]);
    });

    it("refuses a call, types in place of an answer, and stops a run", async () => {
      const { say, click, readLines, shows, asks, refunds, prompts } = await open(client);
      const endsWith = (line: string) => until(async () => (await readLines()).at(-1)).toBe(line);
      await say("Refund it");
      await click("Refuse");
      await shows("Refund it", CALL, expect.stringContaining("denied"), "It is done");

      await say("Refund it again");
      await asks(1);
      await say("Never mind");
      await endsWith("Greeting 1");
      await asks(0);
      expect([refunds, /Successfully|cancelled/.test(prompts.at(-1)!)]).toEqual([[], false]);

      await say("A story");
      await endsWith("Once upon a ");
      await click("Stop");
      await say("Hi");
      await endsWith("Greeting 2");
    });

    it(`${client.reload} its run at a reload, and goes on`, async () => {
      const { page, say, readLines, shows, status, finish } = await open(client);
      await say("A story");
      await shows("A story", "Once upon a ");
      await page.reload();
      if (client.reload === "rejoins") await shows("A story", "Once upon a ");
      if (client.reload === "cancels") await until(status).toBe("cancelled");
      finish();
      if (client.reload !== "cancels") await until(status).toBe("done");
      if (client.reload === "leaves") await page.reload();
      if (client.reload !== "cancels") await shows("A story", "Once upon a time");
      await until(readLines).toContain("A story");
      await say("Hi");
      await until(async () => (await readLines()).slice(-2)).toEqual(["Hi", "Greeting 1"]);
    });
  });

  it("@langchain/react shows each call of a subgraph, with its own tokens and calls", async () => {
    // The client subscribes to a subgraph once it has heard of it, and may read no more once the run has ended.
    let held = gate();
    const create = () => nestedAgent(() => held.opened);
    const { page, say, click, shows, finish, idle } = await open({ page: "langchain-react", options: {} }, create);
    const readCards = async () => (await page.locator("output").allTextContents()).map((text) => JSON.parse(text));
    await say("A story");
    await until(readCards).toEqual([["support", "running", "Once upon a ", []]]);
    await shows("A story", "Once upon a ");
    finish();
    held.open();
    await idle();
    held = gate();
    await say("Refund it");
    await until(readCards).toEqual([
      ["support", "complete", "Once upon a time", []],
      ["support", expect.any(String), CALL, ["refund"]],
    ]);
    held.open();
    await click("Approve");
    await shows("A story", "Once upon a time", "Refund it", CALL, "refund 1 sent", "It is done");
    await until(async () => (await readCards()).map(([, status]) => status)).toEqual(Array(3).fill("complete"));
  });

  it("useStream regenerates an answer, and goes on from that branch", async () => {
    const { say, click, shows, idle } = await open({ page: "use-stream", options: { fetchStateHistory: true } });
    await say("Hi");
    await shows("Hi", "Greeting 1");
    await idle();
    await click("Regenerate");
    await shows("Hi", "Greeting 2");
    await say("Hi again");
    await shows("Hi", "Greeting 2", "Hi again", "Greeting 3");
  });
});
