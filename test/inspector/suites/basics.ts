import { expect, test } from "vitest";
import { MARKUP } from "../graphs/basic.js";
import type { Inspector } from "../support.js";

export function testBasics({ open, project, client }: Inspector) {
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
    expect(await steps.nth(3).innerText()).toContain("from step 3 · answered false");

    await page.reload();
    await steps.nth(6).click();
    await shows("Changes", /decisions\.GPL-3\.0.*true/);
  });

  test("lights a client's run as it goes, stops it, and carries on through a failure and a breakpoint", async () => {
    const { button, shows, lists, lit, threads, steps, region } = await open("lights");
    await button("Run").waitFor();
    const { thread_id } = await client().threads.create();
    await client().runs.create(thread_id, "lights", { input: {} });
    await threads.filter({ hasText: "running" }).click();
    await Promise.all([lit("outer", "running"), lit("wait", "running")]);

    await button("Stop").click();
    await Promise.all([lists("cancelled"), shows("Steps", "Cancelled in outer")]);
    await shows("Tasks", /outer stopped.*wait stopped/);
    project.write(`go-${thread_id}`, "");
    await button("Continue").click();
    await lit("flaky", "failed");
    expect(await region("Details").getByRole("alert").innerText()).toMatch(/the disk is on fire\s+at .*basic\.ts:\d+/);
    await shows("Tasks", /flaky\s+failed/);
    await steps.nth(1).click();
    await shows("Tasks", "outer › wait");
    await button("Go to latest").click();

    project.write(`mended-${thread_id}`, "");
    await button("Retry").click();
    await lit("last", "paused");
    await button("Continue").click();
    await lists("done");
    expect((await client().threads.getState(thread_id)).values).toEqual({ log: ["waited", "mended", "last"] });
  });

  test("makes forms of the input and the context, and names all wrong fields at once", async () => {
    const { field, button, shows, lists, threads, threadId, problems, focused } = await open("form");
    await field("tags").fill("[oops");
    await field("name").fill("x");
    await field("count").fill("seven");
    await field("messages").fill('[{"role":"nobody"}]');
    await button("Run").click();
    await shows("Details", "Correct 5 fields");
    expect(await problems()).toEqual({
      user: expect.stringContaining("expected string"),
      name: expect.stringContaining(">=2"),
      count: "It takes a number.",
      size: "It is required.",
      tags: expect.stringContaining("not valid JSON"),
      messages: expect.stringContaining("model messages"),
    });
    await focused(field("name"));
    expect(await threads.count()).toBe(0);

    await field("user").fill("ada");
    await field("tags").fill('["a"]');
    await field("count").fill("");
    await field("size").selectOption("large");
    await field("name").fill("007");
    await field("gift").selectOption("false");
    await field("anything").fill("plain words");
    await field("messages").fill("Hello");
    await field("messages").press("Control+Enter");
    await lists("done");
    expect((await client().threads.getState(await threadId())).values).toEqual({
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
    const { page, field, button, shows, steps, region, tabTo, focused } = await open("types");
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
    await focused(region("Details").locator(".body"));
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
    await shows("Details", "<=5");
    await field("stars").fill("4");
    await field("stars").press("Enter");
    await shows("State", "On bees: 4 stars");
    await steps.filter({ hasText: "Paused in essay" }).last().click();
    await shows("Tasks", "essay › draft");

    page.once("dialog", (dialog) => dialog.accept());
    await button("Delete thread").click();
    await threads.waitFor({ state: "detached" });
    expect(await client().threads.search({ metadata: { graph_id: "essay" } })).toEqual([]);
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
}
