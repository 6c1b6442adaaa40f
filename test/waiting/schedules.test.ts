import fc from "fast-check";
import { lastValue, MemoryCheckpointer, sleep } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { onEachBackend } from "../exactness/backends.js";
import { collect, failure, logs, saved, single } from "../helpers.js";
import { until, useRunners } from "./support.js";

const MINUTE = 60_000;

const listFirings = async (checkpointer: any) =>
  (await collect<any>(checkpointer.listThreads())).map(({ metadata }) => metadata.scheduledAt.slice(5, 16)).sort();

describe("on a clock that the test sets", () => {
  afterEach(() => void vi.useRealTimers());

  /** A database, and the way to have a new process tick on it at a given time. */
  function createSite(schedule: object, node: any = logs) {
    vi.useFakeTimers({ toFake: ["Date"] });
    const checkpointer = new MemoryCheckpointer();
    const graph = single(node).compile({ name: "g", checkpointer });
    const tickAt = (time: string | number, changes?: object | null) => {
      vi.setSystemTime(new Date(time));
      const schedules: any = changes === null ? {} : { job: { graph: "g", input: {}, ...schedule, ...changes } };
      return createRunner({ graphs: { g: graph }, schedules, onError: (error) => expect.fail(String(error)) }).tick();
    };
    const tickThrough = async (from: string, minutes: number, step = 5) => {
      for (let minute = 0; minute <= minutes; minute += step) await tickAt(Date.parse(from) + minute * MINUTE);
      return listFirings(checkpointer);
    };
    return { graph, checkpointer, tickAt, tickThrough };
  }

  test.each([
    ["forward", "30 2 * * *", "Europe/Oslo", "2027-03-28T00:00Z", ["03-28T01:30"]],
    ["forward", "15,45 2 * * *", "Europe/Oslo", "2027-03-28T00:00Z", ["03-28T01:15", "03-28T01:45"]],
    ["forward", "30 2,3 * * *", "Europe/Oslo", "2027-03-28T00:00Z", ["03-28T01:30"]],
    ["forward", "30 * * * *", "Europe/Oslo", "2027-03-28T00:00Z", ["03-28T00:30", "03-28T01:30", "03-28T02:30"]],
    ["back", "30 2 * * *", "Europe/Oslo", "2027-10-31T00:00Z", ["10-31T00:30"]],
    ["back", "30 1 * * *", "America/New_York", "2027-11-07T05:00Z", ["11-07T05:30"]],
    ["back", "30 * * * *", "Europe/Oslo", "2027-10-31T00:00Z", ["10-31T00:30", "10-31T01:30", "10-31T02:30"]],
  ])("when the clocks go %s, %s in %s fires neither twice nor never", async (_, cron, timeZone, from, expected) => {
    expect(await createSite({ cron, timeZone }).tickThrough(from, 180)).toEqual(expected);
  });

  test("after any downtime, just the latest missed time fires", async () => {
    const gaps = fc.array(fc.integer({ min: 1, max: 3_000 }), { minLength: 1, maxLength: 6 });
    const check = async (minutes: number[]) => {
      const { tickAt, checkpointer } = createSite({ cron: "*/20 * * * *", timeZone: "Europe/Oslo" });
      const [start, expected] = [Date.parse("2027-10-29T12:01Z"), new Set<string>()];
      let now = start;
      await tickAt(now);
      for (const gap of minutes) {
        now += gap * MINUTE;
        await tickAt(now);
        const latest = now - (now % (20 * MINUTE));
        if (latest > start) expected.add(new Date(latest).toISOString().slice(5, 16));
      }
      expect(await listFirings(checkpointer)).toEqual([...expected]);
    };
    await fc.assert(fc.asyncProperty(gaps, check), { seed: 15, numRuns: 25 });
  });

  test("a firing is skipped while the one before is under way", async () => {
    const { tickThrough } = createSite({ cron: "0 * * * *" }, () => sleep("90m"));
    expect(await tickThrough("2027-01-01T00:30Z", 300, 30)).toEqual(["01-01T01:00", "01-01T03:00", "01-01T05:00"]);
  });

  test("a changed cron counts from the deploy, and a removed one fires no more", async () => {
    const { tickAt, checkpointer } = createSite({ cron: "0 3 * * *" });
    await tickAt("2027-01-01T00:00Z");
    await tickAt("2027-01-01T03:00Z");
    await tickAt("2027-01-01T12:00Z", { cron: "0 4 * * *" });
    await tickAt("2027-01-02T04:00Z", { cron: "0 4 * * *" });
    await tickAt("2027-01-03T04:00Z", null);
    expect(await listFirings(checkpointer)).toEqual(["01-01T03:00", "01-02T04:00"]);
  });

  test("its runs may share a thread, and get its seed", async () => {
    const node = (_: unknown, { context }: any) => ({ log: [context] });
    const { tickThrough, graph } = createSite({ cron: "0 * * * *", threadId: "t", contextSeed: "seed" }, node);
    await tickThrough("2027-01-01T00:30Z", 120, 30);
    expect((await graph.getState({ threadId: "t" })).values.log).toEqual(["seed", "seed"]);
  });
});

onEachBackend((open) => {
  const makeRunner = useRunners();

  test("rival runners fire each time once", async () => {
    const schedules = { job: { graph: "g", cron: "* * * * * *", input: {} } };
    let runs = 0;
    const runners = [1, 2, 3].map(() =>
      makeRunner({ graphs: { g: single(() => void runs++).compile({ name: "g", checkpointer: open() }) }, schedules }),
    );
    for (const runner of runners) void runner.run();
    await until(() => expect(runs).toBeGreaterThan(1));
    await Promise.all(runners.map((runner) => runner.shutdown()));
    const times = (await collect(open().listThreads({ status: "done" }))).map(({ metadata }) => metadata.scheduledAt);
    expect(new Set(times).size).toBe(runs);
    expect(runners.flatMap(({ errors }) => errors)).toEqual([]);
  });
});

test.each([
  [{ cron: "0 25 * * *" }, "INVALID_OPTION", "0 25"],
  [{ cron: "nightly" }, "INVALID_OPTION", "nightly"],
  [{ cron: "0 0 31 2 *" }, "INVALID_OPTION", "no date"],
  [{ cron: "2030-01-01T00:00:00" }, "INVALID_OPTION", "cron"],
  [{ cron: undefined }, "INVALID_OPTION", "cron"],
  [{ timeZone: "Europe/Olso" }, "INVALID_OPTION", "Europe/Olso"],
  [{ timezone: "UTC" }, "INVALID_OPTION", "Did you mean 'timeZone'"],
  [{ graph: "gg" }, "UNKNOWN_GRAPH", "gg"],
  [{ input: { n: "1" } }, "INVALID_INPUT", "'n'"],
  [{ input: {} }, "INVALID_INPUT", "'n'"],
  [{ input: { m: 1 } }, "INVALID_INPUT", "Schedule 'job'"],
])("a schedule with %j is refused at once", async (change, code, text) => {
  const graphs = { g: single(() => {}, {}, { n: lastValue(z.number()) }).compile({ name: "g", ...saved() }) };
  const job: any = { graph: "g", cron: "0 3 * * *", input: { n: 1 }, ...change };
  await failure(() => createRunner({ graphs, schedules: { job } }), code, text);
});
