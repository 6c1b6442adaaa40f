import type { Browser } from "playwright-core";

/** A tab on the inspector, with its parts by the names that a screen reader gives them. */
export async function openInspector(browser: Browser, url: string) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 820 } });
  /** Script errors, breaches of the page's policy, and requests to anywhere else. */
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  await page.goto(url);

  const region = (name: string) => page.getByRole("region", { name, exact: true });
  const rows = (name: string) => page.getByRole("listbox", { name }).getByRole("option");
  return {
    page,
    faults,
    region,
    steps: rows("Steps"),
    threads: rows("Threads"),
    button: (name: string) => page.getByRole("button", { name, exact: true }),
    field: (name: string) => page.getByLabel(name, { exact: true }).and(page.locator("input, textarea, select")),
    /** Waits until a part of the page shows a text. */
    shows: (name: string, text: string | RegExp) => region(name).filter({ hasText: text }).waitFor(),
    /** Waits until a node of the drawing has a light. */
    lit: (name: string, light: string) => page.locator(`[data-name="${name}"][data-highlight="${light}"]`).waitFor(),
    threadId: () => new URLSearchParams(new URL(page.url()).hash.slice(1)).get("thread")!,
  };
}
