// stepgraph beside LangGraph.js, each in a process of its own with its own defaults.
// STORAGE=none,memory and ONLY=chat narrow it down. CHART=1 also draws docs/images/speed.svg.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { figure, median, printTable } from "../report.js";
import { chart, type Result } from "../steps/chart.js";
import { measure, runNode } from "../steps/process.js";
import { WORKLOADS } from "../steps/workload.js";

const folder = mkdtempSync(join(tmpdir(), "stepgraph-bench-"));

async function compare(storage: string, targetOf: (library: string) => string): Promise<Result[]> {
  const results: Result[] = [];
  for (const { name, targets } of WORKLOADS) {
    const target = targets[storage];
    if (!target || !name.includes(process.env.ONLY ?? "")) continue;
    const time = (library: string) => measure(`steps/${library}`, storage, targetOf(library), name);
    const [ours, theirs] = [await time("stepgraph"), await time("langgraph")];
    results.push({
      name,
      storage,
      ours: ours.warm,
      theirs: theirs.warm,
      freshRatio: theirs.fresh / ours.fresh,
      target,
    });
  }
  return results;
}

async function importTime(name: string): Promise<number> {
  const script = `const start = performance.now(); await import("${name}"); console.log(String(performance.now() - start))`;
  const times: number[] = [];
  while (times.length < 7) times.push(Number(await runNode("--input-type=module", "--eval", script)));
  return median(times);
}

async function resultsFor(storage: string): Promise<Result[]> {
  if (storage === "postgres") {
    const server = await (await import("../../test/support/postgres.js")).startPostgres();
    return compare(storage, () => server.url).finally(() => server.stop());
  }
  const results = await compare(storage, (library) => join(folder, `${library}.db`));
  if (storage !== "none" || process.env.ONLY) return results;
  const [ours, theirs] = [await importTime("stepgraph"), await importTime("@langchain/langgraph")];
  return [...results, { name: "importing the package", storage, ours, theirs, target: 10 }];
}

const all: Result[] = [];
for (const storage of (process.env.STORAGE ?? "none,memory,sqlite,postgres").split(",")) {
  const results = await resultsFor(storage);
  all.push(...results);
  printTable(
    `Checkpointer: ${storage}`,
    results.map(({ name, ours, theirs, freshRatio, target }) => ({
      workload: name,
      "stepgraph, ms": ours,
      "LangGraph.js, ms": theirs,
      ratio: `${figure(theirs / ours)}x`,
      goal: `${target}x${theirs / ours < target ? ", missed" : ""}`,
      "ratio in a fresh process": freshRatio ? `${figure(freshRatio)}x` : "",
    })),
  );
}
if (process.env.CHART) writeFileSync(join(import.meta.dirname, "../../docs/images/speed.svg"), chart(all));
rmSync(folder, { recursive: true });
