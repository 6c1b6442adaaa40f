// Times one workload of one library on one storage, and prints its `Times` as JSON.
import { median, timed } from "../report.js";
import { ENGINE_WORKLOADS, type Side, WORKLOADS, type Work } from "./workload.js";

const [file = "", storage = "none", target = "", name = ""] = process.argv.slice(2);
const { side } = (await import(file)) as { side: Side<unknown> };

async function repeat(work: Work, atLeast: number, forMs: number): Promise<number[]> {
  const times: number[] = [];
  for (const end = performance.now() + forMs; times.length < atLeast || performance.now() < end; )
    times.push(await timed(work));
  return times;
}

const { make } = [...WORKLOADS, ...ENGINE_WORKLOADS].find((one) => one.name === name)!;
const work = make(side, storage === "none" ? undefined : await side.open(storage, target));
await work();
const fresh = median(await repeat(work, 5, 0));
await repeat(work, 0, 500);
const warm = median(await repeat(work, 5, 1000));
process.stdout.write(`\n${JSON.stringify({ fresh, warm })}`, () => process.exit());
