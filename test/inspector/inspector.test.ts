import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createProject, type Dev, ROOT, startDev } from "../dev/support.js";
import { lacksBrowser, launchBrowser } from "../support/programs.js";
import { MARKUP } from "./graphs.js";
import { openInspector } from "./support.js";

const ENTRY = 'export * from "./graphs.js"; export { audit } from "./audit/graph.js";';
const installed = (name: string, license: string) => ({
  [`app/node_modules/${name}/package.json`]: JSON.stringify({ name, version: "1.0.0", license }),
});

describe.skipIf(lacksBrowser())("the inspector", { timeout: 60_000 }, () => {
  let project: ReturnType<typeof createProject>;
  let dev: Dev;
  let browser: Browser;
  beforeAll(async () => {
    project = createProject({
      "graph.ts": ENTRY,
      "graphs.ts": readFileSync(join(import.meta.dirname, "graphs.ts"), "utf8"),
      ...installed("free", "MIT"),
      ...installed("strict", "GPL-3.0"),
    });
    cpSync(join(ROOT, "examples/licence-audit"), join(project.folder, "audit"), { recursive: true });
    [dev, browser] = await Promise.all([startDev(project.folder), launchBrowser()]);
    expect(await dev.settled()).toContain("Loaded");
  });
  afterAll(() => Promise.all([browser.close(), dev.stop().then(project.remove)]));

  async function open(graph: string) {
    const ui = await openInspector(browser, `${dev.url}/#graph=${graph}`);
    onTestFinished(async () => {
      await ui.page.close();
      expect(ui.faults).toEqual([]);
    });
    return ui;
  }

  test("runs the licence audit, answers its question, and forks it with the other answer", async () => {
    const { page, field, button, shows, lit, steps } = await open("audit");
    await field("project").fill("app");
    await button("Run").click();
    await lit("decide", "paused");
    await shows("Details", /decide asks.*GPL-3\.0.*strict@1\.0\.0/);
    await button("Yes").click();
    await shows("State", /approved\s+GPL-3\.0/);
    const paused = steps.filter({ hasText: "Paused in decide" });
    expect(await steps.filter({ hasText: "read ×2" }).innerText()).toMatch(/packages\s+[\d.]+ m?s$/);

    await paused.click();
    await shows("Details", "decide asked");
    await button("No").click();
    await shows("State", /REJECTED\s+GPL-3\.0/);
    const titles = [
      "report",
      "judge",
      "decide",
      "Fork",
      "report",
      "judge",
      "decide",
      "Paused in decide",
      "judge",
      "read ×2",
      "scan",
      "Input",
    ];
    expect(await steps.locator(".title").allInnerTexts()).toEqual(titles);
    expect(await steps.nth(3).innerText()).toContain("from step 3");

    await page.reload();
    await steps.nth(6).click();
    await shows("Changes", /decisions\.GPL-3\.0.*true/);
  });

  test("lights a client's run as it goes, stops it, and carries on through a failure and a breakpoint", async () => {
    const { button, shows, lit, threads, steps, region } = await open("lights");
    await button("Run").waitFor();
    const client = new Client({ apiUrl: dev.url });
    const { thread_id } = await client.threads.create();
    await client.runs.create(thread_id, "lights", { input: {} });
    await threads.filter({ hasText: "running" }).click();
    await Promise.all([lit("outer", "running"), lit("wait", "running")]);

    await button("Stop").click();
    await Promise.all([shows("Threads", "cancelled"), shows("Steps", "Cancelled in outer")]);
    project.write(`go-${thread_id}`, "");
    await button("Continue").click();
    await lit("flaky", "failed");
    expect(await region("Details").getByRole("alert").innerText()).toMatch(/the disk is on fire\s+at .*graphs\.ts:\d+/);
    await shows("Tasks", /flaky\s+failed/);
    await steps.nth(1).click();
    await shows("Tasks", "outer › wait");
    await button("Go to latest").click();

    project.write(`mended-${thread_id}`, "");
    await button("Retry").click();
    await lit("last", "paused");
    await button("Continue").click();
    await shows("Threads", "done");
    expect((await client.threads.getState(thread_id)).values).toEqual({ log: ["waited", "mended", "last"] });
  });

  test("makes forms of the input and the context, and says what is wrong with them", async () => {
    const { field, button, shows, threads, threadId } = await open("form");
    const refused = async (why: string | RegExp) => {
      await button("Run").click();
      await shows("Details", why);
    };
    await field("tags").fill("[oops");
    await refused("'tags' is not valid JSON");
    await field("tags").fill('["a"]');
    await refused(/context is invalid.*user/);
    await field("user").fill("ada");
    await field("name").fill("x");
    await field("size").selectOption("large");
    await refused(/invalid.*'name'/);
    expect(await threads.count()).toBe(0);

    await field("name").fill("007");
    await field("gift").selectOption("false");
    await field("anything").fill("plain words");
    await field("messages").fill("Hello");
    await field("messages").press("Control+Enter");
    await shows("Threads", "done");
    expect((await new Client({ apiUrl: dev.url }).threads.getState(threadId())).values).toEqual({
      ...{ name: "007", count: 7, size: "large", gift: false, tags: ["a"], anything: "plain words", by: "ada" },
      messages: [expect.objectContaining({ content: "Hello" })],
    });
  });

  test("shows names, keys, values, questions and errors as text", async () => {
    const { page, field, button, shows, steps } = await open("markup");
    await button("Run").click();
    await Promise.all(["Steps", "Details", "Graph"].map((name) => shows(name, MARKUP)));
    await field("answer").waitFor();
    await steps.nth(1).click();
    await shows("Changes", MARKUP);
    expect(await page.locator("main :is(img, script)").count()).toBe(0);
    await button("Go to latest").click();
    await field("answer").fill(MARKUP);
    await button("Answer").click();
    await page.getByRole("alert").filter({ hasText: MARKUP }).waitFor();
    expect(await page.locator("main :is(img, script)").count()).toBe(0);
  });

  test("edits an earlier step by keyboard alone, and keeps the types that JSON lacks", async () => {
    const { page, field, button, shows, steps, region } = await open("types");
    const tabTo = async (target: ReturnType<typeof button>) => {
      await target.waitFor();
      for (let presses = 0; !(await target.evaluate((one) => one === document.activeElement)); presses++) {
        expect(presses).toBeLessThan(30);
        await page.keyboard.press("Tab");
      }
    };
    await tabTo(button("Run"));
    await page.keyboard.press("Enter");
    await shows("State", "draft,1970,6,1");
    await tabTo(region("Steps").getByRole("listbox"));
    await page.keyboard.press("ArrowDown");
    await shows("Changes", /orders.*appended/);
    await tabTo(button("Edit and fork"));
    await page.keyboard.press("Enter");
    await tabTo(field("orders"));
    const text = await field("orders").inputValue();
    await page.keyboard.press("Control+A");
    await page.keyboard.insertText(text.replace("draft", "final"));
    await page.keyboard.press("Control+Enter");

    await shows("State", /seen.?final,1970,6,1$/);
    expect(await steps.locator(".title").allInnerTexts()).toEqual(["look", "Edit", "look", "order", "Input"]);
    await steps.nth(1).click();
    await shows("Changes", /orders\[0\]\.note.*draft.*final/);
  });

  test("runs an entrypoint, refuses a bad answer, and deletes the thread", async () => {
    const { page, field, button, shows, threads, steps } = await open("essay");
    await field("input").fill("bees");
    await button("Run").click();
    await field("stars").fill("9");
    await button("Answer").click();
    await shows("Details", "cannot take this answer");
    await field("stars").fill("4");
    await field("stars").press("Enter");
    await shows("State", "On bees: 4 stars");
    await steps.filter({ hasText: "Paused in essay" }).last().click();
    await shows("Tasks", "essay › draft");

    page.once("dialog", (dialog) => dialog.accept());
    await button("Delete thread").click();
    await threads.waitFor({ state: "detached" });
    expect(await new Client({ apiUrl: dev.url }).threads.search({ metadata: { graph_id: "essay" } })).toEqual([]);
  });

  test("follows the system's light or dark scheme", async () => {
    const { page, button } = await open("types");
    await button("Run").waitFor();
    const brightness = async (colorScheme: "light" | "dark") => {
      await page.emulateMedia({ colorScheme });
      const colours = await page.evaluate(() => [
        getComputedStyle(document.body).backgroundColor,
        getComputedStyle(document.querySelector(".sg-name")!).fill,
      ]);
      return colours.map((colour) => (Number(/\d+/.exec(colour)) > 128 ? "bright" : "dim"));
    };
    expect([await brightness("light"), await brightness("dark")]).toEqual([
      ["bright", "dim"],
      ["dim", "bright"],
    ]);
  });

  test("shows a broken save, and comes back with the new code and what was typed", async () => {
    const { page, field } = await open("form");
    await field("name").fill("kept");
    project.write("graph.ts", `${ENTRY}\nconst = 1;`);
    await page.getByRole("alert").filter({ hasText: "graph.ts:2:6" }).waitFor();

    project.write("graph.ts", 'export { form, lights as renamed } from "./graphs.js";');
    await page.getByRole("alert").waitFor({ state: "detached" });
    expect(await field("Graph").locator("option").allInnerTexts()).toEqual(["form", "renamed"]);
    expect(await field("name").inputValue()).toBe("kept");
  });
});
