import { expect, test } from "vitest";
import type { Inspector } from "../support.js";

export function testWaits({ open, client }: Inspector) {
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
