import type { ChildProcess } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "stepgraph";
import { bundleWorkflow, remoteGraph } from "stepgraph/temporal";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.js";
import { endProcess, startTemporal, startWorkerProcess } from "../support/temporal.js";
import { all, failure, lacksServers, until } from "./setup.js";

describe.skipIf(lacksServers())("a fleet of worker processes", { timeout: 180_000 }, () => {
  let folder: string;
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  let temporal: Awaited<ReturnType<typeof startTemporal>>;
  let queues = 0;
  const [workers, clients] = [[] as ChildProcess[], [] as { close(): unknown }[]];
  const file = (name: string) => join(folder, name);

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "stepgraph-fleet-"));
    const bundling = bundleWorkflow().then(({ code }) => writeFileSync(file("bundle.js"), code));
    [postgres, temporal] = await Promise.all([startPostgres(), startTemporal(), bundling]);
  });
  beforeEach(() => {
    queues++;
    for (const name of ["notes", "notes.said"]) writeFileSync(file(name), "");
  });
  afterEach(() =>
    Promise.all([...workers.splice(0).map((one) => endProcess(one)), ...clients.splice(0).map((one) => one.close())]),
  );
  afterAll(async () => {
    await Promise.all([postgres?.stop(), temporal?.stop()]);
    rmSync(folder, { recursive: true });
  });

  async function startWorker(more = {}) {
    const env = { ADDRESS: temporal.address, DATABASE: postgres.url, QUEUE: `fleet-${queues}`, ...more };
    const script = join(import.meta.dirname, "fleet-worker.mjs");
    const worker = await startWorkerProcess([script], { ...env, NOTES: file("notes"), BUNDLE: file("bundle.js") });
    workers.push(worker);
    return worker;
  }
  async function connect(name: string, options = {}): Promise<any> {
    const remote = await remoteGraph(name, { address: temporal.address, taskQueue: `fleet-${queues}`, ...options });
    clients.push(remote);
    return remote;
  }
  const notes = () =>
    readFileSync(file("notes"), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const noted = (id: string) => notes().flatMap(({ threadId, what }) => (threadId === id ? [what] : []));
  const holding = (...ids: string[]) => until(() => ids.every((id) => noted(id).includes("hold")));
  const release = (...ids: string[]) => appendFileSync(file("notes.said"), ids.map((id) => `[${id}]`).join(""));

  test("serves 200 runs exactly, while workers are killed, frozen and restarted", async () => {
    const [first, second, third] = await Promise.all([startWorker(), startWorker(), startWorker()]);
    const orders = await connect("orders");
    const runs = Array.from({ length: 200 }, async (_, n) => {
      const [thread, parts] = [{ threadId: `order-${n}` }, n % 10 === 0 ? [1, 2] : []];
      await sleep(n * 40);
      expect((await orders.invoke({ log: ["input"], parts }, thread)).status).toBe("paused");
      const { values } = await orders.invoke(new Command({ resume: n, update: { log: ["update"] } }), thread);
      const log = ["input", "check", ...parts.map((part) => `part ${part}`), "update", n, "ship"];
      expect(values).toEqual({ log, parts });
    });

    let ended = false;
    const served = Promise.all(runs).finally(() => {
      ended = true;
    });
    const taskOf = ({ threadId, what }) => `${threadId} ${what}`;
    const strike = async (worker: ChildProcess, signal: NodeJS.Signals) => {
      const before = notes().length;
      await until(
        () =>
          notes()
            .slice(before)
            .filter(({ pid }) => pid === worker.pid).length >= 5,
      );
      worker.kill(signal);
    };
    const chaos = async () => {
      await strike(first, "SIGKILL");
      const restarted = startWorker();
      await strike(second, "SIGSTOP");
      await strike(third, "SIGKILL");
      await Promise.all([restarted, startWorker()]);
      // It thaws once another worker has repeated a task that it still believes to be its own.
      const frozen = new Set(notes().flatMap((note) => (note.pid === second.pid ? [taskOf(note)] : [])));
      await until(() => ended || notes().some((note) => note.pid !== second.pid && frozen.has(taskOf(note))));
      second.kill("SIGCONT");
    };
    await Promise.all([chaos(), served]);

    const struck = [first.pid, second.pid, third.pid];
    const [earlier, reached, thawed] = [new Map<string, any>(), new Map<string, number>(), new Set<string>()];
    for (const note of notes()) {
      const before = earlier.get(taskOf(note));
      earlier.set(taskOf(note), note);
      if (before && note.pid === second.pid && !thawed.has(note.threadId)) {
        // It may have frozen between a commit and the next node. That one step starts, and is not stored.
        thawed.add(note.threadId);
      } else if (before) {
        // Any other task repeats only if its worker was struck, and its run had got no further.
        expect(struck).toContain(before.pid);
        expect(reached.get(note.threadId)).toBe(note.step);
      }
      reached.set(note.threadId, Math.max(note.step, reached.get(note.threadId) ?? 0));
    }
    expect(earlier.size).toBe(440);
    expect(notes().length).toBeGreaterThan(440);
  });

  test("loses no chunk and repeats no finished task() when a worker dies, and drains on SIGTERM", async () => {
    const doomed = await startWorker();
    const [held, queued] = await Promise.all([connect("held"), connect("queued")]);
    const streams = [held, queued].map((remote, n) => all<any>(remote.stream({}, { threadId: `dies-${n}` })));
    await holding("dies-0", "dies-1");
    await endProcess(doomed);
    release("dies-0", "dies-1");
    const draining = await startWorker();
    for (const [n, chunks] of (await Promise.all(streams)).entries()) {
      expect(chunks.map(({ node }) => node)).toEqual(["first", "prepare", "hold", "last"]);
      expect(noted(`dies-${n}`)).toEqual(["first", "prepare", "hold", "hold", "last"]);
    }

    const runs = [held, queued].map((remote, n) => remote.invoke({}, { threadId: `drains-${n}` }));
    await holding("drains-0", "drains-1");
    const exit = endProcess(draining, "SIGTERM");
    const heir = await startWorker();
    release("drains-0", "drains-1");
    expect(await exit).toBe(0);
    for (const [n, run] of (await Promise.all(runs)).entries()) {
      expect(run.values.log).toEqual(["first", "hold", "last"]);
      expect(noted(`drains-${n}`)).toEqual(["first", "prepare", "hold", "last"]);
      expect(notes().findLast(({ threadId }) => threadId === `drains-${n}`).pid).toBe(heir.pid);
    }
  });

  test("loses no wake when a worker dies before it has set the timer, nor when the next dies in the woken run", async () => {
    const first = await startWorker({ DIES_AT_SIGNAL: "yes" });
    const [sleepy, thread] = [await connect("sleepy"), { threadId: "sleeps" }];
    const pausing = sleepy.invoke({}, thread);
    await until(() => first.signalCode);
    const second = await startWorker();
    await holding("sleeps");
    await endProcess(second);
    const third = await startWorker();
    await until(() => noted("sleeps").length === 3);
    await endProcess(third);
    release("sleeps");
    await startWorker();
    await until(async () => (await sleepy.getState(thread)).status === "done");
    await pausing;
    expect(noted("sleeps")).toEqual(["prepare", "hold", "hold", "hold"]);
  });

  test("runs no node again of a run that was cancelled while its worker was dead", async () => {
    const first = await startWorker();
    const cases = ["held", "queued"].flatMap((graph) => ["wait", "reject"].map((whenBusy) => [graph, whenBusy]));
    const runs = await Promise.all(
      cases.map(async ([graph, whenBusy]) =>
        (await connect(graph)).start({}, { threadId: graph + whenBusy, whenBusy }),
      ),
    );
    const [mailed, thread] = [await connect("mailed"), { threadId: "mailed" }];
    runs.push(await mailed.start({}, { ...thread, whenBusy: "reject" }));
    await holding(...runs.map(({ threadId }) => threadId));
    await endProcess(first);
    await Promise.all(runs.map((run) => run.cancel()));
    await startWorker();
    for (const run of runs) await expect(run.result()).rejects.toMatchObject({ code: "ABORTED" });
    // Mail has a worker look at the thread, which seems to have only lost its process.
    await mailed.deliver({ name: "note", data: "" }, thread);
    await until(async () => (await mailed.getState(thread)).status === "cancelled");
    for (const { threadId } of runs) expect(noted(threadId), threadId).toEqual(["first", "prepare", "hold"]);
  });

  test("loses no run and repeats no task when the Temporal server restarts", async () => {
    await temporal.stop();
    temporal = await startTemporal({ persistent: true });
    await startWorker();
    const [held, queued, hasty] = await Promise.all([
      connect("held"),
      connect("queued"),
      connect("held", { waitForServerMs: 0 }),
    ]);
    const runs = [held.invoke({}, { threadId: "ends" }), queued.invoke({}, { threadId: "task-ends" })];
    runs.push(held.invoke({}, { threadId: "lasts" }));
    const failing = failure(held.invoke({}, { threadId: "fails" }));
    const unwanted = await held.start({}, { threadId: "unwanted" });
    await holding("ends", "task-ends", "lasts", "fails", "unwanted");
    await temporal.restart(async () => {
      release("ends", "task-ends", "fails");
      await expect(hasty.result(unwanted.runId)).rejects.toMatchObject({ code: "SERVER_UNREACHABLE" });
      // Longer than a heartbeat may take, so Temporal comes back to find every attempt overdue.
      await sleep(4_000);
    });

    expect(await failing).toMatchObject({
      name: "NodeError",
      node: "hold",
      message: expect.stringContaining("meant to"),
    });
    await unwanted.cancel();
    await until(() => noted("unwanted").includes("aborted"));
    release("lasts");
    for (const run of await Promise.all(runs)) expect(run.values.log).toEqual(["first", "hold", "last"]);
    for (const id of ["ends", "task-ends", "lasts"]) expect(noted(id)).toEqual(["first", "prepare", "hold", "last"]);
    expect(noted("fails")).toEqual(["first", "prepare", "hold"]);
  });
});
