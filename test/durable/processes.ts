import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import fc from "fast-check";
import type { Checkpointer } from "stepgraph";
import { afterEach, expect, test, vi } from "vitest";
import { collect, noop, single } from "../helpers.js";

const running = new Set<ChildProcess>();

function start(args: string[], onLine: (lines: string[], child: ChildProcess) => void = noop) {
  const child = spawn(process.execPath, [join(import.meta.dirname, "worker.mjs"), ...args], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  running.add(child);
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line) && onLine(lines, child));
  const said = (line: string) => vi.waitFor(() => expect(lines).toContain(line), { timeout: 60_000, interval: 5 });
  return { child, lines, said, ended: once(child, "close").then(([code, signal]) => signal ?? code) };
}

const stateOf = (checkpointer: Checkpointer, threadId: string) =>
  single(noop).compile({ checkpointer }).getState({ threadId });

/** What a database must withstand from real processes. `create` gives the path or URL of an empty one. */
export function withstandsProcesses(create: () => string | Promise<string>, open: (target: string) => Checkpointer) {
  afterEach(() => {
    for (const child of running) child.kill("SIGKILL");
    running.clear();
  });

  test("after 100 kills every state is exact, and only tasks in flight ran again", { timeout: 600_000 }, async () => {
    const target = await create();
    const lives: string[][] = [];
    for (const count of fc.sample(fc.noBias(fc.integer({ min: 1, max: 60 })), { seed: 7, numRuns: 100 })) {
      const worker = start(["crash", target], (lines, child) => lines.length === count && child.kill("SIGKILL"));
      expect(await worker.ended).toBe("SIGKILL");
      lives.push(worker.lines);
    }
    const last = start(["crash", target, "finish"]);
    expect(await last.ended).toBe(0);
    lives.push(last.lines);

    const checkpointer = open(target);
    const threads = await collect(checkpointer.listThreads());
    const twelve = Array.from({ length: 12 }, (_, n) => n);
    for (const { threadId } of threads) {
      expect(await stateOf(checkpointer, threadId)).toMatchObject({ status: "done", values: { log: twelve } });
    }
    expect(new Set(lives.flat())).toEqual(
      new Set(threads.flatMap(({ threadId }) => twelve.map((n) => `${threadId} ${n}`))),
    );
    await checkpointer.close();

    for (const kind of ["loop", "fan", "nested", "resume"]) {
      const [later, interrupted] = [new Set<string>(), [] as string[]];
      for (const life of lives.toReversed()) {
        const started = life.filter((line) => line.startsWith(kind));
        const again = started.filter((line) => later.has(line));
        expect(new Set(started).size).toBe(started.length);
        // Three tasks of a fan-out are in flight at once. Elsewhere it is the one that started last.
        if (kind === "fan") expect(again.length).toBeLessThanOrEqual(3);
        else expect(again).toEqual(again.length > 0 ? started.slice(-1) : []);
        interrupted.push(...again);
        for (const line of started) later.add(line);
      }
      expect(interrupted.length, `kills that hit a task of '${kind}'`).toBeGreaterThan(5);
    }
  });

  test("eight processes make the tables and race: each accepted turn is there once, and one approval pays once", {
    timeout: 120_000,
  }, async () => {
    const target = await create();
    const workers = [..."01234567"].map((name) => start(["race", target, name]));
    for (const line of ["ready", "ready to approve"]) {
      await Promise.all(workers.map(({ said }) => said(line)));
      for (const { child } of workers) child.stdin.write("go\n");
    }
    expect(await Promise.all(workers.map(({ ended }) => ended))).toEqual(workers.map(() => 0));
    const lines = workers.flatMap((worker) => worker.lines);
    const accepted = lines.filter((line) => line.startsWith("accepted")).map((line) => line.slice(9));
    const checkpointer = open(target);
    const { log } = (await stateOf(checkpointer, "chat")).values;
    const turns = log.filter((_: string, index: number) => index % 2 === 0);
    expect(accepted.length).toBeGreaterThanOrEqual(40);
    expect(turns.toSorted()).toEqual(accepted.sort());
    expect(log).toEqual(turns.flatMap((turn: string) => [turn, `re ${turn}`]));
    expect(lines.filter((line) => !/^(ready|accepted|THREAD_BUSY|INVALID_RESUME)/.test(line))).toEqual([
      "payment paid",
      "done",
    ]);
    expect((await stateOf(checkpointer, "payment")).values.log).toEqual(["paid"]);
    await checkpointer.close();
  });

  test("a process that was frozen past its lease cannot write when it wakes", { timeout: 120_000 }, async () => {
    const target = await create();
    const frozen = start(["freeze", target]);
    await frozen.said("working");
    const checkpointer = open(target);
    const graph = single(() => ({ log: ["fresh"] })).compile({ checkpointer });
    await graph.invoke({ log: ["second"] }, { threadId: "frozen", whenBusy: "wait" });
    const history = await collect(graph.getStateHistory({ threadId: "frozen" }));
    const waking = setInterval(() => frozen.child.kill("SIGCONT"), 20);
    expect(await frozen.ended.finally(() => clearInterval(waking))).toBe(0);
    expect(frozen.lines).toEqual(["working", "LEASE_LOST"]);
    expect(await collect(graph.getStateHistory({ threadId: "frozen" }))).toEqual(history);
    expect(history[0]).toMatchObject({ values: { log: ["first", "second", "fresh"] } });
    await checkpointer.close();
  });
}
