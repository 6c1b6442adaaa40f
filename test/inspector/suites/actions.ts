import { expect, test } from "vitest";
import type { Inspector } from "../support.js";

export function testActions({ open, project, client }: Inspector) {
  const readState = async (thread: string) => (await client().threads.getState(thread)).values;

  test("a double click answers one question, and not the next", async () => {
    const { page, button, shows, threadId, holdTimers } = await open("twice");
    await button("Run").click();
    await button("Yes").click({ trial: true });
    await holdTimers();
    await button("Yes").click();
    await shows("Details", /second asks.*Wipe it/);
    await button("Yes").click({ force: true });
    await page.evaluate("release()");

    await button("No").click();
    await shows("State", "2 items");
    expect(await readState(await threadId())).toEqual({ log: ["nobody true", "nobody false"] });
  });

  test("a key that is held down presses no button again", async () => {
    const { page, button, shows } = await open("twice");
    await button("Run").click();
    await button("Yes").click({ trial: true });
    await button("Yes").focus();
    await page.keyboard.down("Enter");
    await shows("Details", "Wipe it?");
    await button("Yes").click({ trial: true });
    await button("Yes").focus();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    await button("No").click();
    await shows("Answers", /Wipe it.*false/);
  });

  test("open questions keep their text and the focus while another's node works, and across a reload", async () => {
    const { page, button, shows, lists, alerts, threadId, focused } = await open("survey");
    const form = (topic: string) => page.getByRole("form").filter({ hasText: topic });
    const answer = (topic: string) => form(topic).getByLabel("answer", { exact: true });
    await button("Run").click();
    await form("red").getByRole("button", { name: "Answer" }).click();
    await alerts("Enter an answer");
    for (const topic of ["red", "green", "blue"]) await answer(topic).fill(`I like ${topic}`);
    await answer("red").press("Control+Enter");
    await shows("Details", "Running ask");
    await answer("green").press("End");
    await page.keyboard.type(" a");
    project.write(`go-${await threadId()}`, "");
    await button("Stop").waitFor({ state: "detached" });
    await page.keyboard.type(" lot");
    await focused(answer("green"));

    await page.reload();
    for (const topic of ["green", "blue"]) {
      await form(topic).getByRole("button", { name: "Answer" }).click();
      await form(topic).waitFor({ state: "detached" });
    }
    await lists("done");
    expect(await readState(await threadId())).toEqual({
      log: ["red: I like red", "green: I like green a lot", "blue: I like blue"],
    });
  });

  test("No ends the README's example", async () => {
    const { field, button, shows, lists, steps } = await open("readme");
    await field("topic").fill("2024");
    await button("Run").click();
    await button("No").click();
    await lists("done");
    await shows("Answers", /All about 2024.*answer.?false/);
    expect(await steps.locator(".title").allInnerTexts()).toEqual(["review", "Paused in review", "write", "Input"]);
  });

  test("an edit sets what was typed, or says why it cannot", async () => {
    const { field, button, shows, threadId, problems } = await open("ledger");
    await field("cents").fill("5");
    await button("Run").click();
    await button("Edit state").click();
    expect([await field("cents").inputValue(), await field("tally").inputValue()]).toEqual(["500", ""]);
    for (const [name, text] of Object.entries({ cents: "", size: '"huge"', items: '"abc"', sum: "", note: "{" }))
      await field(name).fill(text);
    await button("Save").click();
    await shows("Details", "Correct 5 fields");
    expect(await problems()).toEqual({
      cents: "This key cannot be empty. Give it a value.",
      size: expect.stringContaining("none of the values"),
      items: "It takes a list, not a string.",
      sum: "This key cannot be empty. Give it a value.",
      note: expect.stringContaining("not valid JSON"),
    });

    await field("items").fill("[1]");
    await field("sum").fill('"abc"');
    await button("Save").click();
    await shows("Details", /\[0\]: It takes a string, not a number.*It takes a number, not a string/);

    await shows("Details", "sent to it as a write");
    for (const [name, text] of Object.entries({
      cents: "501",
      size: '"large"',
      items: "",
      sum: "1",
      note: "",
      tally: "5",
    }))
      await field(name).fill(text);
    await button("Save").click();
    await shows("Changes", /cents.*500.*501/);
    expect(await readState(await threadId())).toEqual({
      cents: 501,
      size: "large",
      items: [],
      sum: 1,
      tally: { total: 7 },
    });
  });

  test("a thread keeps its context: across a reload, in another tab, and from a client", async () => {
    const { page, field, button, shows, threadId } = await open("twice");
    await field("user").fill("ada");
    await button("Run").click();
    await shows("Details", "Send it?");
    await page.reload();
    await button("Yes").click();
    await shows("Details", "Wipe it?");
    const other = await open(`twice&thread=${await threadId()}`);
    await other.button("No").click();
    await other.shows("State", "2 items");
    expect(await readState(await threadId())).toEqual({ log: ["ada true", "ada false"] });

    const { thread_id } = await client().threads.create();
    await client({ user: "bo" }).runs.wait(thread_id, "twice", { input: {} });
    await page
      .getByRole("option")
      .filter({ hasText: thread_id.slice(0, 8) })
      .click();
    await button("Yes").click();
    await shows("Details", "Wipe it?");
    expect(await readState(thread_id)).toEqual({ log: ["bo true"] });
  });

  test("a context with no schema gets its fields from the source, and keeps their types", async () => {
    const { field, button, region, threadId } = await open("greeting");
    await field("pin").fill("1234");
    await field("since").fill("2020-06-01");
    expect(await region("Details").locator(".context label").allInnerTexts()).toEqual(["pin", "since"]);
    await button("Run").click();
    const other = await open(`greeting&thread=${await threadId()}`);
    await other.field("answer").fill("yes");
    await other.button("Answer").click();
    await other.shows("State", "string 1234 2020");
  });

  test("a field takes text, a number or a date as its type says, and a free one shows what it sends", async () => {
    const { field, button, shows, region } = await open("kinds");
    const typed = { title: "2024", label: "[draft] tides", year: "2024", due: "2024-05-01", day: "2024-02-31" };
    for (const [name, text] of Object.entries({ ...typed, stops: '[{"at":"2024-05-03"}]', big: "12" }))
      await field(name).fill(text);
    for (const [text, sent] of [
      ["no", 'Sends the text "no"'],
      ["false", "Sends the boolean false"],
      ["[draft] tides", 'Sends the text "[draft] tides"'],
    ] as const) {
      await field("free").fill(text);
      await shows("Details", sent);
    }
    await button("Run").click();
    await shows("Details", "It takes a date such as");
    await field("day").fill("2024-05-02T10:00Z");
    await button("Run").click();
    expect((await region("Changes").locator("ins").innerText()).split("; ")).toEqual([
      ...["string 2024", "string [draft] tides", "number 2024", "date 2024-05-01T00:00:00.000Z"],
      ...["date 2024-05-02T10:00:00.000Z", "bigint 12", "string [draft] tides", "date 2024-05-03T00:00:00.000Z"],
    ]);
  });

  test("new input starts with empty fields, after every turn", async () => {
    const { field, button, shows, threadId } = await open("ledger");
    await field("cents").fill("1");
    await field("items").fill('["first"]');
    await button("Run").click();
    for (const [text, count] of [
      ['["second"]', "4 items"],
      ["", "5 items"],
    ] as const) {
      await button("New input").click();
      expect([await field("cents").inputValue(), await field("items").inputValue()]).toEqual(["", ""]);
      await field("items").fill(text);
      await button("Run").click();
      await shows("State", count);
    }
    expect(await readState(await threadId())).toMatchObject({
      items: ["first", "booked", "second", "booked", "booked"],
    });
  });

  test("no graph runs on another's thread", async () => {
    const { thread_id } = await client().threads.create();
    await client({}).runs.wait(thread_id, "twice", { input: {} });
    const { page, button, alerts, shows } = await open(`ledger&thread=${thread_id}`);
    await alerts("belongs to the graph 'twice'");
    expect(await page.getByRole("form").count()).toBe(0);
    const refused = await page.request.post(
      new URL(`/inspector/run?graph=ledger&thread=${thread_id}`, page.url()).href,
      {
        data: { input: { value: { cents: 1 } } },
      },
    );
    expect(refused.status()).toBe(400);
    await button("Open it in twice").click();
    await shows("Details", "Send it?");
  });

  test("a graph that cannot be loaded leaves nothing of the one before, and one that cannot be drawn still runs", async () => {
    const { page, field, button, alerts, shows } = await open("ledger", async (page) => {
      await page.route(/graph\?graph=orders/, (route) =>
        route.fulfill({ status: 500, json: { message: "Too large." } }),
      );
      await page.route(/graph\?graph=types/, async (route) => {
        const view = await (await route.fetch()).json();
        await route.fulfill({ json: { ...view, drawing: { problem: "Too tangled." } } });
      });
    });
    await field("cents").waitFor();
    await field("Graph").selectOption("orders");
    await alerts("'orders' cannot be shown. Too large.");
    expect(await page.getByRole("form").count()).toBe(0);
    await field("Graph").selectOption("types");
    await alerts(/cannot be drawn.*Too tangled/);
    await button("Run").click();
    await shows("State", "draft,1970");
  });

  test("an action on a step that is no longer the latest is refused", async () => {
    const { page, field, button, alerts, threadId } = await open("ledger");
    await field("cents").fill("1");
    await button("Run").click();
    await button("Edit state").click();
    await field("sum").fill("9");
    await page.route(/\/inspector\/steps/, () => {});
    await client().runs.wait(await threadId(), "ledger", { input: {} });
    await button("Save").click();
    await alerts("has moved on");
  });

  test("an entrypoint's input and a question's own schema get forms, with all wrong fields at once", async () => {
    const { page, field, button, shows, problems } = await open("trip");
    await field("city").fill("X");
    await field("nights").fill("-1");
    await button("Run").click();
    await shows("Details", "Correct 2 fields");
    await field("city").fill("Oslo");
    await field("nights").fill("2");
    await field("nights").press("Enter");
    await field("guests").fill("3");
    await page.reload();
    await button("Answer").click();
    await shows("Details", "Correct 3 fields");
    expect(Object.keys(await problems())).toEqual(["room", "guests", "name"]);
    await field("room").selectOption("double");
    await field("guests").fill("2");
    await field("name").fill("7");
    await button("Answer").click();
    await shows("State", /result.?2 nights, double for 2/);
  });
}
