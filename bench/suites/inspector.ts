// How the inspector responds in Chromium, on a 200-node graph with a long thread, and among many threads.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client } from "@langchain/langgraph-sdk";
import type { Page } from "playwright-core";
import { createProject, startDev } from "../../test/dev/support.js";
import { lacksBrowser, launchBrowser } from "../../test/support/programs.js";
import { median, printTable, timed } from "../report.js";

const SIZES = (process.env.STEPS ?? "5000").split(",").map(Number);
const THREADS = Number(process.env.THREADS ?? 10_000);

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

/** Within the page: the time from a change of a filter to the first frame in which its pane shows a text. */
const filter = (page: Page, label: string, value: string, pane: string, text: string): Promise<number> =>
  page.evaluate(`(async () => {
    const [start, control] = [performance.now(), document.querySelector('[aria-label="${label}"]')];
    control.value = "${value}";
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector('${pane}:not([aria-busy="true"])')?.textContent.includes("${text}"));
    return performance.now() - start;
  })()`);

/** The source is read once after each load, on the other core. */
const waitForSource = (page: Page) => page.locator('.canvas[aria-busy="false"]').waitFor();

async function addThreads(url: string): Promise<void> {
  const client = new Client({ apiUrl: url, callerOptions: { maxConcurrency: 50 } });
  const add = async (index: number) => {
    const input = { item: `part-${index}-x`, note: "Please leave the parcel with the neighbour. ".repeat(5) };
    await client.threads.create({ threadId: `order-${index}-x`, metadata: { user: `user-${index}` } });
    await client.runs.wait(`order-${index}-x`, "orders", { input });
  };
  await add(0);
  for (let first = 1; first < THREADS; first += 50)
    await Promise.all(Array.from({ length: Math.min(50, THREADS - first) }, (_, index) => add(first + index)));
}

/** Each search is for the oldest thread, or for none, so it has to look at them all. */
async function measureSearch(page: Page, url: string): Promise<Record<string, number>> {
  const search = (text: string, found: string) => filter(page, "Search threads", text, ".threads", found);
  const repeat = async (text: string, found: string) => {
    const times: number[] = [];
    for (let round = 0; round < 7; round++) times.push(await search("", "part-").then(() => search(text, found)));
    return times;
  };
  const listed = await timed(() =>
    page.goto(`${url}/#graph=orders`).then(() => page.locator(".threads .row").first().waitFor()),
  );
  const first = await search("part-0-x", "part-0-x");
  await waitForSource(page);
  const all = {
    input: await repeat("part-0-x", "part-0-x"),
    "part of an id": await repeat("der-0-x", "part-0-x"),
    metadata: await repeat("user=user-0", "part-0-x"),
    "a word that none has": await repeat("absent", "No thread matches"),
  };
  return {
    "open the page, to the first threads": listed,
    "the first search after a load": first,
    ...Object.fromEntries(Object.entries(all).map(([what, times]) => [`a search for ${what} (median)`, median(times)])),
    "the slowest of those searches": Math.max(...Object.values(all).flat()),
  };
}

async function measure(page: Page, url: string, steps: number): Promise<Record<string, number | string>> {
  const shows = (selector: string, text: string) =>
    page.waitForFunction((at) => document.querySelector(at.selector)?.textContent.includes(at.text), {
      selector,
      text,
    });
  const longest = async () => (await page.evaluate<number>("window.longest")) || "under 50";
  const total = (steps + 1).toLocaleString("en");

  const drawn = await timed(() => page.goto(`${url}/#graph=ring`).then(() => shows(".drawing", "node 199")));
  assert.equal(await page.locator(".sg-node").count(), 200);
  await waitForSource(page);
  await page.getByLabel("steps", { exact: true }).and(page.locator("input")).fill(String(steps));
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
  assert.ok((await page.locator(".steps .row").count()) < 100, "only the rows in view exist");
  const byNode = await filter(page, "Filter steps by node", "node 7", ".steps", ` of ${total}`);
  await filter(page, "Filter steps by node", "", ".steps", `Steps ${total}`);
  const history = await filter(page, "Filter steps by key", "log", ".steps", "items, last: step");
  return {
    "open the page, to the drawn graph": drawn,
    "run the thread with the page following": ran,
    "longest task in the page, meanwhile": whileRunning,
    "reload, to all steps and the latest one's details": newest,
    "a key press, to that step's details (median)": median(presses),
    "jump to the first step": jump,
    "a frame while scrolling the steps (median)": median(frames),
    "filter the steps by a node": byNode,
    "the history of a key that every step changes": history,
    "longest task in the page, since the reload": await longest(),
  };
}

if (!lacksBrowser()) {
  const project = createProject({
    "graph.ts": readFileSync(new URL("../inspector/graph.ts", import.meta.url), "utf8"),
  });
  project.install();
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
    await addThreads(dev.url);
    // It comes first, so that no search finds anything in the memory of the process that ran the threads.
    const reloaded = await timed(() => {
      project.write("package.json", '{ "type": "module", "private": true }');
      return dev.settled();
    });
    const page = await browser.newPage({ locale: "en", viewport: { width: 1360, height: 820 } });
    const rows = Object.entries(await measureSearch(page, dev.url)).map(([what, ms]) => ({ what, ms }));
    printTable(`The inspector: ${THREADS.toLocaleString("en")} threads`, rows);
    await page.close();
    printTable("stepgraph dev", [{ what: "from a save to the reloaded graph", ms: reloaded }]);
  } finally {
    await browser.close();
    await dev.stop();
    project.remove();
  }
}
