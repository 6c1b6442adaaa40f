// Every feature at one size and at ten times that, in memory. ONLY=Sends narrows it down.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { figure, median, printTable, timed } from "../report.js";
import { ENDURANCE, type Job } from "../scale/jobs.js";
import { ALL_JOBS } from "../scale/shapes.js";

function heapBytes(): number {
  gc!();
  return process.memoryUsage().heapUsed;
}

async function measure(job: Job, size: number): Promise<number> {
  const times: number[] = [];
  for (const end = performance.now() + 300; times.length < 3 || performance.now() < end; )
    times.push(await timed(await job(size)));
  return median(times);
}

const rows = [];
for (const [name, [size, job]] of Object.entries(ALL_JOBS).filter(([one]) => one.includes(process.env.ONLY ?? ""))) {
  const [small, large] = [await measure(job, size / 10), await measure(job, size)];
  rows.push({
    job: `${figure(size)} ${name}`,
    "a tenth, ms": small,
    "all, ms": large,
    growth: `${figure(large / small)}x`,
    "each, µs": (large / size) * 1000,
  });
}
printTable("Ten times the size", rows);

if (!process.env.ONLY) {
  const peak = (name: string, size: number): number =>
    Number(
      execFileSync(process.execPath, [
        "--import",
        "tsx",
        join(import.meta.dirname, "../scale/memory.ts"),
        name,
        String(size),
      ]),
    );
  printTable(
    "Added to the process's peak memory",
    [
      "steps",
      "Sends",
      "nodes, run",
      "messages, stored",
      "runs at once",
      "subgraphs deep, stored",
      "Sends of a state with as many dated rows",
      "Sends of a state with 20 kB of Buffer for each",
    ].map((name) => {
      const [size] = ALL_JOBS[name]!;
      return { job: `${figure(size)} ${name}`, "a tenth, MB": peak(name, size / 10), "all, MB": peak(name, size) };
    }),
  );

  const growths = [];
  for (const [work, run] of Object.entries(ENDURANCE)) {
    const samples: number[] = [];
    await run(() => void samples.push(heapBytes()));
    growths.push({ work, "heap growth, kB": (samples[1]! - samples[0]!) / 1000 });
  }
  printTable("Long runs", growths);

  const sizeOf = (names: string): number => {
    const stdin = { contents: `export ${names} from "./dist/index.js"`, resolveDir: process.cwd() };
    return (
      gzipSync(
        buildSync({ stdin, bundle: true, minify: true, format: "esm", write: false, logLevel: "error" }).outputFiles[0]!
          .contents,
      ).length / 1000
    );
  };
  printTable(
    "The root entry, minified and gzipped",
    ["*", "{ StateGraph, START, END, lastValue, list }"].map((names) => ({
      imports: `\`${names}\``,
      kB: sizeOf(names),
    })),
  );
}
