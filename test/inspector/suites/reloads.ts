import { join } from "node:path";
import { START, StateGraph } from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { HostedGraph } from "../../../src/integration/index.js";
import type { Inspector } from "../support.js";

export function testReloads({ open, project, client }: Inspector) {
  test("while the source is read, no arrow misleads, and a form waits for its types", async () => {
    // Whatever the machine's speed, the page is shown the graph as it is before its source has been read.
    let isRead = false;
    const { page, field, button, shows, threadId } = await open("readme", (page) =>
      page.route(/\/inspector\/graph/, async (route) => {
        const view = await (await route.fetch()).json();
        const partial = {
          isPartial: true,
          drawing: { ...view.drawing, hasGaps: true },
          input: { properties: { topic: {}, draft: {} } },
        };
        await route.fulfill({ json: isRead ? view : { ...view, ...partial } });
      }),
    );
    await shows("Graph", "Reading routes");
    const arrow = page.locator(".sg-arrow").first();
    expect(await arrow.evaluate((one) => getComputedStyle(one).visibility)).toBe("hidden");
    await field("topic").fill("20");
    await button("Run").click();
    await field("topic").fill("2024");
    await page.getByText("It is sent in a moment").waitFor({ state: "detached" });
    await button("Run").click();
    await shows("Details", "It is sent in a moment");

    isRead = true;
    await page.evaluate(`document.dispatchEvent(new Event("visibilitychange"))`);
    await button("No").waitFor();
    expect((await client().threads.getState(await threadId())).values).toMatchObject({ topic: "2024" });
    expect(await arrow.evaluate((one) => getComputedStyle(one).visibility)).toBe("visible");
  });

  test.for([
    ["ignores its signal", "false"],
    ["keeps its process busy", "true"],
  ])("a node that %s does not stop, so the page offers to end the process", async ([, blocks]) => {
    const { page, field, button, shows, alerts, threadId } = await open("hang");
    await field("blocks").selectOption(blocks!);
    await button("Run").click();
    await shows("Details", "Running stuck");
    await button("Stop").click();
    await shows("Details", "Stopping stuck");
    await alerts("stuck has not stopped");
    await button("End the process").click();
    await shows("Steps", "Cancelled in stuck");
    expect(await page.evaluate("document.activeElement.closest('.detail') !== null")).toBe(true);
    project.write(`go-${await threadId()}`, "");
    await button("Continue").click();
    await shows("State", "2 items");
  });

  test("shows a broken save, and comes back with the new code, what was typed and the focus", async () => {
    const { page, field, alerts, focused } = await open("form");
    await field("name").fill("kept");
    project.write("broken.mts", "\nconst = 1;");
    project.write("graph.ts", 'import "./broken.mjs";');
    await alerts("broken.mts:2:7");
    await focused(page.getByRole("alert"));

    project.write("graph.ts", 'export { form, lights as renamed } from "./graphs/basic.js";');
    await page.getByRole("alert").waitFor({ state: "detached" });
    expect(await field("Graph").locator("option").allInnerTexts()).toEqual(["form", "renamed"]);
    expect(await field("name").inputValue()).toBe("kept");
    await focused(field("name"));
  });

  test("a wait that the code could not wake goes on as soon as a save has mended that", async () => {
    const save = (node: string) =>
      project.write(
        "graph.ts",
        `import { START, StateGraph } from "stepgraph";
        export { report } from "./graphs/waits.js";
        export const nap = new StateGraph({})
          .addNode("${node}", (_, { sleep }) => sleep("1d"))
          .addEdge(START, "${node}")
          .compile();`,
      );
    save("doze");
    const { page, field, button, shows, threadId } = await open("report");
    await field("Graph").selectOption("nap");
    await button("Run").click();
    await shows("Details", "doze sleeps");
    save("snooze");
    await shows("Graph", "snooze");

    // As if the wait had ended, and the runner had failed at it often enough to put it off for a minute.
    const checkpointer = new SqliteCheckpointer(join(project.folder, ".stepgraph", "graph.ts.sqlite"));
    onTestFinished(() => checkpointer.close());
    const graph = new StateGraph({})
      .addNode("doze", () => {})
      .addEdge(START, "doze")
      .compile({ name: "nap", checkpointer });
    const [hosted, thread] = [HostedGraph.from(graph)!, await threadId()];
    await graph.endWait({ threadId: thread });
    await shows("Details", "the run cannot go on");
    await vi.waitFor(async () => (await hosted.claim(thread)).postpone("nap", 59_000), 20_000);

    save("doze");
    await page.getByRole("heading", { name: "doze", exact: true }).waitFor();
  });

  test("a schedule fires by itself, and one that is wrong says so", async () => {
    const { page, threads, alerts } = await open("report");
    await page.locator('.canvas[aria-busy="false"]').waitFor();
    const save = (input: string) =>
      project.write(
        "graph.ts",
        `export { report } from "./graphs/waits.js";
        export const devSchedules = { often: { graph: "report", cron: "* * * * * *", input: ${input} } };`,
      );
    save("{}");
    await alerts("lacks 'topic'");
    save('{ topic: "every second" }');
    await threads.filter({ hasText: "every second" }).first().waitFor();
  });
}
