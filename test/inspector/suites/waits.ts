import { expect, test } from "vitest";
import type { Inspector } from "../support.js";

export function testWaits({ open, openUrl, client }: Inspector) {
  test("shows the time left, ends waits, sends mail, and a sleep wakes by itself with its context", async () => {
    const { page, field, button, shows, lit, steps, problems, threadId } = await open("shipment");
    await field("user").fill("ada");
    await button("Run").click();
    await shows("Details", /approve asks.*(2 d|1 d 23 h) left/);
    await field("Name of the mail").selectOption("note");
    await field("data").fill("2024");
    await button("Send mail").click();
    await shows("Mail", /1 unread.*note.?2024/);

    await button("Time out now").click();
    await Promise.all([shows("Details", "collect waits for the mail 'paid'"), lit("collect", "paused")]);
    expect(await button("Continue").count()).toBe(0);
    await field("cents").fill("1.5");
    await button("Send mail").click();
    await shows("Mail", "Correct 1 field");
    expect(await problems()).toEqual({ cents: expect.stringContaining("int") });
    await field("cents").fill("500");
    await field("cents").press("Enter");

    await shows("Details", /coolOff sleeps.*(3 d|2 d 23 h) left/);
    await button("Wake it now").click();
    await shows("Changes", "woke as ada");
    expect((await client().threads.getState(await threadId())).values).toEqual({
      log: ["late", "500 cents", "woke as ada"],
    });
    await shows("Steps", /nap.*slept.*Wait ended.*got paid.*timed out.*Wait ended/);
    await steps.filter({ hasText: "got paid" }).click();
    await shows("Waits", /collect.*paid.*500/);
    expect(await page.getByRole("timer").count()).toBe(0);
  });

  test("a click that was meant for a question does not answer the one that takes its place", async () => {
    const { page, button, shows, threadId, holdTimers } = await open("escalation");
    await button("Run").click();
    await button("Yes").click({ trial: true });
    await holdTimers();
    const other = await openUrl(page.url());
    await other.button("Time out now").click();
    await shows("Details", "Wipe it?");
    await button("Yes").click({ force: true });
    await page.evaluate("release()");

    await button("No").click();
    await shows("State", "2 items");
    expect((await client().threads.getState(await threadId())).values).toEqual({ log: ["late", "false"] });
  });

  test("the form for mail stays with the name that was chosen, and wants what a type requires", async () => {
    const { page, field, button, shows, problems, threadId } = await open("parcel");
    await page.locator('.canvas[aria-busy="false"]').waitFor();
    await button("Run").click();
    await button("Send mail").click();
    await shows("Mail", "Correct 1 field");
    expect(await problems()).toEqual({ to: "It is required." });
    await field("Name of the mail").selectOption("remark");
    await button("Send mail").click();
    await expect.poll(problems, { timeout: 20_000 }).toEqual({ data: "It is required." });

    await field("data").fill("fragile");
    await page.reload();
    await button("Send mail").click();
    await shows("Mail", /1 unread.*remark.?fragile/);
    await button("Send mail").click({ trial: true });
    expect(await field("Name of the mail").inputValue()).toBe("remark");

    await field("Name of the mail").selectOption("sent");
    await field("to").fill("Oslo");
    await button("Send mail").click();
    await shows("Changes", "Oslo");
    expect((await client().threads.getState(await threadId())).values).toEqual({
      log: ['{"name":"sent","data":{"to":"Oslo"}}'],
    });
  });

  test("says that a wait keeps its context, once the form has another", async () => {
    const { page, field, button, shows } = await open("shipment");
    await field("user").fill("ada");
    await button("Run").click();
    await shows("Details", "approve asks");
    expect(await page.getByText("the context that it had").count()).toBe(0);
    await field("user").fill("bo");
    await shows("Details", "the context that it had");
  });

  test("shows delayed and queued runs, also before a thread's first, and cancels one", async () => {
    const { page, region, field, button, shows, threads } = await open("parcel");
    const { thread_id: thread } = await client().threads.create({ threadId: "delayed" });
    const delay = (afterSeconds: number) => client().runs.create(thread, "parcel", { input: {}, afterSeconds });
    const [late, soon] = [await delay(3 * 86_400), await delay(7_200)];
    await threads.filter({ hasText: "delayed" }).click();
    await shows("Queued runs", new RegExp(`${soon.run_id}.*h.* left.*${late.run_id}.* d.* left`));

    await page.getByRole("article", { name: soon.run_id }).getByRole("button").click();
    await page.getByRole("article", { name: soon.run_id }).waitFor({ state: "detached" });
    expect((await client().runs.get(thread, soon.run_id)).status).toBe("interrupted");

    await button("Run").click();
    await shows("Details", "waits for the mail");
    await delay(1);
    await shows("Queued runs", /Waits for its turn.* left/);
    await field("Name of the mail").selectOption("lost");
    await button("Send mail").click();
    await shows("Steps", /Paused in track.*Input.*got lost/);
    await region("Queued runs").filter({ hasNotText: "Waits for its turn" }).waitFor();
  });

  test("a schedule whose thread is paused says so, and is not run", async () => {
    const { button, shows, alerts } = await open("parcel");
    await button("Run now").click();
    await shows("Thread", /restock.*scheduledAt/);
    await shows("Details", "waits for the mail");
    await button("New thread").click();
    await button("Run now").click();
    await alerts("The schedule's thread 'restock' is paused.");
  });

  test("a button keeps its place while the time left changes its length", async () => {
    const { page, button, shows } = await open("escalation", (page) => page.clock.install());
    await button("Run").click();
    const showAt = async (time: number, text: RegExp) => {
      await page.clock.setFixedTime(time);
      await shows("Details", text);
      return button("Time out now").boundingBox();
    };
    const long = await showAt(Date.now() + 600_000, /23 h \d\d min left/);
    expect(await showAt(Date.now() + 2 * 86_400_000, /Due/)).toEqual(long);
  });

  test("a run that waits can be cancelled", async () => {
    const { page, button, shows } = await open("shipment");
    await button("Run").click();
    await button("Cancel the run").click();
    await shows("Steps", "Cancelled in approve");
    await page.getByRole("timer").waitFor({ state: "detached" });
  });

  test("lists the schedules of the file and of clients, and runs one now", async () => {
    const { page, button, shows } = await open("report");
    await shows("Schedules", /yearly.*0 3 1 1 \* in Europe\/Oslo.* left/);
    await button("Run now").click();
    await shows("State", "the year");
    await shows("Thread", /schedule.?yearly/);

    await button("New thread").click();
    const { cron_id } = await client().crons.create("report", {
      schedule: "0 0 1 1 *",
      input: { topic: "the second" },
    });
    await page.getByRole("article", { name: cron_id }).getByRole("button").click();
    await shows("State", "the second");
    await client().crons.delete(cron_id);
  });
}
