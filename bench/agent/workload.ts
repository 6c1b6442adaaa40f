import assert from "node:assert/strict";
import { z } from "zod";
import { median } from "../report.js";

/** The loops that every library runs: the model calls one tool so many times, and then answers. */
export const LOOPS = [
  { name: "20 calls, in a process that has just started", calls: 20, saved: false, streamed: false, warmUp: 0 },
  { name: "20 calls", calls: 20, saved: false, streamed: false, warmUp: 200 },
  { name: "20 calls, memory checkpointer", calls: 20, saved: true, streamed: false, warmUp: 100 },
  { name: "20 calls, tokens streamed", calls: 20, saved: false, streamed: true, warmUp: 100 },
  { name: "200 calls", calls: 200, saved: false, streamed: false, warmUp: 3 },
];

export type Loop = (typeof LOOPS)[number];

export const inputSchema = z.object({ n: z.number() });

let called = 0;

/** What the one tool does. */
export function increment({ n }: { n: number }): string {
  called++;
  return String(n + 1);
}

/** The CPU time of each run of some work, until they have taken `ms` in all or there are `most`. */
async function listTimes(work: () => Promise<unknown>, ms: number, most = Number.POSITIVE_INFINITY): Promise<number[]> {
  const times: number[] = [];
  for (let total = 0; total < ms && times.length < most; total += times.at(-1)!) {
    const start = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(start);
    times.push((user + system) / 1_000);
  }
  return times;
}

/** The median CPU time of some work in a short burst, after so many runs, or three seconds of them, to warm up. */
export async function measure(work: () => Promise<unknown>, warmUp: number): Promise<number> {
  await listTimes(work, 3_000, warmUp);
  return median(await listTimes(work, 300));
}

/**
 * Times one burst of a loop whenever the parent process names it, and checks that every run makes all its calls. Any
 * other message is for `finish`.
 */
export function serveLoops(
  prepare: (loop: Loop) => (() => Promise<unknown>) | undefined,
  finish?: () => Promise<unknown>,
): void {
  const runs = new Map<Loop, ReturnType<typeof prepare>>();
  const measureLoop = async (loop: Loop): Promise<number | undefined> => {
    const warmUp = runs.has(loop) ? 0 : loop.warmUp;
    const run = runs.get(loop) ?? prepare(loop);
    runs.set(loop, run);
    const checked = async (): Promise<void> => {
      called = 0;
      await run?.();
      assert.equal(called, loop.calls);
    };
    // A process is only new for its first runs.
    return (
      run &&
      (loop.warmUp === 0 ? median(await listTimes(checked, Number.POSITIVE_INFINITY, 10)) : measure(checked, warmUp))
    );
  };
  process.on("message", async (name) => {
    const loop = LOOPS.find((one) => one.name === name);
    process.send!({ result: await (loop ? measureLoop(loop) : finish?.()) });
  });
}

/** Reads a stream to its end. */
export async function drain(chunks: AsyncIterable<unknown>): Promise<void> {
  let count = 0;
  for await (const _ of chunks) count++;
  assert.ok(count > 0);
}
