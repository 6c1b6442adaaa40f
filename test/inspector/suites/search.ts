import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openFile } from "../../../src/integration/sqlite.js";
import type { Inspector } from "../support.js";

export function testSearch({ open, project, client }: Inspector) {
  test("finds threads by input, id, metadata and status, the latest to be active first", async () => {
    const order = async (threadId: string, item: string, metadata = {}) => {
      await client().threads.create({ threadId, metadata, ifExists: "do_nothing" });
      await client().runs.wait(threadId, "orders", { input: { item }, raiseError: false });
    };
    await order("order-old", "Blue kettle", { user: "ada", tier: 2 });
    await order("order-b", "broken kettle", { user: "adam L" });
    await order("order-c", "costly lamp");
    for (let index = 0; index < 110; index++) await order(`bulk-${index}`, `screw ${index}`);
    const { page, field, threads, region, shows } = await open("orders");
    const find = async (text: string, status = "") => {
      await field("Search threads").fill(text);
      await field("Filter threads by status").selectOption(status);
      await region("Threads").and(page.locator('[aria-busy="false"]')).waitFor();
      return threads.locator(".lines > :first-child").allInnerTexts();
    };
    expect(await find("KETTLE")).toEqual(["broken kettle", "Blue kettle"]);
    expect(await find("kettle blue")).toEqual(["Blue kettle"]);
    expect(await find("order-c")).toEqual(["costly lamp"]);
    expect(await find("user=ada")).toEqual(["Blue kettle"]);
    expect(await find('user="Adam L"')).toEqual(["broken kettle"]);
    expect(await find("tier=2")).toEqual(["Blue kettle"]);
    expect(await find("ada")).toEqual(["broken kettle", "Blue kettle"]);
    expect(await find("", "paused")).toEqual(["costly lamp"]);
    expect(await find("kettle", "failed")).toEqual(["broken kettle"]);
    // A default is no part of the input.
    expect(await find("euro")).toEqual([]);
    await shows("Threads", "No thread matches");

    await find("");
    const list = region("Threads").getByRole("listbox");
    await list.press("End");
    await shows("State", "Blue kettle");
    await list.press("Home");
    await shows("State", "screw 109");
    await page.reload();
    await threads.first().waitFor();
    const scrollToEnd = () => list.evaluate((one) => one.scrollTo(0, one.scrollHeight));
    await expect
      .poll(() => scrollToEnd().then(() => threads.last().innerText()), { timeout: 20_000 })
      .toContain("Blue kettle");
    await list.evaluate((one) => one.scrollTo(0, 0));
    await order("order-old", "another");
    await expect.poll(() => threads.first().innerText(), { timeout: 20_000 }).toContain("order-old");
  });

  test("a thread's input is kept for the search before any page has asked for it", async () => {
    const { thread_id } = await client().threads.create();
    await client().runs.wait(thread_id, "orders", { input: { item: "Green teapot" } });
    const database = openFile(join(project.folder, ".stepgraph", "graph.ts.sqlite"));
    onTestFinished(() => database.close());
    const read = () => database.prepare("SELECT words FROM stepgraph_dev_inputs WHERE thread = ?").all(thread_id);
    await expect.poll(read, { timeout: 20_000 }).toEqual([{ words: "green teapot\n" }]);
  });

  test("filters steps by node and key, shows a key's history, and keeps its place while it grows", async () => {
    const { field, button, shows, steps, region, threadId } = await open("counter");
    await button("Run").click();
    await shows("Steps", "Steps 67");
    await region("Steps")
      .getByRole("listbox")
      .evaluate((list) => list.scrollTo(0, 1_000));
    const row = steps.filter({ hasText: /^40count/ });
    const before = await row.boundingBox();
    project.write(`go-${await threadId()}`, "");
    await shows("Steps", "Steps 100");
    expect(await row.boundingBox()).toEqual(before);

    await field("Filter steps by node").selectOption("mark");
    await shows("Steps", "9 of 100");
    await field("Filter steps by key").selectOption("n");
    await shows("Steps", "No step matches");
    await button("History of tens").click();
    await shows("Steps", /9 items, last: 90.*2 items, last: 20.*\[10\].*\[\]$/);
    await steps.nth(1).click();
    await shows("Changes", /tens.*appended.*80/);
  });

  test("panes are resized by pointer and by keyboard, and stay so", async () => {
    const { page, region, tabTo } = await open("types");
    const width = async (name: string) => Math.round((await region(name).boundingBox())!.width);
    const line = (name: string) => page.getByRole("separator", { name });
    const [details, lists] = [await width("Details"), await width("Threads")];
    const { x } = (await line("Width of the details").boundingBox())!;
    await page.mouse.move(x, 300);
    await page.mouse.down();
    await page.mouse.move(x - 100, 300);
    await page.mouse.up();
    await tabTo(line("Width of the lists"));
    await page.keyboard.press("ArrowRight");
    await page.reload();
    expect(await width("Details")).toBeCloseTo(details + 100, -1);
    expect(await width("Threads")).toBe(lists + 24);
  });
}
