import assert from "node:assert/strict";
import { z } from "zod";
import { median, timed } from "../report.js";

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

/** The median time of some work over a second, after so many runs to warm up. */
export async function measure(work: () => Promise<unknown>, warmUp: number): Promise<number> {
  for (let run = 0; run < warmUp; run++) await work();
  const times: number[] = [];
  for (const end = performance.now() + 1_000; performance.now() < end; ) times.push(await timed(work));
  return median(times);
}

/** Times each loop for which `prepare` gives a run, and checks that every run makes all its calls. */
export async function measureLoops(
  prepare: (loop: Loop) => (() => Promise<unknown>) | undefined,
): Promise<Record<string, number>> {
  const times: Record<string, number> = {};
  for (const loop of LOOPS) {
    const run = prepare(loop);
    if (!run) continue;
    times[loop.name] = await measure(async () => {
      called = 0;
      await run();
      assert.equal(called, loop.calls);
    }, loop.warmUp);
  }
  return times;
}

/** Reads a stream to its end. */
export async function drain(chunks: AsyncIterable<unknown>): Promise<void> {
  let count = 0;
  for await (const _ of chunks) count++;
  assert.ok(count > 0);
}
