// Times one library on one storage, and prints each workload's median in milliseconds, as JSON.
import { median, timed } from "../report.js";
import { type Side, WORKLOADS, type Work } from "./workload.js";

const [library, storage = "none", target = "", only = ""] = process.argv.slice(2);
const { side } = (await import(`./${library}.js`)) as { side: Side<unknown> };

async function repeat(work: Work, atLeast: number, forMs: number): Promise<number[]> {
  const times: number[] = [];
  for (const end = performance.now() + forMs; times.length < atLeast || performance.now() < end; )
    times.push(await timed(work));
  return times;
}

const saver = storage === "none" ? undefined : await side.open(storage, target);
const medians: Record<string, number> = {};
for (const { name, targets, make } of WORKLOADS) {
  if (!(storage in targets) || !name.includes(only)) continue;
  const work = make(side, saver);
  await repeat(work, 2, 500);
  medians[name] = median(await repeat(work, 5, 1000));
}
process.stdout.write(JSON.stringify(medians), () => process.exit());
