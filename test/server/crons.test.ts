import { MemoryCheckpointer, START } from "stepgraph";
import { afterEach, expect, it, vi } from "vitest";
import { z } from "zod";
import { basic, loose } from "../helpers.js";
import { refused, served, until } from "./support.js";

afterEach(() => void vi.useRealTimers());

async function scheduling(options: object = {}) {
  const graph = loose(basic, { context: z.string() })
    .addNode("a", ({ value }: any, { context }: any) => ({ log: [`${value} ${context}`] }))
    .addEdge(START, "a")
    .compile({ checkpointer: new MemoryCheckpointer() });
  const settings = { graph: z.object({ model: z.string().default("small") }) };
  const context = { graph: ({ owner, settings }: any) => `${owner} ${settings.model}` };
  return served({ graph }, { allow: { crons: true }, settings, context, ...options });
}

const nightly = { schedule: "0 3 * * *", timezone: "Europe/Oslo", input: { value: "report" } };

it("starts runs on new threads or on one, with its user's context and settings", async () => {
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true, now: new Date("2030-01-01T00:00:00Z") });
  const { ann, bob, newThread, errors } = await scheduling();
  const id = await newThread();
  const cron = await ann.crons.create("graph", {
    ...nightly,
    context: { model: "large" },
    metadata: { kind: "report" },
  });
  await ann.crons.createForThread(id, "graph", nightly);
  await ann.crons.create("graph", { ...nightly, enabled: false });
  expect(cron.next_run_date).toBe("2030-01-01T02:00:00.000Z");

  vi.setSystemTime(new Date(cron.next_run_date));
  await until(() => ann.threads.search({ status: "idle", sortOrder: "asc" })).toMatchObject([
    { thread_id: id, values: { log: ["report ann small"] } },
    { metadata: { kind: "report", cron_id: cron.cron_id }, values: { log: ["report ann large"] } },
  ]);
  expect(await ann.runs.list(id)).toMatchObject([{ status: "success" }]);
  expect([await bob.threads.search(), errors]).toEqual([[], []]);
});

it("is found, changed and deleted by its user alone, and goes with its thread", async () => {
  const { handler, ann, bob, newThread } = await scheduling();
  const id = await newThread();
  const { cron_id } = await ann.crons.create("graph", { ...nightly, metadata: { kind: "report" } });
  await ann.crons.createForThread(id, "graph", nightly);
  expect([await bob.crons.search(), await ann.crons.count(), await ann.crons.count({ threadId: id })]).toEqual([
    [],
    2,
    1,
  ]);
  await refused(bob.crons.update(cron_id, { enabled: false }), 404, "no cron");
  await refused(bob.crons.delete(cron_id), 404, "no cron");
  await refused(bob.crons.createForThread(id, "graph", nightly), 404, "no thread");
  await handler.share(id, "bob", "owner");
  await bob.crons.createForThread(id, "graph", nightly);
  await handler.share(id, "bob", "approver");
  expect(await bob.crons.count()).toBe(0);
  await refused(bob.crons.createForThread(id, "graph", nightly), 403, "Only an owner");

  await ann.crons.update(cron_id, { enabled: false });
  expect(await ann.crons.search({ metadata: { kind: "report" } })).toMatchObject([
    { cron_id, enabled: false, next_run_date: null, payload: { input: nightly.input } },
  ]);
  await ann.threads.delete(id);
  await ann.crons.delete(cron_id);
  expect(await ann.crons.search()).toEqual([]);
});

it("is refused with its cause, and stores nothing then", async () => {
  const { ann, errors } = await scheduling();
  const cases: [object, string][] = [
    [{ schedule: "* * * * * *" }, "five fields"],
    [{ schedule: "61 * * * *" }, "61"],
    [{ timezone: "Mars/Olympus" }, "no time zone"],
    [{ endTime: "soon" }, "end_time must be"],
    [{ input: { other: 1 } }, "'other'"],
    [{ input: null }, "needs input"],
    [{ input: { value: "x".repeat(32_000) } }, "below 32000"],
    [{ context: { model: 1 } }, "settings are invalid"],
    [{ config: { recursion_limit: 1_001 } }, "at most 1000"],
    [{ webhook: "/hook" }, "webhook is not supported"],
  ];
  for (const [fields, cause] of cases) await refused(ann.crons.create("graph", { ...nightly, ...fields }), 422, cause);
  expect([await ann.crons.count(), errors]).toEqual([0, []]);
  await refused((await scheduling({ allow: {} })).ann.crons.search(), 403, "allow: { crons: true }");
});

it("is one of at most 100, also when many are asked for at once", async () => {
  const { ann } = await scheduling();
  const results = await Promise.allSettled(
    Array.from({ length: 103 }, () => ann.crons.create("graph", { ...nightly, timezone: "UTC" })),
  );
  expect(results.flatMap((one) => (one.status === "rejected" ? one.reason.status : []))).toEqual([429, 429, 429]);
});
