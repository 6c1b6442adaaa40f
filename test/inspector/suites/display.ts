import { expect, test } from "vitest";
import type { Inspector } from "../support.js";

export function testDisplay({ open, project }: Inspector) {
  async function fail(how: string) {
    const ui = await open("faults");
    await ui.field("how").fill(how);
    await ui.button("Run").click();
    return ui;
  }

  test("a retry that fails in another way has its own stack, and the earlier failure keeps its", async () => {
    const { page, button, alerts, steps, threadId } = await fail("retry");
    await alerts(/the first way.*at failFirst/s);
    project.write(`again-${await threadId()}`, "");
    await button("Retry").click();
    await alerts(/the second way.*at failSecond/s);
    expect(await page.getByRole("alert").innerText()).not.toContain("failFirst");
    await steps.nth(1).click();
    await alerts(/the first way.*at failFirst/s);
  });

  test("each kind of failure is drawn at its node, with the stack of the user's code", async () => {
    const { field, button, alerts, lit, shows } = await open("faults");
    for (const [how, failed, messages] of [
      ["timeout", ["c"], [/'c' timed out/]],
      ["value", ["b"], [/invalid 'count'/]],
      ["both", ["a", "b"], [/at failFirst/, /at failSecond/]],
      ["reducer", ["a"], [/reducer threw.*at .*addUp/s]],
      ["router", ["b"], [/no way.*at chooseRoute/s]],
    ] as const) {
      await field("how").fill(how);
      await button("Run").click();
      for (const message of messages) await alerts(message);
      for (const node of ["a", "b", "c"]) await lit(node, failed.some((one) => one === node) ? "failed" : "ran");
      await shows("Steps", `Failed in ${failed.join(", ")}`);
      await button("New thread").click();
    }
  });

  test("a node that keeps its process busy is the one that is lit", async () => {
    const { page, field, button, shows, lists, lit, threadId } = await open("hang");
    await field("blocks").selectOption("true");
    await button("Run").click();
    await Promise.all([lit("stuck", "running"), shows("Details", "Running stuck")]);
    expect(await page.locator('.sg-node:is([data-highlight="running"], [data-highlight="ran"])').count()).toBe(1);
    project.write(`go-${await threadId()}`, "");
    await lit("stuck", "ran");
    await lists("done");
  });

  test.for([
    ["detour", "check", "ship", 1],
    ["swallowed", "toss", "heads", 1],
    ["jump", "here", "there", 1],
    ["looped", "here", "there", 2],
  ] as const)("the Command routes of '%s' are read from the source", async ([graph, from, to, count]) => {
    const { page } = await open(graph);
    await page.locator('.canvas[aria-busy="false"]').waitFor();
    expect(await page.locator(`.sg-goto[data-from="${from}"][data-to="${to}"]`).count()).toBe(count);
  });

  test("a paused step shows what it has written, and a subgraph its own steps, state and answers", async () => {
    const { field, button, shows, lit, steps, region } = await open("nested");
    await button("Run").click();
    await shows("Changes", /side.*set.*written/);
    await Promise.all([lit("search", "ran"), lit("quick", "ran"), lit("confirm", "paused")]);
    await shows("Subgraphs", /research paused.*Input.*1 search.*tries.*replaced.*Its state.*tries.?1/);
    expect(await steps.first().innerText()).toMatch(/Paused in research\s+side/);

    await field("answer").fill("5");
    await button("Answer").click();
    await Promise.all([lit("write", "ran"), lit("search", "visited"), lit("confirm", "visited")]);
    await steps.filter({ hasText: "answered 5" }).click();
    await shows("Answers", /research › confirm.*How good\?.*answer.?5/);
    await shows("Subgraphs", /research done.*1 search.*2 confirm.*rated 5/);
    expect(await region("Changes").innerText()).toMatch(/notes.*rated 5.*side/s);
    await field("Filter steps by node").selectOption("research › confirm");
    await shows("Steps", "2 of 4");
  });

  test("a stale address gets a notice", async () => {
    const { page, button, alerts, shows } = await open("gone");
    await alerts("exports no graph 'gone'");
    await page.evaluate("location.hash = 'graph=types&thread=lost'");
    await alerts("no thread 'lost'");
    expect(await page.getByRole("form").count()).toBe(0);
    await button("Leave it").click();
    await button("Run").click();
    await shows("State", "draft,1970");
    await page.evaluate("location.hash += '&step=9'");
    await alerts("no such step");
  });

  test("a reload keeps the step, and an open edit outlasts that, another step and Escape", async () => {
    const { page, field, button, alerts, shows, steps } = await open("types");
    await button("Run").click();
    await shows("State", "draft,1970");
    await steps.nth(1).click();
    await button("Edit and fork").click();
    await field("seen").fill('"mine"');
    await page.reload();
    await shows("Details", "Step 1 ·");
    await steps.nth(2).click();
    await alerts("edit of step 1 has not been saved");
    await button("Return to the edit").click();
    await field("seen").press("Escape");
    await button("Return to the edit").click();
    await button("Save").click();
    await shows("Changes", /seen.*set.*mine/);
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("a thread that is running cannot be deleted, and the page says so only as long as it is true", async () => {
    const { page, field, button, alerts, shows, threadId } = await open("hang");
    await field("blocks").selectOption("false");
    await button("Run").click();
    await shows("Details", "Running stuck");
    page.once("dialog", (dialog) => dialog.accept());
    await button("Delete thread").click();
    await alerts(/^A run is at work on this thread. Stop it, or wait until it ends.$/);
    project.write(`go-${await threadId()}`, "");
    await page.getByRole("alert").waitFor({ state: "detached" });
  });
}
