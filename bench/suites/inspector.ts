// How the inspector responds in Chromium, on a 200-node graph with a long thread.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { createProject, startDev } from "../../test/dev/support.js";
import { lacksBrowser, launchBrowser } from "../../test/support/programs.js";
import { median, printTable, timed } from "../report.js";

const SIZES = (process.env.STEPS ?? "5000").split(",").map(Number);

/** Keeps the length of the longest task that held up the page. The browser reports those over 50 ms. */
const WATCH_TASKS = `
  window.longest = 0;
  new PerformanceObserver((list) => {
    for (const { duration } of list.getEntries()) window.longest = Math.max(window.longest, duration);
  }).observe({ type: "longtask" });`;

/** Within the page: the time from a key in the list of steps to the first frame that shows that step's details. */
const press = (page: Page, key: string, step: number): Promise<number> =>
  page.evaluate(`(async () => {
    const start = performance.now();
    document.querySelector(".steps .list").dispatchEvent(new KeyboardEvent("keydown", { key: "${key}" }));
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector(".facts").textContent.startsWith("Step ${step} "));
    return performance.now() - start;
  })()`);

/** Within the page: the time of each frame, while the list is scrolled from end to end. */
const scroll = (page: Page): Promise<number[]> =>
  page.evaluate(`(async () => {
    const [list, frames] = [document.querySelector(".steps .list"), []];
    for (let frame = 0; frame < 100; frame++) {
      const start = performance.now();
      list.scrollTop = (list.scrollHeight * frame) / 100;
      await new Promise(requestAnimationFrame);
      frames.push(performance.now() - start);
    }
    return frames;
  })()`);

async function measure(page: Page, url: string, steps: number): Promise<Record<string, number | string>> {
  const shows = (selector: string, text: string) =>
    page.waitForFunction((at) => document.querySelector(at.selector)?.textContent.includes(at.text), {
      selector,
      text,
    });
  const longest = async () => (await page.evaluate<number>("window.longest")) || "under 50";
  const total = (steps + 1).toLocaleString("en");

  const drawn = await timed(() => page.goto(url).then(() => shows(".drawing", "node 199")));
  assert.equal(await page.locator(".sg-node").count(), 200);
  await page.locator("input").fill(String(steps));
  await page.evaluate("window.longest = 0");
  const ran = await timed(() => page.keyboard.press("Enter").then(() => shows(".heading", "done")));
  const whileRunning = await longest();

  const start = performance.now();
  await page.reload();
  const newest = await shows(".facts", `Step ${steps} `).then(() => performance.now() - start);
  await shows(".steps h2", total);
  const presses: number[] = [];
  for (let back = 1; back <= 30; back++) presses.push(await press(page, "ArrowDown", steps - back));
  const jump = await press(page, "End", 0);
  const frames = await scroll(page);
  assert.ok((await page.getByRole("option").count()) < 100, "only the rows in view exist");
  return {
    "open the page, to the drawn graph": drawn,
    "run the thread with the page following": ran,
    "longest task in the page, meanwhile": whileRunning,
    "reload, to all steps and the latest one's details": newest,
    "a key press, to that step's details (median)": median(presses),
    "jump to the first step": jump,
    "a frame while scrolling the steps (median)": median(frames),
    "longest task in the page, since the reload": await longest(),
  };
}

if (!lacksBrowser()) {
  const project = createProject({
    "graph.ts": readFileSync(new URL("../inspector/graph.ts", import.meta.url), "utf8"),
  });
  const dev = await startDev(project.folder, ["graph.ts", "--recursion-limit", String(Math.max(...SIZES))]);
  const browser = await launchBrowser();
  try {
    assert.match(await dev.settled(), /Loaded/);
    for (const steps of SIZES) {
      const page = await browser.newPage({ locale: "en", viewport: { width: 1360, height: 820 } });
      page.setDefaultTimeout(300_000);
      await page.addInitScript(WATCH_TASKS);
      const rows = Object.entries(await measure(page, dev.url, steps)).map(([what, ms]) => ({ what, ms }));
      printTable(`The inspector: 200 nodes, ${steps.toLocaleString("en")} steps`, rows);
      await page.close();
    }
    const reloaded = await timed(() => {
      project.write("package.json", '{ "type": "module", "private": true }');
      return dev.settled();
    });
    printTable("stepgraph dev", [{ what: "from a save to the reloaded graph", ms: reloaded }]);
  } finally {
    await browser.close();
    await dev.stop();
    project.remove();
  }
}
