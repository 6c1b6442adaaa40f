import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { createProject, type Dev, ROOT, startDev } from "../dev/support.js";
import { launchBrowser } from "../support/programs.js";

const FILES = ["basic", "actions", "failures", "routes", "search", "agent", "langchain", "waits"];
const ENTRY = [
  ...FILES.map((name) => `export * from "./graphs/${name}.js";`),
  'export { audit } from "./audit/graph.js"; export { graph as readme } from "./readme.js";',
  "export const devContext = { supplied: true };",
].join("\n");

/** A project with all the graphs of these tests, the licence audit, and the README's first example. */
function createTestProject() {
  const installed = (name: string, license: string) => ({
    [`app/node_modules/${name}/package.json`]: JSON.stringify({ name, version: "1.0.0", license }),
  });
  const example = /```ts\n(.*?)\nconst run =/s.exec(readFileSync(join(ROOT, "README.md"), "utf8"))![1]!;
  const project = createProject({
    "graph.ts": ENTRY,
    "readme.ts": example.replace("const graph", "export const graph"),
    ...installed("free", "MIT"),
    ...installed("strict", "GPL-3.0"),
  });
  project.install();
  cpSync(join(ROOT, "examples/licence-audit"), join(project.folder, "audit"), { recursive: true });
  cpSync(join(import.meta.dirname, "graphs"), join(project.folder, "graphs"), { recursive: true });
  return project;
}

/** One browser and one `stepgraph dev`, for all tests of a file. */
export function shareInspector() {
  const project = createTestProject();
  let dev: Dev;
  let browser: Browser;
  beforeAll(async () => {
    [dev, browser] = await Promise.all([startDev(project.folder), launchBrowser()]);
    expect(await dev.settled()).toContain("Loaded");
  });
  afterAll(() => Promise.all([browser.close(), dev.stop().then(project.remove)]));

  /** Opens a tab for this test. Script errors, breaches of the page's policy and requests to anywhere else fail it. */
  async function openUrl(url: string, prepare?: (page: Page) => unknown) {
    const page = await browser.newPage({ viewport: { width: 1360, height: 820 } });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on(
      "request",
      (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()),
    );
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await prepare?.(page);
    await page.goto(url);
    return describePage(page);
  }
  return {
    project,
    openUrl,
    open: (graph: string, prepare?: (page: Page) => unknown) => openUrl(`${dev.url}/#graph=${graph}`, prepare),
    client: (context?: object) =>
      new Client({ apiUrl: dev.url, defaultHeaders: context && { "Stepgraph-Context": JSON.stringify(context) } }),
  };
}

export type Inspector = ReturnType<typeof shareInspector>;

/** A page's parts, by the names that a screen reader gives them. */
function describePage(page: Page) {
  const region = (name: string) => page.getByRole("region", { name, exact: true });
  const rows = (name: string) => page.getByRole("listbox", { name }).getByRole("option");
  const hasFocus = (target: Locator) => target.evaluate((one) => one === document.activeElement);
  return {
    page,
    region,
    steps: rows("Steps"),
    threads: rows("Threads"),
    button: (name: string) => page.getByRole("button", { name, exact: true }),
    field: (name: string) => page.getByLabel(name, { exact: true }).and(page.locator("input, textarea, select")),
    /** Waits until a part of the page shows a text. */
    shows: (name: string, text: string | RegExp) => region(name).filter({ hasText: text }).waitFor(),
    /** Waits until a thread's row shows a status. The filter above the rows names them all. */
    lists: (status: string) => rows("Threads").filter({ hasText: status }).first().waitFor(),
    alerts: (text: string | RegExp) => page.getByRole("alert").filter({ hasText: text }).waitFor(),
    /** Waits until a node of the drawing has a light. */
    lit: (name: string, light: string) => page.locator(`[data-name="${name}"][data-highlight="${light}"]`).waitFor(),
    async threadId() {
      await page.waitForURL(/thread=/);
      return new URLSearchParams(new URL(page.url()).hash.slice(1)).get("thread")!;
    },
    /** What stands under each wrong field, by its name. */
    problems: async () =>
      Object.fromEntries(
        await page
          .locator(".field:has(.wrong)")
          .evaluateAll((all) =>
            all.map((one) => ["label", ".wrong"].map((part) => one.querySelector(part)!.textContent)),
          ),
      ),
    /** Holds back the page's long timers until `release()`, so that a click is in time however slow the machine is. */
    holdTimers: () =>
      page.evaluate(`{
        const [set, held] = [setTimeout, []];
        performance.now = () => 0;
        window.setTimeout = (callback, ms) => (ms > 300 ? -held.push(callback) : set(callback, ms));
        window.release = () => ((window.setTimeout = set), held.forEach((callback) => callback()));
      }`),
    focused: (target: Locator) => expect.poll(() => hasFocus(target), { timeout: 20_000 }).toBe(true),
    async tabTo(target: Locator) {
      await target.and(page.locator(':not([aria-disabled="true"])')).waitFor();
      for (let presses = 0; !(await hasFocus(target)); presses++) {
        expect(presses).toBeLessThan(60);
        await page.keyboard.press("Tab");
      }
    },
  };
}
